//! Starting a child, and recording who the host says it is.

use serde_json::{Value, json};

use super::events::{BOTH, Host, assert_says};
use crate::support::{Json, Repo};

fn role(repo: &Repo, name: &str) -> Value {
    repo.ok("status")["roles"].as_array().unwrap().iter().find(|role| role["role"] == name).unwrap().clone()
}

/// The first turn of a plan run on the starter preset for `host`.
fn planned(host: &str) -> (Repo, Json) {
    let repo = Repo::new();
    repo.ok(&format!("init --host {host}"));
    repo.write("../plan.md", "## Task 1: Search\n\n**Implementer tier:** Standard\n\nAdd it.\n");
    repo.sh("git add -A && git commit -qm hosts");
    repo.ok(&format!("plan start ../plan.md --preset {host}"));
    let turn = repo.ok("dispatch");
    (repo, turn)
}

#[test]
fn dispatch_prints_each_hosts_own_call() {
    let repo = Repo::new();
    repo.ok("init --host claude,codex,gemini,cursor,pi,opencode,copilot");
    repo.ok("prepare US-7 --worktree");
    let turn = repo.ok("dispatch --story US-7");
    let (prompt, name) = (turn.text("prompt"), turn.at("/spawnCalls/1/arguments/task_name"));
    assert!(name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')), "{name}");
    let (title, agent) = ("us-7 designer", "delta-designer");
    let expected = json!([
        {"host": "claude", "tool": "Agent",
         "arguments": {"description": title, "subagent_type": agent, "prompt": prompt, "run_in_background": false}},
        {"host": "codex", "tool": "spawn_agent",
         "arguments": {"task_name": name, "agent_type": agent, "message": prompt, "fork_turns": "none"}},
        {"host": "gemini", "tool": "invoke_agent", "arguments": {"agent_name": agent, "prompt": prompt}},
        {"host": "cursor", "tool": "Task", "arguments": {"description": title, "subagent_type": agent, "prompt": prompt}},
        {"host": "pi", "tool": "delta_agent", "arguments": {"agent": agent, "prompt": prompt}},
        {"host": "opencode", "tool": "task", "arguments": {"description": title, "subagent_type": agent, "prompt": prompt}},
        {"host": "copilot", "tool": "task",
         "arguments": {"name": name, "description": title, "agent_type": agent, "prompt": prompt, "mode": "sync"}},
    ]);
    assert_eq!(turn["spawnCalls"], expected);
    assert_eq!(repo.ok("dispatch --story US-7")["spawnCalls"], expected);
    assert!(repo.sh("git delta dispatch --story US-7").contains("In codex, call spawn_agent with {"));
}

#[test]
fn a_members_call_has_its_name_its_model_and_its_mode() {
    let repo = Repo::new();
    repo.ok("init --host claude,codex,gemini");
    repo.write("../brief.md", "Look.\n");
    repo.ok("crew open perf");
    let round = repo.spawn("scout --model claude-haiku-9").ok();
    let at = |pointer: &str| round.at(&format!("/spawnCalls/{pointer}"));
    assert_eq!([at("0/arguments/name"), at("0/arguments/model")], ["perf-scout", "haiku"]);
    assert_eq!([at("1/arguments/model"), at("1/arguments/fork_turns")], ["claude-haiku-9", "none"]);
    round.says("invoke_agent cannot ask for the model");
    assert_eq!(repo.spawn("twin --mode fork --reason context").ok().at("/spawnCalls/1/arguments/fork_turns"), "all");
}

#[test]
fn asking_for_the_brief_attests_the_child_once() {
    for (host, name, model) in [(Host::Claude, "claude", "claude-sonnet-9"), (Host::Codex, "codex", "gpt-9")] {
        let repo = Repo::new();
        repo.ok("prepare US-7");
        let (turn, designer) = (repo.ok("dispatch"), host.child(&repo, "delta-designer", "d-1"));
        host.main(&repo).takes(&turn);
        assert_eq!(role(&repo, "designer")["sessionId"], "?");

        assert_eq!(designer.calls("mcp__delta__brief", json!({"ticket": turn["ticket"]})), None);
        let (seen, ledger) = (role(&repo, "designer"), repo.ledger());
        assert_eq!([&seen["sessionId"], &seen["modelId"], &seen["hostId"]], ["d-1", model, name]);
        assert_eq!((designer.takes(&turn), repo.ledger()), (None, ledger));
        repo.report(&turn);
        repo.follow_next();
        assert!(!repo.sh("git log -p refs/delta/ledger").contains("/logs/"));
    }
}

#[test]
fn a_child_that_has_had_a_role_cannot_take_another() {
    for host in BOTH {
        let repo = Repo::new();
        repo.ok("prepare US-7");
        let (turn, child) = (repo.ok("dispatch"), host.child(&repo, "delta-designer", "d-1"));
        child.takes(&turn);
        repo.report(&turn);
        repo.follow_next();
        assert_says(child.takes(&repo.ok("dispatch")), "needs a child of its own");
    }
}

#[test]
fn the_supervisors_own_attestation_stands() {
    let repo = Repo::new();
    let turn = repo.build("").ok("dispatch");
    repo.ok("attest --session /root/evaluator");
    let evaluator = Host::Codex.child(&repo, "delta-evaluator", "e-1");
    assert_eq!(evaluator.takes(&turn), None);
    assert_says(evaluator.writes("README.md"), "read-only");
    assert_eq!(role(&repo, "evaluator")["sessionId"], "/root/evaluator");
}

#[test]
fn a_family_or_inherit_is_met_by_the_full_id_which_is_what_is_recorded() {
    for (host, name, asked, full) in
        [(Host::Claude, "claude", json!("sonnet"), "claude-sonnet-9"), (Host::Codex, "codex", json!(null), "gpt-9")]
    {
        let (repo, turn) = planned(name);
        assert_eq!(turn["spawnCalls"][0]["arguments"]["model"], asked);
        assert_eq!(host.child(&repo, "delta-builder", "b-1").takes(&turn), None);
        repo.sh("echo new > src/new.txt && git add src && git commit -qm new");
        repo.report(&turn);
        repo.ok(&format!("validate --model {}", turn.text("modelId")));
        assert_eq!(role(&repo, "implementer")["modelId"], full);
    }
}

#[test]
fn a_child_on_the_wrong_model_is_stopped_before_it_works() {
    let (repo, turn) = planned("claude");
    let child = Host::Claude.child(&repo, "delta-builder", "b-1").with(json!({"model": "claude-haiku-9"}));
    assert_says(child.takes(&turn), "claude-haiku-9, where sonnet was asked for");
    assert_eq!(repo.ok("status").text("phase"), "DISPATCH_MISMATCH_BLOCKED");
}

#[test]
fn cursor_attests_at_the_start_and_no_address_is_kept() {
    let repo = Repo::new();
    repo.ok("prepare US-7");
    let turn = repo.ok("dispatch");
    let child = json!({
        "subagent_id": "call-1\nfc-2", "subagent_type": "delta-designer", "subagent_model": "composer-9",
        "task": turn["prompt"], "parent_conversation_id": "root-1", "status": "completed", "summary": "Done.",
        "loop_count": 0,
    });
    assert_eq!(repo.cursor("subagentStart", child.clone()), None);
    assert_eq!(role(&repo, "designer")["sessionId"], "call-1 fc-2");
    assert!(
        repo.cursor("subagentStop", child.clone()).unwrap().text("followup_message").contains("design-contract.md")
    );
    assert_eq!(repo.cursor("subagentStop", child), None);
    assert!(repo.cursor("sessionStart", json!({})).unwrap().text("additional_context").contains("US-7"));
    assert!(!repo.sh("git log -p refs/delta/ledger; grep -rh '' .delta .git/delta").contains("private@"));
}

#[test]
fn under_gemini_the_call_that_ran_the_child_stands_for_it() {
    let repo = Repo::new();
    repo.ok("prepare US-7");
    let turn = repo.ok("dispatch");
    let call = |response| {
        let input = json!({"agent_name": "delta-designer", "prompt": turn["prompt"]});
        repo.gemini("AfterTool", json!({"tool_name": "invoke_agent", "tool_input": input, "tool_response": response}))
    };
    assert_eq!(call(json!({"llmContent": "not found", "error": {"message": "not found"}})), None);
    assert_eq!(repo.next_action(), "dispatch");
    assert_eq!(call(json!({"llmContent": [{"text": "Subagent finished.\nResult:\nMy design."}]})), None);
    let seen = role(&repo, "designer");
    assert_eq!([&seen["sessionId"], &seen["modelId"]], ["root-1@2030-01-02T03:04:05.678Z", "?"]);
    repo.ok("next").says("stops/messages/1.md");
    assert_eq!(repo.sh("cat .delta/*/turns/*/stops/messages/1.md"), "My design.");
    repo.gemini("SessionStart", json!({"source": "resume"})).unwrap().says("additionalContext").says("US-7");
}
