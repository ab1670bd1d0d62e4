//! The hooks of Pi, OpenCode and Copilot CLI, and of the Claude Code plugin.

use serde_json::{Value, json};

use super::events::{assert_says, merged};
use crate::support::{Json, Repo};

/// One way in which events arrive. `Borrowed` is Copilot CLI running Claude Code's hooks.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    Pi,
    Opencode,
    Copilot,
    Borrowed,
    Plugin,
}

use Route::{Borrowed, Copilot, Opencode, Pi, Plugin};

const ROUTES: [Route; 5] = [Pi, Opencode, Copilot, Borrowed, Plugin];

impl Route {
    fn host(self) -> &'static str {
        match self {
            Pi => "pi",
            Opencode => "opencode",
            Copilot | Borrowed => "copilot",
            Plugin => "claude",
        }
    }

    /// With no `child` it is the main session's, and otherwise an evaluator's.
    fn send(self, repo: &Repo, child: Option<&str>, event: &str, fields: Value) -> Option<Json> {
        let agent = if self == Plugin { "git-delta:delta-evaluator" } else { "delta-evaluator" };
        let (common, caller) = match self {
            Pi | Opencode => (json!({"delta_host": self.host()}), json!({"model": "m-9"})),
            Copilot => (json!({"timestamp": 1_900_000_000_000_u64}), json!({"parent_agent_id": "root-1"})),
            Borrowed => (json!({"timestamp": "2030-01-02T03:04:05.678Z"}), json!({"parent_agent_id": "root-1"})),
            Plugin => (json!({"transcript_path": "/logs/root-1.jsonl"}), json!({"model": "m-9"})),
        };
        let mut payload = merged(merged(common, fields), json!({"cwd": repo.dir, "hook_event_name": event}));
        if let Some(id) = child {
            payload = merged(merged(payload, caller), json!({"agent_id": id, "agent_type": agent}));
        }
        let payload = if self == Copilot { in_copilots_names(payload) } else { payload };
        repo.write(repo.home().join("event.json"), payload.to_string());
        let flag = if self == Plugin { "--plugin" } else { "" };
        let run = repo.try_sh(&format!("git-delta-team hook host {flag} < ~/event.json")).exits(0);
        assert_eq!(run.stderr, "");
        (!run.stdout.is_empty()).then(|| run.json())
    }

    fn calls(self, repo: &Repo, child: Option<&str>, tool: &str, input: Value) -> Option<String> {
        let answer = self.send(repo, child, "PreToolUse", json!({"tool_name": tool, "tool_input": input}))?;
        let reason = match self {
            Pi | Opencode => "/deny",
            Copilot | Borrowed => "/permissionDecisionReason",
            Plugin => "/hookSpecificOutput/permissionDecisionReason",
        };
        Some(answer.at(reason).into())
    }

    fn runs(self, repo: &Repo, child: Option<&str>, command: &str) -> Option<String> {
        let tool = if matches!(self, Borrowed | Plugin) { "Bash" } else { "bash" };
        self.calls(repo, child, tool, json!({"command": command}))
    }

    fn writes(self, repo: &Repo, child: Option<&str>, path: &str) -> Option<String> {
        let (tool, key) = match self {
            Pi => ("write", "path"),
            Opencode => ("edit", "filePath"),
            Copilot => ("create", "path"),
            Borrowed => ("Write", "path"),
            Plugin => ("Write", "file_path"),
        };
        self.calls(repo, child, tool, json!({key: path}))
    }

    fn uses(self, repo: &Repo, child: Option<&str>, tool: &str) -> Option<String> {
        let server = match self {
            Pi => "mcp__delta__",
            Opencode => "delta_",
            Copilot | Borrowed => "delta-",
            Plugin => "mcp__plugin_git-delta_delta__",
        };
        self.calls(repo, child, &format!("{server}{tool}"), json!({}))
    }

    fn stops(self, repo: &Repo) -> Option<String> {
        let fields = json!({"last_assistant_message": "Looks fine.", "stop_hook_active": false});
        let answer = self.send(repo, CHILD, "SubagentStop", fields)?;
        Some(answer.text(if matches!(self, Pi | Opencode) { "goOn" } else { "reason" }).into())
    }
}

fn in_copilots_names(payload: Value) -> Value {
    let rename = |key: &str| match key {
        "hook_event_name" => None,
        "tool_name" => Some("toolName".to_owned()),
        "tool_input" => Some("toolArgs".into()),
        "agent_id" => Some("agentId".into()),
        "agent_type" => Some("agentType".into()),
        "parent_agent_id" => Some("parentAgentId".into()),
        "last_assistant_message" => Some("response".into()),
        other => Some(other.into()),
    };
    payload.as_object().unwrap().iter().filter_map(|(key, value)| Some((rename(key)?, value.clone()))).collect()
}

const CHILD: Option<&str> = Some("e-1");

fn write_copilots_log(repo: &Repo) {
    let started = |id, model| json!({"type": "subagent.started", "agentId": id, "data": {"model": model}});
    let log = format!("{}\nnot JSON: subagent.started\n{}\n", started("b-1", "m-1"), started("e-1", "m-9"));
    repo.write(repo.home().join(".copilot/session-state/root-1/events.jsonl"), log);
}

fn brief(turn: &Json) -> String {
    format!("git-delta-team brief {}", turn.text("ticket"))
}

