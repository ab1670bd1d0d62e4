//! A command that the tool itself ran and observed.

use serde::{Deserialize, Serialize};

use super::TurnRef;
use crate::base::{Change, Digest, Oid, PROGRAM, Ticket, text};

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
    /// What they were then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree_after: Option<Oid>,
    /// The id of the receipt that this was imported from. A role could have written one by hand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receipt: Option<String>,
    /// It ran in a scratch checkout, so it says nothing of how the command does on `tree`.
    #[serde(flatten)]
    pub scratch: Option<ScratchRun>,
}

/// A run with the base's tests, or the base's code, in the place of today's.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ScratchRun {
    pub with: FromBase,
    pub result: ScratchResult,
    /// The commit at which the work began.
    pub base: Oid,
    /// The files that the command ran on.
    pub scratch_tree: Oid,
    /// What the work has done to the tests that the base had, and to runner configuration.
    pub test_changes: Vec<Change>,
    /// Why an inconclusive run may have failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub likely_cause: Option<String>,
}

/// Which half of a scratch checkout is the base's.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
pub enum FromBase {
    /// The new code, under the tests as they were
    #[serde(rename = "base-tests")]
    #[strum(serialize = "base-tests")]
    #[value(name = "base-tests")]
    Tests,
    /// The old code, under the tests as they are now
    #[serde(rename = "base-code")]
    #[strum(serialize = "base-code")]
    #[value(name = "base-code")]
    Code,
}

/// How a scratch run ended.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ScratchResult {
    Passed,
    Failed,
    /// It failed, and so did the final tree in the same checkout.
    Inconclusive,
}

impl ScratchRun {
    /// What the result shows, and no more.
    pub fn meaning(&self) -> String {
        match (self.with, self.result) {
            (FromBase::Tests, ScratchResult::Passed) => "the base's tests pass on the new code".into(),
            (FromBase::Tests, ScratchResult::Failed) => "the base's tests fail on the new code".into(),
            (FromBase::Code, ScratchResult::Passed) => {
                "the check does not notice this change: it does not test it, or it reads code from elsewhere".into()
            }
            (FromBase::Code, ScratchResult::Failed) => "the tests notice this change".into(),
            (_, ScratchResult::Inconclusive) => {
                let cause = text::or_unknown(self.likely_cause.as_ref());
                format!("the final tree fails in the scratch checkout too. Likely cause: {cause}")
            }
        }
    }
}

impl Witness {
    /// Whether this is the run that `--check` asked for.
    pub fn runs(&self, check: &str) -> bool {
        self.scratch.is_none() && Self::is_command(&self.command, check)
    }

    /// The same run, after which the worktree's files were `tree`.
    pub fn ending_on(self, tree: Oid) -> Self {
        let changed_tree = tree != self.tree;
        Self { changed_tree, tree_after: changed_tree.then_some(tree), ..self }
    }

    /// Its details, if it ran under the base's tests.
    pub fn under_base_tests(&self) -> Option<&ScratchRun> {
        self.scratch.as_ref().filter(|scratch| scratch.with == FromBase::Tests)
    }

    /// Whether `command` is the shell line `check`.
    pub fn is_command(command: &[String], check: &str) -> bool {
        let is_script =
            matches!(command, [shell, flag, script] if shell == "sh" && flag == "-c" && script.trim() == check.trim());
        is_script || Self::plain_words(check).is_some_and(|words| words == command)
    }

    /// Where the frame keeps the start of its output.
    pub fn log_path(&self) -> String {
        Self::log_path_of(self.output_sha256)
    }

    pub fn log_path_of(output: Digest) -> String {
        format!("witness/{}.log", output.prefix(12))
    }

    /// The labels that go wherever this run is shown.
    pub fn provenance(&self) -> String {
        let scratch = self.scratch.as_ref().map(|scratch| format!(" (with {}: {})", scratch.with, scratch.result));
        scratch.unwrap_or_default() + if self.receipt.is_some() { " (by receipt)" } else { "" }
    }

    /// The command that satisfies `check`.
    pub fn command_for(check: &str) -> Vec<String> {
        Self::plain_words(check).unwrap_or_else(|| vec!["sh".into(), "-c".into(), check.into()])
    }

    /// The shell line that witnesses `check`.
    pub fn line(ticket: Option<&Ticket>, with: Option<FromBase>, check: &str) -> String {
        let ticket = ticket.map(|ticket| format!(" {ticket}")).unwrap_or_default();
        let with = with.map(|with| format!(" --with {with}")).unwrap_or_default();
        format!("{PROGRAM} witness{ticket}{with} -- {}", text::shell_words(&Self::command_for(check)))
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
