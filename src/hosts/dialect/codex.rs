//! Codex CLI.

use serde_json::{Value, json};

use super::{Dialect, claude, parsed, words};
use crate::hosts::{Answer, Event, Payload, call::Call, spawn::Order};

pub struct Codex;

impl Dialect for Codex {
    fn has_sent(&self, payload: &Payload) -> bool {
        // Its SessionStart has no turn, but it has a permission mode, which Claude Code's lacks.
        let is_start = payload.hook_event_name == "SessionStart";
        !payload.turn_id.is_null() || is_start && !payload.permission_mode.is_null() && payload.prompt_id.is_null()
    }

    fn event(&self, payload: &Payload) -> Option<Event> {
        let input = &payload.tool_input;
        let call = match words(&payload.tool_name) {
            "apply_patch" => Call::patch(&input.command),
            // By default a child gets the whole chat.
            tool if tool.ends_with("spawn_agent") && input.fork_turns != "none" => {
                parsed(&input.agent_type).map(Call::Fork)
            }
            _ => claude::call(payload),
        };
        claude::event(payload, call)
    }

    /// It refuses any key that it does not know, and a bare `allow`.
    fn render(&self, answer: Answer) -> Value {
        claude::Claude.render(answer)
    }

    fn spawn(&self, order: &Order) -> (&'static str, Value) {
        let arguments = json!({
            "task_name": order.unique_name, "agent_type": order.agent, "message": order.prompt,
            "fork_turns": if order.forks { "all" } else { "none" },
        });
        ("spawn_agent", arguments)
    }
}
