//! Provisional rulings, deferred tasks, and the morning after.

use super::{ALONE, items};
use crate::support::{
    Json, Repo,
    plans::{POLICY, review, work},
};

const NO_KEY: &str = "the payment key is not in the repository";

/// Task 1 is blocked half way, 2 needs it, and 3 is complete.
fn morning() -> (Repo, Json) {
    let repo = Repo::overnight(&[ALONE, "Depends on: Task 1", ALONE], "--lanes 2 --unattended");
    let [blocked, other] = repo.starts(["1:implementer", "3:implementer"]);
    let script = "echo half > half.txt && git add -A && git commit -qm half && echo draft > draft.txt";
    repo.plays(&blocked, script, &work("BLOCKED", NO_KEY));
    repo.succeeds(&other);
    let step = repo.runs_on();
    (repo, step)
}

fn decisions(repo: &Repo) -> Vec<String> {
    items(&repo.ok("status"), "provisionalRulings").iter().map(|ruling| ruling.text("decision").into()).collect()
}

#[test]
fn a_blocked_task_is_deferred_with_its_dependants_and_its_commits_stay_off_the_branch() {
    let (repo, step) = morning();
    assert_eq!(
        (repo.phase(), repo.task_statuses()),
        ("RULING_REQUIRED".into(), vec!["deferred".into(), "deferred".into(), "complete".into()])
    );
    assert_eq!((items(&step, "questions").len(), step.says(NO_KEY).at("/questions/0/task")), (1, "1"));
    repo.has_no_lane_checkout();
    assert!(!repo.dir.join("half.txt").exists());
    assert_eq!(repo.sh(&format!("git show {}:half.txt", repo.lane_branches()[0])).trim(), "half");
}

#[test]
fn every_view_opens_with_what_is_finished_and_what_waits() {
    let (repo, _) = morning();
    for command in ["status", "resume", "report"] {
        let shown = repo.sh(&format!("git delta {command}"));
        let opening = String::from_iter(shown.lines().take(14));
        for words in ["Finished: 1 task (3)", "Deferred: task 1", NO_KEY] {
            assert!(opening.contains(words), "`{words}` does not open {command}:\n{shown}");
        }
    }
    assert!(repo.delta("resume").stdout.len() <= 2_048);
}

#[test]
fn a_resumed_task_has_its_work_the_owners_answer_and_what_was_merged_since() {
    let (repo, _) = morning();
    repo.refused("rule resume --task 2 --reason r", "illegal_transition").says("waits for task 1");
    repo.delta("rule resume --task 9 --reason r").fails(2, "usage");
    repo.write("../answer.md", "Use the sandbox's key.");
    repo.ok("rule resume --task 1 --context ../answer.md --reason answered --by owner");
    let [again] = repo.starts(["1:implementer"]);
    assert_eq!(repo.at(again.text("worktree")).sh("ls *.txt").trim(), "draft.txt\nhalf.txt\npart-3.txt");
    let brief = repo.brief(&again);
    assert!(brief.contains("answer that the owner gave") && brief.contains(NO_KEY), "{brief}");
    repo.succeeds(&again);
    let [reviewer] = repo.starts(["1:task-reviewer"]);
    let shown = repo.read(reviewer.text("briefPath").replace("brief.md", "changes.diff"));
    assert!(shown.contains("half.txt") && shown.contains("draft.txt") && !shown.contains("part-3"), "{shown}");
    repo.succeeds(&reviewer);
    repo.runs_on();
    repo.is_complete();
}

#[test]
fn a_dropped_task_is_named_to_the_final_reviewer_and_one_that_needs_it_gets_its_own_ruling() {
    let (repo, _) = morning();
    repo.ok("rule drop --task 1 --reason 'next release' --by owner");
    assert!(repo.ok("step").at("/questions/0/why").contains("it needs task 1, which was dropped"));
    repo.ok("rule drop --task 2 --reason 'that too' --by owner");
    let [last] = repo.starts(["-:final-reviewer"]);
    assert!(repo.brief(&last).contains("Task 1 (Part 1): next release"));
    repo.succeeds(&last);
    repo.runs_on();
    repo.is_complete();
    assert!(repo.sh("git delta report").contains("Dropped: task 1"));
    assert_eq!(repo.lane_branches().len(), 1);
}

#[test]
fn a_task_that_only_came_after_a_dropped_one_goes_on() {
    let repo = Repo::overnight(&["", ""], "--unattended");
    repo.ok("rule defer --task 1 --reason 'not tonight'");
    assert_eq!(repo.ok("step")["done"], true);
    repo.ok("rule drop --task 1 --reason never --by owner");
    repo.starts(["2:implementer"]);
}

