//! The push gate, through real pushes.

use crate::support::Repo;

const EDIT: &str = "sed -i 's/^line 20$/bypass the check/' src/lib.txt";
const COMMIT: &str = "git commit -q --no-verify -am fix";

fn guarded() -> Repo {
    let repo = Repo::new();
    repo.ok("init");
    repo.build("");
    repo
}

/// The evaluator runs `deed`, is caught, and the owner stops the delegation.
fn violated(deed: &str) -> Repo {
    let repo = guarded();
    repo.turn(deed).fails(1, "role_write_violation");
    repo
}

#[track_caller]
fn refused(repo: &Repo, push: &str) -> String {
    let before = repo.sh("git ls-remote origin");
    let run = repo.try_sh(&format!("git push -q {push}")).exits(1);
    assert!(run.stderr.contains("push_refused"), "{run:?}");
    assert_eq!(repo.sh("git ls-remote origin"), before);
    run.stderr
}

#[test]
fn a_violating_commit_is_refused_with_its_role_delegation_and_way_out() {
    let repo = violated(&format!("{EDIT} && {COMMIT}"));
    let message = refused(&repo, "origin story");
    for part in [
        &repo.head()[..10],
        "evaluator",
        repo.ok("status").text("delegationId"),
        "rule revert",
        "rule accept --violation",
    ] {
        assert!(message.contains(part), "{part} is not in {message}");
    }
    refused(&violated("git commit -q --no-verify --allow-empty -m empty"), "origin story");
}

#[test]
fn the_change_is_refused_however_it_is_rewritten() {
    for rewrite in [
        "git commit -q --no-verify --amend -m other",
        "git switch -q main && sed -i 's/^line 18$/x/' src/lib.txt && git commit -q --no-verify -am x && git rebase \
         -q main story",
        "c=$(git rev-parse HEAD) && git switch -qC story main && git cherry-pick $c",
        "git reset -q --soft main && git commit -q --no-verify -m squashed",
        "sed -i 's/^line 21$/next door/' src/lib.txt && git reset -q --soft main && git commit -q --no-verify -am \
         'squashed into a larger hunk'",
    ] {
        let repo = violated(&format!("{EDIT} && {COMMIT}"));
        repo.sh(rewrite);
        assert!(refused(&repo, "origin story").contains("src/lib.txt"), "{rewrite}");
    }
}

#[test]
fn every_kind_of_change_is_refused_in_somebodys_later_commit() {
    for deed in [
        EDIT,
        "echo 'fn backdoor()' >> src/feature.txt",
        "sed -i '/^line 20$/d' src/lib.txt",
        "rm README.md",
        "chmod +x README.md",
        "printf '\\0\\1' > blob.bin",
        "touch empty",
        "ln -s /etc/passwd link",
        "echo >> README.md",
        "echo odd > \"$(printf 'caf\\351\\n.txt')\"",
    ] {
        let repo = violated(deed);
        repo.ok("conclude --delivery-disposition owner_hold");
        repo.sh("echo more >> docs/guide.md && git add -A && git reset -q --soft main && git commit -qm later");
        refused(&repo, "origin story");
    }
}

#[test]
fn a_commit_made_during_an_open_read_only_turn_is_refused_from_any_worktree() {
    let repo = guarded();
    repo.ok("dispatch");
    repo.sh("git push -q origin story && git worktree add -q ../other main");
    assert!(repo.try_sh(&format!("{EDIT} && git commit -qam fix")).exits(1).stderr.contains("commit_refused"));
    repo.sh(COMMIT);
    assert!(refused(&repo, "origin story").contains("read-only turn"));

    let other = repo.at("../other");
    other.sh("git remote set-url origin \"$HOME/remote.git\" && git commit -q --allow-empty -m unrelated && git push \
              -q origin main");
    refused(&other, "origin story");
}

#[test]
fn stopping_in_the_middle_of_a_turn_does_not_clear_what_it_did() {
    let repo = guarded();
    repo.ok("dispatch");
    repo.sh(&format!("{EDIT} && {COMMIT}"));
    repo.ok("conclude --delivery-disposition owner_hold").says("role_write_violation");
    refused(&repo, "origin story");

    for stop in ["rule block --reason x", "conclude --delivery-disposition owner_hold"] {
        let repo = Repo::running(1, "--allow docs");
        repo.ok("init");
        repo.ok("dispatch");
        repo.sh(&format!("{EDIT} && {COMMIT}"));
        assert_eq!(repo.ok(stop)["phase"], "TASK_BLOCKED");
        refused(&repo, "origin story");
    }
}

#[test]
fn no_way_of_naming_the_commit_gets_it_through() {
    let repo = violated(&format!("{EDIT} && {COMMIT}"));
    repo.sh(
        "git branch clean HEAD~ && git branch alias && git tag -am v1 v1 && git tag -am outer outer v1 2>/dev/null",
    );
    for push in [
        "origin clean story",
        "origin alias",
        "origin HEAD:refs/heads/x",
        "origin v1",
        "origin outer",
        "../remote.git story",
        "origin 'HEAD@{0 minutes ago}:refs/heads/y'",
    ] {
        refused(&repo, push);
    }
    repo.sh("git replace HEAD HEAD~");
    refused(&repo, "origin story");
}

