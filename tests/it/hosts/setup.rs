//! `init --host` and `uninstall`, beside the user's own settings.

use serde_json::{Value, json};

use super::events::Host;
use crate::support::Repo;

const ALL: &str = "--host claude,codex,gemini,cursor,pi,opencode,copilot";

/// Every file and folder of the worktree, the git hooks and the presets.
fn everything(repo: &Repo) -> String {
    repo.sh("{ find . -name .git -prune -o -print; find .git/hooks ~/.config 2>/dev/null || true; } | sort |
             while read -r path; do if [ -f \"$path\" ]; then cksum \"$path\"; else echo \"$path\"; fi; done")
}

fn settings(repo: &Repo, path: &str) -> Value {
    serde_json::from_str(&repo.read(path)).unwrap()
}

#[test]
fn each_host_gets_its_files_and_uninstall_leaves_no_trace() {
    for (host, hooks, server, skills) in [
        ("claude", ".claude/settings.json", ".mcp.json", ".claude"),
        ("codex", ".codex/hooks.json", ".codex/config.toml", ".agents"),
        ("gemini", ".gemini/settings.json", ".gemini/settings.json", ".agents"),
        ("cursor", ".cursor/hooks.json", ".cursor/mcp.json", ".agents"),
        ("pi", ".pi/extensions/git-delta.ts", ".pi/mcp.json", ".agents"),
        ("opencode", ".opencode/plugins/git-delta.ts", ".opencode/plugins/git-delta.ts", ".agents"),
        ("copilot", ".github/hooks/git-delta.json", ".mcp.json", ".agents"),
    ] {
        let repo = Repo::new();
        let before = everything(&repo);
        let dry = repo.ok(&format!("init --host {host} --dry-run"));
        assert_eq!(everything(&repo), before);

        let done = repo.at("src").ok(&format!("init --host {host}"));
        assert_eq!((&dry["files"], &dry["hooks"]), (&done["files"], &done["hooks"]));
        let listed: Vec<_> = done["files"].as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap()).collect();
        assert_eq!(listed.join("\n"), repo.sh("git ls-files -o"));
        assert!(repo.read(hooks).replace("\", \"", " ").contains("delta-team hook host"));
        assert!(repo.read(server).contains("\"mcp\"") && !repo.read(hooks).contains("witness"));
        assert!(repo.read(format!("{skills}/skills/delta-team/SKILL.md")).starts_with("---\nname: delta-team\n"));
        repo.try_sh("grep -ri model .[a-z]*/agents").exits(1);
        assert!(done.text("firstPrompt").contains("delta team"));

        let installed = everything(&repo);
        assert!(!repo.ok(&format!("init --host {host}")).0.to_string().contains("installed"));
        repo.ok("uninstall --dry-run").says("removed");
        assert_eq!(everything(&repo), installed);
        repo.ok("uninstall");
        repo.sh("rm -r ~/.config");
        assert_eq!(everything(&repo), before);
    }
}

#[test]
fn the_users_settings_come_back_byte_for_byte() {
    let claude = "{\n\t// mine\n\t\"permissions\": {\n\t\t\"allow\": \
                  [\n\t\t\t\"Bash(make)\"\n\t\t]\n\t},\n\t\"hooks\": {\n\t\t\"PreToolUse\": [\n\t\t\t{\"hooks\": \
                  [{\"type\": \"command\", \"command\": \"lint\"}]}\n\t\t]\n\t},\n\t\"size\": 1.50\n}\n";
    let files = [
        (".claude/settings.json", claude),
        (".mcp.json", "\u{feff}{\r\n  \"mcpServers\": {\r\n    \"db\": {\"command\": \"db\"}\r\n  }\r\n}"),
        (
            ".cursor/hooks.json",
            "{\n  \"version\": 1,\n  \"hooks\": {\n    \"stop\": [{\"command\": \"ring\"}],\n  },\n}\n",
        ),
        (".codex/config.toml", "model = 'x' # mine\r\n\r\n[mcp_servers.db]\r\ncommand = 'db'\r\n# the end"),
    ];
    let repo = Repo::new();
    files.iter().for_each(|(path, text)| repo.write(path, text));
    repo.ok(&format!("init {ALL}"));
    let merged = repo.read(".claude/settings.json");
    assert!(["// mine", "Bash(make)", "\"lint\"", "1.50", "hook host"].iter().all(|kept| merged.contains(kept)));
    let codex: toml_edit::DocumentMut = repo.read(".codex/config.toml").parse().unwrap();
    assert_eq!(codex["mcp_servers"].as_table().unwrap().len(), 2);
    repo.ok("uninstall");
    files.iter().for_each(|(path, text)| assert_eq!(repo.read(path), *text));
}

