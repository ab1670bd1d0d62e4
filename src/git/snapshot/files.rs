//! Finding the tracked files that may have changed, and hashing files as `git add` would.

use std::{
    fs,
    io::{self, Read},
    path::Path,
    time::{Duration, UNIX_EPOCH},
};

use gix::{
    filter::plumbing::{Pipeline, pipeline::convert::ToGitOutcome},
    index::entry::{Flags, Stage, Stat, stat},
    objs::Find,
    worktree::stack::state::attributes::Source,
};

use super::{
    index::{Index, listed_path, staged},
    oddities::LARGE_BYTES,
    pinned_config::PinnedGitConfig,
};
use crate::{
    base::{Entry, IoContext, Mode, Oid, RepoPath, Result},
    git::{GixContext, Repo, big_files::BIG_FILE_BYTES, joined, partial::FetchingObjects},
    os,
};

/// A path whose content the index cannot vouch for.
pub struct Candidate {
    pub path: RepoPath,
    pub staged: Option<Entry>,
    /// An intent to add or a conflict: the index's tree need not hold `staged`.
    pub is_placeholder: bool,
    pub is_skipped_and_absent: bool,
}

impl Candidate {
    pub fn untracked(path: RepoPath) -> Self {
        Self { path, staged: None, is_placeholder: false, is_skipped_and_absent: false }
    }
}

/// In path order. Assume-unchanged and skip-worktree earn a file that is on disk no trust.
pub fn candidates(root: &Path, index: &Index, pinned: &PinnedGitConfig, hash_all: bool) -> Vec<Candidate> {
    const MIN_SHARE: usize = 1_000;
    let index = &index.0;
    let options = stat::Options { trust_ctime: pinned.trust_ctime, check_stat: true, use_nsec: true, use_stdev: false };
    let since = pinned.since.duration_since(UNIX_EPOCH).unwrap_or_default();
    let is_recent = |time: stat::Time| match time.nsecs {
        // A file system that keeps whole seconds may round down by two.
        0 => u64::from(time.secs) + 2 >= since.as_secs(),
        nanos => Duration::new(time.secs.into(), nanos) >= since,
    };

    let examine = |item: &gix::index::Entry| {
        let path = item.path(index);
        let found = gix::index::fs::Metadata::from_path_no_follow(&root.join(RepoPath::native(path))).ok();
        let is_skipped_and_absent = found.is_none() && item.flags.contains(Flags::SKIP_WORKTREE);
        let is_placeholder = item.flags.contains(Flags::INTENT_TO_ADD) || item.stage() != Stage::Unconflicted;
        let is_trusted = match &found {
            None => is_skipped_and_absent && pinned.may_be_absent(path),
            Some(_) if hash_all || is_placeholder || item.mode.is_submodule() || item.mode.is_sparse() => false,
            Some(found) => {
                let has_same_mode = item.mode.change_to_match_fs(found, pinned.symlinks, pinned.file_mode).is_none();
                let is_untouched =
                    |now: Stat| now.matches(&item.stat, options) && !(pinned.trust_ctime && is_recent(now.ctime));
                has_same_mode
                    && Stat::from_fs(found).is_ok_and(is_untouched)
                    && !item.stat.is_racy(index.timestamp(), options)
            }
        };
        if is_trusted {
            return None;
        }
        Some(Candidate { path: listed_path(path), staged: staged(item), is_placeholder, is_skipped_and_absent })
    };

    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let shares = index.entries().chunks(index.entries().len().div_ceil(cores).max(MIN_SHARE));
    let mut candidates: Vec<Candidate> = std::thread::scope(|threads| {
        let workers: Vec<_> =
            shares.map(|share| threads.spawn(|| share.iter().filter_map(examine).collect::<Vec<_>>())).collect();
        workers.into_iter().flat_map(joined).collect()
    });
    candidates.dedup_by(|one, other| one.path == other.path);
    candidates
}

/// A sparse index holds a folder outside the cone as one entry. Those of its files that are on disk
/// all the same are candidates.
pub fn expand_sparse_folders(repo: &Repo, candidates: Vec<Candidate>) -> Result<Vec<Candidate>> {
    let mut expanded = Vec::new();
    for candidate in candidates {
        let Some(Entry { mode: Mode::Tree, id }) = candidate.staged else {
            expanded.push(candidate);
            continue;
        };
        for file in repo.changes(repo.empty_tree(), id)? {
            let path = candidate.path.join(&file.path);
            if path.under(repo.root()?).symlink_metadata().is_ok() {
                expanded.push(Candidate { staged: file.new, ..Candidate::untracked(path) });
            }
        }
    }
    Ok(expanded)
}

