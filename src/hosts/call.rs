//! A tool call in no host's words, and what it means for the agent that makes it.

use std::path::PathBuf;

use serde_json::Value;

use super::{Child, Event, Payload, approve};
use crate::{base::Ticket, setup::host::Agent};

/// The MCP tools that a role may call.
const ROLE_TOOLS: [&str; 6] = ["brief", "check", "status", "log", "show", "diff"];

/// What an agent is about to do.
pub enum Call<'a> {
    Shell(&'a str),
    Write(Vec<PathBuf>),
    /// One of our MCP tools.
    Ours {
        tool: &'a str,
        ticket: Option<&'a str>,
    },
    /// Start one of our agents with the whole chat.
    Fork(Agent),
}

impl<'a> Call<'a> {
    pub fn shell(command: &'a Value) -> Option<Self> {
        command.as_str().map(Self::Shell)
    }

    pub fn write(path: &Value) -> Option<Self> {
        Some(Self::Write(vec![path.as_str()?.into()]))
    }

    pub fn patch(patch: &Value) -> Option<Self> {
        const HEADERS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
        let path = |line: &str| HEADERS.iter().find_map(|header| Some(line.strip_prefix(header)?.trim().into()));
        Some(Self::Write(patch.as_str()?.lines().filter_map(path).collect()))
    }

    /// `prefix` is what the host puts before the names of our server's tools.
    pub fn ours(payload: &'a Payload, prefix: &str) -> Option<Self> {
        let tool = payload.tool_name.as_str()?.strip_prefix(prefix)?;
        Some(Self::Ours { tool, ticket: payload.tool_input.ticket.as_str() })
    }

    /// With no child, the caller is the main session, or the host does not say.
    pub fn event(self, child: Option<Child>) -> Option<Event> {
        match (self, child) {
            (Self::Shell(command), _) if approve::is_run_by(command) => Some(Event::Approve),
            (Self::Fork(agent), _) => Some(Event::Fork(agent)),
            (Self::Shell(command), None) => {
                (command.contains("git") && command.contains("delta")).then_some(Event::Use)
            }
            (Self::Ours { .. }, None) => Some(Event::Use),
            (Self::Write(_), None) => None,
            (Self::Write(files), Some(child)) => Some(Event::Write(child, files)),
            (Self::Shell(command), Some(child)) => Some(Event::Brief(child, ticket_in(command)?)),
            (Self::Ours { tool: "brief", ticket }, Some(child)) => Some(Event::Brief(child, ticket?.parse().ok()?)),
            (Self::Ours { tool, .. }, Some(child)) => (!ROLE_TOOLS.contains(&tool)).then_some(Event::Supervise(child)),
        }
    }
}

/// The ticket after `brief`, in a command or a prompt.
pub fn ticket_in(text: &str) -> Option<Ticket> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    let words: Vec<_> = words.filter(|word| !word.is_empty() && *word != "--json").collect();
    words.windows(2).filter(|pair| pair[0] == "brief").find_map(|pair| pair[1].parse().ok())
}
