//! The agent hosts, and the files that set each of them up.

mod agent;
mod files;
mod installed;
pub mod plugin;
mod table;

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
    /// Pi
    Pi,
    /// OpenCode
    Opencode,
    /// GitHub Copilot CLI
    Copilot,
}

impl Host {
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        <Self as strum::VariantArray>::VARIANTS.iter().copied()
    }

    /// What the user must do in the host before its hooks fire.
    pub fn activation(self) -> &'static str {
        self.layout().activation
    }
}
