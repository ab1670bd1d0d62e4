//! `verify` under a policy, above all of work that no delegation wrote.

use super::{CHECK, FEATURE, JUSTIFIED, NEW_VALUE, POLICY, START, project};

const BASE_TESTS: &str = "git-delta-team witness --with base-tests -- sh run.sh || true";
const APPROVE: &str = "approve --reason 'I asked for it'";

#[test]
fn a_changed_test_needs_the_run_and_then_the_answer() {
    let repo = project(POLICY);
    repo.commits(NEW_VALUE);
    repo.ok("prepare R --review main..HEAD");
    let turn = repo.ok("dispatch");
    assert!(repo.brief(&turn).contains("Nobody has run the base's tests"));
    repo.ok(&format!("witness -- {CHECK}"));
    repo.evaluates(&turn, "merge", JUSTIFIED).ok();
    repo.refused("verify main", "tests_changed").says("never run");
    // An answer that came before the failure is none.
    repo.with("base-tests");
    repo.refused("verify main", "tests_changed").says("no reviewer has since");
    repo.hand_off().ok();

    repo.reviews("", JUSTIFIED);
    repo.ok("verify main");
}

#[test]
fn the_supervisor_can_make_up_for_a_run_that_passes() {
    let repo = project(POLICY);
    repo.commits("echo '# four' >> tests/double.sh");
    repo.ok("prepare R --review main..HEAD");
    repo.turn("").ok();
    repo.refused("verify main", "evidence_missing");
    repo.ok(&format!("witness -- {CHECK}"));
    repo.refused("verify main", "tests_changed");
    repo.with("base-tests");
    repo.ok("verify main");
}

#[test]
fn a_reviewer_is_asked_about_a_failure_from_before_the_commit_was_reworded() {
    let repo = project(POLICY);
    repo.commits_on_main("echo 'test ! -e ~/broken' > tests/flaky.sh");
    repo.sh("git merge -q main; touch ~/broken");
    repo.commits("echo '# four' >> tests/double.sh");
    repo.ok("prepare R --review main..HEAD");
    repo.turn("").ok();
    assert_eq!(repo.with("base-tests").text("result"), "inconclusive");
    repo.ok("conclude --delivery-disposition owner_hold");

    repo.sh("rm ~/broken; git commit -q --amend -m reworded");
    repo.ok("prepare R --review main..HEAD");
    let turn = repo.ok("dispatch");
    assert_eq!(repo.with("base-tests").text("result"), "passed");
    repo.evaluates(&turn, "merge", "").fails(1, "artifact_invalid").says("Test changes");
}

#[test]
fn two_chained_deliveries_and_a_squash_pass_in_a_fresh_clone() {
    let repo = project(POLICY);
    repo.sh("git config delta.remote origin");
    repo.commits(NEW_VALUE);
    repo.reviews(BASE_TESTS, JUSTIFIED);
    repo.sh("git reset -q --soft main && git commit -qm squashed && git tag lower");
    repo.ok(&format!("{START} --base lower"));
    repo.changes_tests("echo '# five' >> tests/double.sh", "passed");
    repo.turn("").ok();
    repo.hand_off().ok();
    repo.sh("git push -q origin story; git delta sync");
    let verified = repo.fresh_clone("ci").ok("verify origin/main..origin/story");
    assert_eq!(verified.list("testsChanged"), ["tests/double.sh"]);
    assert_eq!((verified.at("/commits/0/coverage"), verified.at("/commits/1/coverage")), ("same-tree", "exact"));
}

#[test]
fn a_persons_approval_needs_no_check_of_the_policy_and_answers_for_tests() {
    let repo = project(POLICY);
    repo.commits(NEW_VALUE);
    repo.delta("verify main").fails(3, "history_incomplete").says("no ledger");
    repo.ok("verify HEAD");
    repo.ok(APPROVE);
    repo.ok("verify main");
    repo.refused(&format!("verify main --require-check '{CHECK}'"), "evidence_missing");
}

#[test]
fn a_policy_can_ask_for_a_person_where_a_reviewer_has_approved() {
    let by_path = "[[path]]\nmatch = [\"src\", \"docs\"]\nperson = true\n[[path]]\nmatch = [\"docs\"]\n";
    for (rule, path) in [("weakened = \"person\"\n", "tests/double.sh"), (by_path, "src/math.sh")] {
        let repo = project(&format!("{POLICY}{rule}"));
        repo.commits(&format!("{NEW_VALUE}; echo more >> docs/guide.md"));
        repo.reviews(BASE_TESTS, JUSTIFIED);
        assert_eq!(repo.refused("verify main", "approval_missing").list("paths"), [path]);
        repo.ok(APPROVE);
        repo.ok("verify main");
    }
}

#[test]
fn a_policy_that_is_not_enforced_only_says_what_would_fail() {
    let repo = project(&format!("enforce = false\n{POLICY}"));
    repo.commits(FEATURE);
    assert_eq!(repo.ok("verify main --require-review").at("/wouldFail/error"), "history_incomplete");
    repo.ok(APPROVE);
    assert!(repo.ok("verify main")["wouldFail"].is_null());
    repo.commits("echo more >> README.md");
    assert_eq!(repo.ok("verify main").at("/wouldFail/error"), "review_missing");
    repo.refused("verify main --min-coverage exact", "review_missing");
}

#[test]
fn a_branch_cannot_loosen_delete_or_break_its_own_policy() {
    for (script, code, token) in [
        ("echo 'enforce = false' > .git-delta.toml", 1, "approval_missing"),
        ("rm .git-delta.toml", 1, "approval_missing"),
        ("echo 'enforse = false' > .git-delta.toml", 2, "policy_invalid"),
    ] {
        let repo = project(POLICY);
        repo.commits(script);
        repo.reviews("", "");
        repo.delta("verify main").fails(code, token);
    }
}

#[test]
fn a_broken_policy_passes_only_its_approved_repair() {
    let repo = project("[checks]\ncomands = []\n");
    repo.commits(FEATURE);
    repo.ok(APPROVE);
    repo.delta("verify main").fails(2, "policy_invalid").says("`commands`");
    repo.commits("sed -i s/comands/commands/ .git-delta.toml");
    repo.delta("verify main").fails(2, "policy_invalid").says("Ask the owner");
    repo.ok(APPROVE);
    repo.ok("verify main");
}

#[test]
fn a_merge_may_bring_in_the_bases_guard_change_and_may_not_undo_it() {
    for strategy in ["ort", "ours"] {
        let repo = project(POLICY);
        repo.commits(FEATURE);
        repo.commits_on_main("echo 'Be careful.' > AGENTS.md");
        repo.sh(&format!("git merge -q -s {strategy} main"));
        repo.reviews("", "");
        if strategy == "ours" {
            assert_eq!(repo.refused("verify main", "approval_missing").list("paths"), ["AGENTS.md"]);
        } else {
            assert!(repo.ok("verify main").list("guardsChanged").is_empty());
        }
    }
}

#[test]
fn an_approved_guard_change_stays_approved_when_the_base_changes_other_lines() {
    let repo = project(POLICY);
    repo.commits_on_main("seq 20 > AGENTS.md");
    repo.sh("git merge -q main");
    repo.commits("sed -i s/^1$/one/ AGENTS.md");
    repo.ok(APPROVE);
    repo.commits(FEATURE);
    repo.commits_on_main("sed -i s/^20$/twenty/ AGENTS.md");
    repo.sh("git merge -q main");
    repo.reviews("", "");
    repo.ok("verify main");
}
