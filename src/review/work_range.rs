//! Some work that has taken in the base on its way. What the base brought is no part of it.

use super::base;
use crate::{
    base::{Change, Oid, Result},
    git::Repo,
    kernel::Delegation,
};

/// The commits `from..head`, which may include newer ones of the base.
#[derive(Clone, Copy)]
pub struct WorkRange {
    from: Oid,
    head: Oid,
    /// The base's latest commit under `head`, where `from` lacks it.
    taken_in: Option<Oid>,
}

impl WorkRange {
    pub fn new(repo: &Repo, delegation: &Delegation, from: Oid, head: Oid) -> Result<Self> {
        let fork = base::merge_base(repo, delegation, head, &[])?;
        let is_new = fork != head && !repo.is_ancestor(fork, from)?;
        Ok(Self { from, head, taken_in: is_new.then_some(fork) })
    }

    pub fn whole(from: Oid, head: Oid) -> Self {
        Self { from, head, taken_in: None }
    }

    /// The commits whose history is not the work's.
    pub fn before(&self) -> Vec<Oid> {
        [self.from].into_iter().chain(self.taken_in).collect()
    }

    /// What to compare `head` with: the start, with the base merged into it. So a resolved conflict shows as the work's.
    pub fn start(&self, repo: &Repo) -> Result<Oid> {
        let Some(fork) = self.taken_in else { return Ok(self.from) };
        match repo.merge_base(self.from, fork)? {
            Some(old_fork) if old_fork == self.from => Ok(fork),
            Some(old_fork) => repo.replay(old_fork, self.from, fork),
            None => Ok(self.from),
        }
    }

    /// The files that it changed, less those that are just as the base has them. It writes nothing.
    pub fn changes(&self, repo: &Repo) -> Result<Vec<Change>> {
        let mut changes = repo.changes(repo.tree_of(self.from)?, repo.tree_of(self.head)?)?;
        if let Some(fork) = self.taken_in {
            let old_fork = repo.merge_base(self.from, fork)?.unwrap_or(self.from);
            let brought = repo.changes(repo.tree_of(old_fork)?, repo.tree_of(fork)?)?;
            changes.retain(|change| !brought.contains(change));
        }
        Ok(changes)
    }
}
