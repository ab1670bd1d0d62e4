//! Claude Code, whose events and answers several other hosts share.

use serde_json::{Value, json};

use super::{Dialect, parsed, words};
use crate::{
    base::Name,
    hosts::{Answer, Child, Event, Payload, call::Call, spawn::Order},
    setup::host::plugin,
};

pub struct Claude;

impl Dialect for Claude {
    /// Nothing marks its payloads, so it has sent those that no other host has.
    fn has_sent(&self, _: &Payload) -> bool {
        true
    }

    fn event(&self, payload: &Payload) -> Option<Event> {
        event(payload, call(payload))
    }

    fn render(&self, answer: Answer) -> Value {
        match answer {
            Answer::Context(words) => {
                json!({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": words}})
            }
            Answer::Deny(why) => json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": why,
            }}),
            Answer::GoOn(task) => json!({"decision": "block", "reason": task}),
        }
    }

    fn spawn(&self, order: &Order) -> (&'static str, Value) {
        // In a terminal it runs every child in the background, whatever is asked for.
        let mut arguments = json!({
            "description": order.title, "subagent_type": if order.forks { "fork" } else { &order.agent },
            "prompt": order.prompt, "run_in_background": order.is_one_of_several,
        });
        if let Some(name) = &order.member_name {
            arguments["name"] = name.as_str().into();
        }
        ("Agent", arguments)
    }

    fn model_argument<'a>(&self, model: &'a Name) -> Option<&'a str> {
        model.family()
    }
}

pub fn call(payload: &Payload) -> Option<Call<'_>> {
    let input = &payload.tool_input;
    match words(&payload.tool_name) {
        "Write" | "Edit" => Call::write(&input.file_path),
        "NotebookEdit" => Call::write(&input.notebook_path),
        "Bash" | "PowerShell" => Call::shell(&input.command),
        _ => Call::ours(payload, "mcp__delta__").or_else(|| Call::ours(payload, plugin::TOOL_PREFIX)),
    }
}

pub fn child(payload: &Payload) -> Option<Child> {
    let agent = words(&payload.agent_type).trim_start_matches(plugin::AGENT_PREFIX).parse().ok();
    Some(Child { id: parsed(&payload.agent_id)?, agent, model: parsed(&payload.model) })
}

/// For any host that names its events as Claude Code does.
pub fn event(payload: &Payload, call: Option<Call>) -> Option<Event> {
    match words(&payload.hook_event_name) {
        "SessionStart" => Some(Event::Start(child(payload))),
        "PreToolUse" => call?.event(child(payload)),
        // Claude Code's own compaction ends as a sub-agent with no type.
        "SubagentStop" if !words(&payload.agent_type).is_empty() => Some(stop(payload, child(payload)?)),
        _ => None,
    }
}

pub fn stop(payload: &Payload, child: Child) -> Event {
    let message = words(&payload.last_assistant_message).into();
    Event::Stop { child, ticket: None, message, may_go_on: payload.stop_hook_active != true }
}
