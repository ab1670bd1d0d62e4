//! Submodules, and other repositories inside the worktree.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Capture, SnapshotOptions};
use crate::{
    base::{Change, Entry, Mode, Oid, RepoPath, Result},
    git::{RefUpdate, Repo},
};

/// The state of a repository inside the worktree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Nested {
    /// None for a repository with no commit.
    pub capture: Option<Capture>,
    /// Its uncommitted changes, staged or not, at any depth.
    #[serde(rename = "dirt")]
    uncommitted: BTreeSet<Change>,
}

impl Nested {
    pub fn capture(inner: &Repo, options: &SnapshotOptions, earlier: Option<&Self>) -> Result<Self> {
        if inner.tip("HEAD")?.is_none() {
            return Ok(Self { capture: None, uncommitted: BTreeSet::new() });
        }
        let options = SnapshotOptions { scratch: Vec::new(), ..*options };
        let capture = inner.capture(&options, earlier.and_then(|earlier| earlier.capture.as_ref()))?;
        let snapshot = &capture.snapshot;
        let mut uncommitted = capture.uncommitted_in_nested();
        uncommitted.extend(inner.changes(snapshot.head_tree, snapshot.index_tree)?);
        uncommitted.extend(inner.changes(snapshot.index_tree, snapshot.tree)?);
        if !uncommitted.is_empty() {
            inner.keep_from_gc(snapshot.id)?;
        }
        Ok(Self { capture: Some(capture), uncommitted })
    }

    pub fn entry(&self) -> Option<Entry> {
        self.capture.as_ref().map(|capture| Entry { mode: Mode::Submodule, id: capture.snapshot.head })
    }
}

impl Capture {
    fn uncommitted_in_nested(&self) -> BTreeSet<Change> {
        let mut uncommitted = BTreeSet::new();
        for (folder, nested) in &self.detail.nested {
            uncommitted
                .extend(nested.uncommitted.iter().map(|change| Change { path: folder.join(&change.path), ..*change }));
            if nested.capture.is_none() {
                uncommitted.insert(Change { path: folder.clone(), old: None, new: None });
            }
        }
        uncommitted
    }

    /// The paths inside nested repositories whose uncommitted state differs from `earlier`.
    pub fn nested_changes(&self, earlier: &Self) -> BTreeSet<RepoPath> {
        self.uncommitted_in_nested()
            .symmetric_difference(&earlier.uncommitted_in_nested())
            .map(|change| change.path.clone())
            .collect()
    }
}

impl Repo {
    /// The repository at `path`, if there is one.
    pub(super) fn nested(&self, path: &RepoPath) -> Option<Repo> {
        let folder = path.under(self.root().ok()?);
        if !folder.join(".git").exists() || folder.is_symlink() {
            return None;
        }
        Some(self.with_same_dry_run(Repo::open(&folder).ok()?))
    }

    /// Keeps an object of a nested repository from its gc. A ref in the outer one cannot.
    pub(super) fn keep_from_gc(&self, id: Oid) -> Result<()> {
        let name = format!("refs/delta/local/nested/{id}");
        if self.dry || self.tip(&name)?.is_some() {
            return Ok(());
        }
        let lock = self.lock(Duration::from_secs(30))?;
        self.update_refs(&lock, &[vec![RefUpdate { old: self.tip(&name)?, name, new: Some(id) }]])
    }
}
