//! The ignored files that a new checkout is given, and those that a writer leaves.

use super::{FEATURE, START, project};
use crate::support::{Repo, crews::envelope};

const SETUP: &str = "mkdir -p node_modules && echo new > node_modules/left-pad";
const HAS_BOTH: &str = "grep -q hunter2 .env && grep -q old node_modules/left-pad && test -L node_modules -a ! -L .env";

fn furnished() -> Repo {
    let repo = project(&format!("[worktree]\ncopy = [\".env\"]\nlink = [\"node_modules\"]\nsetup = \"{SETUP}\"\n"));
    repo.commits_on_main("echo node_modules/ >> .gitignore");
    repo.sh("git merge -q main; echo hunter2 > .env; mkdir node_modules; echo old > node_modules/left-pad");
    repo.write("../brief.md", "Look into it.\n");
    repo
}

#[test]
fn a_new_worktree_has_the_files_and_no_commit_or_record_does() {
    let repo = furnished();
    let there = repo.at(repo.ok(&format!("{START} --worktree")).text("worktree"));
    there.sh(HAS_BOTH);
    let builder = there.writes(FEATURE);
    assert!(there.brief(&builder).contains(SETUP) && there.brief(&builder).contains("shared and unguarded"));
    assert!(there.validate(&builder).ok().list("ignoredFiles").is_empty());
    assert_eq!(there.sh("git diff --name-only main"), "src/math.sh");
    assert!(!repo.sh("git log -p refs/delta/ledger").contains("hunter2"));

    there.ok(&format!("witness --with base-code -- sh -c '{HAS_BOTH}'"));
    there.ok(&format!("witness -- sh -c '{SETUP}'"));
    assert_eq!(there.read("node_modules/left-pad") + &repo.read("node_modules/left-pad"), "new\nold\n");
}

#[test]
fn an_isolated_member_has_them_and_disturbs_no_other() {
    let repo = furnished();
    repo.ok("crew open perf");
    let (reader, round) = (repo.spawn("r").ok(), repo.spawn("w --isolation worktree --allow .").ok());
    let there = repo.at(round.text("worktree"));
    there.sh(&format!("{HAS_BOTH}; {FEATURE}"));
    assert!(repo.brief(&round).contains(SETUP) && !repo.brief(&reader).contains(SETUP));
    assert!(repo.collect(&round, &envelope("done", "src/math.sh")).ok().list("ignoredFiles").is_empty());
    repo.collect(&reader, &envelope("done", "")).ok();
    assert_eq!(there.sh("git status --porcelain"), " M src/math.sh");
}

#[test]
fn a_scratch_checkout_has_them_and_its_setup_writes_through_no_link() {
    let repo = furnished();
    repo.ok(START);
    repo.ok(&format!("witness --with base-tests -- sh -c '{HAS_BOTH}'"));
    assert_eq!(repo.ok(&format!("witness --with base-tests -- sh -c '{SETUP}'"))["recorded"], false);
    repo.ok("witness --with base-tests -- grep -q new node_modules/left-pad");
    assert_eq!(repo.read("node_modules/left-pad"), "old\n");
}

#[test]
fn a_given_file_may_be_in_no_commit_even_if_a_later_one_removes_it() {
    for afterwards in ["true", "git rm -q --cached .env"] {
        let repo = furnished();
        repo.ok(START);
        let builder = repo.writes(&format!("git add -f .env; git commit -qm oops; {afterwards}; {FEATURE}"));
        repo.validate(&builder).fails(1, "artifact_invalid").says("keeps .env out of git");
    }
}

#[test]
fn an_entry_that_is_not_ignored_or_leads_outside_is_refused_and_leaves_no_worktree() {
    for (script, why) in [("mkdir data; touch data/x", "does not ignore"), ("ln -s ~ data", "out of the repository")] {
        let repo = project("[worktree]\ncopy = [\".env\"]\nlink = [\"data\"]\n");
        repo.sh(&format!("touch .env; echo Look. > ../brief.md; {script}"));
        let listing = "git worktree list; git branch";
        let before = repo.sh(listing);
        repo.delta(&format!("{START} --worktree")).fails(2, "policy_invalid").says(why);
        repo.ok("crew open perf");
        repo.spawn("w --isolation worktree --allow src").fails(2, "policy_invalid").says(why);
        assert_eq!(repo.sh(listing), before);
    }
}

#[test]
fn a_scratch_checkout_takes_nothing_from_outside_the_repository() {
    let repo = project("[worktree]\ncopy = [\".env\"]\n");
    repo.sh("ln -s ~/.gitconfig .env");
    repo.ok(START);
    repo.delta("witness --with base-tests -- true").fails(2, "policy_invalid").says("out of the repository");
}

#[test]
fn with_no_policy_the_start_names_what_the_worktree_lacks() {
    let repo = project("");
    repo.sh("mkdir target; touch .env target/out");
    repo.ok(&format!("{START} --worktree")).says("lacks these ignored files: .env, target.");
}

#[test]
fn a_file_that_is_untracked_or_moved_into_an_ignored_name_is_named() {
    let repo = project("");
    repo.sh("echo before > docs/.env; echo elsewhere > ../moved");
    repo.ok(START);
    let builder = repo.writes(
        "git rm -q --cached src/math.sh; echo math.sh >> .gitignore; mv ../moved .env
         echo new > docs/new.md; mkdir -p src/target; touch src/target/out",
    );
    assert_eq!(repo.validate(&builder).ok().list("ignoredFiles"), [".env", "src/math.sh"]);
}
