//! Each host's own words: for an event, for an answer, and for the call that starts a child.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;
mod pi;

use std::str::FromStr;

use serde_json::Value;

use super::{Answer, Event, Payload, spawn::Order};
use crate::{base::Name, setup::host::Host};

/// All that differs between hosts, apart from their files.
pub trait Dialect {
    /// Hosts run each other's hooks and set each other's variables, so only the payload tells.
    fn has_sent(&self, payload: &Payload) -> bool;

    /// The host took this hook from another host's settings.
    fn has_borrowed(&self, _: &Payload) -> bool {
        false
    }

    /// Most payloads mean nothing to us, and are answered without opening the repository.
    fn event(&self, payload: &Payload) -> Option<Event>;

    fn render(&self, answer: Answer) -> Value;

    /// The tool that starts a child, and its arguments but for the model.
    fn spawn(&self, order: &Order) -> (&'static str, Value);

    /// What that tool is given as `model`, if it can ask for this one.
    fn model_argument<'a>(&self, model: &'a Name) -> Option<&'a str> {
        Some(model.as_ref())
    }
}

pub fn of(host: Host) -> &'static dyn Dialect {
    match host {
        Host::Claude => &claude::Claude,
        Host::Codex => &codex::Codex,
        Host::Gemini => &gemini::Gemini,
        Host::Cursor => &cursor::Cursor,
        Host::Pi => &pi::Pi,
        Host::Opencode => &opencode::Opencode,
        Host::Copilot => &copilot::Copilot,
    }
}

/// The later hosts imitate the earlier ones, so they are asked first.
pub fn sender(payload: &Payload) -> Host {
    Host::all().rfind(|host| of(*host).has_sent(payload)).unwrap_or(Host::Claude)
}

fn words(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn parsed<T: FromStr>(value: &Value) -> Option<T> {
    value.as_str()?.parse().ok()
}
