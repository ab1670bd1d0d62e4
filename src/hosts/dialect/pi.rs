//! Pi, through our extension in `hooks/pi`. Pi has no sub-agents, so the tool that starts one is the extension's too.

use serde_json::{Value, json};

use super::{Dialect, claude, words};
use crate::hosts::{Answer, Event, Payload, call::Call, spawn::Order};

pub struct Pi;

impl Dialect for Pi {
    fn has_sent(&self, payload: &Payload) -> bool {
        payload.delta_host == "pi"
    }

    fn event(&self, payload: &Payload) -> Option<Event> {
        let input = &payload.tool_input;
        let call = match words(&payload.tool_name) {
            // Pi's file tools drop an `@` before a path.
            "write" | "edit" => input.path.as_str().map(|path| Call::Write(vec![path.trim_start_matches('@').into()])),
            "bash" | "powershell" => Call::shell(&input.command),
            _ => Call::ours(payload, "mcp__delta__"),
        };
        claude::event(payload, call)
    }

    fn render(&self, answer: Answer) -> Value {
        json!(answer)
    }

    fn spawn(&self, order: &Order) -> (&'static str, Value) {
        ("delta_agent", json!({"agent": order.agent, "prompt": order.prompt}))
    }
}
