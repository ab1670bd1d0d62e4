//! Gemini CLI. A sub-agent's own events look just like the main session's, so only the end of the call that ran it counts.

use serde_json::{Value, json};

use super::{Dialect, claude, words};
use crate::{
    base::Name,
    hosts::{
        Answer, Child, Event, Payload,
        call::{Call, ticket_in},
        spawn::Order,
    },
};

pub struct Gemini;

impl Dialect for Gemini {
    fn has_sent(&self, payload: &Payload) -> bool {
        !payload.timestamp.is_null() && payload.agent_id.is_null() && payload.permission_mode.is_null()
    }

    fn event(&self, payload: &Payload) -> Option<Event> {
        let Payload { session_id, timestamp, tool_response: response, .. } = payload;
        match (words(&payload.hook_event_name), words(&payload.tool_name)) {
            ("SessionStart", _) => Some(Event::Start(None)),
            ("BeforeTool", "run_shell_command") => Call::shell(&payload.tool_input.command)?.event(None),
            ("AfterTool", "invoke_agent") if response["error"].is_null() => {
                // The child has no id, so that call stands for it.
                let id = format!("{}@{}", session_id.as_str()?, timestamp.as_str()?).parse().ok()?;
                let said = response["llmContent"].as_str().unwrap_or(words(&response["llmContent"][0]["text"]));
                Some(Event::Stop {
                    child: Child { id, agent: None, model: None },
                    ticket: Some(ticket_in(words(&payload.tool_input.prompt))?),
                    message: said.split_once("\nResult:\n").map_or(said, |(_, own_words)| own_words).into(),
                    may_go_on: false,
                })
            }
            _ => None,
        }
    }

    fn render(&self, answer: Answer) -> Value {
        match answer {
            Answer::Deny(why) => json!({"decision": "deny", "reason": why}),
            other => claude::Claude.render(other),
        }
    }

    fn spawn(&self, order: &Order) -> (&'static str, Value) {
        ("invoke_agent", json!({"agent_name": order.agent, "prompt": order.prompt}))
    }

    fn model_argument<'a>(&self, _: &'a Name) -> Option<&'a str> {
        None
    }
}
