//! What a clone holds around a worktree: its settings, hooks, stash and other worktrees. It takes a few file reads.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::{Repo, config::ConfigScope, reftable, worktrees::ListedWorktree};
use crate::{
    base::{Entry, Mode, Oid, Result},
    os,
};

/// The things outside a worktree that somebody at work in it could harm.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Surroundings {
    pub settings: BTreeMap<ConfigScope, BTreeMap<String, Vec<String>>>,
    /// The files of the clone's own hooks folder, by name.
    pub hooks: BTreeMap<String, Entry>,
    /// When `init` or `uninstall` last ran, since those change hooks on purpose.
    pub set_up_at: Option<SystemTime>,
    pub stash: Vec<StashEntry>,
    /// By the names of their git dirs, which a move keeps.
    pub worktrees: BTreeMap<String, ListedWorktree>,
}

/// One entry of `git stash list`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StashEntry {
    pub commit: Oid,
    pub message: String,
}

impl Repo {
    pub(super) fn surroundings(&self) -> Result<Surroundings> {
        Ok(Surroundings {
            settings: self.settings_by_scope(),
            hooks: self.store_hooks()?,
            set_up_at: self.push_gate_marker().metadata().and_then(|found| found.modified()).ok(),
            stash: self.stash(),
            worktrees: self.linked_worktrees(),
        })
    }

    /// The file that says whether this clone is meant to have the push gate.
    pub fn push_gate_marker(&self) -> PathBuf {
        self.common_dir().join("delta/push-gate")
    }

    /// No commit holds a hook, so its blob is the only way back to it.
    fn store_hooks(&self) -> Result<BTreeMap<String, Entry>> {
        let mut hooks = BTreeMap::new();
        for item in fs::read_dir(self.common_dir().join("hooks")).into_iter().flatten().flatten() {
            // Git's samples and a manager's backups have a suffix, and no hook has.
            let Some(name) = item.file_name().into_string().ok().filter(|name| !name.contains('.')) else { continue };
            let Some((mode, content)) = read_hook(&item.path()) else { continue };
            let id = self.hash_blob(&content)?;
            hooks.insert(name, Entry { mode, id: if self.has(id) { id } else { self.write_blob(&content)? } });
        }
        Ok(hooks)
    }

    fn stash(&self) -> Vec<StashEntry> {
        let log = if self.has_reftable {
            reftable::reflog(self, "refs/stash", false).join("\n")
        } else {
            String::from_utf8_lossy(&fs::read(self.common_dir().join("logs/refs/stash")).unwrap_or_default()).into()
        };
        let entry = |line: &str| {
            let (ids, message) = line.split_once('\t')?;
            Some(StashEntry { commit: ids.split(' ').nth(1)?.parse().ok()?, message: message.into() })
        };
        log.lines().filter_map(entry).collect()
    }
}

/// None for a folder, and for a compiled program, which is too large to read at every turn.
fn read_hook(file: &Path) -> Option<(Mode, Vec<u8>)> {
    const MAX_BYTES: u64 = 256 << 10;
    let found = file.symlink_metadata().ok()?;
    if found.is_symlink() {
        return Some((Mode::Symlink, os::link_target(file).ok()?));
    }
    if !found.is_file() || found.len() > MAX_BYTES {
        return None;
    }
    let mode = if os::has_execute_bit(&found) { Mode::Executable } else { Mode::File };
    Some((mode, fs::read(file).ok()?))
}
