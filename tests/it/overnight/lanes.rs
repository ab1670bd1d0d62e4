//! Tasks at work beside each other, and their integration.

use super::{ALONE, items, names};
use crate::support::{
    Repo,
    plans::{POLICY, review, work},
};

#[test]
fn ready_tasks_run_at_once_and_a_dependant_starts_from_their_merged_work() {
    let repo = Repo::overnight(&[ALONE, ALONE, ALONE, "Depends on: Task 1, Task 2"], "--lanes 2");
    let main = repo.sh("git rev-parse main");
    let first = repo.starts(["1:implementer", "2:implementer"]);
    assert_ne!(first[0]["worktree"], first[1]["worktree"]);
    assert!(repo.brief(&first[1]).contains(first[1].text("worktree")));
    let status = repo.sh("git delta status");
    assert!(first.iter().all(|turn| status.contains(turn.text("ticket"))), "{status}");
    first.iter().for_each(|turn| repo.succeeds(turn));
    let reviews = repo.starts(["1:task-reviewer", "2:task-reviewer"]);
    assert_eq!(repo.sh("ls part-* 2>/dev/null || true").trim(), "");
    reviews.iter().for_each(|turn| repo.succeeds(turn));
    let [third, fourth] = repo.starts(["3:implementer", "4:implementer"]);
    assert_eq!(repo.at(fourth.text("worktree")).sh("ls part-*").trim(), "part-1.txt\npart-2.txt");
    assert_eq!(repo.lane_branches().len(), 2);
    repo.succeeds(&third);
    repo.succeeds(&fourth);
    repo.runs_on();
    repo.is_complete();
    assert_eq!((repo.sh("git rev-parse main"), repo.lane_branches()), (main, vec![]));
}

#[test]
fn a_task_that_says_nothing_waits_for_all_before_it_and_two_with_one_file_take_turns() {
    let file = "Depends on: none\n\n**Files:**\n- Modify: `src/lib.txt`";
    let repo = Repo::overnight(&[file, file, ALONE, ""], "--lanes 4");
    repo.starts(["1:implementer", "3:implementer"]).iter().for_each(|turn| repo.succeeds(turn));
    repo.starts(["1:task-reviewer", "3:task-reviewer"]).iter().for_each(|turn| repo.succeeds(turn));
    repo.succeeds(&repo.starts(["2:implementer"])[0]);
    repo.succeeds(&repo.starts(["2:task-reviewer"])[0]);
    repo.starts(["4:implementer"]);
}

#[test]
fn a_cycle_stops_only_a_run_that_would_rely_on_it() {
    let repo = Repo::new();
    repo.write("../parts.md", super::plan(&["Depends on: Task 2", "Depends on: Task 1"]));
    repo.write("../policy.json", POLICY);
    let start = "plan start ../parts.md --policy ../policy.json";
    assert_eq!(repo.delta(&format!("{start} --lanes 2")).json().says("cycle").text("phase"), "PLAN_INVALID");
    repo.delta(&format!("{start} --lanes 0")).fails(2, "usage");
    repo.ok(start);
}

/// Both tasks have passed, the first is merged, and the second conflicts with it.
fn conflicted() -> Repo {
    let repo = Repo::overnight(&[ALONE, ALONE], "--lanes 2");
    for turn in repo.starts(["1:implementer", "2:implementer"]) {
        repo.commits_work(&turn, &format!("echo from-{0} > src/lib.txt && echo own > part-{0}.txt", turn.text("task")));
    }
    repo.starts(["1:task-reviewer", "2:task-reviewer"]).iter().for_each(|turn| repo.succeeds(turn));
    repo
}

#[test]
fn a_conflict_merges_nothing_and_its_reviewer_sees_only_the_resolution() {
    let repo = conflicted();
    let [integrator] = repo.starts(["2:integrator"]);
    assert_eq!(repo.sh("cat src/lib.txt; ls part-*; git status --porcelain").trim(), "from-1\npart-1.txt");
    let merge = format!("git merge {}", repo.head());
    assert!(repo.brief(&integrator).contains(&merge));

    repo.commits_work(&integrator, "echo both > src/lib.txt");
    assert!(repo.ok("step").at("/refused/0/detail").contains(&merge));
    repo.commits_work(&integrator, &format!("{merge} || echo resolved > src/lib.txt"));
    let [reviewer] = repo.starts(["2:task-reviewer"]);
    let shown = repo.read(reviewer.text("briefPath").replace("brief.md", "changes.diff"));
    assert!(shown.contains("-<<<<<<<") && shown.contains("+resolved") && !shown.contains("part-"), "{shown}");

    repo.plays(&reviewer, "", &review(&["Important"], ""));
    repo.succeeds(&repo.starts(["2:fixer"])[0]);
    repo.runs_on();
    repo.is_complete();
    assert_eq!(repo.read("src/lib.txt"), "resolved\n");
}

