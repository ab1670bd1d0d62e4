//! Writes that the hook stops before they happen, and those that it must leave alone.

use serde_json::json;

use super::events::{BOTH, Host, assert_says};
use crate::support::Repo;

#[test]
fn an_evaluator_may_write_only_its_report_and_what_the_gate_would_pass() {
    for host in BOTH {
        let repo = Repo::new();
        repo.sh("git config delta.scratch out; ln -s src alias");
        let turn = repo.build("").ok("dispatch");
        let evaluator = host.child(&repo, "delta-evaluator", "e-1");
        for path in ["src/lib.txt", "new/file.txt", "target/../README.md", "alias/lib.txt", ".git/config"] {
            assert_says(evaluator.writes(path), "read-only");
        }
        assert_says(evaluator.writes(turn.text("briefPath")), turn.text("reportPath"));
        for path in [turn.text("reportPath"), "target/debug/log", "out/junit.xml", "../experiment.txt"] {
            assert_eq!(evaluator.writes(path), None, "{host:?} {path}");
        }
    }
}

#[test]
fn a_writer_is_held_to_its_scope_as_rulings_widen_it() {
    for host in BOTH {
        let repo = Repo::new();
        repo.ok("prepare US-7 --profile standard --allow src");
        let builder = host.child(&repo, "general-purpose", "b-1");
        assert_eq!(builder.takes(&repo.ok("dispatch")), None);
        assert_eq!(builder.writes("src/new.txt"), None);
        assert_says(builder.writes("docs/guide.md"), "may change only src");
        repo.ok("rule widen --allow docs --by owner --reason needed");
        assert_eq!(builder.writes("docs/guide.md"), None);
    }
}

#[test]
fn every_path_of_a_patch_counts_from_the_folder_that_it_runs_in() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile standard --allow src");
    repo.ok("dispatch");
    let builder = Host::Codex.child(&repo, "delta-builder", "b-1").with(json!({"cwd": repo.dir.join("src")}));
    let patch =
        |lines| builder.calls("apply_patch", json!({"command": format!("*** Begin Patch\n{lines}\n*** End Patch")}));
    assert_eq!(patch("*** Update File: lib.txt\n@@\n+*** Add File: ../quoted.txt"), None);
    assert_says(patch("*** Update File: lib.txt\n*** Move to: ../lib.txt"), "my repo/lib.txt");
    assert_says(patch("*** Add File: a.txt\n+a\n*** Delete File: ../README.md"), "README.md");
}

#[test]
fn each_of_claudes_file_tools_is_covered() {
    let repo = Repo::new();
    repo.build("").ok("dispatch");
    let (evaluator, file) = (Host::Claude.child(&repo, "delta-evaluator", "e-1"), repo.dir.join("README.md"));
    assert_says(evaluator.calls("Edit", json!({"file_path": file, "old_string": "a", "new_string": "b"})), "read-only");
    assert_says(evaluator.calls("NotebookEdit", json!({"notebook_path": file, "new_source": "b"})), "read-only");
    assert_eq!(evaluator.calls("Read", json!({"file_path": file})), None);
}

#[test]
fn a_child_of_a_story_in_another_worktree_may_not_write_in_the_hosts_own() {
    let repo = Repo::new();
    let worktree = repo.ok("prepare US-7 --profile standard --worktree").text("worktree").to_owned();
    let builder = Host::Claude.child(&repo, "delta-builder", "b-1");
    builder.takes(&repo.ok("dispatch --story US-7"));
    assert_eq!(builder.writes(&format!("{worktree}/src/lib.txt")), None);
    assert_says(builder.writes("src/lib.txt"), &format!("You work in {worktree}"));
    assert_says(Host::Claude.main(&repo).starts("compact"), &worktree);
}

#[test]
fn a_lost_child_that_wakes_up_may_write_nothing() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile standard");
    let old = Host::Codex.child(&repo, "delta-builder", "b-1");
    old.takes(&repo.ok("dispatch"));
    repo.ok("lost --cause no-report");
    repo.follow_next();
    let turn = repo.ok("dispatch");
    assert_says(old.writes("src/lib.txt"), "is over");
    assert_says(old.writes(turn.text("reportPath")), "is over");
    assert_eq!(Host::Codex.child(&repo, "delta-builder", "b-2").writes("src/lib.txt"), None);
}

