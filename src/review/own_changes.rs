//! What one commit changes by itself, which for a merge is not what it differs in.

use std::collections::BTreeSet;

use crate::{
    base::{Oid, RepoPath, Result},
    git::Repo,
};

pub fn own_paths(repo: &Repo, commit: Oid) -> Result<BTreeSet<RepoPath>> {
    let (tree, parents) = (repo.tree_of(commit)?, repo.header(commit)?.parents);
    let mut changes = repo.changes(repo.tree_before(commit)?, tree)?;
    for other in parents.iter().skip(1) {
        changes.extend(repo.changes(repo.tree_of(*other)?, tree)?);
    }
    let paths = changes.into_iter().map(|change| change.path).collect();
    if parents.len() < 2 {
        return Ok(paths);
    }
    Ok(changed_by(repo, commit, &paths)?.into_iter().cloned().collect())
}

/// Those of `paths` that `commit` itself changes. A merge changes a path unless it takes the one side that has changed it.
pub fn changed_by<'a>(repo: &Repo, commit: Oid, paths: &'a BTreeSet<RepoPath>) -> Result<Vec<&'a RepoPath>> {
    let parents = repo.header(commit)?.parents;
    let fork = match parents[..] {
        [one, other] => repo.merge_base(one, other)?,
        _ => None,
    };
    let mut changed = Vec::new();
    for path in paths {
        let at = |commit: Oid| repo.entry(repo.tree_of(commit)?, path.as_bytes());
        let mut sides = parents.iter().copied().map(at).collect::<Result<Vec<_>>>()?;
        let (now, forked) = (at(commit)?, fork.map(at).transpose()?);
        if sides.iter().any(|side| Some(*side) != forked) {
            sides.retain(|side| Some(*side) != forked);
        }
        if sides.iter().any(|side| *side != now) || sides.is_empty() && now.is_some() {
            changed.push(path);
        }
    }
    Ok(changed)
}
