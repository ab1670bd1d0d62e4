//! `review`: what it shows, what its evaluator owes, and how it ends.

use super::{APPROVE, AS_BOT, BUMP, FORMAT, VERIFY, beside_brief, lines_with, team, turns};
use crate::{
    policy::{CHECK, JUSTIFIED, NEW_VALUE},
    support::{Repo, evaluation},
};

const FOLLOW_UP: &str = "echo 'fn follow_up()' > src/follow.txt";

/// A delivery with a spec and a contract, handed off, and one more commit.
fn followed_up() -> Repo {
    let repo = Repo::new();
    repo.write("../spec.md", "Search must be quick.\n");
    repo.ok("prepare US-7 --profile designed --spec ../spec.md");
    repo.turn("true").ok();
    repo.builds("echo 'fn search()' >> src/lib.txt").ok();
    repo.turn("true").ok();
    repo.hand_off().ok();
    repo.commits(FOLLOW_UP);
    repo
}

#[test]
fn with_nothing_uncovered_it_prints_no_ticket_and_records_nothing() {
    let repo = team();
    let records_nothing = |why: &str| {
        let (before, reply) = (repo.ledger(), repo.ok("review"));
        assert!(reply.says(why)["ticket"].is_null() && reply.list("paths").is_empty());
        assert_eq!(repo.ledger(), before);
    };
    records_nothing("holds no commit");
    repo.commits("echo more >> README.md");
    records_nothing("Every commit is covered");
    repo.commits(FOLLOW_UP);
    repo.review_passes();
    records_nothing("Every commit is covered");
    assert!(repo.sh("git delta review").contains("nothing was recorded"));
}

#[test]
fn the_brief_has_the_follow_up_the_spec_the_contract_and_the_way_to_the_whole() {
    let repo = followed_up();
    repo.ok("next").says("has moved since its hand-off").says("nothing covers 1 commit");
    let turn = repo.follow_next();
    assert_eq!((turn.list("paths"), turn.text("storyId")), (vec!["src/follow.txt"], "US-7"));
    assert_eq!(lines_with('+', &repo.shown(&turn)), ["fn follow_up()"]);

    let (brief, whole) = (repo.brief(&turn), beside_brief(&turn, "whole.diff"));
    assert!(brief.contains(whole.to_str().unwrap()));
    assert_eq!(lines_with('+', &repo.read(whole)), ["fn follow_up()", "fn search()"]);
    let named: String = brief.split('`').filter_map(|path| std::fs::read_to_string(repo.dir.join(path)).ok()).collect();
    assert!(named.contains("Search must be quick.") && named.contains("What the designer thinks."), "{brief}");

    repo.judges(&turn, "merge").ok();
    assert_eq!(repo.next_action(), "none");
    repo.ok(VERIFY);

    repo.commits("echo again >> src/follow.txt");
    let brief = repo.brief(&repo.follow_next());
    let named: String = brief.split('`').filter_map(|path| std::fs::read_to_string(repo.dir.join(path)).ok()).collect();
    assert!(named.contains("Search must be quick.") && named.contains("What the designer thinks."), "{brief}");
}

#[test]
fn it_dispatches_as_many_reviewers_as_what_is_left_needs() {
    let repo = team();
    let reviewers = || {
        let diffs = repo.all_judge(&repo.ok("review"), "merge");
        assert!(diffs.iter().all(|diff| *diff == diffs[0]));
        repo.ok(VERIFY);
        diffs.len()
    };
    repo.commits("sed -i 's/^rule 9$/rule nine/' src/money/pay.txt; seq -f 'new %g' 40 > src/new.txt");
    assert_eq!(reviewers(), 2);
    repo.commits(FOLLOW_UP);
    assert_eq!(reviewers(), 1);
    repo.squashes_the_branch();
    repo.sh("echo more >> src/follow.txt && git commit -qa --amend --no-edit");
    assert_eq!(reviewers(), 1);
    repo.commits_on_main("sed -i 's/^rule 9$/RULE 9/' src/money/pay.txt");
    repo.resolves("rebase", "git show main:src/money/pay.txt | sed 's/^RULE 9$/RULE NINE/' > src/money/pay.txt");
    assert_eq!(reviewers(), 2);
}

