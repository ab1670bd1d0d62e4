//! The part of a brief that comes from a plan run: the task, the findings and what went before.

use std::path::Path;

use super::{
    Subject, code, code_list,
    findings::{HOW_TO_DISPUTE, HOW_TO_WITHDRAW, listed},
};
use crate::{
    base::{Artifact, PROGRAM, Role, text},
    kernel::{Conflict, Delegation, Turn},
    parse::{plan::Plan, words},
    protocol::plan::{InHand, MAX_FIX_ROUNDS, Run, SHORTENED, Task, TaskStatus},
    view::words::take_room,
};

/// Keeps the brief of a long run's last task as short as its first's.
const MAX_NOTE_BYTES: usize = 4_096;

pub fn subject(run: &Run, delegation: &Delegation, plan: &Plan<'_>, turn: &Turn, frame: &Path) -> Subject {
    let (role, work) = (turn.id.role, run.in_hand(turn.intent.lane.as_ref()));
    let conflict = work.lane.and_then(|lane| lane.conflict.as_ref());
    let mut sections = String::new();
    let mut section = |title: &str, body: String| {
        if !body.trim().is_empty() {
            sections += &format!("## {title}\n\n{}\n\n", body.trim_end());
        }
    };
    match work.task {
        Some(task) => {
            let words = plan.task_text(&task.id);
            section(&format!("The task: {}", task.id), quoted(&words));
            section("The plan around it", quoted(&plan.context_of(&task.id)));
            section("What earlier tasks reported", notes(work, &words, frame));
            section("Its tests must fail", red_task(task, turn));
            section("The conflict", conflict.map(|conflict| about_the_conflict(conflict, role)).unwrap_or_default());
        }
        None => {
            section("The plan's closing sections", quoted(&plan.closing()));
            section("What the tasks reported", notes(work, "", frame));
        }
    }
    let dropped = run.stored_plan.tasks.iter().filter(|task| task.status == TaskStatus::Dropped);
    let dropped = dropped
        .map(|Task { id, title, why, .. }| format!("- Task {id} ({title}): {}\n", text::or_unknown(why.as_ref())));
    section("Tasks that the owner has left out, and whose work is not there", dropped.collect());
    section("Global constraints", quoted(&plan.constraints().unwrap_or_default()));

    let given = work.given_findings(delegation);
    let others = work.current_findings(delegation).filter(|finding| !given.contains(finding));
    let mut to_judge = Vec::new();
    match role {
        Role::Fixer | Role::FinalFixer => {
            let round = if role == Role::Fixer {
                format!("round {} of {MAX_FIX_ROUNDS}", work.progress.fix_round)
            } else {
                format!("wave {}", work.progress.fix_round)
            };
            section(
                &format!("Findings to mend ({round})"),
                format!("{HOW_TO_DISPUTE}\n\n{}", listed(given.iter().copied())),
            );
            section("Minor findings, which you may mend too", listed(others));
        }
        Role::ReReviewer | Role::FinalReReviewer => {
            let how = "Give each `RESOLVED`, `STILL_PRESENT`, `REGRESSION` (the fix made it worse) or \
                       `NEEDS_CONTEXT`, with evidence.";
            section(
                "Findings to judge",
                format!(
                    "{how} One that is not resolved needs no new finding.\n{HOW_TO_WITHDRAW}\n\n{}",
                    listed(given.iter().copied())
                ),
            );
            section("Minor findings, which you may judge too", listed(others));
            to_judge.extend(given.iter().copied().cloned());
        }
        Role::FinalReviewer => {
            let earlier = listed(delegation.findings.iter().filter(|it| !turn.intent.findings.contains(&it.id)));
            let how = "Do not report these again. If a resolved one is still there, end your report with `VERDICTS:` \
                       and a line\nsuch as `- F-3: STILL_PRESENT. evidence`. That raises it as Critical.";
            if !earlier.is_empty() {
                section("Earlier findings", format!("{how}\n\n{earlier}"));
            }
        }
        _ => {}
    }
    if matches!(role, Role::TaskReviewer | Role::ReReviewer | Role::FinalReReviewer) {
        section(
            "The writer's concerns",
            work.current.concerns.iter().map(|concern| format!("- {}: {}\n", concern.kind, concern.note)).collect(),
        );
    }
    let mut reports = String::new();
    for attempt in work.earlier_reports(delegation) {
        let whole = whole_report(Some(&attempt.report).filter(|_| attempt.summary.ends_with(SHORTENED)), frame);
        reports += &format!("- {}: {}{whole}\n", attempt.role, attempt.summary);
    }
    section("Earlier reports on this work, oldest first", reports);

    Subject { focus: focus(role, conflict.is_some()), sections, to_judge }
}

