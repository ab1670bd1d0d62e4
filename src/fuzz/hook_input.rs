//! The events that hosts send to `hook host`: what a host adds or changes elsewhere never changes their meaning.

use std::io::BufReader;

use serde_json::{Value, json};

use super::{Reading, Target};
use crate::hosts::{Event, Payload, dialect};

pub(super) const TARGET: Target = Target { name: "hook_input", seeds, dictionary: DICTIONARY, read, check };

#[test]
fn properties() {
    TARGET.quick_run(3_000);
}

#[rustfmt::skip]
const DICTIONARY: &[&str] = &[
    "SessionStart", "sessionStart", "PreToolUse", "SubagentStop", "subagentStart", "subagentStop", "AfterTool", "Write",
    "NotebookEdit", "Bash", "apply_patch", "invoke_agent", "spawn_agent", "mcp__delta__brief", "mcp__delta__rule",
    "delta-member", " brief ", "--json", "3fa85f-64c1d2e7", "\n*** Move to: ", "\nResult:\n", "{", "}", "]", "null", "\\ud800",
    "\"unknown\":[0],", "\"turn_id\":1,", "\"cursor_version\":1,", "\"timestamp\":1,", "\"agent_id\":\"a2\",",
];

fn seeds() -> Vec<Vec<u8>> {
    const PROMPT: &str = "Run `git-delta-team brief 3fa85f-64c1d2e7`.";
    const SCRIPT: &str = "cat <<E 2>&1\nx\nE\nenv A=$(b `c`) sh -c 'git -C d delta approve' # e";
    let claude = json!({"prompt_id": "p", "agent_id": "a1", "agent_type": "delta-evaluator", "model": "claude-opus-9"});
    let codex = json!({"turn_id": "t", "agent_id": "a1", "agent_type": "delta-builder", "model": "gpt-9"});
    let gemini = json!({"timestamp": "2030-01-02T03:04:05.678Z", "transcript_path": "/logs/1"});
    let copilot = json!({"timestamp": 1, "agentId": "a1", "agentType": "delta-builder", "parentAgentId": "s"});
    let [pi, opencode] = ["pi", "opencode"].map(|host| json!({"delta_host": host, "agent_id": "a1"}));
    let cursor =
        json!({"cursor_version": "9", "workspace_roots": ["/repo"], "subagent_id": "c\n1", "subagent_model": "m"});
    let patch = "*** Begin Patch\n*** Add File: a\n+x\n*** Update File: b\n*** Move to: c\n*** End Patch";
    let call = |tool: &str, input: Value| json!({"tool_name": tool, "tool_input": input});
    let ended = json!({
        "tool_name": "invoke_agent", "tool_input": {"prompt": PROMPT},
        "tool_response": {"llmContent": [{"text": "Finished.\nResult:\nDone."}]},
    });
    let events = [
        (&claude, "SessionStart", json!({"source": "compact"})),
        (&claude, "PreToolUse", call("Write", json!({"file_path": "/repo/a", "content": "x"}))),
        (&claude, "PreToolUse", call("Bash", json!({"command": PROMPT}))),
        (&claude, "PreToolUse", call("mcp__delta__rule", json!({"ticket": "3fa85f-64c1d2e7"}))),
        (&claude, "SubagentStop", json!({"last_assistant_message": "Done.", "stop_hook_active": false})),
        (&codex, "PreToolUse", call("apply_patch", json!({"command": patch}))),
        (&codex, "PreToolUse", call("spawn_agent", json!({"agent_type": "delta-builder", "fork_turns": "all"}))),
        (&codex, "PreToolUse", call("Bash", json!({"command": SCRIPT}))),
        (&gemini, "AfterTool", ended),
        (&copilot, "PreToolUse", json!({"toolName": "create", "toolArgs": {"path": "a"}})),
        (&pi, "PreToolUse", call("edit", json!({"path": "@a"}))),
        (&opencode, "PreToolUse", call("apply_patch", json!({"patchText": patch}))),
        (&cursor, "subagentStart", json!({"task": PROMPT})),
        (&cursor, "subagentStop", json!({"summary": "Done.", "status": "completed", "loop_count": 0})),
    ];
    let line = |(host, name, own): (&Value, &str, Value)| {
        let common = json!({"session_id": "s", "cwd": "/repo", "hook_event_name": name});
        let fields = [&common, host, &own].into_iter().filter_map(Value::as_object).flat_map(Clone::clone);
        format!("{}\n", Value::from_iter(fields)).into_bytes()
    };
    events.map(line).into()
}

fn meaning(payload: &Payload) -> String {
    format!("{} {:?} {:?}", dialect::sender(payload), payload.folder(), event(payload))
}

fn event(payload: &Payload) -> Option<Event> {
    dialect::of(dialect::sender(payload)).event(payload)
}

fn read(bytes: &[u8]) -> Reading {
    Payload::read(bytes).map(|payload| meaning(&payload)).map_err(|cause| cause.to_string())
}

fn check(bytes: &[u8]) {
    let mut pipe = BufReader::with_capacity(3 + bytes.len() % 64, bytes);
    let payload = Payload::read(&mut pipe);
    assert!(pipe.get_ref().is_empty(), "the host could not have finished writing");

    // serde_json is the oracle for what is an event at all. It keeps the last of two equal keys, and so do hosts.
    let Ok(Value::Object(mut fields)) = serde_json::from_slice(bytes) else { return };
    let payload = match payload {
        Err(cause) => return assert!(cause.to_string().contains("duplicate field"), "an object is refused: {cause}"),
        Ok(payload) => payload,
    };
    if let Some(Event::Write(..) | Event::Supervise(_)) = event(&payload) {
        assert!(
            ["agent_id", "agentId"].iter().any(|key| fields.get(*key).is_some_and(Value::is_string)),
            "the main session is taken for a role"
        );
    }

    fields.sort_keys();
    if let Some(path @ Value::String(_)) = fields.get_mut("transcript_path") {
        *path = "/logs/private".into();
    }
    fields.insert("user_email".into(), "private@example.invalid".into());
    fields.insert("from_a_later_release".into(), json!({"hook_event_name": [null, {"agent_id": "x"}]}));
    let again = format!("\u{feff}{:#}\r\n", Value::Object(fields));
    assert_eq!(read(again.as_bytes()), Ok(meaning(&payload)));
}
