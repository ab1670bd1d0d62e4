//! A worktree as git would store it, taken without touching the user's index, stash or files.

mod files;
mod ignored;
mod index;
mod nested;
mod oddities;
mod pinned_config;
mod restore;
mod untracked;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{GixContext, Pathspecs, Repo, Surroundings, joined, reflog::ReflogMark};
use crate::base::{Entry, Error, Oid, RepoPath, Result, Snapshot, Token};
use files::{Candidate, Hasher};
use index::{EntryState, Index};
use nested::Nested;
use pinned_config::PinnedGitConfig;

/// What a delegation has pinned about its snapshots.
pub struct SnapshotOptions {
    /// Pathspecs whose files are taken to be as the index has them.
    pub scratch: Vec<String>,
    /// Read every file, whatever its timestamps say.
    pub hash_all: bool,
}

/// A snapshot, with the part of it that never leaves this clone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Capture {
    pub snapshot: Snapshot,
    detail: LocalState,
    /// The folders that hold its files. Only a capture that was just taken has them.
    #[serde(skip)]
    folders: Vec<RepoPath>,
    #[serde(skip)]
    large_files: Vec<(RepoPath, u64)>,
}

/// What a comparison or a restore needs besides the trees.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct LocalState {
    #[serde(rename = "lens")]
    pinned: PinnedGitConfig,
    reflog: ReflogMark,
    branches: BTreeMap<String, Oid>,
    /// The git command whose work is in progress, such as `rebase`.
    operation: Option<String>,
    /// What the index holds beyond its tree.
    marks: BTreeMap<RepoPath, EntryState>,
    /// The folders and files that a sparse checkout keeps off the disk.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    left_out: BTreeSet<RepoPath>,
    /// `.gitignore` files that are themselves ignored, as tool caches leave them.
    #[serde(rename = "veils")]
    ignored_gitignores: BTreeSet<RepoPath>,
    nested: BTreeMap<RepoPath, Nested>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    stubs: BTreeSet<RepoPath>,
    #[serde(default)]
    surroundings: Option<Surroundings>,
}

const DETAIL: &str = "detail.json";

impl Capture {
    /// Every local branch's tip at that moment.
    pub fn branches(&self) -> &BTreeMap<String, Oid> {
        &self.detail.branches
    }

    /// None in a snapshot that an earlier release took.
    pub fn surroundings(&self) -> Option<&Surroundings> {
        self.detail.surroundings.as_ref()
    }

    pub fn operation(&self) -> Option<&str> {
        self.detail.operation.as_deref()
    }

    /// The self-ignoring `.gitignore` files that `earlier` lacked.
    pub fn new_ignored_gitignores<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = &'a RepoPath> {
        self.detail.ignored_gitignores.difference(&earlier.detail.ignored_gitignores)
    }
}

