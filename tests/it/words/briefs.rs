//! A brief leaves a way to all that it shortens, and says which work a run was on.

use crate::{
    policy::{JUSTIFIED, NEW_VALUE, POLICY, START, project},
    support::{
        Repo,
        plans::{self, plan, review, work},
    },
};

#[test]
fn the_final_reviewer_can_reach_the_end_of_every_long_text() {
    let (repo, long) = (Repo::running(1, ""), "considerable ".repeat(90));
    let report = work("DONE_WITH_CONCERNS", &format!("- observational: {long} heron"));
    repo.says(&report.replace("part()", &format!("{long} otter")));
    repo.says(&review(&["Important"], "").replace("fault", &format!("{long} badger")));
    let brief = repo.brief(&repo.advance(2).ok("dispatch"));
    let whole = repo.read(brief.split("The whole report: `").nth(1).unwrap().split('`').next().unwrap());
    assert!(brief.contains("badger") && whole.contains("otter") && whole.contains("heron"), "{brief}");
}

#[test]
fn a_member_is_told_the_whole_goal() {
    let repo = Repo::new();
    repo.write("../brief.md", "Look into it.");
    repo.ok(&format!("crew open perf --goal '{} otter'", "considerable ".repeat(90)));
    assert!(repo.brief(&repo.spawn("scout").ok()).contains("otter"));
}

#[test]
fn a_failure_on_earlier_work_is_not_said_of_the_code_under_review() {
    const CLAIM: &str = "with the tests as they were: the base's tests fail on the new code";
    let repo = project(POLICY);
    repo.write("../plan.md", plan(1));
    repo.write("../policy.json", plans::POLICY);
    repo.ok("plan start ../plan.md --policy ../policy.json");
    repo.changes_tests(NEW_VALUE, "failed");
    let reviewer = repo.ok("dispatch");
    assert!(repo.brief(&reviewer).contains(CLAIM));
    repo.answer(&reviewer, &review(&["Important"], "")).ok();

    repo.changes_tests("git checkout main src tests; echo 'same $(double 3) 6' >> tests/double.sh", "failed");
    let reviewer = repo.ok("dispatch");
    let brief = repo.brief(&reviewer);
    let failures = Vec::from_iter(brief.lines().filter(|line| line.contains("exited 1 with the tests as they were")));
    assert!(failures[0].contains("this ran on earlier work") && failures[1].contains(CLAIM), "{brief}");

    repo.answer(&reviewer, &format!("{}\n\n{JUSTIFIED}", review(&[], "- F-1: RESOLVED. I looked."))).ok();
    assert!(repo.brief(&repo.ok("dispatch")).contains("where that writer began"));
}

#[test]
fn a_run_on_the_bases_code_is_suggested_only_if_these_files_have_none() {
    for (has_run, edits_after) in [(false, false), (true, false), (true, true)] {
        let repo = project(POLICY);
        repo.ok(START);
        let builder = repo.writes("echo '# one' >> src/math.sh");
        if has_run {
            repo.with("base-code");
        }
        if edits_after {
            repo.commits("echo '# two' >> src/math.sh");
            repo.ok("witness -- sh run.sh");
        }
        repo.validate(&builder).ok();
        assert_eq!(
            repo.brief(&repo.ok("dispatch")).contains("To see whether the tests notice"),
            !has_run || edits_after
        );
    }
}
