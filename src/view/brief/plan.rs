//! The part of a brief that comes from a plan run: the task, the findings and what went before.

use super::Subject;
use crate::{
    base::{Role, text},
    parse::{plan::Plan, words},
    protocol::plan::{Finding, MAX_FIX_ROUNDS, Observation, Run, Task, TaskStatus},
    view::words::take_room,
};

/// Keeps the brief of a long run's last task as short as its first's.
const MAX_NOTE_BYTES: usize = 4_096;

pub fn subject(run: &Run, plan: &Plan<'_>, role: Role) -> Subject {
    let mut sections = String::new();
    let mut section = |title: &str, body: String| {
        if !body.trim().is_empty() {
            sections += &format!("## {title}\n\n{}\n\n", body.trim_end());
        }
    };
    match run.task() {
        Some(task) => {
            let words = plan.task_text(&task.id);
            section(&format!("The task: {}", task.id), quoted(&words));
            section("The plan around it", quoted(&plan.context_of(&task.id)));
            section("What earlier tasks reported", notes(run, &words));
        }
        None => {
            section("The plan's closing sections", quoted(&plan.closing()));
            section("What the tasks reported", notes(run, ""));
        }
    }
    section("Global constraints", quoted(&plan.constraints().unwrap_or_default()));

    let given = run.given_findings();
    let others = run.current_findings().filter(|finding| !given.contains(finding));
    let mut report_tail = String::new();
    match role {
        Role::Fixer | Role::FinalFixer => {
            let round = if role == Role::Fixer {
                format!("round {} of {MAX_FIX_ROUNDS}", run.progress.fix_round)
            } else {
                format!("wave {}", run.progress.fix_round)
            };
            section(&format!("Findings to mend ({round})"), listed(given.iter().copied()));
            section("Minor findings, which you may mend too", listed(others));
        }
        Role::ReReviewer | Role::FinalReReviewer => {
            let how = "Give each `RESOLVED`, `STILL_PRESENT`, `REGRESSION` (the fix made it worse) or \
                       `NEEDS_CONTEXT`, with evidence.";
            section(
                "Findings to judge",
                format!("{how} One that is not resolved needs no new finding.\n\n{}", listed(given.iter().copied())),
            );
            section("Minor findings, which you may judge too", listed(others));
            report_tail += "\nVERDICTS:\n";
            for finding in &given {
                report_tail += &format!("- {}: <your verdict>. <evidence>\n", finding.id);
            }
        }
        Role::FinalReviewer if !run.findings.is_empty() => {
            let how = "Do not report these again. If a resolved one is still there, end your report with `VERDICTS:` \
                       and a line\nsuch as `- F-3: STILL_PRESENT. evidence`. That raises it as Critical.";
            section("Earlier findings", format!("{how}\n\n{}", listed(&run.findings)));
        }
        _ => {}
    }
    if matches!(role, Role::TaskReviewer | Role::ReReviewer | Role::FinalReReviewer) {
        section(
            "The writer's concerns",
            run.current.concerns.iter().map(|concern| format!("- {}: {}\n", concern.kind, concern.note)).collect(),
        );
    }
    section(
        "Earlier reports on this work, oldest first",
        run.current.history.iter().map(|attempt| format!("- {}: {}\n", attempt.role, attempt.summary)).collect(),
    );

    Subject { focus: focus(role), sections, report_tail }
}

fn focus(role: Role) -> &'static str {
    match role {
        Role::TaskReviewer => "Review one task's commits against that task.\n",
        Role::ReReviewer | Role::FinalReReviewer => {
            "Judge the findings listed below, and the diff of their fix. Do not review the rest again.\n"
        }
        Role::FinalReviewer => {
            "Every task has passed its own review. Review the whole change against the whole plan, above all where \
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

fn listed<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let mut list = String::new();
    for finding in findings {
        list += &format!("- {finding}\n");
        let Observation { impact, correction, .. } = &finding.observation;
        for (name, words) in [("Impact", impact), ("Correction", correction)] {
            if let Some(words) = words {
                list += &format!("  {name}: {words}\n");
            }
        }
    }
    list
}

/// The tasks that `task_text` names come first, then the latest, as far as there is room.
fn notes(run: &Run, task_text: &str) -> String {
    let said: Vec<_> =
        task_text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric())).collect();
    let is_named = |task: &Task| {
        let follows_word = said.windows(2).any(|pair| pair[1] == task.id && pair[0].to_lowercase().starts_with("task"));
        follows_word || task.id.starts_with(char::is_alphabetic) && words(task_text).any(|word| word == task.id)
    };
    let mut done: Vec<_> = run
        .stored_plan
        .tasks
        .iter()
        .enumerate()
        .filter(|(_, task)| task.status == TaskStatus::Complete)
        .rev()
        .collect();
    done.sort_by_cached_key(|(_, task)| !is_named(task));
    let (total, mut room) = (done.len(), MAX_NOTE_BYTES);
    let lines =
        done.into_iter().map(|(place, task)| (place, format!("- Task {} ({}): {}\n", task.id, task.title, task.note)));
    let mut lines: Vec<_> = lines.take_while(|(_, line)| take_room(&mut room, line.len())).collect();
    lines.sort();
    let left_out = total - lines.len();
    let mut notes: String = lines.into_iter().map(|(_, line)| line).collect();
    if left_out > 0 {
        notes += &format!("- `git log` has the other {}.\n", text::count(left_out, "task"));
    }
    notes
}
