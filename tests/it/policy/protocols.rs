//! Changed tests in plans, in crews, and over several rounds of a team.

use super::{BREAK, CHECK, FEATURE, JUSTIFIED, NEW_VALUE, POLICY, START, project};
use crate::support::{
    Json, Repo,
    crews::envelope,
    evaluation,
    plans::{self, plan, review, work},
};

fn planned(tasks: usize) -> Repo {
    let repo = project(POLICY);
    repo.write("../plan.md", plan(tasks));
    repo.write("../policy.json", plans::POLICY);
    repo.ok("plan start ../plan.md --policy ../policy.json");
    repo
}

fn crew(policy: &str) -> Repo {
    let repo = project(policy);
    repo.write("../brief.md", "Look into it.\n");
    repo.ok("crew open perf");
    repo
}

/// Dispatches a reviewer, and holds its brief to asking the question or not.
#[track_caller]
fn reviewer(repo: &Repo, is_asked: bool) -> Json {
    let turn = repo.ok("dispatch");
    assert_eq!(repo.brief(&turn).contains("Test changes"), is_asked, "{}", repo.brief(&turn));
    turn
}

fn diff_of_tests(repo: &Repo, turn: &Json) -> String {
    repo.read(repo.brief(turn).split("tests alone:").nth(1).unwrap().split('`').nth(1).unwrap())
}

#[test]
fn a_task_reviewers_answer_chains_so_that_nobody_is_asked_again() {
    let repo = planned(2);
    repo.changes_tests(NEW_VALUE, "failed");
    let turn = reviewer(&repo, true);
    repo.answer(&turn, &review(&[], "")).fails(1, "artifact_invalid").says("Test changes");
    repo.answer(&turn, &format!("{}\n{JUSTIFIED}\n", review(&[], ""))).ok();

    // The second task's base has the new value, so its run passes.
    repo.changes_tests("echo '# five' >> tests/double.sh", "passed");
    for _task_and_final in 0..2 {
        repo.answer(&reviewer(&repo, false), &review(&[], "")).ok();
    }
    assert_eq!(repo.ok("verify main").list("testsChanged"), ["tests/double.sh"]);
}

#[test]
fn a_question_that_a_rejection_leaves_open_goes_to_the_re_reviewer_with_its_diff() {
    let repo = planned(1);
    repo.changes_tests(NEW_VALUE, "failed");
    repo.says(&review(&["Important"], ""));
    assert!(repo.validate(&repo.writes(FEATURE)).ok().list("testsChanged").is_empty());

    let turn = reviewer(&repo, true);
    assert!(diff_of_tests(&repo, &turn).contains("+same $(double 2) 5"));
    let report = review(&[], &repo.verdicts(&turn, "RESOLVED"));
    repo.answer(&turn, &report).fails(1, "artifact_invalid");
    repo.answer(&turn, &format!("{report}{JUSTIFIED}\n")).ok();
    repo.answer(&reviewer(&repo, false), &review(&[], "")).ok();
    repo.ok("verify main");
}

#[test]
fn a_writer_that_has_to_stop_owes_no_run_and_the_next_attempt_does() {
    for status in ["BLOCKED", "NEEDS_CONTEXT"] {
        let repo = planned(1);
        let turn = repo.ok("dispatch");
        repo.commits(NEW_VALUE);
        repo.answer(&turn, &work(status, "Which value?")).ok();
        if status == "NEEDS_CONTEXT" {
            let turn = repo.ok("dispatch --context README.md");
            repo.commits(FEATURE);
            repo.ok(&format!("witness -- {CHECK}"));
            repo.report(&turn);
            repo.validate(&turn).fails(1, "evidence_missing").says("tests/double.sh");
        }
    }
}

#[test]
fn a_shared_writers_run_stands_while_another_member_edits() {
    let repo = crew(POLICY);
    let (writer, other) = (repo.spawn("w --allow src --allow tests").ok(), repo.spawn("o --allow docs").ok());
    let (report, run) =
        (envelope("done", "src/, tests/"), format!("witness {} --with base-tests", writer.text("ticket")));
    repo.sh(NEW_VALUE);
    repo.collect(&writer, &report).fails(1, "evidence_missing").says(&run);
    repo.delta(&format!("{run} -- {CHECK}")).exits(1);
    repo.sh("echo more >> docs/guide.md; echo mine > src/.env; echo theirs > docs/.env");
    let collected = repo.collect(&writer, &report).ok();
    assert_eq!(
        (collected.list("testsChanged"), collected.list("ignoredFiles")),
        (vec!["tests/double.sh"], vec!["src/.env"])
    );
    assert_eq!(repo.collect(&other, &envelope("done", "docs/")).ok().list("ignoredFiles"), ["docs/.env"]);

    repo.commits("");
    let critic = repo.spawn("critic --review main..HEAD").ok();
    assert!(repo.brief(&critic).contains("Test changes") && !repo.brief(&critic).contains("Nobody has run"));
    repo.ok(&format!("attest {} --session critic", critic.text("ticket")));
    repo.collect(&critic, &evaluation("merge")).fails(1, "artifact_invalid");
    repo.collect(&critic, &format!("{}{JUSTIFIED}\n", evaluation("merge"))).ok();
    repo.refused("verify main", "evidence_missing");
    repo.ok(&format!("witness -- {CHECK}"));
    repo.ok("verify main");
}

