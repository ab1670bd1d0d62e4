//! Which reviews count, and which verdict decides.

use super::{EDIT, HOLD, Protocol, assert_reviewed};
use crate::support::{Json, Repo, crews::envelope, evaluation};

in_every_protocol!(
    the_views_agree_with_verify_at_every_step,
    a_rejected_change_is_not_reviewed,
    an_approval_does_not_count_once_the_owner_holds_or_redelegates,
    a_writer_cannot_approve_its_change_in_another_delegation,
    another_session_can_approve_in_another_delegation,
    a_rebased_change_can_be_approved_by_anybody_but_its_writer,
    a_later_rejection_decides_for_every_copy_of_the_change,
    a_rejection_of_another_change_leaves_an_approval_standing,
    an_approval_after_a_rejection_names_what_it_overruled,
    a_first_approval_overrules_nothing,
);

/// The protocols that can review commits without adding any.
const REVIEWERS: [Protocol; 2] = [Protocol::Team, Protocol::Crew];

const REWORD: &str = "git commit -q --amend -m reworded";
const REBASE: &str =
    "git switch -q main && echo more >> README.md && git commit -qam moved && git rebase -q main story";

/// Reviews the branch in a new delegation, which stays open.
#[track_caller]
fn review_again(repo: &Repo, reviewer: Protocol, session: &str, recommendation: &str) {
    repo.ok(if reviewer == Protocol::Team { "prepare again --review main..HEAD" } else { "crew open again" });
    reviewer.review(repo, session, &evaluation(recommendation)).ok();
}

fn overruled(verified: &Json) -> Vec<Json> {
    let rows = verified["commits"][0]["overruled"].as_array();
    rows.into_iter().flatten().cloned().map(Json).collect()
}

fn the_views_agree_with_verify_at_every_step(protocol: Protocol) {
    let repo = protocol.written();
    assert_reviewed(&repo, false);
    protocol.review(&repo, "reviewer", &protocol.approval()).ok();
    protocol.finish(&repo);
    assert_reviewed(&repo, true);
    repo.sh(REWORD);
    assert_reviewed(&repo, true);
    repo.sh("echo late >> README.md && git commit -qam late");
    assert_reviewed(&repo, false);
}

fn a_rejected_change_is_not_reviewed(protocol: Protocol) {
    let repo = protocol.written();
    protocol.review(&repo, "reviewer", &protocol.rejection()).ok();
    assert_reviewed(&repo, false);
}

#[test]
fn a_crews_status_shows_the_verdict_of_its_review() {
    let repo = Protocol::Crew.written();
    assert!(repo.sh("git delta status").contains("not evaluated"));
    Protocol::Crew.review(&repo, "reviewer", &evaluation("merge")).ok();
    let (json, text) = (repo.ok("status"), repo.sh("git delta status"));
    assert!(text.contains("merge") && !text.contains("not evaluated"), "{text}");
    assert_eq!(json.at("/evaluation/recommendation"), "merge");
    assert_reviewed(&repo, true);
}

fn an_approval_does_not_count_once_the_owner_holds_or_redelegates(protocol: Protocol) {
    for disposition in ["owner_hold", "owner_redelegate"] {
        let repo = protocol.written();
        protocol.review(&repo, "reviewer", &protocol.approval()).ok();
        repo.ok(&format!("conclude --delivery-disposition {disposition}"));
        assert_reviewed(&repo, false);

        review_again(&repo, Protocol::Team, "another", "merge");
        repo.hand_off().ok();
        assert_reviewed(&repo, true);
    }
}

fn a_writer_cannot_approve_its_change_in_another_delegation(protocol: Protocol) {
    for reviewer in REVIEWERS {
        let repo = protocol.written();
        repo.ok(HOLD);
        review_again(&repo, reviewer, "writer", "merge");
        assert_reviewed(&repo, false);
    }
}

fn a_rebased_change_can_be_approved_by_anybody_but_its_writer(protocol: Protocol) {
    for (session, counts) in [("reviewer", true), ("writer", false)] {
        let repo = protocol.written();
        repo.ok(HOLD);
        repo.sh(REBASE);
        review_again(&repo, Protocol::Crew, session, "merge");
        assert_reviewed(&repo, counts);
    }
}

fn another_session_can_approve_in_another_delegation(protocol: Protocol) {
    for reviewer in REVIEWERS {
        let repo = protocol.written();
        repo.ok(HOLD);
        review_again(&repo, reviewer, "reviewer", "merge");
        reviewer.finish(&repo);
        assert_reviewed(&repo, true);
    }
}

