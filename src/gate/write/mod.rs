//! The write gate: what changed in a checkout, from two snapshots and never from a role's word.
//!
//! [`inspect`] is the one way in. It picks the rules by who is at work: `reader` or `writer` for a turn that has its
//! checkout to itself, and `shared` for a checkout with several.

mod reader;
mod scope;
mod shared;
mod writer;

pub use reader::stray_commits;
pub use scope::ScopeMatcher;
pub use writer::Work;

use std::collections::BTreeSet;

use super::{Drift, StrayChange};
use crate::{
    base::{Oid, RepoPath, Result, Snapshot},
    git::{Capture, Repo, SnapshotOptions},
    kernel::{ChangedPaths, Checkout, CheckoutId, Delegation, Permission, PinnedPolicy, Turn},
};

/// What the gate makes of a checkout's changes.
pub enum Writes {
    /// Each change is accounted for.
    Allowed,
    /// A writer that has the checkout to itself kept to its branch and its scope.
    Wrote(Work),
    /// Somebody did what the open turns may not.
    Violation(StrayChange),
    /// Something changed while no turn was at work there.
    Unattributed { paths: BTreeSet<RepoPath>, actions: Vec<String> },
}

/// A checkout before and now, and what the gate makes of the difference.
pub struct Inspection {
    pub before: Capture,
    pub now: Capture,
    pub writes: Writes,
    /// What the turn that was asked about has changed.
    pub changed: ChangedPaths,
    pub warnings: Vec<String>,
}

/// Looks at `checkout`, whose worktree is `repo`, on behalf of `turn` or else between turns.
///
/// The `exempt` files are about to be recorded as briefs or reports.
pub fn inspect(
    repo: &Repo,
    delegation: &Delegation,
    checkout: &Checkout,
    turn: Option<&Turn>,
    exempt: &[RepoPath],
) -> Result<Inspection> {
    // Between two looks at a shared checkout, the same turns were at work.
    let since = turn.filter(|_| !delegation.is_shared()).map_or(&checkout.baseline, |turn| &turn.start);
    let (before, now) = observe_checkout(repo, &delegation.policy, &checkout.id, since)?;
    if delegation.is_shared() {
        let mut allowed = shared::Allowed::in_checkout(repo, delegation, checkout, exempt)?;
        let writes = allowed.judge_shared_checkout(&before, &now)?;
        let changed = turn.map(|turn| allowed.changed_by(turn, &now)).transpose()?.unwrap_or_default();
        return Ok(Inspection { before, now, writes, changed, warnings: Vec::new() });
    }
    let mut drift = Drift::between(repo, &delegation.policy.free, &before, &now)?;
    let Some(turn) = turn else {
        let writes = between_turns(repo, &mut drift, &now, exempt)?;
        return Ok(Inspection { before, now, writes, changed: ChangedPaths::default(), warnings: Vec::new() });
    };
    let writes = match delegation.assignment(turn).permission {
        Permission::Write(scope) => writer::judge_writers_turn(repo, delegation, turn, &scope, &before, &now)?,
        Permission::Read | Permission::Review(_) => {
            reader::judge_read_only_turn(repo, &delegation.policy.free, &before, &now, &drift)?
        }
    };
    let own = match &writes {
        Writes::Wrote(work) => work.paths(),
        Writes::Violation(_) if turn.id.writes() => drift.paths,
        _ => BTreeSet::new(),
    };
    Ok(Inspection {
        before,
        now,
        writes,
        changed: ChangedPaths { own, ..ChangedPaths::default() },
        warnings: drift.warnings,
    })
}

fn between_turns(repo: &Repo, drift: &mut Drift, now: &Capture, exempt: &[RepoPath]) -> Result<Writes> {
    for path in exempt {
        if repo.entry(now.snapshot.index_tree, path.as_bytes())?.is_none() {
            drift.paths.remove(path);
        }
    }
    if drift.keeps_content() {
        return Ok(Writes::Allowed);
    }
    Ok(Writes::Unattributed { paths: drift.paths.clone(), actions: drift.actions() })
}

/// The capture behind `snapshot`, and the worktree as it is now.
pub fn observe(repo: &Repo, policy: &PinnedPolicy, snapshot: &Snapshot) -> Result<(Capture, Capture)> {
    let then = repo.load_capture(snapshot)?;
    let now = repo.capture(&snapshot_options(policy), Some(&then))?;
    Ok((then, now))
}

/// The same, where a new name for the main checkout's branch is no change. A linked one's work is found by its name.
pub fn observe_checkout(
    repo: &Repo,
    policy: &PinnedPolicy,
    id: &CheckoutId,
    snapshot: &Snapshot,
) -> Result<(Capture, Capture)> {
    let (mut then, now) = observe(repo, policy, snapshot)?;
    if *id == CheckoutId::Main {
        repo.follow_rename(&mut then, &now)?;
    }
    Ok((then, now))
}

pub fn snapshot_options(policy: &PinnedPolicy) -> SnapshotOptions {
    SnapshotOptions { scratch: [&policy.scratch[..], &policy.free].concat(), hash_all: policy.hash_all }
}

/// The commit at which a writer's work begins, and the files that it is compared with.
pub fn range_start(repo: &Repo, delegation: &Delegation, turn: &Turn) -> Result<(Oid, Oid)> {
    // In a shared checkout, earlier turns leave their work uncommitted.
    if delegation.is_shared() {
        return Ok((turn.start.head, turn.start.tree));
    }
    let first = writer::first_head(repo, turn)?;
    Ok((first, repo.tree_of(first)?))
}
