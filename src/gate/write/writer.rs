//! A writer must build on its baseline, on its branch, inside its scope, and leave others' work alone.

use std::collections::BTreeSet;

use super::{ScopeMatcher, Writes};
use crate::{
    base::{Change, Entry, Oid, RepoPath, Result, Snapshot, Timestamp, text},
    gate::{StrayChange, drift::hidden_changes},
    git::{Capture, Commit, Pathspecs, Repo},
    kernel::{Delegation, Scope, Turn},
    review::{base, fingerprint::file_fingerprint},
};

/// What a writer did that it may.
pub struct Work {
    /// The first attempt's HEAD, or the latest that a ruling has put in its place.
    pub from: Oid,
    pub commits: Vec<Commit>,
    pub uncommitted: BTreeSet<RepoPath>,
    /// Work that was uncommitted before the turn, and is in one of its commits now, or in the one to be made for it.
    pub swept: BTreeSet<RepoPath>,
    /// A ruling has accepted earlier attempts' commits as they are.
    pub is_rebased: bool,
    /// Other branches that have moved since the first attempt began.
    pub moved_branches: Vec<String>,
}

impl Work {
    /// Every path that it changed, committed or not.
    pub fn paths(&self) -> BTreeSet<RepoPath> {
        &changed_by(&self.commits) | &self.uncommitted
    }
}

/// What has become of the uncommitted work in the checkout.
#[derive(Default)]
struct Uncommitted {
    /// The writer's own.
    left: BTreeSet<RepoPath>,
    /// Somebody else's, which the writer has committed or thrown away.
    swept: BTreeSet<RepoPath>,
    discarded: BTreeSet<RepoPath>,
}

/// Earlier attempts were gated when they ended, so only what this one did can be a violation.
pub fn judge_writers_turn(
    repo: &Repo,
    delegation: &Delegation,
    turn: &Turn,
    scope: &Scope,
    start: &Capture,
    now: &Capture,
) -> Result<Writes> {
    let origin = if turn.earlier_work.is_some() { repo.load_capture(turn.origin())? } else { start.clone() };
    let (began, ended) = (&start.snapshot, &now.snapshot);
    let from = first_head(repo, turn)?;
    let is_rebased = from != origin.snapshot.head;

    let mut foreign = base::tips(repo, delegation)?;
    if turn.intent.lane.is_some() {
        foreign.push(delegation.main.baseline.head);
    }
    if began.branch != ended.branch {
        foreign.extend(start.branches().values());
    }
    let mut commits = own_commits(repo, from, ended.head, &foreign, &repo.commits_made_after(&origin))?;
    commits.retain(|commit| !turn.earlier_work.as_ref().is_some_and(|earlier| earlier.foreign.contains(&commit.id)));
    for commit in &mut commits {
        drop_clean_merges(repo, commit)?;
    }
    let inherited = BTreeSet::from_iter(repo.walk(&[began.head], &[from])?);
    let mut fresh = commits.clone();
    fresh.retain(|commit| !inherited.contains(&commit.id));

    let Uncommitted { left, swept, discarded } =
        sort_uncommitted(repo, delegation, turn, &changed_by(&commits), &origin, now)?;
    let (mut scope, mut free) = (ScopeMatcher::new(scope)?, Pathspecs::new(&delegation.policy.free)?);
    let mut outside = &(&changed_by(&fresh) - &swept) | &left;
    outside.retain(|path| !turn.is_waived(path) && !scope.allows(path) && !free.matches(path));

    let mut actions = Vec::new();
    if began.branch != ended.branch {
        actions.push(format!("ended on {} instead of {}", ended.branch_name(), began.branch_name()));
    } else if !repo.is_ancestor(from, ended.head)? {
        actions.push(format!("rewrote commits from before its turn ({} is no longer in HEAD's history)", from.short()));
    }
    let moved_history = !actions.is_empty();
    if !discarded.is_empty() {
        actions.push(format!("discarded or stashed uncommitted work that was not its own: {}", text::list(&discarded)));
    }
    let scope_only = actions.is_empty();
    if !outside.is_empty() {
        actions.push(format!("changed paths outside its scope: {}", text::list(&outside)));
    }
    if actions.is_empty() {
        let moved_branches = moved_branches(&origin, now);
        return Ok(Writes::Wrote(Work { from, commits, uncommitted: left, swept, is_rebased, moved_branches }));
    }
    fresh.retain(|commit| moved_history || commit.changes.iter().any(|change| outside.contains(&change.path)));
    let stray = StrayChange::new(repo, began, ended, &outside | &discarded, &fresh, &commits, actions)?;
    Ok(Writes::Violation(StrayChange { scope_only, ..stray }))
}

/// Where the writer's commits begin: at its first attempt's HEAD, unless a ruling has accepted a rebase since.
pub fn first_head(repo: &Repo, turn: &Turn) -> Result<Oid> {
    let (first, latest) = (turn.origin().head, turn.start.head);
    Ok(if repo.is_ancestor(first, latest)? { first } else { latest })
}

