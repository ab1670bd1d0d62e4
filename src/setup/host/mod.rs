//! The agent hosts, and the files that set each of them up.

mod agent;
mod files;
mod installed;

use serde::Serialize;

pub use agent::Agent;
pub use files::{Edit, ProjectFile};
pub use installed::{Setup, installed};

/// A coding agent that can start sub-agents.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, strum::Display, strum::VariantArray, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Host {
    /// Claude Code
    Claude,
    /// Codex CLI
    Codex,
    /// Gemini CLI
    Gemini,
    /// Cursor
    Cursor,
}

impl Host {
    pub fn all() -> impl Iterator<Item = Self> {
        <Self as strum::VariantArray>::VARIANTS.iter().copied()
    }

    /// What the user must do in the host before its hooks fire.
    pub fn activation(self) -> &'static str {
        match self {
            Self::Claude => "Start Claude Code afresh in this folder.",
            Self::Codex => "Start Codex afresh in this folder, trust the project, and approve the hooks in /hooks.",
            Self::Gemini => "Start Gemini CLI afresh in this folder, trust it, and acknowledge the new agents.",
            Self::Cursor => "Open this folder afresh in Cursor, and enable the MCP server `delta`.",
        }
    }
}
