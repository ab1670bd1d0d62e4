//! All that a supervisor with no memory needs, beside the next step.

use std::path::Path;

use serde_json::json;

use super::{
    progress::Progress,
    status::{Evaluation, RoleSummary},
    words::take_room,
};
use crate::{
    base::{
        Next, PROGRAM, Timestamp,
        text::{self, count, one_line},
    },
    kernel::Delegation,
    protocol::crew::Crew,
};

const MAX_BYTES: usize = 2_048;
/// For the ids, the keys and the punctuation around the summary in JSON.
const WRAPPER_BYTES: usize = 220;

pub fn summary(delegation: &Delegation, worktree: Option<&Path>, next: &Next, now: Timestamp) -> String {
    let others = json!([next, delegation.story, delegation.position()]).to_string().len();
    let mut room = MAX_BYTES.saturating_sub(WRAPPER_BYTES + others);
    let mut lines = lines(delegation, worktree, now);
    lines.retain(|line| take_room(&mut room, json!(line).to_string().len()));
    lines.into_iter().map(|line| line + "\n").collect()
}

/// Most needed first.
fn lines(delegation: &Delegation, worktree: Option<&Path>, now: Timestamp) -> Vec<String> {
    let story = one_line(delegation.story.as_ref(), 60);
    let command = if delegation.has_lanes() { "step" } else { "next" };
    let mut lines = vec![
        format!("You supervise delegation {} of {story}: {}.", delegation.id, delegation.status()),
        format!("Loop on `{PROGRAM} {command}`. Do no role's work, and ask the owner where it says so."),
    ];
    if let Some(run) = delegation.plan().filter(|_| delegation.has_lanes()) {
        lines.extend(lane_lines(delegation, &Progress::of(run, delegation)));
    }
    for turn in delegation.open_turns().filter(|turn| turn.intent.member.is_none() && turn.intent.lane.is_none()) {
        let session = text::or_unknown(turn.session().map(|session| one_line(session.as_ref(), 60)));
        let (role, ticket, age) = (turn.id.role, delegation.ticket(turn.id), text::age(now.since(turn.opened_at)));
        lines.push(format!(
            "Open turn: {role}, ticket {ticket}, begun {age} ago, session {session}. Start no second child."
        ));
    }
    if let Some(crew) = delegation.crew() {
        lines.extend(crew_lines(delegation, crew));
    }
    if let Some(position) = delegation.position() {
        lines.push(format!("Plan run at {position}."));
    }
    if delegation.team().is_some() {
        let roles = RoleSummary::all(delegation, now).into_iter().map(|role| format!("{} {}", role.role, role.status));
        lines.push(format!("Roles: {}. Evaluation: {}.", text::list(roles), Evaluation::of(delegation)));
    }
    if let Some(run) = delegation.plan() {
        lines.push(Progress::of(run, delegation).headline());
    }
    if let Some(block) = delegation.block() {
        lines.push(format!("Blocked, {}: {}", block.cause.reason, one_line(&block.cause.detail, 200)));
    }
    if let Some(path) = worktree {
        lines.push(format!("Worktree: {} on {}.", path.display(), delegation.main.baseline.branch_name()));
    }
    lines
}

fn lane_lines(delegation: &Delegation, progress: &Progress) -> Vec<String> {
    const SHOWN: usize = 5;
    let mut digest = progress.digest();
    let left_out = digest.split_off(digest.len().min(SHOWN)).len();
    let mut lines = Vec::from_iter(digest.iter().map(|line| one_line(line, 170)));
    if left_out > 0 {
        lines.push(format!("`status` has {} of that.", count(left_out, "more line")));
    }
    let in_lanes = delegation.open_turns().filter(|turn| turn.intent.lane.is_some());
    let at_work = in_lanes.map(|turn| format!("{}:{}", text::or_unknown(turn.intent.task.as_ref()), turn.id.role));
    lines.push(format!("At work (task:role): {}. Start no second child.", fitted(at_work, 160, "status")));
    lines
}

fn crew_lines(delegation: &Delegation, crew: &Crew) -> [String; 6] {
    let running = crew.running(delegation).map(|(member, _)| match &member.spec.task {
        Some(task) => format!("{}:{task}", member.spec.name),
        None => member.spec.name.to_string(),
    });
    let idle = crew.members.iter().filter(|member| !member.dismissed && member.open_turn(delegation).is_none());
    let ready = crew.ready(delegation).into_iter().map(|task| task.id.to_string());
    let decisions = crew.decisions.iter().enumerate().rev();
    let decisions = decisions.map(|(at, note)| format!("D-{} {}", at + 1, one_line(&note.title, 30)));
    let (members, tasks) = (count(crew.members.len(), "member"), count(crew.tasks.len(), "task"));
    let done = crew.tasks.iter().filter(|task| task.done).count();
    [
        format!("{members}, and {done} of {tasks} done. Spawn only for a ready task."),
        format!("At work (name:task): {}.", fitted(running, 380, "crew list")),
        format!("Ready: {}.", fitted(ready, 100, "crew task list")),
        format!("Decisions: {}.", fitted(decisions, 120, "crew decisions")),
        format!("Goal: {}", one_line(&crew.goal, 120)),
        format!("Idle: {}.", fitted(idle.map(|member| member.spec.name.to_string()), 100, "crew list")),
    ]
}

/// As many of `items` as fit in `room` bytes, and how many more there are.
fn fitted(items: impl Iterator<Item = String>, mut room: usize, command: &str) -> String {
    let mut items: Vec<_> = items.collect();
    let shown = items.iter().take_while(|item| take_room(&mut room, item.len() + 2)).count();
    let left_out = items.split_off(shown).len();
    if left_out > 0 {
        items.push(format!("{left_out} more in `{command}`"));
    }
    if items.is_empty() { "none".into() } else { items.join(", ") }
}