#[test]
fn with_two_reviewers_it_ends_once_both_have_reported_and_either_may_reject() {
    for verdicts in [["merge", "repair"], ["repair", "merge"]] {
        let repo = team();
        repo.commits("echo 'rule 10' >> src/money/pay.txt");
        let both = turns(&repo.ok("review"));
        repo.judges(&both[0], verdicts[0]).ok();
        repo.refused(VERIFY, "review_missing");
        assert_eq!(repo.ok("review")["ticket"], both[1]["ticket"]);
        repo.judges(&both[1], verdicts[1]).ok().says("says repair");
        repo.refused(VERIFY, "review_missing");

        repo.commits("echo 'rule 11' >> src/money/pay.txt");
        let diffs = repo.all_judge(&repo.ok("review"), "merge");
        assert_eq!(Vec::from_iter(diffs.iter().map(|diff| lines_with('+', diff))), [["rule 10", "rule 11"]; 2]);
        repo.ok(VERIFY);
    }
}

#[test]
fn where_only_a_person_is_lacking_it_says_so_and_starts_no_agent() {
    let repo = team();
    repo.commits("echo 'rule 10' >> src/auth/login.txt");
    repo.review_passes();
    assert!(repo.ok("review").says("Ask the owner")["ticket"].is_null());
    repo.needs_the_owner();
}

#[test]
fn next_says_when_a_branch_that_has_moved_is_still_covered() {
    let repo = Repo::new();
    repo.deliver("US-7", "");
    repo.commits_on_main("echo more >> README.md");
    repo.sh("git rebase -q main");
    assert_eq!(repo.ok("next").says("still covered").at("/next/action"), "none");
}

#[test]
fn its_evaluator_owes_the_checks_and_the_bases_tests() {
    let repo = team();
    repo.commits(NEW_VALUE);
    let turn = repo.ok("review");
    assert!(repo.brief(&turn).contains("--with base-tests"), "{}", repo.brief(&turn));
    repo.evaluates(&turn, "merge", JUSTIFIED).fails(1, "evidence_missing").says(CHECK);
    repo.ok(&format!("witness -- {CHECK}"));
    repo.evaluates(&turn, "merge", JUSTIFIED).fails(1, "evidence_missing").says("base-tests");
    assert_eq!(repo.with("base-tests").text("result"), "failed");
    repo.evaluates(&turn, "merge", "").exits(1);
    repo.evaluates(&turn, "merge", JUSTIFIED).ok();
    repo.ok(VERIFY);

    repo.commits(FOLLOW_UP);
    assert_eq!(lines_with('+', &repo.review_passes()), ["fn follow_up()"]);
    repo.ok(VERIFY);
    repo.squashes_the_branch();
    repo.ok(VERIFY);
}

#[test]
fn a_check_that_the_policy_has_gained_needs_a_run_and_no_second_review() {
    let repo = team();
    repo.commits(FOLLOW_UP);
    repo.review_passes();
    repo.commits_on_main("sed -i 's/^commands = \\[/&\"sh -n run.sh\", /' .git-delta.toml");
    repo.refused(VERIFY, "evidence_missing").says("witness -- sh -n run.sh");
    assert!(repo.ok("review").says("witness -- sh -n run.sh")["ticket"].is_null());
    repo.ok("witness -- sh -n run.sh");
    repo.ok(VERIFY);
}

#[test]
fn a_rejection_ends_it_and_next_leads_to_a_review_of_the_fix() {
    let repo = team();
    repo.commits(FOLLOW_UP);
    let turn = repo.ok("review");
    let finding = "FINDINGS:\n- severity: Important\n  location: src/follow.txt:1\n  evidence: it has no body\n";
    repo.hands_in(&turn, &(evaluation("repair") + finding)).ok().says("commit");
    repo.refused(VERIFY, "review_missing").says("says repair");
    repo.ok("next").says("git-delta-team review");

    repo.commits("echo '{ body }' >> src/follow.txt");
    let turn = repo.follow_next();
    assert!(repo.brief(&turn).contains("it has no body"));
    assert_eq!(lines_with('+', &repo.shown(&turn)), ["fn follow_up()", "{ body }"]);
    repo.judges(&turn, "merge").ok();
    repo.ok(VERIFY);
}

#[test]
fn a_builder_may_mend_what_a_review_rejected() {
    let repo = followed_up();
    let turn = repo.ok("review");
    repo.judges(&turn, "repair").ok().says("--from");
    repo.ok(&format!("prepare US-7 --from {}", turn.text("delegationId")));
    repo.builds("echo '{ body }' >> src/follow.txt").ok();
    assert_eq!(lines_with('+', &repo.all_judge(&repo.ok("dispatch"), "merge")[0]), ["fn follow_up()", "{ body }"]);
    repo.hand_off().ok();
    repo.squashes_the_branch();
    repo.ok(VERIFY);
}