#[test]
fn each_member_of_a_crew_has_its_own_bounds() {
    let repo = Repo::crew("");
    let [scout, smith, hermit, stranger] = ["1", "2", "3", "4"].map(|id| Host::Claude.child(&repo, "delta-member", id));
    let looking = repo.spawn("scout").ok();
    scout.takes(&looking);
    smith.takes(&repo.spawn("smith --allow src").ok());
    let alone = repo.spawn("hermit --isolation worktree").ok();
    hermit.takes(&alone);

    assert_says(scout.writes("src/lib.txt"), "read-only");
    assert_eq!((scout.writes(looking.text("reportPath")), smith.writes("src/lib.txt")), (None, None));
    assert_says(smith.writes(looking.text("reportPath")), "your report goes to");
    assert_says(hermit.writes("src/lib.txt"), alone.text("worktree"));
    assert_eq!(hermit.writes(&format!("{}/README.md", alone.text("worktree"))), None);
    assert_eq!(stranger.writes("README.md"), None);

    let scribe = Host::Claude.child(&repo, "delta-member", "5");
    repo.spawn("editor --allow 'docs/*.md'").ok();
    scribe.takes(&repo.spawn("scribe --parent editor --allow docs/notes.md").ok());
    assert_eq!(scribe.writes("docs/notes.md"), None);
    assert_says(scribe.writes("docs/notes.md/x"), "may change only docs/*.md");
}

#[test]
fn where_the_role_is_not_shown_the_hook_does_not_guess_and_the_gate_still_holds() {
    let repo = Repo::new();
    let turn = repo.build("").ok("dispatch");
    let input = json!({"file_path": repo.dir.join("README.md"), "content": "new\n"});
    assert_eq!(repo.gemini("BeforeTool", json!({"tool_name": "write_file", "tool_input": input})), None);
    assert_eq!(repo.cursor("preToolUse", json!({"tool_name": "Write", "tool_input": input})), None);
    for host in BOTH {
        assert_eq!(host.main(&repo).writes("README.md"), None);
        assert_eq!(host.child(&repo, "Explore", "x-1").writes("README.md"), None);
    }
    repo.write("README.md", "new\n");
    repo.report(&turn);
    repo.validate(&turn).fails(1, "role_write_violation");
}

#[test]
fn a_role_may_not_call_the_supervisors_tools_nor_be_given_its_chat() {
    let repo = Repo::new();
    repo.build("").ok("dispatch");
    let (main, evaluator) = (Host::Codex.main(&repo), Host::Codex.child(&repo, "delta-evaluator", "e-1"));
    assert_says(evaluator.calls("mcp__delta__rule", json!({"decision": "accept"})), "supervisor's");
    assert_eq!(
        (evaluator.calls("mcp__delta__check", json!({})), main.calls("mcp__delta__rule", json!({}))),
        (None, None)
    );

    let spawn = |input| main.calls("collaborationspawn_agent", input);
    assert_says(spawn(json!({"agent_type": "delta-evaluator", "message": "x"})), "must not inherit");
    assert_eq!(spawn(json!({"agent_type": "delta-evaluator", "fork_turns": "none"})), None);
    assert_eq!(spawn(json!({"agent_type": "explorer"})), None);
}

#[test]
fn with_no_open_delegation_the_hook_is_silent() {
    let (nowhere, fresh, ended) = (Repo::nowhere(), Repo::new(), Repo::new());
    ended.build("").turn("").ok();
    ended.hand_off().ok();
    for repo in [&nowhere, &fresh, &ended] {
        let before = repo.ledger();
        for host in BOTH {
            let child = host.child(repo, "delta-evaluator", "e-1");
            let fork = host.main(repo).calls("spawn_agent", json!({"agent_type": "delta-builder"}));
            let answers = [host.main(repo).starts("startup"), child.writes("README.md"), child.stops("x", false), fork];
            assert_eq!(answers, [None, None, None, None]);
        }
        assert_eq!((repo.gemini("SessionStart", json!({})), repo.cursor("sessionStart", json!({}))), (None, None));
        assert_eq!(repo.ledger(), before);
    }
}

#[test]
fn a_strange_event_or_a_broken_ledger_never_stops_the_agent() {
    let repo = Repo::new();
    repo.build("").ok("dispatch");
    let deep = format!("{{\"model\":{}", "[".repeat(100_000));
    for bytes in [&b""[..], b"{", b"null", b"[1]", b"\xff\xfe\0", b"{}", br#"{"tool_input": 7}"#, deep.as_bytes()] {
        assert_eq!(repo.host_bytes(bytes).stdout, "");
    }
    let evaluator = Host::Claude.child(&repo, "delta-evaluator", "e-1");
    assert_eq!(evaluator.send("Levitate", json!({})), None);
    assert_eq!(evaluator.calls("Write", json!({"file_path": ["README.md"]})), None);
    let odd = evaluator.with(json!({"novelty": [{}], "model": {"id": 9}, "cwd": "/no/such/folder"}));
    assert_says(odd.writes("README.md"), "read-only");

    let start = json!({"hook_event_name": "SessionStart"});
    assert!(repo.host_bytes(format!("\u{feff}{start}\r\n")).stdout.contains("US-7"));
    repo.sh("git update-ref refs/delta/ledger HEAD");
    let broken = repo.host_bytes(start.to_string());
    assert!(broken.stdout.is_empty() && broken.stderr.contains("was moved back"), "{broken:?}");
}
