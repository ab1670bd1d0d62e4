//! What only a crew has: members' branches, and members whose scope can grow.

use super::{EDIT, Protocol};
use crate::support::{Json, Repo, Run, crews::envelope, evaluation};

const WIDEN: &str = "rule widen --member judge --allow src --by owner --reason 'let it mend'";
const CORRECT: &str = "crew correct judge --correct-file ../brief.md --report-file auto";

/// A crew whose isolated member has committed and been collected.
fn collected() -> (Repo, Json) {
    let repo = Repo::crew("");
    let smith = repo.spawn("smith --isolation worktree").ok();
    repo.at(smith.text("worktree")).sh(&format!("{EDIT} && git commit -qam work"));
    repo.collect(&smith, &envelope("done", "src/lib.txt")).ok();
    (repo, smith)
}

#[test]
fn next_says_to_merge_a_collected_branch_until_it_is_merged() {
    let (repo, smith) = collected();
    let next = repo.ok("next");
    assert_eq!(next.at("/next/action"), "merge");
    let command = next.at("/next/command");
    assert!(
        command.starts_with("git -C ") && command.contains(" merge ") && command.contains(smith.text("branch")),
        "{command}"
    );
    assert_eq!(repo.next_action(), "merge");

    repo.sh(command);
    assert!(repo.read("src/lib.txt").contains("fn search()"));
    assert_eq!(repo.next_action(), "close");
    repo.follow_next();
}

#[test]
fn a_dismissed_members_branch_need_not_be_merged() {
    let (repo, _) = collected();
    repo.ok("crew dismiss smith");
    assert_eq!(repo.next_action(), "close");
    repo.follow_next();
}

#[test]
fn a_branch_with_no_work_on_it_need_not_be_merged() {
    let repo = Repo::crew("");
    repo.collect(&repo.spawn("smith --isolation worktree").ok(), &envelope("done", "")).ok();
    assert_eq!(repo.next_action(), "close");
}

/// A crew whose member `judge` has reviewed the branch and asked for a repair.
fn judged() -> Repo {
    let repo = Protocol::Crew.written();
    Protocol::Crew.review(&repo, "judge", &evaluation("repair")).ok();
    repo
}

#[track_caller]
fn assert_plainly_refused(repo: &Repo, run: &Run) {
    assert!(matches!(run.code, Some(1 | 2)), "{run:?}");
    repo.ok("fsck");
}

#[test]
fn a_reviewer_that_was_widened_gets_no_second_review_round() {
    let repo = judged();
    // Either step may be the one that refuses.
    let widened = repo.delta(WIDEN);
    let refusal = if widened.code == Some(0) { repo.delta(CORRECT) } else { widened };
    assert_plainly_refused(&repo, &refusal);
    repo.ok("crew close");
}

#[test]
fn a_reviewer_is_not_widened_during_its_review() {
    let repo = Protocol::Crew.written();
    let round = Protocol::Crew.open_review(&repo);
    assert_plainly_refused(&repo, &repo.delta(WIDEN));
    repo.collect(&round, &evaluation("merge")).ok();
}

#[test]
fn a_writer_is_not_spawned_or_sent_to_review() {
    let repo = Protocol::Crew.written();
    for line in ["spawn judge --allow src", "spawn judge --isolation worktree", "next smith"] {
        assert_plainly_refused(&repo, &repo.delta(&format!("crew {line} --review main..HEAD --report-file auto")));
    }
}

#[test]
fn a_reviewer_that_stayed_read_only_gets_a_second_review_round() {
    let repo = judged();
    assert_eq!(repo.collect(&repo.ok(CORRECT), &evaluation("merge")).ok()["recommendation"], "merge");
    repo.ok("verify main..HEAD --require-review");
}
