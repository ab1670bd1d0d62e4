//! GitHub Copilot CLI. It also runs Claude Code's hooks, with that host's names for events and tools but its own arguments.

use std::{
    env,
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use super::{Dialect, claude, parsed, words};
use crate::{
    base::Name,
    hosts::{Answer, Event, Payload, call::Call, spawn::Order},
};

/// The log is written a moment late, so a child's first call can come before its line, or before the file.
const LOOKS_AT_FIRST_CALL: usize = 20;
const PAUSE: Duration = Duration::from_millis(100);

pub struct Copilot;

impl Dialect for Copilot {
    /// Gemini CLI also gives the time. Only its SessionStart has the same name, and that has a transcript.
    fn has_sent(&self, payload: &Payload) -> bool {
        let is_its_event = match words(&payload.hook_event_name) {
            "" | "PreToolUse" | "SubagentStop" => true,
            "SessionStart" => payload.transcript_path.is_none(),
            _ => false,
        };
        is_its_event && !payload.timestamp.is_null() && payload.permission_mode.is_null()
    }

    fn has_borrowed(&self, payload: &Payload) -> bool {
        !payload.hook_event_name.is_null()
    }

    /// Its own events have no name, so their fields tell them apart.
    fn event(&self, payload: &Payload) -> Option<Event> {
        let child = claude::child(payload);
        let mut event = if !payload.tool_name.is_null() {
            call(payload)?.event(child)?
        } else if !payload.stop_hook_active.is_null() {
            claude::stop(payload, child?)
        } else {
            payload.source.is_string().then_some(Event::Start(child))?
        };
        match &mut event {
            Event::Brief(child, _) => child.model = model_of(payload, LOOKS_AT_FIRST_CALL),
            Event::Write(child, _) | Event::Stop { child, .. } => child.model = model_of(payload, 1),
            _ => {}
        }
        Some(event)
    }

    fn render(&self, answer: Answer) -> Value {
        match answer {
            Answer::Context(words) => json!({"additionalContext": words}),
            Answer::Deny(why) => json!({"permissionDecision": "deny", "permissionDecisionReason": why}),
            go_on @ Answer::GoOn(_) => claude::Claude.render(go_on),
        }
    }

    fn spawn(&self, order: &Order) -> (&'static str, Value) {
        let arguments = json!({
            "name": order.unique_name, "description": order.title, "agent_type": order.agent, "prompt": order.prompt,
            "mode": if order.is_one_of_several { "background" } else { "sync" },
        });
        ("task", arguments)
    }
}

fn call(payload: &Payload) -> Option<Call<'_>> {
    match words(&payload.tool_name) {
        "create" | "edit" | "Write" | "Edit" => Call::write(&payload.tool_input.path),
        "bash" | "powershell" | "Bash" => Call::shell(&payload.tool_input.command),
        _ => Call::ours(payload, "delta-"),
    }
}

/// No event has a child's model, but the log of its parent's session does.
fn model_of(payload: &Payload, looks: usize) -> Option<Name> {
    let is_id = |id: &&str| id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let parent = payload.parent_agent_id.as_str().filter(is_id)?;
    let home = env::var_os("COPILOT_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".copilot")))?;
    let folder = home.join("session-state").join(parent);
    let log = folder.join("events.jsonl");
    for _ in 1..looks {
        match logged_model(&log, &payload.agent_id) {
            None if folder.exists() => thread::sleep(PAUSE),
            found => return found,
        }
    }
    logged_model(&log, &payload.agent_id)
}

fn logged_model(log: &Path, child: &Value) -> Option<Name> {
    let log = BufReader::new(File::open(log).ok()?);
    let lines = log.lines().map_while(Result::ok).filter(|line| line.contains("subagent.started"));
    let started = lines
        .filter_map(|line| serde_json::from_str::<Value>(&line).ok())
        .find(|entry| entry["type"] == "subagent.started" && entry["agentId"] == *child)?;
    parsed(&started["data"]["model"])
}
