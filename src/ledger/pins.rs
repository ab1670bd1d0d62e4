//! Local refs that keep snapshots and commits from gc. An id written as text keeps nothing.

use std::collections::BTreeMap;

use super::{LOCAL_REFS, tip::update_to};
use crate::{
    base::{DelegationId, Entry, Oid, Result, Snapshot},
    git::{RefUpdate, Repo},
};

/// The snapshots and commits that a write must keep alive.
#[derive(Default, Clone)]
pub struct Pins {
    snapshots: Vec<Oid>,
    /// By their names under the delegation's local refs.
    refs: BTreeMap<String, Oid>,
}

impl Pins {
    pub fn commit(&mut self, id: Oid) {
        self.refs.insert(format!("commits/{id}"), id);
    }

    pub fn snapshot(&mut self, snapshot: &Snapshot) {
        self.snapshots.push(snapshot.id);
        self.commit(snapshot.head);
    }

    /// Also gives the snapshot's files a ref of their own, for `git show REF:PATH`. Returns its name.
    pub fn quarantine(&mut self, id: &DelegationId, snapshot: &Snapshot) -> String {
        self.snapshot(snapshot);
        self.refs.insert(format!("kept/{}", snapshot.tree.short()), snapshot.tree);
        Self::quarantine_ref(id, snapshot)
    }

    pub fn quarantine_ref(id: &DelegationId, snapshot: &Snapshot) -> String {
        format!("{LOCAL_REFS}{id}/kept/{}", snapshot.tree.short())
    }

    pub fn is_quarantine(id: &DelegationId, name: &str) -> bool {
        name.starts_with(&format!("{LOCAL_REFS}{id}/kept/"))
    }

    /// Whether this clone keeps any snapshot of that delegation.
    pub fn has_snapshots(repo: &Repo, id: &DelegationId) -> Result<bool> {
        Ok(repo.tip(&format!("{LOCAL_REFS}{id}/snapshots"))?.is_some())
    }

    pub fn extend(&mut self, other: Self) {
        self.snapshots.extend(other.snapshots);
        self.refs.extend(other.refs);
    }

    /// All snapshots of a delegation hang from one tree, which stays out of `git log --all`.
    pub fn updates(&self, repo: &Repo, id: &DelegationId) -> Result<Vec<RefUpdate>> {
        let name = |name: &str| format!("{LOCAL_REFS}{id}/{name}");
        let mut wanted = self.refs.clone();
        if !self.snapshots.is_empty() {
            let entries: Vec<_> =
                self.snapshots.iter().map(|id| (id.to_string().into(), Some(Entry::tree(*id)))).collect();
            let all = repo.tip(&name("snapshots"))?.unwrap_or(repo.empty_tree());
            wanted.insert("snapshots".into(), repo.edit_tree(all, &entries)?);
        }
        let mut updates = Vec::new();
        for (short, new) in wanted {
            updates.extend(update_to(repo, name(&short), Some(new))?);
        }
        Ok(updates)
    }
}
