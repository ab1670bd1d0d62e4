//! A writer must build on its baseline, on its branch, inside its scope, and leave others' work alone.

use std::collections::BTreeSet;

use super::Finding;
use crate::{
    base::{Change, Entry, Error, Oid, RepoPath, Result, Snapshot, Timestamp, text},
    gate::{Offence, base, drift::hidden_changes, prints::file_print},
    git::{Capture, Commit, Pathspecs, Repo},
    protocol::{Delegation, Turn},
};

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

/// What a writer may change.
pub struct Scope(Vec<Pathspecs>);

impl Scope {
    pub fn new(lists: &[Vec<String>]) -> Result<Self> {
        lists.iter().map(|list| Pathspecs::new(list)).collect::<Result<_>>().map(Self)
    }

    pub fn allows(&mut self, path: &RepoPath) -> bool {
        self.0.is_empty() || self.0.iter_mut().any(|list| list.matches(path))
    }
}

/// Earlier attempts were gated when they ended, so only what this one did can be a violation.
pub fn inspect(repo: &Repo, delegation: &Delegation, turn: &Turn, start: &Capture, now: &Capture) -> Result<Finding> {
    let origin = turn.carry.as_ref().map_or(Ok(start.clone()), |carry| repo.recall(&carry.origin))?;
    let (first, began, ended) = (&origin.snapshot, &start.snapshot, &now.snapshot);
    let is_waived = |path: &RepoPath| turn.carry.as_ref().is_some_and(|carry| carry.waived.contains(path));
    let is_rebased = !repo.is_ancestor(first.head, began.head)?;
    let from = if is_rebased { began.head } else { first.head };

    let made = repo.commits_made_after(&origin);
    let mut foreign = base::tips(repo, delegation)?;
    foreign.extend(start.branches().values().filter(|_| began.branch != ended.branch));
    let mut ids = base::own_commits(repo, &[ended.head], from, &foreign, &made)?;
    ids.retain(|id| !turn.carry.as_ref().is_some_and(|carry| carry.foreign.contains(id)));
    let mut commits = repo.commits(&ids)?;
    commits.iter_mut().try_for_each(|commit| drop_clean_merges(repo, commit))?;
    let inherited = BTreeSet::from_iter(repo.walk(&[began.head], &[from])?);
    let fresh: Vec<&Commit> = commits.iter().filter(|commit| !inherited.contains(&commit.id)).collect();
    let committed: BTreeSet<&RepoPath> =
        commits.iter().flat_map(|commit| &commit.changes).map(|change| &change.path).collect();

    let (earlier_dirt, dirt) = (dirty_paths(repo, first)?, dirty_paths(repo, ended)?);
    let mut uncommitted = hidden_changes(repo, &origin, now)?;
    let (mut swept, mut discarded) = (BTreeSet::new(), BTreeSet::new());
    let mut free = Pathspecs::new(&delegation.policy.free)?;
    for path in earlier_dirt.union(&dirt).filter(|path| !free.matches(path)) {
        let at = |tree: Oid| repo.entry(tree, path.as_bytes());
        let is_as_it_was = |then: &Snapshot| Ok::<_, Error>(at(then.tree)? == at(ended.tree)?);
        if is_waived(path) || !earlier_dirt.contains(path) {
            let is_left_alone = is_waived(path) && is_as_it_was(began)?;
            uncommitted.extend((dirt.contains(path) && !is_left_alone).then(|| path.clone()));
        } else if dirt.contains(path) && same_dirt(repo, path, first, ended)? {
        } else if committed.contains(path) {
            swept.insert(path.clone());
        } else if dirt.contains(path) {
            uncommitted.insert(path.clone());
            swept.extend(delegation.policy.sandboxed.then(|| path.clone()));
        } else if !is_as_it_was(began)?
            && (at(ended.tree)?.is_some() || !is_merely_ignored(repo, turn, path, at(began.tree)?)?)
        {
            discarded.insert(path.clone());
        }
    }

    let mut scope = Scope::new(&delegation.policy.scope)?;
    let touched =
        fresh.iter().flat_map(|commit| &commit.changes).map(|change| &change.path).filter(|path| !swept.contains(path));
    let outside: BTreeSet<RepoPath> = touched
        .chain(&uncommitted)
        .filter(|path| !is_waived(path) && !scope.allows(path) && !free.matches(path))
        .cloned()
        .collect();

    let mut deeds = Vec::new();
    if began.branch != ended.branch {
        deeds.push(format!("ended on {} instead of {}", ended.branch_name(), began.branch_name()));
    } else if !repo.is_ancestor(from, ended.head)? {
        deeds.push(format!("rewrote commits from before its turn ({} is no longer in HEAD's history)", from.short()));
    }
    let moved_history = !deeds.is_empty();
    deeds
        .extend((!discarded.is_empty()).then(|| {
            format!("discarded or stashed uncommitted work that was not its own: {}", text::list(&discarded))
        }));
    let scope_only = deeds.is_empty();
    deeds.extend((!outside.is_empty()).then(|| format!("changed paths outside its scope: {}", text::list(&outside))));
    if !deeds.is_empty() {
        let is_guilty =
            |commit: &&Commit| moved_history || commit.changes.iter().any(|change| outside.contains(&change.path));
        let guilty: Vec<Commit> = fresh.into_iter().filter(is_guilty).cloned().collect();
        let offence = Offence::new(repo, began, ended, &outside | &discarded, &guilty, &commits, deeds)?;
        return Ok(Finding::Violation(Offence { scope_only, ..offence }));
    }

    let has_moved = |(name, tip): &(&String, &Oid)| {
        Some(*name) != ended.branch.as_ref() && origin.branches().get(*name) != Some(tip)
    };
    let moved_branches = now
        .branches()
        .iter()
        .filter(has_moved)
        .map(|(name, _)| name.trim_start_matches("refs/heads/").to_owned())
        .collect();
    Ok(Finding::Wrote(Work { from, commits, uncommitted, swept, is_rebased, moved_branches }))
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
    Ok(one == other || file_print(repo, one)?.is_same_change(&file_print(repo, other)?))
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