#[test]
fn a_rejection_of_a_commit_that_needed_no_review_stands_until_it_is_answered() {
    let repo = team();
    repo.commits(FOLLOW_UP);
    repo.review_passes();
    repo.commits("echo 'Run it as root.' >> README.md");
    repo.ok(VERIFY);
    repo.whole_review("main..HEAD", "repair");
    repo.needs_the_named_review("review_missing").says("says repair");
}

#[test]
fn a_repeat_gives_the_same_ticket_and_a_lost_evaluator_is_replaced() {
    let repo = followed_up();
    let (turn, again) = (repo.ok("review"), repo.ok("review"));
    assert_eq!((&again["ticket"], &again["paths"], again["reissued"] == true), (&turn["ticket"], &turn["paths"], true));

    repo.ok("lost --cause no-report");
    repo.refused("review", "child_lost");
    repo.follow_next();
    let second = repo.ok("review");
    assert!(second["ticket"] != turn["ticket"] && second["delegationId"] == turn["delegationId"]);
    assert_eq!(repo.shown(&second), repo.shown(&turn));
    repo.judges(&second, "merge").ok();
    repo.ok(VERIFY);
    repo.ok("fsck");
}

#[test]
fn a_range_that_is_not_checked_out_is_reviewed_in_a_new_worktree() {
    let repo = followed_up();
    repo.sh("git switch -q main");
    let refusal = repo.delta("review main..story").exits(2).json();
    refusal.says("--worktree");

    let turn = repo.ok("review main..story --worktree");
    assert_eq!((turn.list("paths"), turn.text("storyId")), (vec!["src/follow.txt"], "US-7"));
    assert_ne!(turn.text("worktree"), repo.dir.to_str().unwrap());
    assert_eq!(repo.ok("review main..story --worktree")["ticket"], turn["ticket"]);
    repo.judges(&turn, "merge").ok();
    repo.ok("verify main..story --require-review");
    repo.sh("git merge -q --squash story && git commit -qm squashed");
    repo.ok("verify HEAD~ --require-review");
}

#[test]
fn the_writer_of_a_follow_up_cannot_review_it() {
    let repo = followed_up();
    repo.ok("prepare US-8 --profile verified");
    let builder = repo.ok("dispatch");
    repo.commits("echo 'fn more()' > src/more.txt");
    repo.report(&builder);
    repo.validate(&builder).ok();
    repo.ok("conclude --delivery-disposition owner_hold");

    let turn = repo.ok("review");
    repo.writes_verdict(&turn, "merge");
    repo.delta(&format!("validate {} --session {}", turn.text("ticket"), builder.text("ticket")));
    repo.refused(VERIFY, "review_missing");
}

#[test]
fn a_teammate_reviews_the_follow_up_and_the_record_stays_sound() {
    let repo = followed_up();
    repo.sh("git config delta.remote origin && git delta sync && git push -q origin story");
    let teammate = repo.teammate("other");
    teammate.sh("git switch -q story && git delta sync");
    assert_eq!(lines_with('+', &teammate.review_passes()), ["fn follow_up()"]);
    teammate.ok("sync");
    repo.ok("sync");
    repo.ok(VERIFY);
    assert_eq!(repo.ledger_tree(), teammate.ledger_tree());
    repo.fresh_clone("ci").ok("fsck");
}

#[test]
fn status_and_verify_agree_under_a_policy() {
    let repo = team();
    repo.has_delivered("US-7", "echo 'fn search()' >> src/lib.txt", "merge");
    let id = repo.ok("status").text("delegationId").to_owned();
    let agree = |passes: bool| {
        repo.delta(VERIFY).exits(if passes { 0 } else { 1 });
        for view in ["status", "report"] {
            assert_eq!(repo.ok(&format!("{view} --delegation {id}"))["reviewed"], passes, "{view}");
        }
    };
    repo.commits("echo more >> README.md");
    repo.commits(&format!("{AS_BOT}\n{BUMP}"));
    repo.ok(FORMAT);
    repo.commits("true");
    agree(true);
    repo.commits("echo 'rule 10' >> src/money/pay.txt");
    agree(false);
    repo.ok(APPROVE);
    agree(false);
    assert_eq!(repo.ok("review").list("paths"), ["src/money/pay.txt"]);
    repo.review_passes();
    agree(true);
}

#[test]
fn a_policy_that_is_not_enforced_shows_what_would_fail() {
    let repo = team();
    repo.commits_on_main("sed -i '1s/^/enforce = false/' .git-delta.toml");
    repo.commits(FOLLOW_UP);
    assert_eq!(repo.ok(VERIFY).at("/wouldFail/error"), "history_incomplete");
    repo.judges(&repo.ok("review"), "repair").ok();
    assert_eq!(repo.ok(VERIFY).at("/wouldFail/error"), "review_missing");
}
