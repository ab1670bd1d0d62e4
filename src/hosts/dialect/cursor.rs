//! Cursor. A sub-agent's tool events name neither it nor its parent.

use serde_json::{Value, json};

use super::{Dialect, parsed, words};
use crate::hosts::{
    Answer, Child, Event, Payload,
    call::{Call, ticket_in},
    spawn::Order,
};

pub struct Cursor;

impl Dialect for Cursor {
    fn has_sent(&self, payload: &Payload) -> bool {
        !payload.cursor_version.is_null()
    }

    fn event(&self, payload: &Payload) -> Option<Event> {
        // Its ids can hold a line break.
        let id = words(&payload.subagent_id).split_whitespace().collect::<Vec<_>>().join(" ").parse().ok();
        let child =
            id.map(|id| Child { id, agent: parsed(&payload.subagent_type), model: parsed(&payload.subagent_model) });
        match (words(&payload.hook_event_name), words(&payload.tool_name)) {
            ("sessionStart", _) => Some(Event::Start(None)),
            ("preToolUse" | "PreToolUse", "Shell" | "Bash") => Call::shell(&payload.tool_input.command)?.event(None),
            ("subagentStart", _) => Some(Event::Brief(child?, ticket_in(words(&payload.task))?)),
            ("subagentStop", _) => Some(Event::Stop {
                child: child?,
                ticket: None,
                message: words(&payload.summary).into(),
                may_go_on: payload.status == "completed" && payload.loop_count.as_u64().unwrap_or(0) == 0,
            }),
            _ => None,
        }
    }

    fn render(&self, answer: Answer) -> Value {
        match answer {
            Answer::Context(words) => json!({"additional_context": words}),
            Answer::Deny(why) => json!({"permission": "deny", "user_message": why, "agent_message": why}),
            Answer::GoOn(task) => json!({"followup_message": task}),
        }
    }

    fn spawn(&self, order: &Order) -> (&'static str, Value) {
        ("Task", json!({"description": order.title, "subagent_type": order.agent, "prompt": order.prompt}))
    }
}
