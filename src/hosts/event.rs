//! What each host's payload means. Most mean nothing to us, and are answered without opening the repository.

use std::{path::PathBuf, str::FromStr};

use serde_json::Value;

use super::{Child, Event, Payload, approve};
use crate::{base::Ticket, setup::host::Host};

/// The MCP tools that a role may call.
const ROLE_TOOLS: [&str; 6] = ["brief", "check", "status", "log", "show", "diff"];

pub fn of(host: Host, payload: &Payload) -> Option<Event> {
    if shell_command(payload).is_some_and(approve::is_run_by) {
        return Some(Event::Approve);
    }
    match host {
        Host::Claude | Host::Codex => claude_or_codex(payload),
        Host::Gemini => gemini(payload),
        Host::Cursor => cursor(payload),
    }
}

/// What an agent of any host is about to run.
fn shell_command(payload: &Payload) -> Option<&str> {
    match (words(&payload.hook_event_name), words(&payload.tool_name)) {
        ("PreToolUse", "Bash" | "PowerShell") | ("BeforeTool", "run_shell_command") | ("preToolUse", "Shell") => {
            payload.tool_input.command.as_str()
        }
        _ => None,
    }
}

fn claude_or_codex(payload: &Payload) -> Option<Event> {
    let Payload { agent_id, agent_type, model, tool_input: input, .. } = payload;
    let child = parsed(agent_id).map(|id| Child { id, agent: parsed(agent_type), model: parsed(model) });
    Some(match (words(&payload.hook_event_name), words(&payload.tool_name)) {
        ("SessionStart", _) => Event::Start(child),
        // Claude Code's own compaction ends as a sub-agent with no type.
        ("SubagentStop", _) if !words(agent_type).is_empty() => Event::Stop {
            child: child?,
            ticket: None,
            message: words(&payload.last_assistant_message).into(),
            may_go_on: payload.stop_hook_active != true,
        },
        ("PreToolUse", tool) => match tool {
            "Write" | "Edit" => Event::Write(child?, vec![input.file_path.as_str()?.into()]),
            "NotebookEdit" => Event::Write(child?, vec![input.notebook_path.as_str()?.into()]),
            "apply_patch" => Event::Write(child?, patched_files(words(&input.command))),
            "Bash" | "PowerShell" => Event::Brief(child?, ticket_in(words(&input.command))?),
            "mcp__delta__brief" => Event::Brief(child?, parsed(&input.ticket)?),
            _ if tool.strip_prefix("mcp__delta__").is_some_and(|tool| !ROLE_TOOLS.contains(&tool)) => {
                Event::Supervise(child?)
            }
            // By default a child of Codex gets the whole chat.
            _ if tool.ends_with("spawn_agent") && input.fork_turns != "none" => Event::Fork(parsed(&input.agent_type)?),
            _ => return None,
        },
        _ => return None,
    })
}

/// A sub-agent's own events look just like the main session's, so only the end of the call that ran it counts.
fn gemini(payload: &Payload) -> Option<Event> {
    let Payload { session_id, timestamp, tool_response: response, .. } = payload;
    match (words(&payload.hook_event_name), words(&payload.tool_name)) {
        ("SessionStart", _) => Some(Event::Start(None)),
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

/// A sub-agent's tool events name neither it nor its parent, so none of them counts.
fn cursor(payload: &Payload) -> Option<Event> {
    // Its ids can hold a line break.
    let id = words(&payload.subagent_id).split_whitespace().collect::<Vec<_>>().join(" ").parse().ok();
    let child =
        id.map(|id| Child { id, agent: parsed(&payload.subagent_type), model: parsed(&payload.subagent_model) });
    match words(&payload.hook_event_name) {
        "sessionStart" => Some(Event::Start(None)),
        "subagentStart" => Some(Event::Brief(child?, ticket_in(words(&payload.task))?)),
        "subagentStop" => Some(Event::Stop {
            child: child?,
            ticket: None,
            message: words(&payload.summary).into(),
            may_go_on: payload.status == "completed" && payload.loop_count.as_u64().unwrap_or(0) == 0,
        }),
        _ => None,
    }
}

fn words(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn parsed<T: FromStr>(value: &Value) -> Option<T> {
    value.as_str()?.parse().ok()
}

/// The ticket after `brief`, in a command or a prompt.
fn ticket_in(text: &str) -> Option<Ticket> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    let words: Vec<_> = words.filter(|word| !word.is_empty() && *word != "--json").collect();
    words.windows(2).filter(|pair| pair[0] == "brief").find_map(|pair| pair[1].parse().ok())
}

fn patched_files(patch: &str) -> Vec<PathBuf> {
    const HEADERS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
    let path = |line: &str| HEADERS.iter().find_map(|header| Some(line.strip_prefix(header)?.trim().into()));
    patch.lines().filter_map(path).collect()
}