/// Oldest first. Mostly they are a few in a row that were all `made` here, which takes no process to tell.
fn own_commits(repo: &Repo, from: Oid, head: Oid, foreign: &[Oid], made: &[Oid]) -> Result<Vec<Commit>> {
    match repo.linear_commits(head, &[from]) {
        Some(row) if row.iter().all(|commit| made.contains(&commit.id)) => Ok(row.into_iter().rev().collect()),
        _ => repo.commits(&base::own_commits(repo, &[head], from, foreign, made)?),
    }
}

fn changed_by(commits: &[Commit]) -> BTreeSet<RepoPath> {
    commits.iter().flat_map(|commit| &commit.changes).map(|change| change.path.clone()).collect()
}

/// Goes through each path that was uncommitted before the first attempt, or is now.
fn sort_uncommitted(
    repo: &Repo,
    delegation: &Delegation,
    turn: &Turn,
    committed: &BTreeSet<RepoPath>,
    origin: &Capture,
    now: &Capture,
) -> Result<Uncommitted> {
    let (dirty_before, dirty_now) = (dirty_paths(repo, &origin.snapshot)?, dirty_paths(repo, &now.snapshot)?);
    let mut sorted = Uncommitted { left: hidden_changes(repo, origin, now)?, ..Uncommitted::default() };
    let mut free = Pathspecs::new(&delegation.policy.free)?;
    for path in dirty_before.union(&dirty_now).filter(|path| !free.matches(path)) {
        let (at_start, at_end) =
            (repo.entry(turn.start.tree, path.as_bytes())?, repo.entry(now.snapshot.tree, path.as_bytes())?);
        let is_dirty = dirty_now.contains(path);
        if turn.is_waived(path) || !dirty_before.contains(path) {
            let is_left_alone = turn.is_waived(path) && at_start == at_end;
            if is_dirty && !is_left_alone {
                sorted.left.insert(path.clone());
            }
        } else if is_dirty && same_dirt(repo, path, &origin.snapshot, &now.snapshot)? {
            continue;
        } else if committed.contains(path) {
            sorted.swept.insert(path.clone());
        } else if is_dirty {
            sorted.left.insert(path.clone());
            // All that a sandboxed writer leaves is committed for it.
            if delegation.policy.sandboxed {
                sorted.swept.insert(path.clone());
            }
        } else if at_start != at_end && (at_end.is_some() || !is_merely_ignored(repo, turn, path, at_start)?) {
            sorted.discarded.insert(path.clone());
        }
    }
    Ok(sorted)
}

fn moved_branches(origin: &Capture, now: &Capture) -> Vec<String> {
    let mut moved = Vec::new();
    for (name, tip) in now.branches() {
        if Some(name) != now.snapshot.branch.as_ref() && origin.branches().get(name) != Some(tip) {
            moved.push(name.trim_start_matches("refs/heads/").to_owned());
        }
    }
    moved
}

/// Whether a file that has left the snapshot is still on disk as it was.
fn is_merely_ignored(repo: &Repo, turn: &Turn, path: &RepoPath, before: Option<Entry>) -> Result<bool> {
    let file = path.under(repo.root()?);
    let Ok(written) = file.symlink_metadata().and_then(|found| found.modified()) else { return Ok(false) };
    let is_same =
        || std::fs::read(&file).is_ok_and(|bytes| repo.hash_blob(&bytes).ok() == before.map(|entry| entry.id));
    Ok(Timestamp::from(written) < turn.opened_at || is_same())
}

fn dirty_paths(repo: &Repo, snapshot: &Snapshot) -> Result<BTreeSet<RepoPath>> {
    let mut changes = repo.changes(snapshot.head_tree, snapshot.tree)?;
    changes.extend(repo.changes(snapshot.head_tree, snapshot.index_tree)?);
    Ok(changes.into_iter().map(|change| change.path).collect())
}

/// Whether the uncommitted edit at `path` is the same, even if HEAD's version has changed beneath it.
fn same_dirt(repo: &Repo, path: &RepoPath, one: &Snapshot, other: &Snapshot) -> Result<bool> {
    same_edit(repo, path, (one.head_tree, one.tree), (other.head_tree, other.tree))
}

fn same_edit(repo: &Repo, path: &RepoPath, one: (Oid, Oid), other: (Oid, Oid)) -> Result<bool> {
    let at = |tree: Oid| -> Result<Option<Entry>> { repo.entry(tree, path.as_bytes()) };
    let change = |(old, new)| -> Result<Change> { Ok(Change { path: path.clone(), old: at(old)?, new: at(new)? }) };
    let (one, other) = (change(one)?, change(other)?);
    Ok(one == other || file_fingerprint(repo, one)?.is_same_change(&file_fingerprint(repo, other)?))
}

/// A file that both sides of a merge edited differs from both parents, though the merger wrote none of it.
fn drop_clean_merges(repo: &Repo, commit: &mut Commit) -> Result<()> {
    let ([ours, theirs], false) = (&commit.parents[..], commit.changes.is_empty()) else { return Ok(()) };
    let Some(base) = repo.merge_base(*ours, *theirs)? else { return Ok(()) };
    let merged = (repo.tree_of(*ours)?, repo.tree_of(commit.id)?);
    let brought = (repo.tree_of(base)?, repo.tree_of(*theirs)?);
    for change in std::mem::take(&mut commit.changes) {
        if !same_edit(repo, &change.path, merged, brought)? {
            commit.changes.push(change);
        }
    }
    Ok(())
}