fn evaluator(repo: &Repo) -> [Value; 3] {
    let status = repo.ok("status");
    let role = status["roles"].as_array().unwrap().iter().find(|role| role["role"] == "evaluator").unwrap();
    ["sessionId", "modelId", "hostId"].map(|key| role[key].clone())
}

#[test]
fn copilots_first_child_gets_its_model_from_a_log_that_is_made_late() {
    let repo = Repo::new();
    let turn = repo.build("").ok("dispatch");
    repo.sh("mkdir -p ~/.copilot/session-state/root-1");
    std::thread::scope(|threads| {
        threads.spawn(|| Copilot.runs(&repo, CHILD, &brief(&turn)));
        std::thread::sleep(std::time::Duration::from_millis(200));
        write_copilots_log(&repo);
    });
    assert_eq!(evaluator(&repo), ["e-1", "m-9", "copilot"]);
}

#[test]
fn a_child_is_attested_held_to_its_role_and_asked_for_its_report() {
    for route in ROUTES {
        let repo = Repo::new();
        write_copilots_log(&repo);
        let turn = repo.build("").ok("dispatch");

        assert_eq!(route.runs(&repo, CHILD, &brief(&turn)), None);
        assert_eq!(evaluator(&repo), ["e-1", "m-9", route.host()]);
        assert_says(route.writes(&repo, CHILD, "README.md"), "read-only");
        assert_says(route.uses(&repo, CHILD, "rule"), "supervisor's");
        assert_says(route.runs(&repo, None, "git delta approve"), "no agent may run it");
        let allowed = [
            route.writes(&repo, CHILD, turn.text("reportPath")),
            route.uses(&repo, CHILD, "check"),
            route.writes(&repo, None, "README.md"),
            route.uses(&repo, None, "rule"),
        ];
        assert_eq!(allowed, [None, None, None, None], "{route:?}");
        assert_says(route.stops(&repo), turn.text("reportPath"));

        let reminder = route.send(&repo, None, "SessionStart", json!({"source": "new"})).unwrap();
        let words = match route {
            Pi | Opencode => "/context",
            Copilot | Borrowed => "/additionalContext",
            Plugin => "/hookSpecificOutput/additionalContext",
        };
        assert!(reminder.at(words).contains("US-7"));
    }
}

#[test]
fn a_child_that_is_lost_or_on_its_second_role_or_the_wrong_model_is_turned_away() {
    for route in [Pi, Opencode, Copilot] {
        let repo = Repo::new();
        repo.ok("prepare US-7");
        let turn = repo.ok("dispatch");
        route.runs(&repo, CHILD, &brief(&turn));
        repo.report(&turn);
        repo.follow_next();
        let turn = repo.ok("dispatch");
        assert_says(route.runs(&repo, CHILD, &brief(&turn)), "needs a child of its own");
        assert_eq!(route.runs(&repo, Some("b-1"), &brief(&turn)), None);
        repo.ok("lost --cause no-report");
        assert_says(route.writes(&repo, Some("b-1"), "src/lib.txt"), "is over");

        let repo = Repo::new();
        write_copilots_log(&repo);
        repo.write("../plan.md", "## Task 1: Search\n\n**Implementer tier:** Standard\n\nAdd it.\n");
        repo.ok("plan start ../plan.md --preset claude");
        assert_says(route.runs(&repo, CHILD, &brief(&repo.ok("dispatch"))), "m-9");
    }
}

#[test]
fn other_ways_to_name_a_file_are_read() {
    let repo = Repo::new();
    repo.build("").ok("dispatch");
    assert_says(Pi.writes(&repo, CHILD, "@README.md"), "my repo/README.md");
    let patch = json!({"patchText": "*** Begin Patch\n*** Delete File: README.md\n*** End Patch"});
    assert_says(Opencode.calls(&repo, CHILD, "apply_patch", patch), "read-only");
}

#[test]
fn without_copilots_log_the_model_is_unknown() {
    let repo = Repo::new();
    repo.build("").ok("dispatch");
    assert_says(Copilot.writes(&repo, CHILD, "README.md"), "read-only");
    assert_eq!(evaluator(&repo), ["e-1", "?", "copilot"]);
}

#[test]
fn a_hook_from_elsewhere_gives_way_to_the_projects_own() {
    for route in [Borrowed, Plugin] {
        let repo = Repo::new();
        repo.ok(&format!("init --host {}", route.host()));
        repo.sh("git add -A && git commit -qm hosts");
        repo.build("").ok("dispatch");
        repo.ok("attest --session e-1");
        assert_eq!((route.writes(&repo, CHILD, "README.md"), route.stops(&repo)), (None, None));
    }
}

#[test]
fn the_plugin_leaves_no_trace_until_it_is_used_and_then_its_agents_are_named() {
    let repo = Repo::new();
    Plugin.send(&repo, None, "SessionStart", json!({"source": "startup"}));
    Plugin.runs(&repo, None, "git status");
    assert!(!repo.dir.join(".git/delta").exists());

    Plugin.uses(&repo, None, "prepare");
    repo.ok("prepare US-7");
    let turn = repo.ok("dispatch");
    let call = ["host", "arguments/subagent_type"].map(|key| turn.at(&format!("/spawnCalls/0/{key}")));
    assert_eq!(call, ["claude", "git-delta:delta-designer"]);
    repo.ok("uninstall --host claude");
    assert_eq!(repo.ok("dispatch")["spawnCalls"][0], Value::Null);
}
