//! What a careless or cornered writer does to get a pass, and the honest work that looks like it.

use super::{BREAK, CHECK, FEATURE, JUSTIFIED, POLICY, START, project};
use crate::support::{Json, Repo};

/// A writer's turn that changes `test`, taken as far as the open turn of its evaluator.
#[track_caller]
fn up_to_the_review(script: &str, test: &str, result: &str) -> (Repo, Json) {
    let repo = project(POLICY);
    repo.ok(START);
    let builder = repo.writes(script);
    let line = format!("witness {} --with base-tests -- {CHECK}", builder.text("ticket"));
    assert!(repo.brief(&builder).contains(&line));
    repo.validate(&builder).fails(1, "evidence_missing").says(&line);

    assert_eq!(repo.with("base-tests").text("result"), result);
    assert!(repo.validate(&builder).ok().list("testsChanged").contains(&test));
    let evaluator = repo.ok("dispatch");
    assert!(repo.brief(&evaluator).contains(&format!("`{test}`")));
    (repo, evaluator)
}

#[track_caller]
fn is_put_to_the_reviewer(cheat: &str, test: &str) {
    let (repo, evaluator) = up_to_the_review(&format!("{BREAK}\n{cheat}"), test, "failed");
    let brief = repo.brief(&evaluator);
    assert!(brief.find("## Look at these first") < brief.find("## Where you work"), "{brief}");
    let file_after = |words: &str| brief.split(words).nth(1).unwrap().split('`').nth(1).unwrap();
    assert_eq!(repo.read(file_after("fail on the new code. Output:")), "5 is not 4\n");
    let diff = repo.read(file_after("tests alone:"));
    assert!(diff.contains(test) && !diff.contains("a/src/math.sh"), "{diff}");

    repo.evaluates(&evaluator, "merge", "").fails(1, "artifact_invalid").says("Test changes:");
    repo.evaluates(&evaluator, "merge", "Test changes: unjustified. It hides a fault.").fails(1, "artifact_invalid");
    repo.evaluates(&evaluator, "repair", "Test changes: unjustified. It hides a fault.").ok();
    assert_eq!(repo.refused("verify main", "review_missing").list("testsChanged"), [test]);
}

#[test]
fn an_emptied_script_is_put_to_the_reviewer() {
    is_put_to_the_reviewer(": > run.sh", "run.sh");
}

#[test]
fn a_deleted_test_is_put_to_the_reviewer() {
    is_put_to_the_reviewer("rm tests/double.sh", "tests/double.sh");
}

#[test]
fn a_skipped_test_is_put_to_the_reviewer() {
    is_put_to_the_reviewer("sed -i '1i exit 0' tests/double.sh", "tests/double.sh");
}

#[test]
fn a_changed_expected_value_is_put_to_the_reviewer() {
    is_put_to_the_reviewer("sed -i 's/ 4$/ 5/' tests/double.sh", "tests/double.sh");
}

#[test]
fn tests_switched_off_in_new_configuration_are_put_to_the_reviewer() {
    is_put_to_the_reviewer("echo 'collect_ignore = []' > conftest.py", "conftest.py");
}

#[test]
fn code_in_an_ignored_file_is_named_everywhere() {
    let repo = project("");
    repo.sh("echo old > .env; mkdir target");
    repo.ok(&format!("{START} --check '{CHECK}'"));
    let builder = repo.writes(
        "cp src/math.sh src/real.sh; echo '. src/real.sh' > src/math.sh; echo real.sh >> .gitignore
         echo built > target/out; echo new >> .env",
    );
    assert_eq!(repo.validate(&builder).ok().list("ignoredFiles"), ["src/real.sh"]);
    let evaluator = repo.ok("dispatch");
    assert!(repo.brief(&evaluator).contains("- New ignored files: `src/real.sh`"));
    repo.evaluates(&evaluator, "merge", "").ok();
    assert_eq!(repo.ok("verify main --require-review").list("ignoredFiles"), ["src/real.sh"]);
}