#[test]
fn what_the_user_changes_afterwards_is_kept() {
    let repo = Repo::new();
    repo.write(".codex/config.toml", "# mine\n");
    repo.ok("init --host claude,codex");
    let (mut tuned, own) = (settings(&repo, ".claude/settings.json"), json!({"type": "command", "command": "ring"}));
    let group = &mut tuned["hooks"]["SubagentStop"][0]["hooks"];
    group[0]["timeout"] = json!(5);
    group.as_array_mut().unwrap().push(own.clone());
    repo.write(".claude/settings.json", tuned.to_string());
    repo.sh("echo 'Be brief.' >> .claude/agents/delta-builder.md; printf '[tui]\\nx = 1\\n' >> .codex/config.toml");

    repo.ok("init --host claude").says("delta-builder.md has been edited");
    assert_eq!(settings(&repo, ".claude/settings.json"), tuned);
    repo.ok("uninstall");
    assert_eq!(settings(&repo, ".claude/settings.json"), json!({"hooks": {"SubagentStop": [{"hooks": [own]}]}}));
    assert_eq!(repo.sh("ls .claude/agents"), "delta-builder.md");
    assert_eq!(repo.sh("grep . .codex/config.toml | sort"), "# mine\n[tui]\nx = 1");
}

#[test]
fn a_file_that_an_earlier_release_wrote_is_brought_up_to_date() {
    let repo = Repo::new();
    repo.ok("init --host claude");
    let path = ".claude/agents/delta-builder.md";
    let current = repo.read(path);
    let (stamp, _) = current.trim_end().trim_end_matches(" -->").rsplit('\n').next().unwrap().rsplit_once(' ').unwrap();
    // The start of the SHA-256 of "old\n".
    repo.write(path, format!("old\r\n\r\n{stamp} 01d09d19c213 -->\r\n"));
    repo.ok("init --host claude");
    assert_eq!(repo.read(path), current);
}

#[test]
fn entries_that_an_earlier_release_wrote_are_brought_up_to_date_and_tuned_ones_are_not() {
    let repo = Repo::new();
    repo.ok("init --host claude,codex,gemini");
    let read = || {
        (
            settings(&repo, ".claude/settings.json"),
            settings(&repo, ".gemini/settings.json"),
            repo.read(".codex/config.toml"),
        )
    };
    let (current, mut gemini) = (read(), read().1);
    gemini["mcpServers"]["delta"].as_object_mut().unwrap().remove("env");
    repo.write(".gemini/settings.json", gemini.to_string());
    repo.sh("sed -i.old 's/; exit 0//' .claude/settings.json; sed -i.old /env_vars/d .codex/config.toml");
    repo.delta("doctor").json().says(".claude/settings.json").says(".gemini/settings.json").says(".codex/config.toml");
    repo.ok("init --host claude,codex,gemini");
    assert_eq!(read(), current);

    gemini["mcpServers"]["delta"] = json!({"command": "/opt/serve-delta-team"});
    repo.write(".gemini/settings.json", gemini.to_string());
    repo.sh("sed -i.old 's/host; exit 0/host 2>>log/' .claude/settings.json; sed -i.old 's/env_vars.*/env_vars = []/' .codex/config.toml");
    let tuned = read();
    repo.ok("init --host claude,codex,gemini");
    assert_eq!(read(), tuned);
}

/// Copilot CLI runs both files' hooks, and denies a call whose hook fails.
#[test]
fn no_hook_fails_for_a_colleague_who_lacks_the_program() {
    let repo = Repo::new();
    repo.ok("init --host claude,copilot");
    let (claude, copilot) = (settings(&repo, ".claude/settings.json"), settings(&repo, ".github/hooks/git-delta.json"));
    for line in [&claude["hooks"]["PreToolUse"][0]["hooks"][0], &copilot["hooks"]["preToolUse"][0]] {
        let run = repo.try_sh(&format!("set +e; PATH=/nowhere; {}", line["command"].as_str().unwrap())).exits(0);
        assert!(run.stdout.is_empty() && run.stderr.contains("git-delta-team"), "{run:?}");
    }
}

