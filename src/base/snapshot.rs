use serde::{Deserialize, Serialize};

use super::{Oid, RepoPath};

/// A worktree at one moment, by id. The objects stay in the clone that took it.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    /// A local tree that holds all the rest, and what a revert needs beyond it.
    pub id: Oid,
    pub head: Oid,
    /// The full ref name, or none on a detached HEAD.
    pub branch: Option<String>,
    pub head_tree: Oid,
    pub index_tree: Oid,
    /// Tracked and untracked files that are not ignored, as git would store them.
    pub tree: Oid,
}

impl Snapshot {
    pub fn is_dirty(&self) -> bool {
        self.tree != self.head_tree
    }

    pub fn branch_name(&self) -> &str {
        self.branch.as_deref().map_or("a detached HEAD", |name| name.strip_prefix("refs/heads/").unwrap_or(name))
    }
}

/// Git's mode of a tree entry.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
pub enum Mode {
    #[serde(rename = "100644")]
    #[strum(serialize = "100644")]
    File,
    #[serde(rename = "100755")]
    #[strum(serialize = "100755")]
    Executable,
    #[serde(rename = "120000")]
    #[strum(serialize = "120000")]
    Symlink,
    #[serde(rename = "160000")]
    #[strum(serialize = "160000")]
    Submodule,
    #[serde(rename = "040000")]
    #[strum(serialize = "040000")]
    Tree,
}

/// What a tree holds at one path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub mode: Mode,
    pub id: Oid,
}

impl Entry {
    pub fn file(id: Oid) -> Self {
        Self { mode: Mode::File, id }
    }

    pub fn tree(id: Oid) -> Self {
        Self { mode: Mode::Tree, id }
    }

    pub fn is_blob(&self) -> bool {
        !matches!(self.mode, Mode::Submodule | Mode::Tree)
    }
}

/// One path that differs between two trees. A rename is two of these.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub struct Change {
    pub path: RepoPath,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}