#[test]
fn an_isolated_writer_owes_the_run_and_its_merged_work_the_check() {
    let repo = crew(POLICY);
    let round = repo.spawn("w --isolation worktree --allow src --allow tests").ok();
    let (there, report) = (repo.at(round.text("worktree")), envelope("done", "src/, tests/"));
    there.commits(NEW_VALUE);
    repo.collect(&round, &report).fails(1, "evidence_missing");
    let run = there.delta(&format!("witness {} --with base-tests -- {CHECK}", round.text("ticket")));
    assert_eq!(run.json().text("result"), "failed");
    repo.collect(&round, &report).ok();

    repo.sh(repo.ok("next").at("/next/command"));
    repo.refused("crew close", "evidence_missing");
    assert_eq!(repo.next_action(), "witness");
    repo.sh(repo.ok("next").at("/next/command"));
    repo.ok("crew close");
}

#[test]
fn next_does_not_repeat_a_check_that_cannot_pass_before_a_crew_closes() {
    for (check, runs) in [("false", 1), ("echo again >> log", 2)] {
        let repo = crew(&format!("[checks]\ncommands = [\"{check}\"]\n"));
        let round = repo.spawn("w --allow src").ok();
        repo.sh(FEATURE);
        repo.collect(&round, &envelope("done", "src/")).ok();
        for _ in 0..runs {
            assert_eq!(repo.next_action(), "witness");
            repo.try_sh(repo.ok("next").at("/next/command"));
        }
        repo.ok("next").says("Stop here?");
        repo.delta("crew close").exits(1);
    }
}

#[test]
fn a_crew_that_only_reads_closes_with_no_check() {
    let repo = crew(POLICY);
    repo.collect(&repo.spawn("r").ok(), &envelope("done", "")).ok();
    assert_ne!(repo.next_action(), "witness");
    repo.ok("crew close");
}

/// A team whose evaluator has sent the first builder's work back.
fn in_repair(first: &str) -> Repo {
    let repo = project(POLICY);
    repo.ok(START);
    let builder = repo.writes(first);
    repo.with("base-tests");
    repo.validate(&builder).ok();
    repo.evaluates(&repo.ok("dispatch"), "repair", "").ok();
    repo.ok("rule repair --by owner --reason again");
    repo
}

#[test]
fn a_second_builder_that_restores_the_test_leaves_no_question() {
    let repo = in_repair(NEW_VALUE);
    repo.changes_tests(&format!("git checkout -q main src tests; {FEATURE}"), "failed");
    repo.evaluates(&reviewer(&repo, false), "merge", "").ok();
    assert!(repo.ok("verify main").list("testsChanged").is_empty());
}

#[test]
fn a_second_builder_that_deletes_the_first_ones_test_is_put_to_the_reviewer() {
    let repo = in_repair(&format!("{FEATURE}; sed 's/double 2/half 8/' tests/double.sh > tests/half.sh"));
    repo.changes_tests("rm tests/half.sh; sed -i 's|/ 2|/ 3|' src/math.sh", "failed");
    let turn = reviewer(&repo, true);
    assert!(diff_of_tests(&repo, &turn).contains("-same $(half 8) 4"));
    repo.evaluates(&turn, "merge", "").fails(1, "artifact_invalid");
}

#[test]
fn what_a_lost_attempt_did_to_tests_and_ignored_files_is_the_next_ones() {
    let repo = project(POLICY);
    repo.ok(START);
    repo.ok("dispatch");
    repo.commits(&format!("{BREAK}; rm tests/double.sh; echo x > .env"));
    repo.ok("lost --cause no-report");
    repo.follow_next();
    let builder = repo.writes(FEATURE);
    repo.validate(&builder).fails(1, "evidence_missing");
    assert_eq!(repo.with("base-tests").text("result"), "failed");
    assert_eq!(repo.validate(&builder).ok().list("ignoredFiles"), [".env"]);
}

#[test]
fn a_successors_reviewer_hears_of_what_the_first_builder_did_under_tests_declared_by_flag() {
    let repo = project("");
    let first = repo.ok(&format!("{START} --check '{CHECK}' --tests tests"));
    repo.changes_tests(&format!("{NEW_VALUE}; echo x > .env"), "failed");
    repo.ok("conclude --delivery-disposition owner_redelegate");
    repo.ok(&format!("prepare --from {}", first.text("delegationId")));
    repo.validate(&repo.writes(FEATURE)).ok();

    let turn = reviewer(&repo, true);
    assert!(repo.brief(&turn).contains("New ignored files: `.env`"));
    repo.evaluates(&turn, "merge", "").fails(1, "artifact_invalid");
    repo.evaluates(&turn, "merge", JUSTIFIED).ok();
    repo.ok("verify main --require-review");
}

#[test]
fn a_writer_does_not_answer_for_the_tests_that_it_takes_in_from_the_base() {
    for update in ["merge", "rebase"] {
        let repo = project(POLICY);
        repo.commits_on_main(NEW_VALUE);
        repo.ok(START);
        let script = format!("echo '# nine' >> tests/square.sh; git commit -qam nine; git {update} -q main; {FEATURE}");
        assert_eq!(repo.changes_tests(&script, "passed").list("testsChanged"), ["tests/square.sh"]);
        repo.evaluates(&reviewer(&repo, false), "merge", "").ok();
        repo.ok("verify main");
    }
}

#[test]
fn a_start_pins_the_newer_policy_of_the_local_and_the_remote_base() {
    for lagging in ["refs/heads/main", "refs/remotes/origin/main"] {
        let repo = project("");
        repo.commits_on_main(&format!("echo '{POLICY}' > .git-delta.toml"));
        repo.sh(&format!("git update-ref {lagging} HEAD"));
        repo.ok(START);
        assert!(repo.brief(&repo.ok("dispatch")).contains(CHECK), "{lagging}");
    }
}
