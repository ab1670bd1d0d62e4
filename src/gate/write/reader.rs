//! A read-only role must leave HEAD, the branch, the index and the files as it found them.

use super::Writes;
use crate::{
    base::{Change, Oid, Result, text},
    gate::{Drift, StrayChange},
    git::{Capture, Commit, Pathspecs, Repo},
    review::base,
};

/// Catches a read-only role's edit: any change since its turn began is a violation.
pub fn judge_read_only_turn(
    repo: &Repo,
    free: &[String],
    start: &Capture,
    now: &Capture,
    drift: &Drift,
) -> Result<Writes> {
    let commits = repo.commits(&stray_commits(repo, start)?)?;
    let mut free = Pathspecs::new(free)?;
    let mut is_free =
        |commit: &Commit| !commit.changes.is_empty() && commit.changes.iter().all(|change| free.matches(&change.path));
    if drift.keeps_content()
        && !commits.is_empty()
        && commits.iter().all(&mut is_free)
        && repo.is_ancestor(start.snapshot.head, now.snapshot.head)?
    {
        return Ok(Writes::Allowed);
    }
    let mut actions = drift.actions();
    if drift.is_none() {
        // A commit that was undone is a change that was put back. One that a ref still holds is not.
        for commit in &commits {
            let holders = repo.refs_containing(commit.id)?;
            if !holders.is_empty() {
                actions.push(format!("left commit {} on {}", commit.id.short(), text::list(holders)));
            }
        }
    }
    if actions.is_empty() {
        return Ok(Writes::Allowed);
    }
    let mut paths = drift.paths.clone();
    let is_new = |change: &&Change| {
        repo.entry(start.snapshot.head_tree, change.path.as_bytes()).is_ok_and(|old| old != change.new)
    };
    let committed = commits.iter().flat_map(|commit| &commit.changes).filter(is_new);
    paths.extend(committed.map(|change| change.path.clone()));
    StrayChange::new(repo, &start.snapshot, &now.snapshot, paths, &commits, &commits, actions).map(Writes::Violation)
}

/// The commits that have appeared in this worktree since `start`, other than those that were
/// fetched or made on a branch elsewhere.
pub fn stray_commits(repo: &Repo, start: &Capture) -> Result<Vec<Oid>> {
    let made = repo.commits_made_after(start);
    let mut tips: Vec<Oid> = repo.tip("HEAD")?.into_iter().chain(made.iter().copied()).collect();
    tips.retain(|tip| *tip != start.snapshot.head && repo.has(*tip));
    if tips.is_empty() {
        return Ok(Vec::new());
    }
    let current = repo.symbolic_ref("HEAD")?;
    let mut others = repo.refs_under("refs/heads/")?;
    others.retain(|name, _| Some(name) != current.as_ref() && Some(name) != start.snapshot.branch.as_ref());
    others.extend(repo.refs_under("refs/remotes/")?);
    let foreign: Vec<Oid> = others.into_values().chain(start.branches().values().copied()).collect();
    base::own_commits(repo, &tips, start.snapshot.head, &foreign, &made)
}
