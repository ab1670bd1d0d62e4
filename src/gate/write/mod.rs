//! The write gate: what a turn changed, from its two snapshots and never from the role's word.

mod reader;
pub mod shared;
mod writer;

pub use reader::stray_commits;
pub use writer::{Scope, Work};

use super::Offence;
use crate::{
    base::Result,
    git::{Capture, Repo},
    protocol::{Delegation, Turn},
};

pub enum Finding {
    /// A read-only role changed nothing.
    Untouched,
    /// A writer kept to its branch and its scope.
    Wrote(Work),
    Violation(Offence),
}

/// Returns the finding, and warnings.
pub fn inspect(
    repo: &Repo,
    delegation: &Delegation,
    turn: &Turn,
    start: &Capture,
    now: &Capture,
) -> Result<(Finding, Vec<String>)> {
    let drift = super::Drift::between(repo, &delegation.policy.free, start, now)?;
    let finding = if turn.id.writes() {
        writer::inspect(repo, delegation, turn, start, now)?
    } else {
        reader::inspect(repo, &delegation.policy.free, start, now, &drift)?
    };
    Ok((finding, drift.warnings))
}
