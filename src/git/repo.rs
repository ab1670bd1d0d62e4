//! Finding and opening a repository.

use std::{
    cell::RefCell,
    path::{Path, PathBuf},
};

use super::{GixContext, causes, config};
use crate::base::{Error, IoContext, Oid, Result, Token};

/// A repository, seen from one of its worktrees.
pub struct Repo {
    pub(super) gix: gix::Repository,
    git_dir: PathBuf,
    common_dir: PathBuf,
    root: Option<PathBuf>,
    /// New objects stay in memory.
    pub(super) dry: bool,
    /// Objects that must reach the disk before a ref may point at them.
    pub(super) unsynced: RefCell<Vec<Oid>>,
}

impl Repo {
    /// The repository that git would use in the current folder.
    pub fn discover() -> Result<Self> {
        let upwards = gix::discover::upwards::Options { match_ceiling_dir_or_error: false, ..Default::default() };
        let found = gix::ThreadSafeRepository::discover_with_environment_overrides_opts(".", upwards, |options, _| {
            config::with_overrides(options)
        })
        .map_err(|error| {
            Error::new(Token::NotARepository, format!("no usable git repository here: {}", causes(&error)))
                .hint("Run the command inside a git repository, or name one with -C FOLDER.")
        })?;
        Self::new(found.to_thread_local())
    }

    /// The repository whose worktree is `root`, whatever the environment says.
    pub fn open(root: &Path) -> Result<Self> {
        Self::open_git_dir(&root.join(".git"))
    }

    pub(super) fn open_git_dir(git_dir: &Path) -> Result<Self> {
        let options = config::with_overrides(gix::open::Options::default()).open_path_as_is(true);
        Self::new(gix::open_opts(git_dir, options).trying(&format!("open {}", git_dir.display()))?)
    }

    fn new(mut gix: gix::Repository) -> Result<Self> {
        // Every look-up in the ledger passes through the same few trees.
        gix.object_cache_size(2 << 20);
        let absolute = |path: &Path| path.canonicalize().cannot("find", path);
        let repo = Self {
            git_dir: absolute(gix.git_dir())?,
            common_dir: absolute(gix.common_dir())?,
            root: gix.workdir().and_then(|root| root.canonicalize().ok()),
            gix,
            dry: false,
            unsynced: RefCell::default(),
        };
        // gix reads every ref of a reftable repository as absent, which a gate would take for "no ledger".
        if repo.setting("extensions.refStorage").is_some_and(|format| format != "files") {
            return Err(Error::new(
                Token::UnsupportedRepository,
                "this repository stores its refs in reftable, which is not supported",
            )
            .hint(
                "Convert it with `git refs migrate --ref-format=files`, or use a clone made with --ref-format=files.",
            ));
        }
        Ok(repo)
    }

    /// The same repository, except that nothing is written to it.
    pub fn dry(mut self) -> Self {
        self.gix = self.gix.with_object_memory();
        self.dry = true;
        self
    }

    /// Another repository, as dry as this one.
    pub(super) fn alike(&self, other: Self) -> Self {
        if self.dry { other.dry() } else { other }
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// The git dir that all worktrees of this clone share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    pub fn root(&self) -> Result<&Path> {
        self.root.as_deref().ok_or_else(|| {
            Error::new(Token::NotARepository, format!("{} has no worktree", self.git_dir.display()))
                .hint("Run the command in a worktree; `git worktree add` makes one.")
        })
    }
}
