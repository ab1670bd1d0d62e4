//! A revert undoes the violation that it is asked to, and loses nothing else without a word.

use super::{Protocol, STRAY_COMMIT};
use crate::support::{Repo, crews::envelope};

in_every_protocol!(
    an_unknown_violation_is_refused_with_nothing_touched,
    the_open_violation_can_be_named,
    an_amended_commit_is_put_back,
    a_later_commit_is_never_dropped_in_silence,
);

const REVERT: &str = "rule revert --reason stray";
const AMEND: &str = "echo 'a fix by the reviewer' >> README.md && git commit -qa --amend --no-edit";

fn an_unknown_violation_is_refused_with_nothing_touched(protocol: Protocol) {
    let repo = protocol.written();
    let violation = protocol.violate(&repo, STRAY_COMMIT);
    let before = (repo.state(), repo.ledger());
    let run = repo.delta(&format!("{REVERT} --violation {}-v9", violation.text("delegationId")));
    assert!(matches!(run.code, Some(1 | 2)), "{run:?}");
    assert_eq!((repo.state(), repo.ledger()), before);
}

fn the_open_violation_can_be_named(protocol: Protocol) {
    let repo = protocol.written();
    let before = repo.state();
    let violation = protocol.violate(&repo, STRAY_COMMIT);
    repo.ok(&format!("{REVERT} --violation {}", violation.text("violationId")));
    assert_eq!(repo.state(), before);
}

fn an_amended_commit_is_put_back(protocol: Protocol) {
    let repo = protocol.written();
    let before = repo.state();
    protocol.violate(&repo, AMEND);
    repo.ok(REVERT);
    assert_eq!(repo.state(), before);
}

#[test]
fn an_amended_commit_from_before_the_crew_is_put_back() {
    let repo = Repo::new();
    repo.sh("echo earlier >> src/lib.txt && git commit -qam earlier");
    let before = repo.state();
    Protocol::Crew.start(&repo, "");
    let scout = repo.spawn("scout").ok();
    repo.sh(AMEND);
    repo.collect(&scout, &envelope("done", "")).fails(1, "role_write_violation");
    repo.ok(REVERT);
    assert_eq!(repo.state(), before);
}

/// `set_up` leaves a violation with an innocent commit on top. Each form of the revert gets a repository of its own.
fn assert_head_is_kept_or_named(set_up: impl Fn() -> Repo) {
    for form in ["--json", ""] {
        let repo = set_up();
        let (innocent, before) = (repo.head(), repo.state());
        let run = repo.try_sh(&format!("git delta {REVERT} {form}"));
        if run.code != Some(0) {
            run.exits(1);
            assert_eq!(repo.state(), before, "a refusal touches nothing");
        } else if repo.try_sh(&format!("git merge-base --is-ancestor {innocent} HEAD")).code != Some(0) {
            let said = match form {
                "--json" => run.json()["commits"].to_string(),
                _ => format!("{}{}", run.stdout, run.stderr),
            };
            assert!(said.contains(&innocent[..7]), "{innocent} left the branch unnamed: {run:?}");
            assert_ne!(repo.sh(&format!("git for-each-ref --contains {innocent}")), "");
        }
    }
}

fn a_later_commit_is_never_dropped_in_silence(protocol: Protocol) {
    assert_head_is_kept_or_named(|| {
        let repo = protocol.written();
        protocol.violate(&repo, STRAY_COMMIT);
        repo.sh("echo mine >> docs/guide.md && git commit -qam owner");
        repo
    });
}

/// A reader commits while the supervisor merges a collected branch. `steps` gives their order.
fn merged_beside_a_stray_commit(steps: [&str; 2]) -> Repo {
    let repo = Repo::crew("");
    let smith = repo.spawn("smith --isolation worktree").ok();
    repo.at(smith.text("worktree")).sh("echo good >> src/lib.txt && git commit -qam good && git tag good");
    repo.collect(&smith, &envelope("done", "src/lib.txt")).ok();
    let scout = repo.spawn("scout").ok();
    repo.sh(&steps.join(" && "));
    repo.collect(&scout, &envelope("done", "")).fails(1, "role_write_violation");
    repo
}

const MERGE: &str = "git merge -q --no-ff --no-edit good && git tag merged";

#[test]
fn a_merge_after_the_stray_commit_is_never_dropped_in_silence() {
    assert_head_is_kept_or_named(|| merged_beside_a_stray_commit([STRAY_COMMIT, MERGE]));
}

#[test]
fn a_merge_before_the_stray_commit_stays_on_the_branch() {
    let repo = merged_beside_a_stray_commit([MERGE, STRAY_COMMIT]);
    repo.ok(REVERT);
    assert_eq!((repo.head(), repo.sh("git status --porcelain")), (repo.sh("git rev-parse merged"), String::new()));
    repo.ok("crew collect scout");
}