#[test]
fn changes_that_merge_cleanly_and_break_each_other_are_not_approved() {
    let check = "test ! -f part-1.txt -o ! -f part-2.txt -o -f part-final.txt";
    let repo = Repo::overnight(&[ALONE, ALONE], &format!("--lanes 2 --check '{check}'"));
    let witness = |turn: &crate::support::Json| repo.delta(&format!("witness {} -- {check}", turn.text("ticket")));
    for turn in repo.starts(["1:implementer", "2:implementer"]) {
        repo.succeeds(&turn);
        witness(&turn).exits(0);
    }
    repo.starts(["1:task-reviewer", "2:task-reviewer"]).iter().for_each(|turn| repo.succeeds(turn));
    let [last] = repo.starts(["-:final-reviewer"]);
    assert!(repo.brief(&last).contains("If it fails, that is a finding"));
    repo.succeeds(&last);
    assert_eq!(repo.ok("step").at("/refused/0/error"), "evidence_missing");
    witness(&last).exits(1);
    assert_eq!(repo.ok("step").at("/refused/0/error"), "evidence_missing");
    repo.plays(&last, "", &review(&["Critical"], ""));
    let [fixer] = repo.starts(["-:final-fixer"]);
    repo.succeeds(&fixer);
    witness(&fixer).exits(0);
    repo.runs_on();
    repo.is_complete();
}

#[test]
fn trouble_in_one_lane_is_a_question_and_the_others_go_on() {
    let repo = Repo::overnight(&[ALONE; 5], "--lanes 5");
    let [refused, blocked, lost, asks, good] =
        repo.starts(["1:implementer", "2:implementer", "3:implementer", "4:implementer", "5:implementer"]);
    repo.plays(&refused, "", "no report");
    repo.plays(&blocked, "", &work("BLOCKED", "there is no such API"));
    repo.ok(&format!("lost {} --cause no-report", lost.text("ticket")));
    repo.plays(&asks, "", &work("NEEDS_CONTEXT", "which port?"));
    repo.succeeds(&good);
    let step = repo.ok("step");
    assert_eq!(names(&items(&step, "spawn")), ["5:task-reviewer"]);
    assert_eq!((step.at("/refused/0/task"), items(&step, "ruled").len()), ("1", 0));
    let questions = items(&step, "questions");
    assert_eq!(Vec::from_iter(questions.iter().map(|it| it.text("task"))), ["3", "4", "2"]);
    questions[2].says("there is no such API");

    repo.write("../FILE", "8080");
    for question in &questions {
        repo.sh(&question.at("/commands/0").replace("FILE", "../FILE"));
    }
    repo.succeeds(&refused);
    repo.succeeds(&items(&step, "spawn")[0]);
    let step = repo.ok("step");
    let answered = items(&step, "running").into_iter().map(|turn| crate::support::Json(turn["dispatch"].clone()));
    items(&step, "spawn").into_iter().chain(answered).for_each(|turn| repo.succeeds(&turn));
    repo.runs_on();
    repo.is_complete();
}

#[test]
fn a_ruling_is_about_its_own_lane_alone() {
    let repo = Repo::overnight(&[ALONE, ALONE], "--lanes 2");
    repo.starts(["1:implementer", "2:implementer"]).iter().for_each(|turn| repo.succeeds(turn));
    let reviews = repo.starts(["1:task-reviewer", "2:task-reviewer"]);
    for turn in &reviews {
        repo.plays(turn, "echo stray > stray.txt", &review(&[], ""));
    }
    assert_eq!(items(&repo.ok("step"), "questions").len(), 2);
    repo.delta("rule revert --reason stray").fails(2, "usage").says("--task");
    repo.ok("rule revert --task 2 --reason stray");
    let has_stray = reviews.each_ref().map(|turn| repo.at(turn.text("worktree")).dir.join("stray.txt").exists());
    assert_eq!(has_stray, [true, false]);
    repo.succeeds(&repo.starts(["2:task-reviewer"])[0]);
    repo.ok("rule revert --reason stray");
    repo.runs_on();
    repo.is_complete();
}

#[test]
fn the_owners_edit_holds_up_the_merges_and_is_never_overwritten() {
    let repo = Repo::overnight(&[ALONE], "--lanes 2");
    repo.commits_work(&repo.starts(["1:implementer"])[0], "echo lane > src/lib.txt");
    repo.succeeds(&repo.starts(["1:task-reviewer"])[0]);
    repo.write("src/lib.txt", "owner\n");
    assert!(repo.ok("step").at("/questions/0/commands/0").contains("rule accept"));
    repo.follow_next();
    let step = repo.ok("step");
    assert!(step["done"] == true && step.at("/questions/0/why").contains("src/lib.txt"), "{step:?}");
    assert_eq!(repo.read("src/lib.txt"), "owner\n");
    repo.sh("git checkout -q src/lib.txt");
    repo.ok("rule accept --reason undone --by owner");
    repo.runs_on();
    repo.is_complete();
}