fn red_task(task: &Task, turn: &Turn) -> String {
    match (task.expect_red, turn.id.writes()) {
        (false, _) => "",
        (_, true) => {
            "This task writes tests whose code a later task writes. Do not write that code. The tests must fail for want \
             of it, and for no other reason."
        }
        (_, false) => {
            "This task writes tests whose code a later task writes, so a failing check is its right result. Judge whether \
             the tests fail for want of that code, and for no other reason."
        }
    }
    .into()
}

fn about_the_conflict(Conflict { with, paths, .. }: &Conflict, role: Role) -> String {
    let paths = code_list(paths);
    match role {
        Role::Integrator => format!(
            "Run `git merge {with} -m 'Merge the work of other tasks'`. It conflicts in {paths}. Do not rebase."
        ),
        _ => format!(
            "The task has passed its review, and then conflicted with other tasks' work in {paths}. An integrator has \
             merged {} and resolved that. The first diff of its work goes from git's conflict markers to the resolution.",
            with.short()
        ),
    }
}

/// Follows a report that is shortened.
fn whole_report(report: Option<&Artifact>, frame: &Path) -> String {
    report
        .map(|file| format!(" The whole report: {}", code(frame.join(file.path.as_ref()).display())))
        .unwrap_or_default()
}

fn focus(role: Role, is_resolution: bool) -> &'static str {
    match role {
        Role::TaskReviewer if is_resolution => {
            "Review only how a merge's conflicts were resolved: what both sides meant must still hold, and no marker may \
             be left. Do not review the task again.\n"
        }
        Role::TaskReviewer => "Review one task's commits against that task.\n",
        Role::ReReviewer | Role::FinalReReviewer => {
            "Judge the findings listed below, and the diff of their fix. Do not review the rest again.\n"
        }
        Role::FinalReviewer => {
            "Every task has passed its own review, unless its note says otherwise. Review the whole change against the whole plan, above all where \
             tasks meet.\n"
        }
        _ => "",
    }
}

/// The plan's own words, in a fence that none of them can close.
fn quoted(words: &str) -> String {
    let longest =
        words.lines().map(|line| line.trim_start().bytes().take_while(|byte| *byte == b'~').count()).max().unwrap_or(0);
    let fence = "~".repeat(longest.max(3) + 1);
    if words.is_empty() { String::new() } else { format!("{fence}markdown\n{}\n{fence}", text::printable(words)) }
}

/// The tasks that `task_text` names come first, then the latest, as far as there is room.
fn notes(work: InHand<'_>, task_text: &str, frame: &Path) -> String {
    let said: Vec<_> =
        task_text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric())).collect();
    let is_named = |task: &Task| {
        let follows_word = said.windows(2).any(|pair| pair[1] == task.id && pair[0].to_lowercase().starts_with("task"));
        follows_word || task.id.starts_with(char::is_alphabetic) && words(task_text).any(|word| word == task.id)
    };
    let has_passed = |task: &Task| work.lane.is_some_and(|lane| lane.passed.contains(&task.id));
    let mut done: Vec<_> = work
        .run
        .stored_plan
        .tasks
        .iter()
        .enumerate()
        .filter(|(_, task)| task.status == TaskStatus::Complete || has_passed(task))
        .rev()
        .collect();
    done.sort_by_cached_key(|(_, task)| !is_named(task));
    let (total, mut room) = (done.len(), MAX_NOTE_BYTES);
    let lines = done.into_iter().map(|(place, Task { id, title, note, report, unreviewed, .. })| {
        let unreviewed = if *unreviewed { ", not reviewed" } else { "" };
        (place, format!("- Task {id} ({title}){unreviewed}: {note}{}\n", whole_report(report.as_ref(), frame)))
    });
    let mut lines: Vec<_> = lines.take_while(|(_, line)| take_room(&mut room, line.len())).collect();
    lines.sort();
    let left_out = total - lines.len();
    let mut notes: String = lines.into_iter().map(|(_, line)| line).collect();
    if left_out > 0 {
        let show = format!("{PROGRAM} show");
        notes += &format!(
            "- `git log` has the other {}, and {} lists their reports.\n",
            text::count(left_out, "task"),
            code(show)
        );
    }
    notes
}
