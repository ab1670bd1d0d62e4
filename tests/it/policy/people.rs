//! `approve`, and what a person's word is worth.

use super::{FEATURE, START, project};
use crate::support::Repo;

const APPROVE: &str = "approve --reason 'I read it'";

#[test]
fn an_approval_needs_no_policy_and_is_bound_to_the_change() {
    let repo = project("");
    repo.delta(APPROVE).fails(2, "usage");
    repo.commits(FEATURE);
    repo.commits("echo more >> README.md");
    assert_eq!(repo.ok(APPROVE).list("commits").len(), 2);
    assert_eq!(repo.ok("verify main --require-review").at("/commits/0/approvedBy/0/label"), "declared");

    repo.commits_on_main("echo more >> docs/guide.md");
    repo.sh("git rebase -q main");
    assert_eq!(repo.ok("verify main --require-review").text("coverage"), "same-change");
    repo.sh("echo again >> README.md && git commit -qa --amend --no-edit");
    repo.refused("verify main --require-review", "review_missing");
    repo.ok("fsck");
}

#[test]
fn nobody_approves_in_a_checkout_where_a_turn_is_open() {
    let repo = project("");
    repo.commits(FEATURE);
    let linked = repo.at(repo.ok("prepare US-8 --worktree").text("worktree"));
    linked.ok("dispatch");
    linked.refused(APPROVE, "turn_open");
    repo.ok(APPROVE);

    repo.write("../brief.md", "Look into it.\n");
    repo.ok("crew open perf");
    repo.at(repo.spawn("w --isolation worktree --allow src").ok().text("worktree")).refused(APPROVE, "turn_open");
    repo.ok(APPROVE);
    repo.spawn("r").ok();
    repo.refused(APPROVE, "turn_open");
}

/// The base's policy lists the key `listed`, and not the key `other`.
fn with_signers() -> Repo {
    let repo = project("");
    repo.commits_on_main(
        "for key in listed other; do ssh-keygen -qt ed25519 -N '' -f ../$key; done
         echo \"owner@example.invalid $(cat ../listed.pub)\" > .signers
         printf '[review]\\nsigners = \".signers\"\\n' > .git-delta.toml",
    );
    repo.sh("git merge -q main; git config gpg.format ssh");
    repo
}

#[test]
fn with_signers_only_a_key_that_the_base_lists_approves() {
    let repo = with_signers();
    repo.commits("echo \"intruder@example.invalid $(cat ../other.pub)\" >> .signers");
    for set_up in ["true", "git config user.signingKey ~/other"] {
        repo.sh(set_up);
        repo.ok(APPROVE).says("will not count");
        repo.refused("verify main", "approval_missing").says("no key of the policy's signers");
    }
    repo.sh("git config user.signingKey ~/listed");
    assert_eq!(repo.ok(APPROVE).text("label"), "signed");
    assert_eq!(repo.ok("verify main").at("/commits/0/approvedBy/0/name"), "owner@example.invalid");
}

#[test]
fn status_and_report_count_an_approval_just_when_verify_does() {
    let repo = with_signers();
    repo.deliver("one", "");
    repo.commits(FEATURE);
    for (key, counts) in [("other", false), ("listed", true)] {
        repo.sh(&format!("git config user.signingKey ~/{key}"));
        repo.ok("approve HEAD~1 --reason 'a small fix'");
        repo.delta("verify main").exits(if counts { 0 } else { 1 });
        assert_eq!(repo.ok("status")["reviewed"], counts, "{:?}", repo.ok("status"));
        assert_eq!(repo.ok("report")["reviewed"], counts, "{:?}", repo.ok("report"));
    }
}

#[test]
fn a_signed_approval_passes_the_hooks_and_a_join_and_counts_in_a_fresh_clone() {
    let repo = with_signers();
    repo.sh("git config delta.remote origin; git config user.signingKey ~/listed; git delta init");
    repo.server().ok("init");
    repo.commits(FEATURE);
    repo.ok(APPROVE);
    let teammate = repo.teammate("other-work");
    teammate.ok(START);
    teammate.ok("sync");

    repo.sh("git delta sync; git push -q origin story");
    assert!(repo.server().dir.join("hooks/pre-receive").exists() && repo.dir.join(".git/hooks/pre-push").exists());
    let ci = repo.fresh_clone("ci");
    assert_eq!(ci.ok("verify origin/main..origin/story").at("/commits/0/identityProvenance"), "signed");
    ci.ok("fsck");
}
