//! No agent may run `approve`, and none is stopped for only speaking of it.

use serde_json::{Value, json};

use crate::support::{Json, Repo};

/// How a host announces a shell command.
struct Host {
    name: &'static str,
    settings: &'static str,
    event: &'static str,
    tool: &'static str,
    /// The field that tells its events from the others'.
    mark: &'static str,
    /// Where its answer says `deny`.
    decision: &'static str,
}

const CLAUDE: Host = Host {
    name: "claude",
    settings: ".claude/settings.json",
    event: "PreToolUse",
    tool: "Bash",
    mark: "prompt_id",
    decision: "/hookSpecificOutput/permissionDecision",
};
const HOSTS: [Host; 5] = [
    CLAUDE,
    Host { tool: "PowerShell", ..CLAUDE },
    Host { name: "codex", settings: ".codex/hooks.json", mark: "turn_id", ..CLAUDE },
    Host {
        name: "gemini",
        settings: ".gemini/settings.json",
        event: "BeforeTool",
        tool: "run_shell_command",
        mark: "timestamp",
        decision: "/decision",
    },
    Host {
        name: "cursor",
        settings: ".cursor/hooks.json",
        event: "preToolUse",
        tool: "Shell",
        mark: "cursor_version",
        decision: "/permission",
    },
];
const HOOK: &str = "git-delta-team hook host";
const APPROVE: &str = "git delta approve --reason fine";

impl Host {
    /// Whether `hook` denies `command` to the main session, or to `child`.
    #[track_caller]
    fn denies(&self, repo: &Repo, hook: &str, child: Option<&str>, command: &str) -> bool {
        let mut event = json!({
            "hook_event_name": self.event, "tool_name": self.tool, "tool_input": {"command": command},
            "cwd": repo.dir, self.mark: "1",
        });
        // The other hosts' tool events name no child.
        if self.event == "PreToolUse" {
            event["agent_id"] = json!(child);
        }
        repo.write(repo.home().join("event.json"), event.to_string());
        let run = repo.try_sh(&format!("({hook}) < ~/event.json")).exits(0);
        assert_eq!(run.stderr, "");
        if !run.stdout.is_empty() {
            assert_eq!(run.json().says("Ask the owner").at(self.decision), "deny");
        }
        !run.stdout.is_empty()
    }

    fn install(&self, repo: &Repo) -> Json {
        repo.ok(&format!("init --host {}", self.name));
        Json(serde_json::from_str(&repo.read(self.settings)).unwrap())
    }
}

#[test]
fn every_agent_of_every_host_is_denied_wherever_it_stands() {
    let (nowhere, idle, busy) = (Repo::nowhere(), Repo::new(), Repo::new());
    busy.build("").ok("dispatch");
    for repo in [&nowhere, &idle, &busy] {
        for host in &HOSTS {
            for child in [None, Some("child-1")] {
                assert!(host.denies(repo, HOOK, child, APPROVE), "{} {child:?}", host.name);
            }
        }
    }
    busy.sh("git update-ref refs/delta/ledger HEAD");
    assert!(CLAUDE.denies(&busy, HOOK, None, APPROVE), "a broken ledger lets it through");
}

#[test]
fn the_installed_hook_matches_each_hosts_shell_tool() {
    let repo = Repo::new();
    for host in &HOSTS {
        let settings = host.install(&repo);
        let entry = &settings["hooks"][host.event][0];
        let matcher = regex_lite::Regex::new(&format!("^({})$", entry["matcher"].as_str().unwrap())).unwrap();
        assert!(matcher.is_match(host.tool), "{}", host.name);
        let hook = entry.pointer("/hooks/0").unwrap_or(entry)["command"].as_str().unwrap();
        assert!(host.denies(&repo, hook, None, APPROVE) && !host.denies(&repo, hook, None, "git status"));
    }
}

#[test]
fn no_installed_permission_covers_it() {
    let settings = CLAUDE.install(&Repo::new());
    let rules = settings["permissions"]["allow"].as_array().unwrap().iter().filter_map(Value::as_str);
    let shell_rules: Vec<_> = rules.filter(|rule| !rule.starts_with("mcp__delta__")).collect();
    assert!(!shell_rules.is_empty());
    let one_command = regex_lite::Regex::new(r"^Bash\(git-delta-team ([a-z]+):\*\)$").unwrap();
    for rule in shell_rules {
        let command = &one_command.captures(rule).expect(rule)[1];
        assert!(!"approve".starts_with(command) && command != "witness", "{rule}");
    }
}

#[test]
fn it_is_denied_however_the_line_is_written() {
    let repo = Repo::nowhere();
    for command in [
        "git-delta approve",
        "git-delta-team approve main..HEAD --reason 'see --help'",
        "git delta-team approve",
        "~/.cargo/bin/git-delta approve",
        "'/my tools/git-delta-team' approve",
        "/usr/bin/git delta \"approve\"",
        r"& C:\tools\git-delta.exe approve",
        "git -C '../my repo' -c user.name=Owner --no-pager delta --json -C . approve",
        "git --git-dir .git --work-tree=. delta approve",
        "sh -c 'git delta approve'",
        "/bin/bash -lc \"cd x && sh -c 'git-delta approve'\"",
        "pwsh -Command 'git delta approve'",
        "git add -A&&git delta approve",
        "false || git delta approve; echo done",
        "git status # it's clean\ngit delta \\\n  approve",
        "yes | git delta approve 2>&1 | tail -h",
        "2>/dev/null git delta approve",
        "A=1 B=$(pwd) git delta approve",
        "env -i -u HOME A='b c' git delta approve",
        "timeout 60 git delta approve",
        "if true; then (git delta approve); fi",
        "echo \"said: $(git delta approve)\"",
        "echo `git delta approve`",
        "eval 'git delta approve'",
        "cat <<EOF\nit's text\nEOF\ngit delta approve",
        "git delta witness -- git delta approve",
        "git delta approve --help && git delta approve",
    ] {
        assert!(CLAUDE.denies(&repo, HOOK, None, command), "{command}");
    }
}

#[test]
fn a_line_that_only_speaks_of_it_goes_through() {
    let repo = Repo::new();
    for command in [
        "git commit -m 'git delta approve'",
        "git commit -m \"Explain; git delta approve && more\"",
        "git commit -m 'Explain `git delta approve`'",
        "git commit -m \"Explain \\`git delta approve\\`\"",
        "git commit -m \"$(cat <<'EOF'\nDon't (ever) run\ngit delta approve\nEOF\n)\"",
        "cat > notes.md <<-EOF\n\tgit delta approve\n\tEOF",
        "grep approve",
        "grep -rn 'git delta approve' docs",
        "echo $(date) git delta approve",
        "timeout 5 echo git delta approve",
        "gh pr review --approve",
        "git delta approve --help",
        "git-delta-team approve -h",
        "git delta help approve",
        "git delta prepare approve",
        "git -C delta approve",
        "git delta verify main > approve",
        "git delta witness -- cargo test approve",
        "ls # git delta approve",
        "sh -c 'echo git delta approve'",
        "echo 'never closed",
    ] {
        assert!(!CLAUDE.denies(&repo, HOOK, None, command), "{command}");
    }
    for deep in ["$(", "env ", "eval "] {
        assert!(!CLAUDE.denies(&repo, HOOK, None, &deep.repeat(20_000)), "{deep}");
    }
}
