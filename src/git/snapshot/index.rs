//! The user's index, read only, and the tree that `git write-tree` would make of it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use gix::index::{
    entry::{Flags, Stage},
    extension::Tree as CachedTree,
};
use serde::{Deserialize, Serialize};

use super::files::Candidate;
use crate::{
    base::{Entry, Oid, RepoPath, Result},
    git::{
        GixContext, Repo,
        objects::{entry, from_gix, kind, to_gix},
    },
};

/// What an index entry holds that a tree cannot.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryState {
    AssumeUnchanged,
    SkipWorktree,
    IntentToAdd,
    /// The stages of an unresolved conflict.
    Conflict(Vec<(u32, Entry)>),
}

/// A worktree's index file.
pub struct Index(pub gix::index::File);

/// Git lists a sparse folder or a nested repository with a slash at its end.
pub fn listed_path(path: &[u8]) -> RepoPath {
    RepoPath::new(path.strip_suffix(b"/").unwrap_or(path))
}

pub fn staged(item: &gix::index::Entry) -> Option<Entry> {
    item.mode.to_tree_entry_mode().map(|mode| entry(mode.kind(), item.id))
}

impl Index {
    pub fn load(repo: &Repo) -> Result<Self> {
        // Git does not verify the checksum either, outside `git fsck`.
        const SKIP_CHECKSUM: bool = true;
        // By path, because a hook's GIT_INDEX_FILE may belong to another worktree.
        let path = repo.git_dir().join("index");
        gix::index::File::at_or_default(path, repo.gix.object_hash(), SKIP_CHECKSUM, Default::default())
            .map(Self)
            .trying("read the index")
    }

    pub fn paths(&self) -> impl Iterator<Item = &[u8]> {
        self.0.entries().iter().map(|item| item.path(&self.0).as_ref())
    }

    pub fn marks(&self, candidates: &[Candidate]) -> BTreeMap<RepoPath, EntryState> {
        let mut marks = BTreeMap::new();
        let notable = Flags::ASSUME_VALID | Flags::SKIP_WORKTREE | Flags::INTENT_TO_ADD | Flags::STAGE_MASK;
        for item in self.0.entries().iter().filter(|item| item.flags.intersects(notable)) {
            let path = RepoPath::new(item.path(&self.0).to_vec());
            if item.stage() != Stage::Unconflicted {
                if let EntryState::Conflict(stages) = marks.entry(path).or_insert(EntryState::Conflict(Vec::new())) {
                    stages.extend(staged(item).map(|entry| (item.stage_raw(), entry)));
                }
            } else if item.flags.contains(Flags::INTENT_TO_ADD) {
                marks.insert(path, EntryState::IntentToAdd);
            } else if item.flags.contains(Flags::ASSUME_VALID) {
                marks.insert(path, EntryState::AssumeUnchanged);
            } else if candidates.binary_search_by(|candidate| candidate.path.cmp(&path)).is_ok() {
                // A sparse checkout marks most files so. Only those on disk are worth remembering.
                marks.insert(path, EntryState::SkipWorktree);
            }
        }
        marks
    }

    /// The topmost folders and files that are skipped and not on disk. A sparse checkout has few, however large it is.
    pub fn left_out(&self, root: &Path) -> BTreeSet<RepoPath> {
        let mut tops: Vec<RepoPath> = Vec::new();
        for item in self.0.entries().iter().filter(|item| item.flags.contains(Flags::SKIP_WORKTREE)) {
            let path = item.path(&self.0);
            let rest = tops.last().and_then(|top| path.strip_prefix(top.as_bytes()));
            if !rest.is_some_and(|rest| rest.starts_with(b"/")) {
                let is_missing = |part: &RepoPath| part.under(root).symlink_metadata().is_err();
                tops.extend(listed_path(path).ancestors().take_while(is_missing).last());
            }
        }
        tops.into_iter().collect()
    }

    /// A conflicted path stands as its first stage.
    pub fn write_tree(&self, repo: &Repo) -> Result<Oid> {
        self.write_folder(repo, self.0.entries(), 0, self.0.tree())
    }

    /// `items` are the entries of one folder, whose path and slash take `depth` bytes.
    fn write_folder(
        &self,
        repo: &Repo,
        mut items: &[gix::index::Entry],
        depth: usize,
        cache: Option<&CachedTree>,
    ) -> Result<Oid> {
        if let Some(cache) = cache
            && cache.num_entries.is_some_and(|count| count as usize == items.len())
            && repo.has(from_gix(cache.id))
        {
            return Ok(from_gix(cache.id));
        }
        let path = |item: &gix::index::Entry| -> &[u8] { &item.path(&self.0)[depth..] };
        let mut tree = gix::objs::Tree::empty();
        while let [first, ..] = items {
            let slash = path(first).iter().position(|byte| *byte == b'/');
            let name = &path(first)[..slash.unwrap_or(path(first).len())];
            let count = match slash {
                Some(slash) => items.partition_point(|item| path(item).starts_with(&path(first)[..=slash])),
                None => items.iter().take_while(|item| path(item) == name).count(),
            };
            let (group, rest) = items.split_at(count);
            items = rest;
            let found = match slash {
                // A sparse index holds a whole folder as one entry.
                Some(slash) if slash + 1 == path(first).len() => staged(first),
                Some(slash) => {
                    let cache = cache.and_then(|cache| cache.children.iter().find(|child| *child.name == *name));
                    Some(Entry::tree(self.write_folder(repo, group, depth + slash + 1, cache)?))
                }
                None if first.flags.contains(Flags::INTENT_TO_ADD) => None,
                None => staged(first),
            };
            if let Some(found) = found
                && found != Entry::tree(repo.empty_tree())
            {
                tree.entries.push(gix::objs::tree::Entry {
                    mode: kind(found.mode).into(),
                    filename: name.into(),
                    oid: to_gix(found.id),
                });
            }
        }
        tree.entries.sort();
        repo.write_object(&tree)
    }
}
