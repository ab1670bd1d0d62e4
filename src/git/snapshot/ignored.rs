//! Finding ignored files that are new, without a second walk of the worktree.
//!
//! A new name changes its folder's time, so only those folders are listed. A file there that the snapshot lacks is ignored.

use std::{collections::BTreeSet, fs, time::SystemTime};

use super::Capture;
use crate::{
    base::{Entry, Mode, RepoPath, Result},
    git::Repo,
    os,
};

/// Every folder above these files, but the root.
pub fn folders_of<'a>(files: impl Iterator<Item = &'a [u8]>) -> Vec<RepoPath> {
    let (mut folders, mut last) = (BTreeSet::new(), &[][..]);
    for file in files {
        let folder = &file[..file.iter().rposition(|byte| *byte == b'/').unwrap_or(0)];
        if folder != last && !folder.is_empty() {
            folders.extend(RepoPath::new(folder).ancestors());
            last = folder;
        }
    }
    folders.into_iter().collect()
}

impl Repo {
    /// The files that have appeared `since` then beside those of `now`, and that its snapshot leaves out.
    pub fn new_files_outside(&self, now: &Capture, since: SystemTime) -> Result<BTreeSet<RepoPath>> {
        let (root, tree) = (self.root()?, now.snapshot.tree);
        let mut found = BTreeSet::new();
        for folder in now.folders.iter().map(Some).chain([None]) {
            let place = folder.map_or(root.to_owned(), |folder| folder.under(root));
            if !place.symlink_metadata().and_then(|it| it.modified()).is_ok_and(|changed| changed >= since) {
                continue;
            }
            let stored = folder.map_or(Ok(Some(Entry::tree(tree))), |folder| self.entry(tree, folder.as_bytes()))?;
            let known = self.differing([stored.filter(|entry| entry.mode == Mode::Tree), None])?;
            for item in fs::read_dir(&place).into_iter().flatten().flatten() {
                let name = RepoPath::new(item.file_name().into_encoded_bytes());
                if !known.contains_key(&name) && item.metadata().is_ok_and(|it| !it.is_dir() && is_new(&it, since)) {
                    found.insert(folder.map_or(name.clone(), |folder| folder.join(&name)));
                }
            }
        }
        found.remove(&RepoPath::new(".git"));
        Ok(found)
    }
}

/// A file that is moved keeps the times of its birth and its last edit. Only that of its inode changes.
fn is_new(file: &fs::Metadata, since: SystemTime) -> bool {
    let Ok(edited) = file.modified() else { return false };
    file.created().unwrap_or(edited) >= since || edited < since && os::inode_changed(file).is_some_and(|at| at >= since)
}
