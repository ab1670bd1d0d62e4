//! A command that the tool itself ran and observed.

use serde::{Deserialize, Serialize};

use super::TurnRef;
use crate::base::{Digest, Oid};

/// One witnessed run.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Witness {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<TurnRef>,
    pub command: Vec<String>,
    /// As a shell reports it: 128 plus the number of a signal that ended or interrupted the run.
    pub exit_code: i32,
    pub duration_ms: u64,
    pub output_sha256: Digest,
    pub output_bytes: u64,
    pub head: Oid,
    /// The worktree's files when the run began.
    pub tree: Oid,
    /// The files differed afterwards, so the run proves nothing about either state.
    pub changed_tree: bool,
    /// The id of the receipt that this was imported from. A role could have written one by hand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receipt: Option<String>,
}

impl Witness {
    /// Whether this is the run that `--check` asked for.
    pub fn runs(&self, check: &str) -> bool {
        let is_script = self
            .command
            .split_last()
            .is_some_and(|(script, shell)| shell == ["sh", "-c"] && script.trim() == check.trim());
        is_script || Self::plain_words(check).is_some_and(|words| words == self.command)
    }

    /// Where the frame keeps the start of its output.
    pub fn log_path(&self) -> String {
        format!("witness/{}.log", self.output_sha256.prefix(12))
    }

    /// The label that goes wherever this run is shown.
    pub fn provenance(&self) -> &'static str {
        if self.receipt.is_some() { " (by receipt)" } else { "" }
    }

    /// The command that satisfies `check`.
    pub fn command_for(check: &str) -> Vec<String> {
        Self::plain_words(check).unwrap_or_else(|| vec!["sh".into(), "-c".into(), check.into()])
    }

    /// None if `check` needs a shell. Run as mere words, `true && false` would pass.
    fn plain_words(check: &str) -> Option<Vec<String>> {
        let mut quote = None;
        for c in check.trim().chars() {
            match (quote, c) {
                (None, '\'' | '"') => quote = Some(c),
                (Some(open), _) if c == open => quote = None,
                (None, '|' | '&' | ';' | '<' | '>' | '(' | ')' | '\n') | (None | Some('"'), '$' | '`') => return None,
                _ => {}
            }
        }
        shlex::split(check)
            .filter(|words| words.first().is_some_and(|program| !program.contains('=') && program != "!"))
    }
}
