//! A worktree as git would store it, taken without touching the user's index, stash or files.

mod files;
mod index;
mod lens;
mod nested;
mod restore;
mod untracked;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use lens::Sight;

use super::{GixContext, Pathspecs, Repo, joined, reflog::ReflogMark};
use crate::base::{Entry, Error, Oid, RepoPath, Result, Snapshot, Token};
use files::{Hasher, Suspect};
use index::{Index, Mark};
use lens::Lens;
use nested::Nested;

/// A snapshot, with the part of it that never leaves this clone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Capture {
    pub snapshot: Snapshot,
    detail: Detail,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Detail {
    lens: Lens,
    reflog: ReflogMark,
    branches: BTreeMap<String, Oid>,
    /// The git command whose work is in progress, such as `rebase`.
    operation: Option<String>,
    /// What the index holds beyond its tree.
    marks: BTreeMap<RepoPath, Mark>,
    /// The folders and files that a sparse checkout keeps off the disk.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    left_out: BTreeSet<RepoPath>,
    /// `.gitignore` files that are themselves ignored, as tool caches leave them.
    veils: BTreeSet<RepoPath>,
    nested: BTreeMap<RepoPath, Nested>,
}

const DETAIL: &str = "detail.json";

impl Capture {
    /// Every local branch's tip at that moment.
    pub fn branches(&self) -> &BTreeMap<String, Oid> {
        &self.detail.branches
    }

    pub fn operation(&self) -> Option<&str> {
        self.detail.operation.as_deref()
    }

    /// The self-ignoring `.gitignore` files that `earlier` lacked.
    pub fn new_veils<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = &'a RepoPath> {
        self.detail.veils.difference(&earlier.detail.veils)
    }
}

impl Repo {
    /// Takes a snapshot. Given an `earlier` one, it looks through the same ignore rules and filters,
    /// so that a change to those can neither hide a write nor feign one.
    pub fn capture(&self, sight: &Sight, earlier: Option<&Capture>) -> Result<Capture> {
        // An orphan branch has no commit yet. It shows as a switch of branch.
        let head =
            self.tip("HEAD")?.or(earlier.map(|earlier| earlier.snapshot.head)).map_or_else(|| self.head(), Ok)?;
        let mut lens = earlier.map_or_else(|| Lens::current(self), |earlier| Ok(earlier.detail.lens.clone()))?;

        let listing = untracked::Listing::prepare(self, &lens)?;
        let (index, mut suspects, untracked) = std::thread::scope(|threads| -> Result<_> {
            let untracked = threads.spawn(|| listing.run());
            let index = Index::load(self)?;
            let suspects = files::suspects(self.root()?, &index, &lens, sight.hash_all);
            Ok((index, suspects, joined(untracked)?))
        })?;
        if earlier.is_none() {
            lens.excuse_absences(&mut suspects);
        }
        let mut suspects = files::expand_sparse_folders(self, suspects)?;
        let marks = index.marks(&suspects);
        suspects.extend(untracked.paths.into_iter().map(Suspect::untracked));

        let mut scratch = Pathspecs::new(&sight.scratch)?;
        let mut hasher = Hasher::new(self, &index, &lens);
        let mut nested = BTreeMap::new();
        let mut edits = Vec::new();
        for suspect in suspects.iter().filter(|suspect| !scratch.matches(&suspect.path)) {
            let entry = match self.nested(&suspect.path) {
                Some(inner) if inner.common_dir() == self.common_dir() => continue,
                Some(inner) => {
                    let before = earlier.and_then(|earlier| earlier.detail.nested.get(&suspect.path));
                    let found = Nested::capture(&inner, sight, before)?;
                    let entry = found.entry().or(suspect.staged);
                    nested.insert(suspect.path.clone(), found);
                    entry
                }
                None => hasher.entry(suspect)?,
            };
            if entry != suspect.staged || suspect.is_placeholder {
                edits.push((suspect.path.as_bytes().to_vec(), entry));
            }
        }

        let index_tree = index.write_tree(self)?;
        let tree = self.edit_tree(index_tree, &edits)?;
        let detail = Detail {
            reflog: self.reflog_mark(),
            branches: self.refs_under("refs/heads/")?,
            operation: self.operation(),
            left_out: index.left_out(self.root()?),
            veils: untracked.veils.into_iter().filter(|veil| !scratch.matches(veil)).collect(),
            lens,
            marks,
            nested,
        };
        let parts = [
            (DETAIL, Entry::file(self.write_blob(&serde_json::to_vec(&detail).trying("encode a snapshot")?)?)),
            ("files", Entry::tree(tree)),
            ("index", Entry::tree(index_tree)),
        ];
        let id = self.edit_tree(self.empty_tree(), &parts.map(|(name, entry)| (name.into(), Some(entry))))?;
        let snapshot =
            Snapshot { id, head, branch: self.symbolic_ref("HEAD")?, head_tree: self.tree_of(head)?, index_tree, tree };
        Ok(Capture { snapshot, detail })
    }

    /// The capture that `snapshot` came from.
    pub fn recall(&self, snapshot: &Snapshot) -> Result<Capture> {
        let gone = || {
            Error::new(Token::BaselineUnavailable, format!("the snapshot {} is not in this clone", snapshot.id.short()))
        };
        if ![snapshot.id, snapshot.head].into_iter().all(|id| self.has(id)) {
            return Err(gone());
        }
        let detail = self.read(snapshot.id, DETAIL)?.and_then(|json| serde_json::from_slice(&json).ok());
        Ok(Capture { snapshot: snapshot.clone(), detail: detail.ok_or_else(gone)? })
    }

    /// The commits that were made in this worktree after `capture`, wherever they are now.
    pub fn commits_made_after(&self, capture: &Capture) -> Vec<Oid> {
        self.commits_made_since(capture.detail.reflog)
    }

    fn operation(&self) -> Option<String> {
        let signs = [
            ("rebase-merge", "rebase"),
            ("rebase-apply/applying", "am"),
            ("rebase-apply", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        // In a reftable the last two are refs like any other.
        let is_ref = |sign: &str| self.has_reftable && ["CHERRY_PICK_HEAD", "REVERT_HEAD"].contains(&sign);
        let shows = |sign| {
            if is_ref(sign) { matches!(self.tip(sign), Ok(Some(_))) } else { self.git_dir().join(sign).exists() }
        };
        signs.into_iter().find(|(sign, _)| shows(sign)).map(|(_, command)| command.into())
    }
}
