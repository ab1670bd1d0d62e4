//! A check has passed only on the tree that it ran on, and only if it left that tree alone.

use super::{EDIT, Protocol};
use crate::support::{Json, Repo, crews::envelope};

const CHECK: &str = "test -f docs/guide.md";
const LITTER: &str = "touch src/litter";

/// The protocols that take `--check`.
const CHECKED: [Protocol; 2] = [Protocol::Team, Protocol::Plan];

/// `verify`, `status` and `report` all give this answer on the branch.
#[track_caller]
fn assert_check_passed(repo: &Repo, expected: bool) {
    repo.delta(&format!("verify main..HEAD --require-check '{CHECK}'")).exits(i32::from(!expected));
    for view in ["report", "status"] {
        let shown = repo.ok(view);
        assert_eq!(shown.at("/checks/0/status") == "passed", expected, "the check in {view}");
        assert_eq!(shown["checksPassed"], expected, "`checksPassed` in {view}");
    }
}

fn handed_off(protocol: Protocol) -> Repo {
    let repo = Repo::new();
    protocol.start(&repo, &format!("--check '{CHECK}'"));
    protocol.write(&repo, &format!("{EDIT} && git delta witness -- {CHECK}"));
    protocol.review(&repo, "reviewer", &protocol.approval()).ok();
    protocol.finish(&repo);
    repo
}

#[test]
fn a_check_has_not_passed_on_a_commit_that_came_later() {
    for repo in CHECKED.map(handed_off) {
        repo.sh("git rm -q docs/guide.md && git commit -qm later");
        assert_check_passed(&repo, false);
        let report = repo.sh("git delta report");
        let row = report.lines().find(|line| line.contains(CHECK)).unwrap();
        assert!(!row.contains("passed") || !row.contains("on the final tree"), "{row}");
    }
}

#[test]
fn a_check_has_passed_on_a_reworded_commit() {
    for repo in CHECKED.map(handed_off) {
        assert_check_passed(&repo, true);
        repo.sh("git commit -q --amend -m reworded");
        assert_check_passed(&repo, true);
    }
}

#[test]
fn a_writers_run_that_changed_the_tree_does_not_count_after_it_tidies_up() {
    for protocol in CHECKED {
        let repo = Repo::new();
        protocol.start(&repo, &format!("--check '{LITTER}'"));
        repo.turn(&format!("{EDIT} && git commit -qam work && git delta witness -- {LITTER} && rm src/litter"))
            .fails(1, "evidence_missing");
    }
}

#[test]
fn a_members_run_that_changed_the_tree_is_only_claimed() {
    let repo = Repo::crew("");
    let round = repo.spawn("smith --allow src").ok();
    repo.sh(&format!("{EDIT} && git delta witness -- {CHECK} && git delta witness -- {LITTER} && rm src/litter"));
    let report = envelope("done", "src/lib.txt").replace("verified: []", &format!("verified: [{CHECK}, {LITTER}]"));
    let collected = repo.collect(&round, &report).ok();
    assert_eq!([0, 1].map(|n| collected.at(&format!("/envelope/verified/{n}/evidence"))), ["witnessed", "claimed"]);
}

in_every_protocol!(verify_takes_a_reviewers_run_only_if_it_left_the_tree_alone);

fn verify_takes_a_reviewers_run_only_if_it_left_the_tree_alone(protocol: Protocol) {
    let repo = protocol.written();
    let turn = protocol.open_review(&repo);
    repo.sh(&format!("git delta witness -- {CHECK} && git delta witness -- {LITTER} && rm src/litter"));
    repo.write(turn.text("reportPath"), protocol.approval());
    repo.validate(&turn).ok();
    protocol.finish(&repo);
    repo.ok(&format!("verify main..HEAD --require-check '{CHECK}'"));
    repo.refused(&format!("verify main..HEAD --require-check '{LITTER}'"), "evidence_missing");
}

/// A review of an existing commit, with the evaluator at work.
fn reviewing(check: &str) -> (Repo, Json) {
    let repo = Repo::new();
    repo.sh(&format!("{EDIT} && git commit -qam work"));
    repo.ok(&format!("prepare US-7 --review main..HEAD --check '{check}'"));
    let turn = repo.ok("dispatch");
    repo.report(&turn);
    (repo, turn)
}

#[test]
fn a_review_is_not_handed_off_until_its_check_has_passed() {
    let tidied = format!("git delta witness -- {LITTER} && rm src/litter");
    for (check, script) in [(CHECK, "true"), ("false", "! git delta witness -- false"), (LITTER, &tidied)] {
        let (repo, turn) = reviewing(check);
        repo.sh(script);
        // Either step may be the one that asks for the check.
        let validated = repo.validate(&turn);
        let refusal = if validated.code == Some(0) { repo.hand_off() } else { validated };
        refusal.fails(1, "evidence_missing");
        let status = repo.ok("status");
        assert_ne!(status["status"], "handoff_ready");
        assert_eq!(status["checksPassed"], false, "`checksPassed` in status");
    }
}

#[test]
fn a_review_whose_check_passed_is_handed_off() {
    let (repo, turn) = reviewing(CHECK);
    repo.ok(&format!("witness -- {CHECK}"));
    repo.validate(&turn).ok();
    repo.hand_off().ok();
    assert_check_passed(&repo, true);
}

#[test]
fn a_check_that_the_evaluator_forgot_can_be_witnessed_afterwards() {
    let (repo, turn) = reviewing(CHECK);
    let validated = repo.validate(&turn);
    repo.ok(&format!("witness -- {CHECK}"));
    if validated.code != Some(0) {
        repo.validate(&turn).ok();
    }
    repo.hand_off().ok();
    assert_check_passed(&repo, true);
}