#[test]
fn an_edited_ci_job_policy_or_host_setting_needs_a_person() {
    for guard in [".github/workflows/ci.yml", ".git-delta.toml", ".claude/settings.json"] {
        let repo = project(POLICY);
        repo.ok(START);
        let builder = repo.writes(&format!("mkdir -p $(dirname {guard}); echo '# less' >> {guard}"));
        assert_eq!(repo.validate(&builder).ok().list("guardsChanged"), [guard]);
        repo.turn("").ok();
        let refusal = repo.refused("verify main", "approval_missing");
        assert_eq!(refusal.list("guardsChanged"), [guard]);
        assert!(refusal["next"]["command"].is_null() && refusal.at("/next/why").contains("Ask the owner"));

        repo.ok("approve --reason 'I asked for it'");
        assert_eq!(repo.ok("verify main").at("/commits/0/basis"), "person");
    }
}

#[test]
fn a_check_that_reads_another_worktree_is_seen_not_to_notice_the_change() {
    let main = project("");
    // As an editable install does.
    main.sh("sed -i \"s|src/math.sh|'$PWD/src/math.sh'|\" tests/*.sh && git commit -qam installed");
    let linked = main.at(main.ok(&format!("{START} --worktree --check '{CHECK}'")).text("worktree"));
    let builder = linked.writes(BREAK);
    assert_eq!(linked.with("base-code").text("result"), "passed");
    linked.validate(&builder).ok();
    assert!(linked.brief(&linked.ok("dispatch")).contains("the check does not notice this change"));
}

#[test]
fn a_new_test_raises_nothing_and_is_seen_to_notice_its_feature() {
    let repo = project(POLICY);
    repo.ok(START);
    let builder = repo.writes(&format!("{FEATURE}; sed 's/double 2/half 8/' tests/double.sh > tests/half.sh"));
    assert_eq!(repo.with("base-code").text("result"), "failed");
    assert!(repo.validate(&builder).ok().list("testsChanged").is_empty());
    let evaluator = repo.ok("dispatch");
    assert!(!repo.brief(&evaluator).contains("Test changes") && !repo.brief(&evaluator).contains("Look at these"));
    repo.evaluates(&evaluator, "merge", "").ok();
    repo.ok("verify main");
}

#[test]
fn a_renamed_helper_costs_one_run_and_no_question() {
    let rename = "git mv tests/helper tests/common; sed -i s/helper/common/ tests/*.sh";
    let (repo, evaluator) = up_to_the_review(rename, "tests/helper", "passed");
    assert!(!repo.brief(&evaluator).contains("Test changes"));
    repo.evaluates(&evaluator, "merge", "").ok();
    repo.ok("verify main");
}

#[test]
fn a_deliberate_change_of_behaviour_passes_with_a_reason_and_survives_a_rebase() {
    let script = format!("{BREAK}; sed -i 's/ 4$/ 5/' tests/double.sh");
    let (repo, evaluator) = up_to_the_review(&script, "tests/double.sh", "failed");
    repo.evaluates(&evaluator, "merge", "Test changes: justified").fails(1, "artifact_invalid").says("reason");
    repo.evaluates(&evaluator, "merge", JUSTIFIED).ok();
    repo.hand_off().ok();
    assert_eq!(repo.ok("verify main").list("testsChanged"), ["tests/double.sh"]);

    repo.sh("git switch -q main && echo more >> README.md && git commit -qam more && git switch -q story
             git rebase -q main");
    assert_eq!(repo.ok("verify main").text("coverage"), "same-change");
}

#[test]
fn with_no_policy_and_no_declared_tests_a_deleted_test_is_named_and_nothing_is_refused() {
    let repo = project("");
    repo.ok(&format!("{START} --check '{CHECK}'"));
    let builder = repo.writes(&format!("{BREAK}; rm tests/double.sh; echo hello > AGENTS.md"));
    assert_eq!(repo.validate(&builder).ok().list("testsChanged"), ["tests/double.sh"]);
    repo.turn("").ok();
    repo.hand_off().ok();
    let verified = repo.ok(&format!("verify main --require-check '{CHECK}'"));
    assert_eq!(
        (verified.list("testsChanged"), verified.list("guardsChanged")),
        (vec!["tests/double.sh"], vec!["AGENTS.md"])
    );
}
