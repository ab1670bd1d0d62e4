//! Untracked files that are not what a worktree usually holds: a sandbox's stubs, and very large files.

use std::collections::BTreeSet;

use super::Capture;
use crate::{
    base::{RepoPath, Result},
    git::Repo,
};

/// From this size on, a copy in `.git` is worth a word. It is also where forges begin to warn.
pub const LARGE_BYTES: u64 = 50 << 20;

impl Repo {
    /// Whether `path` is an empty, read-only dotfile, as a host's sandbox leaves wherever it has mounted a mask.
    pub fn is_sandbox_stub(&self, path: &RepoPath) -> bool {
        let is_hidden = path.ancestors().any(|part| part.file_name().starts_with(b"."));
        let found = || path.under(self.root().ok()?).symlink_metadata().ok();
        is_hidden && found().is_some_and(|found| found.is_file() && found.len() == 0 && found.permissions().readonly())
    }

    /// Takes the stubs out of `untracked`. A file that the `earlier` snapshot holds is none, whatever it is now.
    pub(super) fn take_stubs(
        &self,
        untracked: &mut Vec<RepoPath>,
        earlier: Option<&Capture>,
    ) -> Result<BTreeSet<RepoPath>> {
        let mut stubs = BTreeSet::new();
        for path in untracked.iter().filter(|path| self.is_sandbox_stub(path)) {
            let held = earlier.map(|earlier| self.entry(earlier.snapshot.tree, path.as_bytes())).transpose()?;
            if held.flatten().is_none() {
                stubs.insert(path.clone());
            }
        }
        untracked.retain(|path| !stubs.contains(path));
        Ok(stubs)
    }
}

impl Capture {
    /// The sandbox's stubs that `earlier` lacked. No snapshot holds a stub.
    pub fn new_stubs<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = &'a RepoPath> {
        self.detail.stubs.difference(&earlier.detail.stubs)
    }

    /// The very large untracked files that it has stored, with their sizes. Only a capture that was just taken has them.
    pub fn large_files(&self) -> &[(RepoPath, u64)] {
        &self.large_files
    }
}
