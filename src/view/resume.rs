//! All that a supervisor with no memory needs, beside the next step.

use std::path::Path;

use super::{
    crew::resume_lines,
    progress::Progress,
    status::{Evaluation, roles},
};
use crate::{
    base::{Next, PROGRAM, Timestamp, text},
    kernel::Delegation,
};

const MAX_BYTES: usize = 2_048;
/// For the ids, the keys and the punctuation around the summary in JSON.
const FRAME_BYTES: usize = 220;

pub fn summary(delegation: &Delegation, worktree: Option<&Path>, next: &Next, now: Timestamp) -> String {
    let roles = roles(delegation, now).into_iter().map(|role| format!("{} {}", role.role, role.status));
    let open = delegation.open_turns().filter(|turn| turn.intent.member.is_none()).map(|turn| {
        let session =
            text::or_unknown(turn.identity.as_ref().map(|identity| text::one_line(identity.session_id.as_ref(), 60)));
        let age = text::age(now.since(turn.opened_at));
        format!(
            "Open turn: {}, ticket {}, begun {age} ago, session {session}. Start no second child.",
            turn.id.role,
            delegation.ticket(turn.id)
        )
    });
    let lines = [
        format!(
            "You supervise delegation {} of {}: {}.",
            delegation.id,
            text::one_line(delegation.story.as_ref(), 60),
            delegation.status()
        ),
        format!("Loop on `{PROGRAM} next`. Do no role's work, and ask the owner where it says so."),
    ];
    let details = [
        delegation.position().map(|position| format!("Plan run at {position}.")),
        delegation.team().map(|_| format!("Roles: {}. Evaluation: {}.", text::list(roles), Evaluation::of(delegation))),
        delegation.plan().map(|run| Progress::of(run).headline()),
        delegation
            .block()
            .map(|block| format!("Blocked, {}: {}", block.cause.reason, text::one_line(&block.cause.detail, 200))),
        worktree.map(|path| format!("Worktree: {} on {}.", path.display(), delegation.main.baseline.branch_name())),
    ];
    let crew = delegation.crew().map(|crew| resume_lines(delegation, crew)).unwrap_or_default();
    let others = serde_json::json!([next, delegation.story, delegation.position()]).to_string().len();
    let mut room = MAX_BYTES.saturating_sub(FRAME_BYTES + others);
    let fits = |line: &String| {
        room.checked_sub(serde_json::Value::from(line.as_str()).to_string().len()).map(|left| room = left).is_some()
    };
    lines
        .into_iter()
        .chain(open)
        .chain(crew)
        .chain(details.into_iter().flatten())
        .filter(fits)
        .map(|line| line + "\n")
        .collect()
}