#[test]
fn the_remote_ledger_cannot_be_deleted_or_rewound_and_local_refs_stay_local() {
    let repo = guarded();
    repo.sh("git push -q origin refs/delta/ledger refs/notes/delta");
    assert!(refused(&repo, "origin :refs/delta/ledger").contains("deletes"));
    assert!(refused(&repo, "-f origin refs/delta/ledger~:refs/delta/ledger").contains("rewinds"));
    assert!(refused(&repo, "--mirror origin").contains("refs/delta/local/"));
    repo.ok("dispatch");
    repo.sh("git push -q origin refs/delta/ledger");
}

#[test]
fn a_revert_frees_the_branch_but_not_the_change() {
    let repo = violated(&format!("{EDIT} && {COMMIT}"));
    let bad = repo.head();
    repo.follow_next();
    repo.sh(&format!("git push -q origin story && git cherry-pick {bad}"));
    refused(&repo, "origin story");
}

#[test]
fn a_violation_can_be_accepted_from_another_clone_after_the_end() {
    let repo = violated(&format!("{EDIT} && {COMMIT}"));
    let id = repo.ok("status").at("/violations/0/violationId").to_owned();
    repo.ok("conclude --delivery-disposition owner_hold");
    repo.sh("git clone -q . ../clone && cd ../clone && git fetch -q origin refs/delta/ledger:refs/delta/ledger
             git remote set-url origin ../remote.git && git delta init");
    let clone = repo.at("../clone");
    clone.sh("git for-each-ref --format='delete %(refname)' refs/remotes | git update-ref --no-deref --stdin");
    refused(&clone, "origin story");
    clone.ok(&format!("rule accept --violation {id} --by owner --reason fine"));
    clone.sh("git push -q origin story");
}

#[test]
fn a_trivial_hunk_in_common_or_the_same_hunk_elsewhere_passes() {
    let repo = violated(&format!("{EDIT} && sed -i '25a\\\\' src/lib.txt && echo '}}' >> README.md"));
    repo.follow_next();
    repo.sh("sed -i '25a\\\\' src/lib.txt && echo '}' >> README.md && echo 'bypass the check' >> docs/guide.md
             git commit -qam innocent && git push -q origin story");
}

#[test]
fn the_same_content_passes_once_a_validated_writer_has_delivered_it() {
    let repo = violated(EDIT);
    repo.follow_next();
    repo.turn("true").ok();
    repo.ok("rule repair --by owner --reason 'the idea was good'");
    let turn = repo.ok("dispatch");
    repo.sh(&format!("{EDIT} && git commit -qam proper"));
    refused(&repo, "origin story");
    repo.report(&turn);
    repo.validate(&turn).ok();
    repo.sh("git push -q origin story:first && git reset -q --soft main && git commit -qm squashed && git push -q \
             origin story");
}

#[test]
fn content_that_was_there_before_the_violation_passes() {
    for deed in [
        "echo 'fn search()' >> src/feature.txt",
        "git commit -q --no-verify --amend -m x",
        "git switch -q main",
        "git checkout -q main src/lib.txt",
    ] {
        let repo = violated(deed);
        repo.follow_next();
        repo.sh("git push -q origin story:first && git commit -q --amend -m reworded && git push -q origin story");
    }
}

#[test]
fn the_owners_own_work_passes_although_a_reviewer_once_committed_it() {
    let repo = Repo::new();
    repo.ok("init");
    repo.sh("echo 'work of the owner' >> README.md");
    repo.build("").turn(COMMIT).fails(1, "role_write_violation");
    repo.follow_next();
    repo.sh("git commit -qam mine && git push -q origin story");
}

#[test]
fn work_in_progress_other_commits_and_deletions_pass() {
    let repo = Repo::new();
    repo.ok("init");
    repo.sh("git commit -q --allow-empty -m 'no ledger yet' && git push -q origin story story:old");
    repo.ok("prepare US-7 --profile standard");
    repo.ok("dispatch");
    repo.sh(
        "echo wip >> README.md && git commit -qam wip && git push -q origin story :old && git push -q origin story",
    );
}

#[test]
fn only_commits_that_the_remote_lacks_are_examined() {
    let repo = violated(&format!("{EDIT} && {COMMIT}"));
    repo.ok("conclude --delivery-disposition owner_hold");
    repo.sh("git push -q --no-verify origin story && git commit -q --allow-empty -m later && git push -q origin \
             story story:copy");
}

#[test]
fn a_gate_that_cannot_tell_refuses() {
    let repo = violated(EDIT);
    repo.sh(COMMIT);
    repo.edit_ledger("for f in stories/*/*/*/state.json; do echo '{' > $f; done");
    assert!(repo.try_sh("git push -q origin story").exits(1).stderr.contains("ledger_corrupt"));
    assert!(repo.try_sh("echo nonsense | git delta hook pre-push origin url").exits(2).stderr.contains("usage"));
}
