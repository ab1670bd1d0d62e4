//! Changes that belong to no role, and reviews that they make stale.

use crate::support::Repo;

fn evaluated() -> Repo {
    let repo = Repo::new();
    repo.build("").turn("true").ok();
    repo
}

#[test]
fn a_change_between_turns_waits_for_the_owner_and_never_reaches_the_push_gate() {
    let repo = Repo::new();
    repo.ok("init");
    repo.build("").sh("echo 'the owner adds this' >> README.md && git commit -qam owner");
    assert_eq!(repo.refused("dispatch", "unattributed_change").list("paths"), ["README.md"]);
    assert_eq!(repo.ok("next")["next"]["needsOwner"], true);
    repo.ok("diff --violation").says("+the owner adds this");
    repo.sh("git push -q origin story");

    repo.follow_next();
    repo.turn("true").ok();
    repo.hand_off().ok();
}

#[test]
fn such_a_change_can_be_reverted_or_undone_by_hand() {
    for undo in ["git delta rule revert --reason stray", "rm stray"] {
        let repo = Repo::new();
        repo.build("").write("stray", "x");
        repo.refused("dispatch", "unattributed_change");
        let recorded = repo.ledger();
        repo.refused("dispatch", "unattributed_change");
        repo.refused("validate --session s", "unattributed_change");
        assert_eq!(repo.ledger(), recorded, "one block is recorded once");
        repo.sh(undo);
        repo.turn("test ! -e stray").ok();
    }
}

#[test]
fn code_that_changed_after_its_review_is_reviewed_again() {
    let repo = evaluated();
    repo.sh("echo late >> src/feature.txt && git commit -qam late");
    assert_eq!(repo.hand_off().fails(1, "evaluation_stale").text("role"), "evaluator");
    assert_eq!(repo.follow_next().list("stale"), ["evaluator"]);
    repo.hand_off().fails(1, "stage_out_of_order");

    let turn = repo.ok("dispatch");
    repo.validate(&turn).fails(1, "report_pending");
    repo.report(&turn);
    repo.validate(&turn).ok();
    assert_eq!(repo.hand_off().ok().at("/evaluation/commit"), repo.head());
}

#[test]
fn reverting_a_late_change_keeps_the_review() {
    let repo = evaluated();
    repo.write("README.md", "late");
    repo.hand_off().fails(1, "evaluation_stale");
    repo.ok("rule revert --reason late");
    assert_eq!(repo.hand_off().ok().at("/evaluation/coverage"), "exact");
}

#[test]
fn a_reworded_message_needs_no_ruling() {
    let repo = Repo::new();
    repo.build("").sh("git commit -q --amend -m better");
    repo.turn("true").ok();
    repo.sh("git commit -q --amend -m best");
    assert_eq!(repo.hand_off().ok().at("/evaluation/coverage"), "same-tree");
    assert!(repo.sh("git notes --ref=delta show").contains("outcome=handoff_ready"));
}

#[test]
fn a_review_of_a_dirty_worktree_is_labelled() {
    let repo = Repo::new();
    repo.write("notes.txt", "mine");
    repo.build("").turn("true").ok();
    assert_eq!(repo.hand_off().ok()["evaluation"]["dirty"], true);
}