impl Repo {
    /// Takes a snapshot. Given an `earlier` one, it uses the same ignore rules and filters,
    /// so that a change to those can neither hide a write nor feign one.
    pub fn capture(&self, options: &SnapshotOptions, earlier: Option<&Capture>) -> Result<Capture> {
        let (head, mut pinned) = match earlier {
            // An orphan branch has no commit yet. It shows as a switch of branch.
            Some(earlier) => (self.tip("HEAD")?.unwrap_or(earlier.snapshot.head), earlier.detail.pinned.clone()),
            None => (self.head()?, PinnedGitConfig::current(self)?),
        };

        let listing = untracked::Listing::prepare(self, &pinned)?;
        let (index, mut candidates, mut untracked) = std::thread::scope(|threads| -> Result<_> {
            let untracked = threads.spawn(|| listing.run());
            let index = Index::load(self)?;
            let candidates = files::candidates(self.root()?, &index, &pinned, options.hash_all);
            Ok((index, candidates, joined(untracked)?))
        })?;
        if earlier.is_none() {
            pinned.allow_absent(&mut candidates);
        }
        let mut candidates = files::expand_sparse_folders(self, candidates)?;
        let marks = index.marks(&candidates);
        let folders = ignored::folders_of(index.paths().chain(untracked.paths.iter().map(RepoPath::as_bytes)));
        let stubs = self.take_stubs(&mut untracked.paths, earlier)?;
        candidates.extend(untracked.paths.into_iter().map(Candidate::untracked));

        let mut scratch = Pathspecs::new(&options.scratch)?;
        let mut hasher = Hasher::new(self, &index, &pinned);
        let mut nested = BTreeMap::new();
        let mut edits = Vec::new();
        for candidate in candidates.iter().filter(|candidate| !scratch.matches(&candidate.path)) {
            let entry = match self.nested(&candidate.path) {
                Some(inner) if inner.common_dir() == self.common_dir() => continue,
                Some(inner) => {
                    let before = earlier.and_then(|earlier| earlier.detail.nested.get(&candidate.path));
                    let found = Nested::capture(&inner, options, before)?;
                    let entry = found.entry().or(candidate.staged);
                    nested.insert(candidate.path.clone(), found);
                    entry
                }
                None => hasher.entry(candidate)?,
            };
            if entry != candidate.staged || candidate.is_placeholder {
                edits.push((candidate.path.as_bytes().to_vec(), entry));
            }
        }

        let index_tree = index.write_tree(self)?;
        let tree = self.edit_tree(index_tree, &edits)?;
        let ignored = untracked.ignored_gitignores.into_iter().filter(|path| !scratch.matches(path));
        let (large_files, surroundings) = (hasher.large_files, self.surroundings()?);
        let hooks = surroundings.hooks.iter().map(|(name, entry)| (format!("hooks/{name}").into(), Some(*entry)));
        let mut entries = Vec::from_iter(hooks);
        let detail = LocalState {
            reflog: self.reflog_mark(),
            branches: self.refs_under("refs/heads/")?,
            operation: self.operation(),
            left_out: index.left_out(self.root()?),
            ignored_gitignores: ignored.collect(),
            pinned,
            marks,
            nested,
            stubs,
            surroundings: Some(surroundings),
        };
        let parts = [
            (DETAIL, Entry::file(self.write_blob(&serde_json::to_vec(&detail).trying("encode a snapshot")?)?)),
            ("files", Entry::tree(tree)),
            ("index", Entry::tree(index_tree)),
        ];
        entries.extend(parts.map(|(name, entry)| (name.into(), Some(entry))));
        let id = self.edit_tree(self.empty_tree(), &entries)?;
        let snapshot =
            Snapshot { id, head, branch: self.symbolic_ref("HEAD")?, head_tree: self.tree_of(head)?, index_tree, tree };
        Ok(Capture { snapshot, detail, folders, large_files })
    }

    /// The capture that `snapshot` came from.
    pub fn load_capture(&self, snapshot: &Snapshot) -> Result<Capture> {
        if self.has(snapshot.id)
            && self.has(snapshot.head)
            && let Some(json) = self.read(snapshot.id, DETAIL)?
            && let Ok(detail) = serde_json::from_slice(&json)
        {
            return Ok(Capture { snapshot: snapshot.clone(), detail, folders: Vec::new(), large_files: Vec::new() });
        }
        let detail = format!("the snapshot {} is not in this clone", snapshot.id.short());
        Err(Error::new(Token::BaselineUnavailable, detail))
    }

    /// The commits that were made in this worktree after `capture`, wherever they are now.
    pub fn commits_made_after(&self, capture: &Capture) -> Vec<Oid> {
        self.commits_made_since(capture.detail.reflog)
    }

    /// Gives `earlier` the name that its branch has `now`, if that was renamed: the old name has gone, and a new one
    /// carries on from its commit.
    pub fn follow_rename(&self, earlier: &mut Capture, now: &Capture) -> Result<()> {
        let (Some(old), Some(new)) = (&earlier.snapshot.branch, &now.snapshot.branch) else { return Ok(()) };
        if now.branches().contains_key(old) || earlier.branches().contains_key(new) {
            return Ok(());
        }
        if let Some(&tip) = now.branches().get(new)
            && self.is_ancestor(earlier.snapshot.head, tip)?
        {
            earlier.detail.branches.remove(old);
            earlier.detail.branches.insert(new.clone(), earlier.snapshot.head);
            earlier.snapshot.branch = Some(new.clone());
        }
        Ok(())
    }

    /// The git command whose work is in progress, such as `rebase`.
    pub fn operation(&self) -> Option<String> {
        let markers = [
            ("rebase-merge", "rebase"),
            ("rebase-apply/applying", "am"),
            ("rebase-apply", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        for (marker, command) in markers {
            // In a reftable these two are refs like any other.
            let is_ref = self.has_reftable && ["CHERRY_PICK_HEAD", "REVERT_HEAD"].contains(&marker);
            let exists =
                if is_ref { matches!(self.tip(marker), Ok(Some(_))) } else { self.git_dir().join(marker).exists() };
            if exists {
                return Some(command.into());
            }
        }
        None
    }
}