#[test]
fn a_task_is_not_deferred_from_under_its_child() {
    let repo = Repo::overnight(&[ALONE], "--lanes 1");
    repo.starts(["1:implementer"]);
    repo.refused("rule defer --task 1 --reason r", "turn_open");
    repo.ok("lost --cause no-report");
    repo.ok("rule defer --task 1 --reason r");
    repo.has_no_lane_checkout();
    assert_eq!(repo.lane_branches().len(), 0);
}

#[test]
fn a_violation_and_a_lost_child_each_get_two_more_tries() {
    let repo = Repo::overnight(&[ALONE, ALONE], "--lanes 2 --unattended --allow 'part-*'");
    for _ in 0..3 {
        let [strays, silent] = repo.starts(["1:implementer", "2:implementer"]);
        repo.commits_work(&strays, "echo stray > src/lib.txt");
        repo.ok(&format!("lost {} --cause no-report", silent.text("ticket")));
    }
    assert_eq!(repo.ok("step")["done"], true);
    assert_eq!(decisions(&repo), ["revert", "retry", "revert", "retry", "revert", "defer", "defer"]);
    assert_eq!(repo.task_statuses(), ["deferred", "deferred"]);
    assert_eq!(
        repo.sh("git log --all --format=%H --grep '^work$' | wc -l").trim().parse::<u32>().map(|n| n > 0),
        Ok(true)
    );
    repo.ok("rule resume --task 2 --reason again --by owner");
    repo.ok(&format!("lost {} --cause no-report", repo.starts(["2:implementer"])[0].text("ticket")));
    repo.starts(["2:implementer"]);
}

#[test]
fn a_concern_goes_to_the_reviewer_and_minor_findings_are_parked() {
    let repo = Repo::overnight(&[ALONE], "--unattended");
    let report = work("DONE_WITH_CONCERNS", "- correctness: may overflow");
    repo.plays(&repo.starts(["1:implementer"])[0], "echo 1 > part.txt && git add -A && git commit -qm work", &report);
    let [reviewer] = repo.starts(["1:task-reviewer"]);
    assert!(repo.brief(&reviewer).contains("may overflow"));
    repo.plays(&reviewer, "", &review(&["Minor"], ""));
    repo.runs_on();
    repo.is_complete();
    assert_eq!(decisions(&repo), ["proceed", "park"]);
    assert!(repo.sh("git delta status").contains("Decided provisionally, proceed in task 1"));
}

#[test]
fn a_task_out_of_fix_rounds_is_deferred_and_its_finding_goes_with_a_drop() {
    let repo = Repo::overnight(&[ALONE, ALONE], "--unattended");
    repo.succeeds(&repo.starts(["1:implementer"])[0]);
    repo.plays(&repo.starts(["1:task-reviewer"])[0], "", &review(&["Critical"], ""));
    for _ in 0..5 {
        repo.succeeds(&repo.starts(["1:fixer"])[0]);
        let [turn] = repo.starts(["1:re-reviewer"]);
        repo.plays(&turn, "", &review(&[], &repo.verdicts(&turn, "STILL_PRESENT")));
    }
    repo.runs_on().says("open after 5 fix rounds");
    repo.ok("rule drop --task 1 --reason hopeless --by owner");
    repo.runs_on();
    repo.is_complete();
    assert_eq!(repo.ok("findings").at("/findings/0/status"), "dropped");
}

#[test]
fn the_owners_own_decisions_are_never_provisional() {
    let repo = Repo::new();
    repo.write("../parts.md", super::plan(&[ALONE]));
    repo.write("../policy.json", POLICY);
    repo.write("notes.txt", "uncommitted");
    repo.ok("plan start ../parts.md --policy ../policy.json --unattended");
    assert!(repo.ok("step").at("/questions/0/why").contains("notes.txt"));
    repo.follow_next();
    repo.succeeds(&repo.starts(["1:implementer"])[0]);
    repo.write("notes.txt", "edited");
    let step = repo.runs_on();
    assert!(step.at("/questions/0/commands/0").contains("rule accept") && items(&step, "ruled").is_empty());
    assert_eq!(repo.read("notes.txt"), "edited");
}

#[test]
fn a_successor_starts_the_unfinished_tasks_afresh_and_an_amendment_keeps_a_deferral() {
    let (repo, _) = morning();
    repo.write("../parts.md", super::plan(&[ALONE, "Depends on: Task 1", ALONE, ALONE]));
    repo.ok("rule amend --plan ../parts.md --reason more --by owner");
    repo.runs_on();
    assert_eq!(repo.task_statuses(), ["deferred", "deferred", "complete", "complete"]);
    let id = repo.ok("rule block --reason stop --by owner");
    repo.ok(&format!("plan start --from {}", id.text("delegationId"))).says("start afresh");
    repo.runs_on();
    repo.is_complete();
}
