//! A block belongs to one checkout, and every ending looks at all of them.

use super::{EDIT, HOLD, Protocol, STRAY_COMMIT};
use crate::support::{Json, Repo, crews::envelope};

in_every_protocol!(every_ending_catches_a_reviewers_commit, every_ending_passes_a_reviewer_that_changed_nothing);

/// The endings that need no turn to be over. `ID` stands for the delegation.
const ENDINGS: [&str; 3] =
    [HOLD, "conclude --delivery-disposition owner_redelegate", "recover --delegation ID --confirm ID --reason dead"];

/// A crew with `smith` at work on `src` in a worktree of its own. Returns the crew, that worktree and the round.
fn isolated() -> (Repo, Repo, Json) {
    let repo = Repo::crew("");
    let smith = repo.spawn("smith --isolation worktree --allow src").ok();
    (repo.clone(), repo.at(smith.text("worktree")), smith)
}

#[test]
fn collecting_an_isolated_member_leaves_the_shared_worktree_blocked() {
    let (repo, _, smith) = isolated();
    repo.write("README.md", "nobody's change");
    repo.spawn("scout").fails(1, "unattributed_change");
    let collected = repo.collect(&smith, &envelope("done", ""));
    assert!(matches!(collected.code, Some(0 | 1)), "{collected:?}");
    assert_eq!(repo.ok("status")["status"], "blocked");

    repo.ok("rule revert --reason stray");
    assert_eq!(repo.read("README.md"), "readme\n");
    repo.ok("crew collect smith");
    repo.ok("crew close");
}

#[test]
fn collecting_in_the_shared_worktree_leaves_an_isolated_one_blocked() {
    let (repo, there, smith) = isolated();
    let scout = repo.spawn("scout").ok();
    there.write("README.md", "outside its scope");
    repo.collect(&smith, &envelope("done", "")).fails(1, "role_write_violation");
    let collected = repo.collect(&scout, &envelope("done", ""));
    assert!(matches!(collected.code, Some(0 | 1)), "{collected:?}");
    assert_eq!(repo.ok("status")["status"], "blocked");

    repo.ok("rule revert --reason stray");
    assert_eq!(there.read("README.md"), "readme\n");
    repo.ok("crew collect smith");
    repo.ok("crew collect scout");
}

#[test]
fn a_block_whose_change_is_undone_by_hand_needs_no_ruling() {
    let (repo, _, smith) = isolated();
    repo.write("README.md", "nobody's change");
    repo.spawn("scout").fails(1, "unattributed_change");
    repo.sh("git restore README.md");
    repo.spawn("scout").ok();
    repo.collect(&smith, &envelope("done", "")).ok();
    assert_eq!(repo.ok("status")["status"], "in_progress");
}

/// The ending may refuse or go through. Either way `commit` is on record as a violation.
#[track_caller]
fn assert_caught(repo: &Repo, ending: &str, commit: &str) {
    let run = repo.delta(&ending.replace("ID", repo.ok("status").text("delegationId")));
    assert!(matches!(run.code, Some(0 | 1)), "{run:?}");
    let verify = repo.delta(&format!("verify main..{commit}"));
    assert_eq!(verify.json()["error"], "role_write_violation", "after `{ending}`");
}

#[track_caller]
fn assert_passed(repo: &Repo, ending: &str, commit: &str) {
    repo.ok(&ending.replace("ID", repo.ok("status").text("delegationId")));
    repo.ok(&format!("verify main..{commit}"));
    assert_eq!(repo.ok("status")["violations"], serde_json::json!([]), "after `{ending}`");
}

fn every_ending_catches_a_reviewers_commit(protocol: Protocol) {
    for ending in ENDINGS {
        let repo = protocol.written();
        protocol.open_review(&repo);
        repo.sh(STRAY_COMMIT);
        assert_caught(&repo, ending, "HEAD");
    }
}

fn every_ending_passes_a_reviewer_that_changed_nothing(protocol: Protocol) {
    for ending in ENDINGS {
        let repo = protocol.written();
        protocol.open_review(&repo);
        assert_passed(&repo, ending, "HEAD");
    }
}

#[test]
fn every_ending_catches_an_isolated_members_commit_outside_its_scope() {
    for ending in ENDINGS {
        let (repo, there, _) = isolated();
        there.sh(STRAY_COMMIT);
        assert_caught(&repo, ending, &there.head());
    }
}

#[test]
fn every_ending_passes_an_isolated_members_commit_inside_its_scope() {
    for ending in ENDINGS {
        let (repo, there, _) = isolated();
        there.sh(&format!("{EDIT} && git commit -qam work"));
        assert_passed(&repo, ending, &there.head());
    }
}

#[test]
fn a_crew_does_not_close_over_a_change_in_a_collected_members_worktree() {
    let (repo, there, smith) = isolated();
    repo.collect(&smith, &envelope("done", "")).ok();
    there.sh(STRAY_COMMIT);
    let refusal = repo.delta("crew close").exits(1).json();
    assert_eq!(refusal.list("paths"), ["README.md"]);
}

#[test]
fn a_crew_closes_once_the_collected_work_is_committed_and_merged() {
    for tidy_up in ["true", "git worktree remove .delta/worktrees/*"] {
        let (repo, there, smith) = isolated();
        there.sh(EDIT);
        repo.sh(repo.collect(&smith, &envelope("done", "src/lib.txt")).ok().text("mergeCommand"));
        repo.sh(tidy_up);
        assert_passed(&repo, "crew close", "HEAD");
    }
}
