//! The Claude Code plugin in `hooks/claude-plugin`, which sets that host up with no file in the project.

use super::{Host, installed::Marker};
use crate::git::Repo;

pub const HOST: Host = Host::Claude;
/// What Claude Code puts before the name of a plugin's agent.
pub const AGENT_PREFIX: &str = "git-delta:";
/// And before that of its MCP tool.
pub const TOOL_PREFIX: &str = "mcp__plugin_git-delta_delta__";

/// It is set once an agent has used this program in the clone through the plugin.
pub fn marker(repo: &Repo) -> Marker {
    Marker::named(repo, "claude-plugin")
}

#[test]
fn the_plugin_has_what_init_writes() -> Result<(), Box<dyn std::error::Error>> {
    use std::{fs, path::Path};

    use serde_json::{Value, json};
    use strum::VariantArray;

    let layout = HOST.layout();
    let renamed = |text: &str| text.replace("mcp__delta__", TOOL_PREFIX);
    let settings: Value = serde_json::from_str(&renamed(layout.hooks.1).replace("hook host", "hook host --plugin"))?;
    let manifest = json!({
        "name": AGENT_PREFIX.trim_end_matches(':'),
        "version": env!("CARGO_PKG_VERSION"),
        "description": "Supervise sub-agents with git delta. It needs git-delta-team on the PATH.",
    });
    let mut files = vec![
        (".claude-plugin/plugin.json".to_owned(), format!("{manifest:#}\n")),
        (".mcp.json".into(), layout.server.ok_or("it has no server")?.1.into()),
        ("hooks/hooks.json".into(), format!("{:#}\n", json!({"hooks": settings["hooks"]}))),
        ("skills/delta-team/SKILL.md".into(), super::files::SKILL.into()),
    ];
    files.extend(super::Agent::VARIANTS.iter().map(|it| (format!("agents/{it}.md"), renamed(&it.definition(HOST)))));

    for (path, expected) in files {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("hooks/claude-plugin").join(&path);
        if std::env::var_os("UPDATE_DOCS").is_some() {
            fs::create_dir_all(file.with_file_name(""))?;
            fs::write(&file, &expected)?;
        }
        let stored = fs::read_to_string(file).unwrap_or_default();
        assert!(stored.lines().eq(expected.lines()), "{path} is out of date; run `UPDATE_DOCS=1 cargo test --lib`");
    }
    Ok(())
}
