//! Submodules, and other repositories inside the worktree.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Capture, Sight};
use crate::{
    base::{Change, Entry, Mode, Oid, RepoPath, Result},
    git::{RefUpdate, Repo},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Nested {
    /// None for a repository with no commit.
    pub capture: Option<Capture>,
    /// Its uncommitted changes, staged or not, at any depth.
    dirt: BTreeSet<Change>,
}

impl Nested {
    pub fn capture(inner: &Repo, sight: &Sight, earlier: Option<&Self>) -> Result<Self> {
        if inner.tip("HEAD")?.is_none() {
            return Ok(Self { capture: None, dirt: BTreeSet::new() });
        }
        let sight = Sight { scratch: Vec::new(), ..*sight };
        let capture = inner.capture(&sight, earlier.and_then(|earlier| earlier.capture.as_ref()))?;
        let snapshot = &capture.snapshot;
        let mut dirt = capture.nested_dirt();
        dirt.extend(inner.changes(snapshot.head_tree, snapshot.index_tree)?);
        dirt.extend(inner.changes(snapshot.index_tree, snapshot.tree)?);
        if !dirt.is_empty() {
            inner.keep(snapshot.id)?;
        }
        Ok(Self { capture: Some(capture), dirt })
    }

    pub fn entry(&self) -> Option<Entry> {
        self.capture.as_ref().map(|capture| Entry { mode: Mode::Submodule, id: capture.snapshot.head })
    }
}

impl Capture {
    fn nested_dirt(&self) -> BTreeSet<Change> {
        let mut dirt = BTreeSet::new();
        for (folder, nested) in &self.detail.nested {
            dirt.extend(nested.dirt.iter().map(|change| Change { path: folder.join(&change.path), ..*change }));
            if nested.capture.is_none() {
                dirt.insert(Change { path: folder.clone(), old: None, new: None });
            }
        }
        dirt
    }

    /// The paths inside nested repositories whose uncommitted state differs from `earlier`.
    pub fn nested_changes(&self, earlier: &Self) -> BTreeSet<RepoPath> {
        self.nested_dirt().symmetric_difference(&earlier.nested_dirt()).map(|change| change.path.clone()).collect()
    }
}

impl Repo {
    /// The repository at `path`, if there is one.
    pub(super) fn nested(&self, path: &RepoPath) -> Option<Repo> {
        let folder = path.under(self.root().ok()?);
        let is_repository = folder.join(".git").exists() && !folder.is_symlink();
        is_repository.then(|| Repo::open(&folder).ok().map(|inner| self.alike(inner)))?
    }

    /// Keeps an object of a nested repository from its gc. A ref in the outer one cannot.
    pub(super) fn keep(&self, id: Oid) -> Result<()> {
        let name = format!("refs/delta/local/nested/{id}");
        if self.dry || self.tip(&name)?.is_some() {
            return Ok(());
        }
        let lock = self.lock(Duration::from_secs(30))?;
        self.update_refs(&lock, &[vec![RefUpdate { old: self.tip(&name)?, name, new: Some(id) }]])
    }
}
