//! Finding and opening a repository.

use std::{
    cell::RefCell,
    collections::HashMap,
    path::{Path, PathBuf},
};

use super::open;
use crate::{
    base::{Error, IoContext, Oid, Result, Token},
    os::RealPath,
};

/// Every look-up in the ledger passes through the same few trees.
const OBJECT_CACHE_BYTES: usize = 2 << 20;

/// A repository, seen from one of its worktrees.
pub struct Repo {
    pub(super) gix: gix::Repository,
    git_dir: PathBuf,
    common_dir: PathBuf,
    root: Option<PathBuf>,
    pub(super) has_reftable: bool,
    pub(super) is_partial: bool,
    /// New objects stay in memory.
    pub(super) dry: bool,
    /// The sizes of the big files that a dry run has hashed.
    pub(super) unstored_sizes: RefCell<HashMap<Oid, u64>>,
    /// Objects that must reach the disk before a ref may point at them.
    pub(super) unsynced: RefCell<Vec<Oid>>,
}

impl Repo {
    /// The repository that git would use in the current folder.
    pub fn discover() -> Result<Self> {
        Self::new(open::discover()?)
    }

    /// The repository whose worktree is `root`, whatever the environment says.
    pub fn open(root: &Path) -> Result<Self> {
        Self::open_git_dir(&root.join(".git"))
    }

    /// The same repository, for another thread.
    pub fn reopen(&self) -> Result<Self> {
        Self::open_git_dir(self.git_dir())
    }

    pub(super) fn open_git_dir(git_dir: &Path) -> Result<Self> {
        Self::new(open::at(git_dir)?)
    }

    fn new(mut gix: gix::Repository) -> Result<Self> {
        gix.object_cache_size(OBJECT_CACHE_BYTES);
        let absolute = |path: &Path| path.real_path().cannot("find", path);
        let mut repo = Self {
            git_dir: absolute(gix.git_dir())?,
            common_dir: absolute(gix.common_dir())?,
            root: gix.workdir().and_then(|root| root.real_path().ok()),
            gix,
            has_reftable: false,
            is_partial: false,
            dry: false,
            unstored_sizes: RefCell::default(),
            unsynced: RefCell::default(),
        };
        repo.is_partial = repo.has_promisor();
        repo.has_reftable = match repo.setting("extensions.refStorage").as_deref() {
            None | Some("files") => false,
            Some("reftable") => true,
            // gix would read every ref as absent, which a gate would take for "no ledger".
            Some(other) => {
                return Err(Error::new(
                    Token::UnsupportedRepository,
                    format!("this release cannot read refs stored as {other}"),
                )
                .hint("Upgrade git-delta-team, or convert them with `git refs migrate --ref-format=files`."));
            }
        };
        Ok(repo)
    }

    /// The same repository, except that nothing is written to it.
    pub fn dry_run(mut self) -> Self {
        self.gix = self.gix.with_object_memory();
        self.dry = true;
        self
    }

    /// In a pre-receive hook: the same repository with the objects of the push in it, and as dry.
    ///
    /// Git holds those in quarantine and names the place in the environment, where gix does not look.
    /// The folder that links the two stores must outlive the repository.
    pub fn with_quarantine(mut self) -> Result<(Self, tempfile::TempDir)> {
        let links = tempfile::tempdir().cannot("write in", &std::env::temp_dir())?;
        if let Some(quarantine) = std::env::var_os("GIT_QUARANTINE_PATH").map(PathBuf::from) {
            let stores = [quarantine.real_path().cannot("find", &quarantine)?, self.common_dir.join("objects")];
            let list = stores.map(|store| store.into_os_string().into_encoded_bytes()).join(&b'\n');
            let (info, hash) = (links.path().join("info"), self.gix.object_hash());
            std::fs::create_dir(&info).cannot("write", &info)?;
            std::fs::write(info.join("alternates"), list).cannot("write in", &info)?;
            let store = gix::odb::at(links.path(), hash).cannot("open", &quarantine)?;
            self.gix.objects = gix::odb::memory::Proxy::new(store, hash);
            self.gix.object_cache_size(OBJECT_CACHE_BYTES);
        }
        Ok((self.dry_run(), links))
    }

    pub fn is_dry_run(&self) -> bool {
        self.dry
    }

    pub fn is_shallow(&self) -> bool {
        self.gix.is_shallow().unwrap_or(true)
    }

    /// Whether a shallow clone lacks the parents of `commit`, or it has none in such a clone.
    pub fn is_cut_at(&self, commit: Oid) -> bool {
        let is_listed = |cuts: gix::shallow::Commits| cuts.iter().any(|cut| cut.as_bytes() == commit.as_bytes());
        self.is_shallow()
            && (self.gix.shallow_commits().ok().flatten().is_none_or(is_listed)
                || self.header(commit).is_ok_and(|header| header.parents.is_empty()))
    }

    /// `other`, which writes nothing if this one does not.
    pub(super) fn with_same_dry_run(&self, other: Self) -> Self {
        if self.dry { other.dry_run() } else { other }
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// Where git runs hooks, and from where it reads a relative path in a setting.
    pub(super) fn working_dir(&self) -> &Path {
        self.root.as_deref().unwrap_or(&self.git_dir)
    }

    /// The git dir that all worktrees of this clone share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// Briefs and events are text, and must name the worktree and its branch exactly.
    pub fn require_utf8_names(&self) -> Result<()> {
        let names = [self.root()?.to_string_lossy().into_owned(), self.symbolic_ref("HEAD")?.unwrap_or_default()];
        match names.iter().find(|name| name.contains(char::REPLACEMENT_CHARACTER)) {
            Some(name) => Err(Error::new(Token::UnsupportedRepository, format!("the name {name} is not UTF-8"))
                .hint("Rename that folder or branch. The names of files in the worktree may be any bytes.")),
            None => Ok(()),
        }
    }

    pub fn root(&self) -> Result<&Path> {
        self.root.as_deref().ok_or_else(|| {
            let error = Error::new(Token::NotARepository, format!("{} has no worktree", self.git_dir.display()));
            error.hint(match self.git_dir.ends_with(".git") && self.git_dir.join("index").exists() {
                true => "If core.bare was set by mistake, `git config core.bare false` brings the worktree back.",
                false => "Run the command in a worktree; `git worktree add` makes one.",
            })
        })
    }
}