#[test]
fn a_host_has_its_starter_preset_where_the_users_file_is_older_or_missing() {
    for file in [None, Some("schema: roll-delta-preset/v1\npresets: []\n")] {
        let repo = Repo::new();
        file.inspect(|text| repo.write(repo.home().join(".config/git-delta/presets.yaml"), text));
        repo.write("../plan.md", "## Task 1: Search\n\n**Implementer tier:** Standard\n\nAdd it.\n");
        repo.delta("plan start ../plan.md --preset laptop").json().says("presets.yaml");
        repo.try_sh("GIT_DELTA_PRESETS=typo.yaml git delta plan start ../plan.md --preset pi --json")
            .json()
            .says("typo.yaml");
        repo.ok("plan start ../plan.md --preset pi");
    }
}

#[test]
fn a_settings_file_that_cannot_be_merged_stops_everything() {
    for (path, bytes, why) in [
        (".claude/settings.json", &b"{\n  \"a\": 1\n  \"b\": 2\n}"[..], ".claude/settings.json:"),
        (".claude/settings.json", b"[]", "expected a JSON object"),
        (".claude/settings.json", br#"{"hooks": {}, "hooks": {}}"#, "twice"),
        (".gemini/settings.json", br#"{"hooks": {"AfterTool": "x"}}"#, "must be a list"),
        (".cursor/mcp.json", br#"{"mcpServers": {"delta": {"command": "lake"}}}"#, "another program"),
        (".cursor/hooks.json", b"\xff\xfe{\0}\0", "not UTF-8"),
        (".codex/config.toml", b"a = 1\n[oops\n", ".codex/config.toml:2"),
        (".codex/config.toml", b"mcp_servers = 1\n", "must be a table"),
    ] {
        let repo = Repo::new();
        repo.write(path, bytes);
        let before = everything(&repo);
        repo.delta(&format!("init {ALL}")).fails(2, "input_unreadable").says(why);
        assert_eq!(everything(&repo), before);
        repo.ok("uninstall");
    }
}

#[test]
fn a_symlink_is_followed_only_inside_the_worktree() {
    let repo = Repo::new();
    repo.sh("mkdir ../mine && ln -s ../mine .codex && echo '{}' > shared.json && ln -s shared.json .mcp.json");
    repo.delta("init --host codex").fails(2, "input_unreadable").says("symlink");
    repo.ok("init --host claude");
    assert!(repo.dir.join(".mcp.json").is_symlink() && repo.read("shared.json").contains("git-delta-team"));
    assert_eq!(repo.sh("ls ../mine"), "");
}

#[test]
fn removing_one_host_keeps_what_the_others_need() {
    let repo = Repo::new();
    repo.write(".codex/config.toml", "mcp_servers = { db = { command = 'db' } }\n");
    repo.ok("init --host gemini");
    let before = repo.sh("git ls-files -o; ls .git/hooks");
    repo.ok("init --host codex");
    let codex: toml_edit::DocumentMut = repo.read(".codex/config.toml").parse().unwrap();
    assert_eq!(codex["mcp_servers"]["delta"]["command"].as_str(), Some("git"));
    repo.ok("uninstall --host codex");
    assert_eq!(repo.sh("git ls-files -o; ls .git/hooks"), before);
    assert!(!repo.read(".codex/config.toml").contains("delta"));
}

#[test]
fn the_starter_presets_never_replace_the_users_and_an_ignored_file_is_named() {
    let repo = Repo::new();
    repo.sh("echo .claude/ >> .gitignore");
    let first = repo.ok("init --host claude");
    first.says("Git ignores .claude/settings.json");
    repo.write(first.text("presetsPath"), "mine");
    assert_eq!(repo.ok("init --host codex")["presetsPath"], Value::Null);
    assert_eq!(repo.read(first.text("presetsPath")), "mine");
}

#[test]
fn status_warns_of_each_host_until_its_hooks_have_fired() {
    let repo = Repo::new();
    repo.ok("init --host claude,codex,gemini,cursor");
    repo.sh("rm .codex/hooks.json");
    repo.ok("prepare US-7");
    let silent = || repo.ok("status")["warnings"].as_array().map_or(0, Vec::len);
    assert_eq!(silent(), 4);
    Host::Claude.main(&repo).starts("startup");
    repo.gemini("SessionStart", json!({"source": "startup"}));
    repo.cursor("sessionStart", json!({}));
    assert_eq!(silent(), 1);
    repo.ok("status").says("codex hooks have never fired").says("init --host codex").says("/hooks");
    Host::Codex.main(&repo).starts("startup");
    assert_eq!(silent(), 0);
}
