//! What a successor finds of an earlier delegation's work.

use std::collections::BTreeSet;

use crate::{
    base::{RepoPath, Result, Snapshot},
    gate::write::ScopeMatcher,
    git::Repo,
    kernel::Delegation,
};

/// Whether HEAD holds an earlier delegation's commits, or its branch has been rebased with them.
pub fn has_work(repo: &Repo, earlier: &Delegation) -> Result<bool> {
    let (head, last) = (repo.head()?, &earlier.main.baseline);
    if repo.is_ancestor(last.head, head)? {
        return Ok(true);
    }
    if last.branch.is_none() || repo.symbolic_ref("HEAD")? != last.branch || !repo.has(last.head) {
        return Ok(false);
    }
    let tree = repo.tree_of(head)?;
    for change in repo.changes(repo.tree_of(earlier.binding.merge_base)?, last.head_tree)? {
        if repo.entry(tree, change.path.as_bytes())? == change.old {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The files in its scope that an earlier delegation's last writer left uncommitted.
pub fn unfinished(repo: &Repo, earlier: &Delegation, now: &Snapshot) -> Result<BTreeSet<RepoPath>> {
    let Some(turn) = earlier.turns.last().filter(|turn| turn.is_unfinished()) else { return Ok(BTreeSet::new()) };
    let origin = turn.origin();
    let mut scope = ScopeMatcher::new(&earlier.policy.scope)?;
    let already = uncommitted(repo, if repo.has(origin.tree) { origin } else { now })?;
    Ok(uncommitted(repo, now)?.into_iter().filter(|path| !already.contains(path) && scope.allows(path)).collect())
}

fn uncommitted(repo: &Repo, snapshot: &Snapshot) -> Result<BTreeSet<RepoPath>> {
    Ok(repo.changes(snapshot.head_tree, snapshot.tree)?.into_iter().map(|change| change.path).collect())
}