#[test]
fn a_final_review_does_not_count_if_its_session_wrote_a_part_in_a_crew() {
    for (session, counts) in [("reviewer", true), ("writer", false)] {
        let repo = Protocol::Crew.written();
        repo.ok("crew close");
        Protocol::Plan.start(&repo, "");
        repo.advance(2);
        Protocol::Plan.review(&repo, session, &Protocol::Plan.approval()).ok();
        repo.ok("rule park F-1 --reason later");
        assert_reviewed(&repo, counts);
    }
}

#[test]
fn a_session_that_only_read_beside_the_writer_can_approve() {
    let repo = Repo::crew("");
    let scout = repo.spawn("scout").ok();
    Protocol::Crew.write(&repo, EDIT);
    repo.write(scout.text("reportPath"), envelope("done", ""));
    repo.ok("crew collect scout --session reader");
    repo.ok("crew close");
    review_again(&repo, Protocol::Crew, "reader", "merge");
    assert_reviewed(&repo, true);
}

#[test]
fn a_session_that_wrote_an_earlier_change_to_the_file_can_approve() {
    let repo = Protocol::Crew.written();
    repo.ok("crew close");
    repo.sh(
        "git branch -f main && git push -q origin main && echo 'fn index()' >> src/lib.txt && git commit -qam next",
    );
    review_again(&repo, Protocol::Crew, "writer", "merge");
    assert_reviewed(&repo, true);
}

fn approved(protocol: Protocol) -> Repo {
    let repo = protocol.written();
    protocol.review(&repo, "first", &protocol.approval()).ok();
    protocol.finish(&repo);
    repo.sh("git tag approved");
    repo
}

fn a_later_rejection_decides_for_every_copy_of_the_change(protocol: Protocol) {
    for (reviewer, copy) in REVIEWERS.into_iter().zip([REWORD, REBASE]) {
        let repo = approved(protocol);
        repo.sh(copy);
        repo.ok("verify main..HEAD --require-review");
        review_again(&repo, reviewer, "second", "repair");
        repo.refused("verify main..approved --require-review", "review_missing");
        assert_reviewed(&repo, false);

        repo.ok(HOLD);
        repo.refused("verify main..approved --require-review", "review_missing");
    }
}

fn a_rejection_of_another_change_leaves_an_approval_standing(protocol: Protocol) {
    let repo = approved(protocol);
    repo.sh("git switch -qc other main && echo 'fn index()' >> src/lib.txt && git commit -qam other");
    review_again(&repo, Protocol::Team, "second", "repair");
    repo.ok("verify main..approved --require-review");
}

fn an_approval_after_a_rejection_names_what_it_overruled(protocol: Protocol) {
    let (verdict, word) =
        if protocol == Protocol::Plan { ("changes_requested", "changes") } else { ("escalate", "escalate") };
    for (reviewer, copy) in REVIEWERS.into_iter().zip(["true", REBASE]) {
        let repo = protocol.written();
        let rejected = protocol.review(&repo, "first", &protocol.rejection()).ok();
        repo.ok(HOLD);
        repo.sh(&format!("git tag rejected && {copy}"));
        review_again(&repo, reviewer, "second", "merge");
        reviewer.finish(&repo);

        for range in ["main..HEAD", "main..rejected"] {
            let earlier = overruled(&repo.ok(&format!("verify {range} --require-review")));
            let earlier = Vec::from_iter(earlier.iter().map(|it| (it.text("delegationId"), it.text("verdict"))));
            assert_eq!(earlier, [(rejected.text("delegationId"), verdict)], "{range}");
        }
        for view in ["verify main..HEAD --require-review", "status", "report"] {
            let text = repo.sh(&format!("git delta {view} 2>&1"));
            assert!(text.to_lowercase().contains(word), "`{view}` printed:\n{text}");
        }
        assert_reviewed(&repo, true);
    }
}

fn a_first_approval_overrules_nothing(protocol: Protocol) {
    assert_eq!(overruled(&approved(protocol).ok("verify main..HEAD --require-review")), []);
}

#[test]
fn an_approval_of_a_repaired_change_overrules_nothing() {
    let repo = Protocol::Team.written();
    Protocol::Team.review(&repo, "first", &evaluation("repair")).ok();
    repo.follow_next();
    repo.turn("echo mended >> src/lib.txt && git commit -qam repair").ok();
    repo.turn("true").ok();
    repo.hand_off().ok();
    assert_eq!(overruled(&repo.ok("verify main..HEAD --require-review")), []);
}
