//! `hook host`: read a host's event, ask for the answer, and give it in that host's own form.
//!
//! It is an early warning and not the gate, so whatever goes wrong, the user's agent goes on.

mod answer;
mod approve;
mod child;
pub mod event;
mod guard;
mod payload;
mod shell;
mod spawn;
mod stop;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use serde_json::{Value, json};

use crate::{
    base::{PROGRAM, text},
    setup::host::Host,
};

pub use answer::{Answer, Event};
pub use child::Child;
pub use payload::Payload;
pub use spawn::{Spawn, SpawnCall};

pub fn hook() -> ExitCode {
    // A host that has closed a pipe wants no answer.
    let _ = match respond() {
        Ok(None) => Ok(()),
        Ok(Some(output)) => writeln!(io::stdout(), "{output}"),
        Err(cause) => writeln!(io::stderr(), "{PROGRAM} hook host did nothing: {}", text::printable(&cause)),
    };
    ExitCode::SUCCESS
}

fn respond() -> Result<Option<Value>, String> {
    let payload = Payload::read(io::stdin().lock()).map_err(|cause| format!("the event is malformed: {cause}"))?;
    let host = payload.host();
    let Some(event) = event::of(host, &payload) else { return Ok(None) };
    // Where that folder is gone, the one that the host started us in will do.
    let _ = payload.folder().map(std::env::set_current_dir);
    Ok(render(host, answer::answer(host, &event).map_err(|error| error.to_string())?))
}

/// Codex refuses any key that it does not know, and a bare `allow`.
fn render(host: Host, answer: Answer) -> Option<Value> {
    Some(match (host, answer) {
        (_, Answer::Silence) => return None,
        (Host::Cursor, Answer::Context(words)) => json!({"additional_context": words}),
        (Host::Cursor, Answer::Deny(why)) => json!({"permission": "deny", "user_message": why, "agent_message": why}),
        (Host::Cursor, Answer::GoOn(task)) => json!({"followup_message": task}),
        (Host::Gemini, Answer::Deny(why)) => json!({"decision": "deny", "reason": why}),
        (_, Answer::Context(words)) => {
            json!({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": words}})
        }
        (_, Answer::Deny(why)) => json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": why,
        }}),
        (_, Answer::GoOn(task)) => json!({"decision": "block", "reason": task}),
    })
}