#[test]
fn a_merge_that_a_kill_left_unrecorded_is_recognised_and_no_other_commit_is() {
    for (by_hand, is_recognised) in
        [("", true), ("&& echo more > x && git add x && git commit -q --amend --no-edit", false)]
    {
        let repo = Repo::overnight(&[ALONE, ALONE], "--lanes 2");
        repo.starts(["1:implementer", "2:implementer"]).iter().for_each(|turn| repo.succeeds(turn));
        let [first, second] = repo.starts(["1:task-reviewer", "2:task-reviewer"]);
        repo.succeeds(&first);
        repo.starts([]);
        repo.succeeds(&second);
        repo.ok(&format!("validate {}", second.text("ticket")));
        repo.sh(&format!("git merge -q --no-edit {} {by_hand}", repo.lane_branches()[0]));
        let step = repo.ok("step");
        assert_eq!(
            (items(&step, "spawn").len(), items(&step, "questions").len()),
            if is_recognised { (1, 0) } else { (0, 1) }
        );
    }
}

#[test]
fn a_lanes_worktree_that_somebody_deleted_is_made_again_as_it_was() {
    let repo = Repo::overnight(&[ALONE], "--unattended");
    repo.succeeds(&repo.starts(["1:implementer"])[0]);
    let [reviewer] = repo.starts(["1:task-reviewer"]);
    repo.at(reviewer.text("worktree"))
        .sh("echo x > stray.txt && git add -A && git commit -qm stray && rm -rf \"$PWD\"");
    repo.ok("lost --cause no-report");
    repo.runs_on();
    repo.is_complete();
    assert_eq!(repo.sh("ls *.txt").trim(), "part-1.txt");
}

#[test]
fn the_single_commands_drive_lanes_too() {
    let repo = Repo::overnight(&[ALONE, ALONE], "--lanes 2");
    assert_eq!(repo.next_action(), "step");
    for expected in [["1:implementer", "2:implementer"], ["1:task-reviewer", "2:task-reviewer"]] {
        let turns = [repo.ok("dispatch"), repo.ok("dispatch")];
        assert_eq!(names(&turns), expected);
        for turn in &turns {
            repo.succeeds(turn);
            assert_eq!(repo.ok(&format!("validate {}", turn.text("ticket")))["task"], turn["task"]);
        }
    }
    repo.succeeds(&repo.ok("dispatch"));
    repo.ok("validate");
    repo.is_complete();
}

#[test]
fn a_commit_in_a_lane_during_its_review_is_stopped_at_the_push() {
    let repo = Repo::overnight(&[ALONE], "--lanes 1");
    repo.ok("init");
    repo.sh("git remote set-url origin \"$PWD/../remote.git\"");
    repo.succeeds(&repo.starts(["1:implementer"])[0]);
    let lane = repo.at(repo.starts(["1:task-reviewer"])[0].text("worktree"));
    lane.sh("git push -q origin HEAD:refs/heads/early");
    let pushed = lane.try_sh("git commit -q --allow-empty -m stray && git push -q origin HEAD:refs/heads/early");
    assert!(pushed.exits(1).stderr.contains("read-only turn"));
}

#[test]
fn a_lane_that_comes_and_goes_beside_another_raises_no_warning() {
    let repo = Repo::overnight(&[ALONE, ALONE], "--lanes 2");
    let [first, slow] = repo.starts(["1:implementer", "2:implementer"]);
    repo.succeeds(&first);
    let [review] = repo.starts(["1:task-reviewer"]);
    repo.succeeds(&slow);
    let [slow] = repo.starts(["2:task-reviewer"]);
    repo.succeeds(&review);
    repo.starts([]);
    assert_eq!(repo.lane_branches().len(), 1);
    repo.succeeds(&slow);
    repo.runs_on();
    assert_eq!(repo.ok("report").0.get("recordedWarnings"), None);
}

#[test]
fn a_file_that_keeps_changing_does_not_keep_step_going() {
    let repo = Repo::overnight(&[ALONE], "--unattended");
    repo.succeeds(&repo.starts(["1:implementer"])[0]);
    repo.succeeds(&repo.starts(["1:task-reviewer"])[0]);
    let script = "n=0; while :; do n=$((n + 1)); echo $n >> busy.txt; sleep 0.01; done";
    repo.write("busy.txt", "");
    let mut writer = repo.command("sh").args(["-c", script]).spawn().unwrap();
    let step = repo.delta("step");
    writer.kill().and_then(|()| writer.wait()).unwrap();
    assert!(step.ok().at("/questions/0/commands/0").contains("rule accept"));
}
