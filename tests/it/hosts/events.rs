//! Hook inputs in each host's own shape, and a way to send them.

use serde_json::{Value, json};

use crate::support::{Json, Repo, Run};

/// The hosts whose events name a sub-agent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Host {
    Claude,
    Codex,
}

pub const BOTH: [Host; 2] = [Host::Claude, Host::Codex];

pub fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// The main session, or one of its children.
#[derive(Clone)]
pub struct Agent<'a> {
    repo: &'a Repo,
    host: Host,
    fields: Value,
}

impl Host {
    pub fn main(self, repo: &Repo) -> Agent<'_> {
        let common = json!({"session_id": "root-1", "transcript_path": "/logs/root-1.jsonl", "cwd": repo.dir});
        let own = match self {
            Self::Claude => json!({
                "prompt_id": "p-1", "permission_mode": "acceptEdits", "model": "claude-sonnet-9",
                "effort": {"level": "high"}, "context_window": {"context_window_size": 200_000},
            }),
            Self::Codex => json!({"turn_id": "t-1", "permission_mode": "default", "model": "gpt-9"}),
        };
        Agent { repo, host: self, fields: merged(common, own) }
    }

    pub fn child<'a>(self, repo: &'a Repo, kind: &str, id: &str) -> Agent<'a> {
        self.main(repo).with(json!({"agent_id": id, "agent_type": kind}))
    }
}

impl Agent<'_> {
    pub fn with(self, more: Value) -> Self {
        Self { fields: merged(self.fields, more), ..self }
    }

    #[track_caller]
    pub fn send(&self, event: &str, more: Value) -> Option<Json> {
        self.repo.host_event(&merged(merged(self.fields.clone(), json!({"hook_event_name": event})), more))
    }

    #[track_caller]
    pub fn starts(&self, source: &str) -> Option<String> {
        let mut fields = self.fields.clone();
        let absent = if self.host == Host::Claude { ["prompt_id", "permission_mode"] } else { ["turn_id", "effort"] };
        fields.as_object_mut().unwrap().retain(|key, _| !absent.contains(&key.as_str()));
        let answer = Self { fields, ..*self }.send("SessionStart", json!({"source": source}))?;
        assert_eq!(answer.at("/hookSpecificOutput/hookEventName"), "SessionStart");
        Some(answer.at("/hookSpecificOutput/additionalContext").into())
    }

    /// The reason, if the call is denied.
    #[track_caller]
    pub fn calls(&self, tool: &str, input: Value) -> Option<String> {
        let answer = self.send("PreToolUse", json!({"tool_name": tool, "tool_input": input, "tool_use_id": "u-1"}))?;
        let reason = answer.at("/hookSpecificOutput/permissionDecisionReason");
        let denial =
            json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason});
        assert_eq!(answer.0, json!({"hookSpecificOutput": denial}));
        Some(reason.into())
    }

    #[track_caller]
    pub fn takes(&self, turn: &Json) -> Option<String> {
        self.calls("Bash", json!({"command": format!("cd '/a b' && git-delta-team brief {}", turn.text("ticket"))}))
    }

    #[track_caller]
    pub fn writes(&self, path: &str) -> Option<String> {
        match self.host {
            Host::Claude => self.calls("Write", json!({"file_path": self.repo.dir.join(path), "content": "new\n"})),
            Host::Codex => {
                let patch = format!("*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch");
                self.calls("apply_patch", json!({"command": patch}))
            }
        }
    }

    /// What it is told to do first, if it may not stop.
    #[track_caller]
    pub fn stops(&self, message: &str, again: bool) -> Option<String> {
        let more = json!({
            "last_assistant_message": message, "stop_hook_active": again, "agent_transcript_path": "/logs/child.jsonl",
        });
        let answer = self.send("SubagentStop", more)?;
        assert_eq!(answer.0, json!({"decision": "block", "reason": answer["reason"]}));
        Some(answer.text("reason").into())
    }
}

impl Repo {
    pub fn host_bytes(&self, payload: impl AsRef<[u8]>) -> Run {
        self.write(self.home().join("event.json"), payload);
        self.try_sh("git-delta-team hook host < ~/event.json").exits(0)
    }

    /// None if the hook is silent.
    #[track_caller]
    pub fn host_event(&self, payload: &Value) -> Option<Json> {
        let run = self.host_bytes(payload.to_string());
        assert_eq!(run.stderr, "");
        (!run.stdout.is_empty()).then(|| run.json())
    }

    #[track_caller]
    pub fn gemini(&self, event: &str, more: Value) -> Option<Json> {
        let common = json!({
            "session_id": "root-1", "transcript_path": "/logs/root-1.json", "cwd": self.dir, "hook_event_name": event,
            "timestamp": "2030-01-02T03:04:05.678Z",
        });
        self.host_event(&merged(common, more))
    }

    /// Cursor runs a user's hooks from outside the project.
    #[track_caller]
    pub fn cursor(&self, event: &str, more: Value) -> Option<Json> {
        let common = json!({
            "conversation_id": "root-1", "session_id": "root-1", "generation_id": "g-1", "model": "composer-9",
            "hook_event_name": event, "cursor_version": "9.0.0", "workspace_roots": [self.dir],
            "user_email": "private@example.invalid", "transcript_path": "/logs/root-1.jsonl",
        });
        self.at("..").host_event(&merged(common, more))
    }
}

#[track_caller]
pub fn assert_says(answer: Option<String>, words: &str) {
    assert!(answer.as_ref().is_some_and(|answer| answer.contains(words)), "`{words}` is not in {answer:?}");
}
