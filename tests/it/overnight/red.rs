//! Tasks that write failing tests.

use super::ALONE;
use crate::support::{
    Json, Repo,
    plans::{review, work},
};

const RED: &str = "Depends on: none\n\nExpect: red";
/// It fails while there is a test and no code.
const CHECK: &str = "test ! -f test.txt -o -f code.txt";

fn writes(repo: &Repo, turn: &Json, file: &str) {
    repo.commits_work(turn, &format!("echo {} >> {file}", turn.text("ticket")));
    repo.delta(&format!("witness {} -- {CHECK}", turn.text("ticket")));
}

#[test]
fn a_red_task_must_be_seen_to_fail_and_the_next_must_pass() {
    let repo = Repo::overnight(&[RED, ""], &format!("--check '{CHECK}'"));
    let [red] = repo.starts(["1:implementer"]);
    assert!(repo.brief(&red).contains("At least one must fail"));
    repo.commits_work(&red, "echo x > other.txt");
    assert!(repo.ok("step").at("/refused/0/detail").contains("never witnessed"));
    writes(&repo, &red, "other.txt");
    assert!(repo.ok("step").at("/refused/0/detail").contains("every check passes"));
    writes(&repo, &red, "test.txt");
    assert!(repo.try_sh(&format!("git delta witness -- {CHECK}")).stderr.contains("fails, as this task needs"));
    repo.succeeds(&repo.starts(["1:task-reviewer"])[0]);
    let [green] = repo.starts(["2:implementer"]);
    writes(&repo, &green, "other.txt");
    assert_eq!(repo.ok("step").at("/refused/0/error"), "evidence_missing");
    writes(&repo, &green, "code.txt");
    repo.runs_on();
    repo.is_complete();
}

#[test]
fn a_run_cannot_end_red() {
    let repo = Repo::overnight(&[ALONE], &format!("--red 1 --check '{CHECK}'"));
    writes(&repo, &repo.starts(["1:implementer"])[0], "test.txt");
    repo.succeeds(&repo.starts(["1:task-reviewer"])[0]);
    let [last] = repo.starts(["-:final-reviewer"]);
    repo.succeeds(&last);
    assert_eq!(repo.ok("step").at("/refused/0/error"), "evidence_missing");
    repo.plays(&last, "", &review(&["Critical"], ""));
    writes(&repo, &repo.starts(["-:final-fixer"])[0], "code.txt");
    repo.runs_on();
    repo.is_complete();
}

#[test]
fn in_lanes_a_red_task_is_deferred_and_integrated_with_the_one_that_turns_it_green() {
    let repo = Repo::overnight(&[RED, "Depends on: Task 1"], &format!("--lanes 2 --unattended --check '{CHECK}'"));
    let [red] = repo.starts(["1:implementer"]);
    writes(&repo, &red, "test.txt");
    repo.succeeds(&repo.starts(["1:task-reviewer"])[0]);
    let [green] = repo.starts(["2:implementer"]);
    assert_eq!(green["worktree"], red["worktree"]);
    assert!(repo.brief(&green).contains("- Task 1 (Part 1): "));
    repo.plays(&green, "", &work("BLOCKED", "no idea"));
    repo.runs_on();
    assert_eq!(
        (repo.task_statuses(), repo.dir.join("test.txt").exists()),
        (vec!["deferred".into(), "deferred".into()], false)
    );

    repo.ok("rule resume --task 2 --reason again --by owner");
    writes(&repo, &repo.starts(["2:implementer"])[0], "code.txt");
    repo.runs_on();
    repo.is_complete();
}