/// Stores files as `git add` would. It loads the filters when it first needs them.
pub struct Hasher<'a> {
    repo: &'a Repo,
    index: &'a Index,
    pinned: &'a PinnedGitConfig,
    filters: Option<(Pipeline, gix::worktree::Stack)>,
    /// The very large untracked files that it has stored, with their sizes.
    pub large_files: Vec<(RepoPath, u64)>,
}

impl<'a> Hasher<'a> {
    pub fn new(repo: &'a Repo, index: &'a Index, pinned: &'a PinnedGitConfig) -> Self {
        Self { repo, index, pinned, filters: None, large_files: Vec::new() }
    }

    /// What `git add` would stage at this path, which is not a repository.
    pub fn entry(&mut self, Candidate { path, staged, .. }: &Candidate) -> Result<Option<Entry>> {
        let file = path.under(self.repo.root()?);
        let found = match fs::symlink_metadata(&file) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            found => found.cannot("examine", &file)?,
        };
        let staged_mode = staged.map(|staged| staged.mode);
        let (mode, id) = if found.is_symlink() {
            (Mode::Symlink, self.store(&os::link_target(&file).cannot("read", &file)?, *staged)?)
        } else if found.is_file() {
            let mode = match staged_mode {
                Some(Mode::Symlink) if !self.pinned.symlinks => Mode::Symlink,
                Some(Mode::Executable) if !self.pinned.file_mode => Mode::Executable,
                _ if self.pinned.file_mode && os::has_execute_bit(&found) => Mode::Executable,
                _ => Mode::File,
            };
            match self.filtered(path, &file) {
                // Somebody else's temporary file, gone between two looks.
                Err(_) if !file.exists() => return Ok(None),
                Err(error) => return Err(error),
                Ok(Content::Bytes(bytes)) => (mode, self.store(&bytes, *staged)?),
                Ok(Content::AsOnDisk(open)) => (mode, self.repo.write_blob_from(&open)?),
            }
        } else if found.is_dir() {
            // A submodule that is not checked out.
            return Ok(staged.filter(|staged| !staged.is_blob()));
        } else {
            // Sandboxes mask a file by mounting a device over it.
            return Ok(staged.filter(|_| os::is_device(&found)));
        };
        if staged.is_none() && found.len() >= LARGE_BYTES && self.repo.size(id)? >= LARGE_BYTES {
            self.large_files.push((path.clone(), found.len()));
        }
        Ok(Some(Entry { mode, id }))
    }

    fn store(&self, content: &[u8], staged: Option<Entry>) -> Result<Oid> {
        let id = self.repo.hash_blob(content)?;
        if staged.is_some_and(|staged| staged.id == id) && self.repo.has(id) {
            Ok(id)
        } else {
            self.repo.write_blob(content)
        }
    }

    fn filtered(&mut self, path: &RepoPath, file: &Path) -> Result<Content> {
        let (gix, index, objects) = (&self.repo.gix, &self.index.0, FetchingObjects(self.repo));
        let doing = format!("filter {path} as git would");
        let (pipeline, attributes) = match &mut self.filters {
            Some(filters) => filters,
            none => {
                let context = gix.command_context().trying(&doing)?;
                let pipeline = Pipeline::new(context, gix.object_hash(), self.pinned.filter_options(self.repo)?);
                let attributes = gix.attributes_only(index, Source::WorktreeThenIdMapping).trying(&doing)?;
                none.insert((pipeline, attributes.detach()))
            }
        };
        let attributes = attributes.at_entry(path.as_bytes(), None, &objects).trying(&doing)?;
        let outcome = pipeline.convert_to_git(
            fs::File::open(file).cannot("read", file)?,
            &RepoPath::native(path.as_bytes()),
            &mut |_, wanted| _ = attributes.matching_attributes(wanted),
            // Git leaves line endings alone in a file that is staged with CRLF.
            &mut |buffer| match index.entry_by_path(path.as_bytes().into()) {
                Some(item) => Ok(objects.try_find(&item.id, buffer)?.map(drop)),
                None => Ok(None),
            },
        );
        let is_long = |open: &fs::File| open.metadata().is_ok_and(|found| found.len() > BIG_FILE_BYTES);
        let mut content = Vec::new();
        match outcome.trying(&doing)? {
            ToGitOutcome::Unchanged(open) if is_long(&open) => return Ok(Content::AsOnDisk(open)),
            ToGitOutcome::Buffer(bytes) => content.extend(bytes),
            mut stream => drop(stream.read_to_end(&mut content).cannot("read", file)?),
        }
        Ok(Content::Bytes(content))
    }
}

/// What git would store for a file.
enum Content {
    Bytes(Vec<u8>),
    /// No filter applies, and it is too long to be held in memory.
    AsOnDisk(fs::File),
}
