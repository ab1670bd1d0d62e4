//! Where each host looks for its files, and what we put in them.

use super::Host;

/// One host's files. Paths are relative to the worktree's root.
pub struct Layout {
    pub hooks: Template,
    /// None where the file with the hooks also starts the MCP server.
    pub server: Option<Template>,
    pub skills: &'static str,
    pub agents: Agents,
    pub activation: &'static str,
}

/// A path and a text. In JSON and TOML that is our entries among the user's, and otherwise the whole file.
#[derive(Clone, Copy)]
pub struct Template(pub &'static str, pub &'static str);

/// How a host's agents are defined.
#[derive(Clone, Copy)]
pub struct Agents {
    /// With `{}` for the agent's name.
    pub path: &'static str,
    /// Further lines of front matter, for every agent.
    pub settings: &'static str,
    /// The same, for the designer and the evaluator.
    pub reader_settings: &'static str,
}

const fn agents(path: &'static str) -> Agents {
    Agents { path, settings: "", reader_settings: "" }
}

const SERVER: &str = include_str!("../../../hooks/mcp.json");
const SKILLS: &str = ".agents/skills";

impl Host {
    pub(super) fn layout(self) -> Layout {
        match self {
            Self::Claude => Layout {
                hooks: Template(".claude/settings.json", include_str!("../../../hooks/claude/settings.json")),
                server: Some(Template(".mcp.json", SERVER)),
                skills: ".claude/skills",
                agents: Agents {
                    // A reader keeps the file tools for its report, and the hook holds them to that.
                    reader_settings: "tools: Read, Grep, Glob, Bash, Write, Edit, mcp__delta__brief, mcp__delta__check\n",
                    ..agents(".claude/agents/{}.md")
                },
                activation: "Start Claude Code afresh in this folder.",
            },
            Self::Codex => Layout {
                hooks: Template(".codex/hooks.json", include_str!("../../../hooks/codex/hooks.json")),
                server: Some(Template(".codex/config.toml", include_str!("../../../hooks/codex/config.toml"))),
                skills: SKILLS,
                agents: agents(".codex/agents/{}.toml"),
                activation: "Start Codex afresh in this folder, trust the project, and approve the hooks in /hooks.",
            },
            Self::Gemini => Layout {
                hooks: Template(".gemini/settings.json", include_str!("../../../hooks/gemini/settings.json")),
                server: None,
                skills: SKILLS,
                // The defaults, 30 turns and 10 minutes, would cut a role short.
                agents: Agents { settings: "max_turns: 200\ntimeout_mins: 60\n", ..agents(".gemini/agents/{}.md") },
                activation: "Start Gemini CLI afresh in this folder, trust it, and acknowledge the new agents.",
            },
            Self::Cursor => Layout {
                hooks: Template(".cursor/hooks.json", include_str!("../../../hooks/cursor/hooks.json")),
                server: Some(Template(".cursor/mcp.json", SERVER)),
                skills: SKILLS,
                agents: agents(".cursor/agents/{}.md"),
                activation: "Open this folder afresh in Cursor, and enable the MCP server `delta`.",
            },
            Self::Pi => Layout {
                hooks: Template(".pi/extensions/git-delta.ts", include_str!("../../../hooks/pi/git-delta.ts")),
                server: Some(Template(".pi/mcp.json", include_str!("../../../hooks/pi/mcp.json"))),
                skills: SKILLS,
                agents: agents(".pi/agents/{}.md"),
                activation: "Start Pi afresh in this folder, and trust the project.",
            },
            Self::Opencode => Layout {
                hooks: Template(".opencode/plugins/git-delta.ts", include_str!("../../../hooks/opencode/git-delta.ts")),
                server: None,
                skills: SKILLS,
                agents: Agents { settings: "mode: subagent\n", ..agents(".opencode/agents/{}.md") },
                activation: "Start OpenCode afresh in this folder.",
            },
            Self::Copilot => Layout {
                hooks: Template(".github/hooks/git-delta.json", include_str!("../../../hooks/copilot/hooks.json")),
                server: Some(Template(".mcp.json", SERVER)),
                skills: SKILLS,
                agents: agents(".github/agents/{}.agent.md"),
                activation: "Start Copilot CLI afresh in this folder, and trust it.",
            },
        }
    }
}
