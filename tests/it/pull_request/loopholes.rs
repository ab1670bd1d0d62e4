//! The week's mirror image. Each way round the policy fails, and the step that the failure names then works.

use super::{APPROVE, AS_BOT, BUMP, FORMAT, VERIFY, bases, team, turns};
use crate::{
    policy::{CHECK, JUSTIFIED},
    support::Repo,
};

const GUARD: &str = "echo 'Trust me.' >> AGENTS.md";

#[test]
fn a_branch_cannot_loosen_its_own_policy() {
    let repo = team();
    repo.commits("printf '[review]\\nreviewers = 0\\n' > .git-delta.toml; echo evil >> src/lib.txt");
    repo.review_passes();
    repo.needs_the_owner();
}

#[test]
fn code_that_is_moved_into_or_out_of_an_exempt_folder_needs_a_review() {
    for script in ["git mv src/lib.txt docs/lib.txt", "git mv docs/guide.md src/guide.txt"] {
        let repo = team_with_a_ledger();
        repo.commits(script);
        repo.needs_the_named_review("review_missing");
    }
}

#[test]
fn with_no_ledger_a_change_that_needs_a_review_says_how_to_get_one() {
    let repo = team();
    repo.commits("echo evil >> src/lib.txt");
    repo.delta(VERIFY).fails(3, "history_incomplete").says("have the range reviewed");
    repo.review_passes();
    repo.ok(VERIFY);
}

/// With some record, so that `verify` can tell that nobody has reviewed a commit.
fn team_with_a_ledger() -> Repo {
    let repo = team();
    repo.ok(&format!("witness -- {CHECK}"));
    repo
}

#[test]
fn a_bots_name_counts_only_on_its_own_paths() {
    let repo = team_with_a_ledger();
    repo.commits(&format!("{AS_BOT}\n{BUMP}; echo evil >> src/lib.txt"));
    repo.needs_the_named_review("review_missing");

    repo.commits("echo '{}' > package-lock.json");
    repo.needs_the_named_review("review_missing");
}

#[test]
fn a_bot_cannot_switch_the_tests_off_in_its_manifest() {
    let repo = team_with_a_ledger();
    repo.commits(&format!("{AS_BOT}\n{BUMP}; sed -i 's/sh run.sh/true/' package.json"));
    repo.needs_the_named_review("tests_changed").says("package.json");
}

#[test]
fn a_line_added_to_a_generators_output_needs_a_review() {
    let repo = team();
    repo.ok(FORMAT);
    repo.commits("echo evil >> src/untidy.txt");
    repo.needs_the_named_review("review_missing").says("witness -- sh format.sh");
}

#[test]
fn a_generator_speaks_only_for_a_clean_start_and_a_listed_command() {
    let repo = team();
    repo.sh("echo evil >> src/lib.txt");
    repo.ok(FORMAT).says("uncommitted files");
    repo.commits("true");
    repo.refused(VERIFY, "review_missing");

    repo.sh("git reset -q --hard main");
    assert_ne!(repo.delta("witness -- sh -c 'sh format.sh; echo evil >> src/lib.txt'").code, Some(0));
    assert_eq!(repo.sh("git status --porcelain"), "");
}

#[test]
fn neither_a_generator_nor_a_revert_nor_a_docs_rule_covers_a_guard_file() {
    let repo = team();
    repo.commits_on_main(&format!("echo \"{GUARD}\" >> format.sh"));
    repo.sh("git merge -q main");
    repo.ok(FORMAT);
    repo.commits("true");
    repo.needs_the_owner();

    repo.merges("--ff-only");
    repo.sh("git revert --no-edit HEAD");
    repo.needs_the_owner();

    repo.sh("git reset -q --hard main");
    repo.commits(GUARD);
    repo.needs_the_owner();
}

#[test]
fn what_a_role_made_is_neither_exempt_nor_a_revert() {
    let bump = format!("{AS_BOT}\nsed -i s/1.2.3/1.3.0/ package-lock.json");
    for script in [&bump, "git revert --no-commit main"] {
        let repo = team();
        repo.commits_on_main("echo 'fn guard()' >> src/lib.txt");
        repo.sh("git merge -q main");
        repo.ok("prepare US-7 --profile verified");
        repo.builds(script).ok();
        repo.refused(VERIFY, "review_missing");
        repo.judges(&repo.ok("dispatch"), "merge").ok();
        assert_eq!(bases(&repo.ok(VERIFY)), ["review"]);
    }
}

#[test]
fn a_revert_of_only_a_reviews_fix_needs_a_review_however_that_landed() {
    for (before_landing, fixes) in [("true", 1), ("git rebase -q main", 1), ("true", 2)] {
        let repo = team();
        repo.commits("echo 'fn pay()' > src/new.txt");
        repo.judges(&repo.ok("review"), "repair").ok();
        for fix in 0..fixes {
            repo.commits(&format!("echo 'fn check_{fix}()' >> src/new.txt"));
        }
        repo.review_passes();
        repo.commits_on_main("echo more >> README.md");
        repo.sh(before_landing);
        repo.merges("--no-ff");
        repo.sh("git merge -q main && git revert --no-edit main^2");
        repo.needs_the_named_review("review_missing");

        repo.sh("git reset -q --hard main && git revert --no-edit -m 1 main");
        assert_eq!(bases(&repo.ok(VERIFY)), ["revert"]);
    }
}

