//! Where git is in no state for the step that is due, `next` gives the way out and not that step.

use super::{EDIT, Protocol};
use crate::support::Repo;

in_every_protocol!(
    a_branch_with_no_commit_leads_back,
    a_setting_that_hides_the_worktree_is_named,
    a_revert_that_cannot_work_is_not_proposed,
);

/// Runs the command that `next` gives, which must have these words.
#[track_caller]
fn take_way_out(repo: &Repo, words: &str) {
    let next = repo.ok("next");
    assert!(next.at("/next/command").contains(words), "{next:?}");
    repo.sh(next.at("/next/command"));
}

fn a_branch_with_no_commit_leads_back(protocol: Protocol) {
    let deeds = [
        "git switch -q --orphan pages",
        "git checkout -q --orphan pages",
        "git switch -q --orphan pages && git branch -qD story",
        "git update-ref -d HEAD",
    ];
    for deed in deeds {
        // In a reftable, git shows no reflog for a HEAD that has no commit.
        let repo = Repo::with_ref_files();
        protocol.start(&repo, "");
        protocol.write(&repo, EDIT);
        let before = repo.state();
        repo.sh(deed);
        if deed.contains("orphan") {
            assert!(repo.ok("step").at("/questions/0/commands/0").starts_with("git -C"));
        }
        take_way_out(&repo, " story");
        assert_eq!(repo.state(), before);
        protocol.review(&repo, "judge", &protocol.approval()).ok();
    }
}

fn a_setting_that_hides_the_worktree_is_named(protocol: Protocol) {
    for (key, value) in [("core.bare", "true"), ("core.worktree", "\"$HOME\"")] {
        let repo = protocol.written();
        let turn = protocol.open_review(&repo);
        repo.write(turn.text("reportPath"), protocol.approval());
        repo.sh(&format!("git config {key} {value}"));
        repo.validate(&turn).fails(3, "baseline_unavailable").says(key);
        assert!(repo.delta("doctor").stdout.contains(key));
        take_way_out(&repo, key);
        repo.validate(&turn).ok();
    }
}

fn a_revert_that_cannot_work_is_not_proposed(protocol: Protocol) {
    let deeds = [
        ("git switch -qc other && git worktree add -q ../second story", "switch --detach"),
        (&format!("{EDIT} && touch -d '1 hour ago' .git/index.lock"), "index.lock"),
    ];
    for (deed, way_out) in deeds {
        let repo = protocol.written();
        let before = repo.state();
        protocol.violate(&repo, deed);
        take_way_out(&repo, way_out);
        take_way_out(&repo, "rule revert");
        assert_eq!(repo.state(), before);
    }
}

#[test]
fn a_half_done_merge_or_rebase_comes_first() {
    for (protocol, operation) in [(Protocol::Team, "merge"), (Protocol::Plan, "rebase")] {
        let repo = protocol.written();
        repo.sh("git switch -q main && echo other >> src/lib.txt && git commit -qam other && git switch -q story");
        repo.try_sh(&format!("git {operation} main")).exits(1);
        assert!(repo.ok("next").says(&format!("git {operation} --abort"))["next"]["command"].is_null());
        repo.sh(&format!("git {operation} --abort"));
        take_way_out(&repo, "dispatch");
    }
}

#[test]
fn a_crews_merge_is_not_proposed_over_uncommitted_files_or_conflicts() {
    let repo = Repo::crew("");
    let round = repo.spawn("smith --allow src --isolation worktree").ok();
    repo.at(round.text("worktree")).sh(&format!("{EDIT} && git commit -qam work"));
    repo.collect(&round, &crate::support::crews::envelope("done", "src/lib.txt")).ok();
    repo.sh("echo other >> src/lib.txt");
    assert!(repo.ok("next").says("uncommitted changes to src/lib.txt")["next"]["command"].is_null());
    repo.sh("git commit -qam other");
    repo.try_sh(repo.ok("next").at("/next/command")).exits(1);
    assert!(repo.ok("next").says("git merge --continue")["next"]["command"].is_null());
}

#[test]
fn a_step_that_has_failed_twice_is_a_question_until_it_works() {
    let repo = Protocol::Team.written();
    repo.sh("mv .git/index ../index && echo junk > .git/index");
    for asks in [false, true] {
        repo.delta("dispatch").fails(3, "git_failed");
        assert_eq!(repo.ok("next")["next"]["needsOwner"], asks);
    }
    repo.ok("next").says("cannot read the index");
    repo.sh("mv ../index .git/index");
    take_way_out(&repo, "dispatch");
    assert_eq!(repo.ok("next")["next"]["needsOwner"], false);
}

#[test]
fn a_setting_that_stops_every_write_comes_first() {
    let repo = Protocol::Plan.written();
    repo.sh("git config delta.lockTimeout soon");
    assert!(repo.ok("next").says("git config delta.lockTimeout")["next"]["command"].is_null());
}

#[test]
fn a_branch_that_is_not_checked_out_is_reviewed_in_a_worktree() {
    let repo = Repo::new();
    repo.deliver("US-7", "");
    repo.sh(&format!("{EDIT} && git commit -qam later && git switch -q main"));
    take_way_out(&repo, "--worktree");
}
