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

use super::files::Suspect;
use crate::{
    base::{Entry, Mode, Oid, RepoPath, Result},
    git::{
        GixContext, Repo,
        objects::{entry, kind, ours, theirs},
    },
};

/// What an index entry holds that a tree cannot.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    AssumeUnchanged,
    SkipWorktree,
    IntentToAdd,
    /// The stages of an unresolved conflict.
    Conflict(Vec<(u32, Entry)>),
}

pub struct Index(pub gix::index::File);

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

    pub fn marks(&self, suspects: &[Suspect]) -> BTreeMap<RepoPath, Mark> {
        let mut marks = BTreeMap::new();
        let notable = Flags::ASSUME_VALID | Flags::SKIP_WORKTREE | Flags::INTENT_TO_ADD | Flags::STAGE_MASK;
        for item in self.0.entries().iter().filter(|item| item.flags.intersects(notable)) {
            let path = RepoPath::new(item.path(&self.0).to_vec());
            if item.stage() != Stage::Unconflicted {
                if let Mark::Conflict(stages) = marks.entry(path).or_insert(Mark::Conflict(Vec::new())) {
                    stages.extend(staged(item).map(|entry| (item.stage_raw(), entry)));
                }
            } else if item.flags.contains(Flags::INTENT_TO_ADD) {
                marks.insert(path, Mark::IntentToAdd);
            } else if item.flags.contains(Flags::ASSUME_VALID) {
                marks.insert(path, Mark::AssumeUnchanged);
            } else if suspects.binary_search_by(|suspect| suspect.path.cmp(&path)).is_ok() {
                // A sparse checkout marks most files so. Only those on disk are worth remembering.
                marks.insert(path, Mark::SkipWorktree);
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
                let path = RepoPath::new(path.strip_suffix(b"/").unwrap_or(path));
                tops.extend(path.ancestors().take_while(|part| part.under(root).symlink_metadata().is_err()).last());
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
        let is_current = |cache: &&CachedTree| cache.num_entries.is_some_and(|count| count as usize == items.len());
        if let Some(id) = cache.filter(is_current).map(|cache| ours(cache.id)).filter(|id| repo.has(*id)) {
            return Ok(id);
        }
        let path = |item: &gix::index::Entry| -> &[u8] { &item.path(&self.0)[depth..] };
        let mut tree = gix::objs::Tree::empty();
        while let [first, ..] = items {
            let slash = path(first).iter().position(|byte| *byte == b'/');
            let name = &path(first)[..slash.unwrap_or(path(first).len())];
            let group;
            (group, items) = items.split_at(match slash {
                Some(slash) => items.partition_point(|item| path(item).starts_with(&path(first)[..=slash])),
                None => items.iter().take_while(|item| path(item) == name).count(),
            });
            let found = match slash {
                // A sparse index holds a whole folder as one entry.
                Some(slash) if slash + 1 == path(first).len() => staged(first),
                Some(slash) => {
                    let cache = cache.and_then(|cache| cache.children.iter().find(|child| *child.name == *name));
                    Some(Entry::tree(self.write_folder(repo, group, depth + slash + 1, cache)?))
                }
                None => staged(first).filter(|_| !first.flags.contains(Flags::INTENT_TO_ADD)),
            };
            if let Some(found) = found.filter(|found| (found.mode, found.id) != (Mode::Tree, repo.empty_tree())) {
                tree.entries.push(gix::objs::tree::Entry {
                    mode: kind(found.mode).into(),
                    filename: name.into(),
                    oid: theirs(found.id),
                });
            }
        }
        tree.entries.sort();
        repo.write_object(&tree)
    }
}
