//! OpenCode, through our plugin in `hooks/opencode`.

use serde_json::{Value, json};

use super::{Dialect, claude, words};
use crate::{
    base::Name,
    hosts::{Answer, Event, Payload, call::Call, spawn::Order},
};

pub struct Opencode;

impl Dialect for Opencode {
    fn has_sent(&self, payload: &Payload) -> bool {
        payload.delta_host == "opencode"
    }

    fn event(&self, payload: &Payload) -> Option<Event> {
        let input = &payload.tool_input;
        let call = match words(&payload.tool_name) {
            "write" | "edit" => Call::write(&input.file_path),
            "apply_patch" => Call::patch(&input.patch_text),
            "bash" => Call::shell(&input.command),
            _ => Call::ours(payload, "delta_"),
        };
        claude::event(payload, call)
    }

    fn render(&self, answer: Answer) -> Value {
        json!(answer)
    }

    fn spawn(&self, order: &Order) -> (&'static str, Value) {
        ("task", json!({"description": order.title, "subagent_type": order.agent, "prompt": order.prompt}))
    }

    fn model_argument<'a>(&self, _: &'a Name) -> Option<&'a str> {
        None
    }
}