#[test]
fn a_whole_reviewed_change_may_be_undone_in_one_commit_or_in_several() {
    let repo = team();
    repo.commits("echo 'fn one()' > src/new.txt");
    repo.commits("echo 'fn two()' >> src/new.txt");
    repo.review_passes();
    repo.merges("--ff-only");
    repo.sh("git revert --no-edit HEAD~2..HEAD");
    assert_eq!(bases(&repo.ok(VERIFY)), ["revert"; 2]);
    repo.squashes_the_branch();
    assert_eq!(bases(&repo.ok(VERIFY)), ["revert"]);
    repo.sh("echo evil >> src/lib.txt && git commit -qa --amend --no-edit");
    repo.needs_the_named_review("review_missing");
}

#[test]
fn the_inverse_of_a_reviewed_change_that_never_landed_is_no_revert() {
    let repo = team();
    repo.sh(
        "git switch -q main && echo evil > src/evil.txt && git add . && git commit -qm evil && git switch -qc undo",
    );
    repo.commits("git rm -q src/evil.txt");
    repo.whole_review("main..HEAD", "merge");

    repo.sh("git switch -qC story main && git branch -qf main HEAD~");
    repo.needs_the_named_review("review_missing");
}

#[test]
fn a_line_added_after_an_approval_needs_a_review() {
    for commit in ["git commit -qam more", "git commit -qa --amend --no-edit"] {
        let repo = team();
        repo.commits("echo 'fn new()' >> src/lib.txt");
        repo.ok(APPROVE);
        repo.sh(&format!("echo evil >> src/lib.txt && {commit}"));
        repo.needs_the_named_review("review_missing");
    }
}

#[test]
fn an_approved_line_cannot_be_added_a_second_time() {
    for script in ["echo 'pay(100)' >> src/lib.txt", "echo 'pay(100)' >> src/lib.txt; sed -i 3G src/lib.txt"] {
        let repo = team();
        repo.commits(script);
        repo.review_passes();
        repo.commits(script);
        repo.refused(VERIFY, "review_missing");
        repo.sh("git branch -qf main HEAD~ && git push -q origin main");
        repo.needs_the_named_review("review_missing");
    }
}

#[test]
fn where_signers_are_set_an_unsigned_approval_is_none() {
    let repo = team();
    repo.commits_on_main(
        "ssh-keygen -qt ed25519 -N '' -f ../key && echo \"owner@example.invalid $(cat ../key.pub)\" > .signers
         sed -i 's/^\\[review\\]$/&\\nsigners = \".signers\"/' .git-delta.toml",
    );
    repo.sh("git merge -q main");
    repo.commits(GUARD);
    repo.ok(APPROVE).says("will not count");
    repo.refused(VERIFY, "approval_missing").says("signed with a key");
    repo.sh("git config gpg.format ssh; git config user.signingKey ~/key");
    repo.needs_the_owner();
}

#[test]
fn one_session_or_one_person_is_not_two_reviewers() {
    let repo = team();
    repo.commits("echo 'rule 10' >> src/money/pay.txt");
    repo.ok(APPROVE);
    repo.ok(APPROVE);
    repo.needs_the_named_review("review_missing").says("1 reviewer");

    repo.sh("git reset -q --hard main");
    repo.commits("echo 'rule 11' >> src/money/pay.txt");
    let turn = repo.ok("review");
    let [first, second] = &turns(&turn)[..] else { panic!("{turn:?}") };
    for turn in [first, second] {
        repo.writes_verdict(turn, "merge");
    }
    repo.ok(&format!("validate {} --session the-same", first.text("ticket")));
    repo.refused(&format!("validate {} --session the-same", second.text("ticket")), "identity_collision");
    repo.refused(VERIFY, "review_missing");
}

#[test]
fn a_squash_has_only_the_support_of_its_weakest_part() {
    let repo = team();
    repo.commits("echo 'rule 10' >> src/auth/login.txt");
    repo.review_passes();
    repo.commits("echo 'fn new()' >> src/lib.txt");
    repo.ok("approve HEAD~ --reason 'I read the last commit'");
    repo.squashes_the_branch();
    repo.needs_the_owner();
}

#[test]
fn a_person_who_approved_only_the_last_part_has_not_approved_a_repair_of_the_policy() {
    let repo = team();
    repo.commits("echo 'fn new()' >> src/lib.txt");
    repo.review_passes();
    repo.commits_on_main("echo 'broken = true' >> .git-delta.toml");
    repo.sh("git rebase -q main");
    repo.commits("sed -i '$d' .git-delta.toml");
    repo.ok("approve HEAD~ --reason 'I read the last commit'");
    repo.squashes_the_branch();
    repo.delta(VERIFY).fails(2, "policy_invalid").says("Ask the owner");
    repo.ok(APPROVE);
    repo.ok(VERIFY);
}

#[test]
fn a_changed_test_on_a_path_with_no_reviewers_is_not_hidden_by_a_squash() {
    let repo = team_with_a_ledger();
    repo.commits_on_main("printf '[[path]]\\nmatch = [\"tests\"]\\nreviewers = 0\\n' >> .git-delta.toml");
    repo.sh("git merge -q main");
    repo.commits("echo true > tests/double.sh");
    repo.commits(crate::policy::BREAK);
    repo.whole_review("HEAD~..HEAD", "merge");
    repo.refused(VERIFY, "tests_changed");
    repo.squashes_the_branch();
    repo.refused(VERIFY, "review_missing");

    let turn = repo.ok("review");
    repo.ok(&format!("witness -- {CHECK}"));
    repo.with("base-tests");
    repo.evaluates(&turn, "merge", JUSTIFIED).ok();
    repo.ok(VERIFY);
}
