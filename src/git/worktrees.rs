//! The worktrees of a clone, and the random ids by which the ledger knows them.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{GixContext, Repo, WriteLock};
use crate::{
    base::{IoContext, Oid, RepoPath, Result},
    os::{self, RealPath},
};

const CLONE_ID: &str = "delta/clone";
const WORKTREE_ID: &str = "delta/worktree";

/// A worktree that has held a delegation.
pub struct KnownWorktree {
    pub id: String,
    git_dir: PathBuf,
}

/// A linked worktree, as its git dir describes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedWorktree {
    pub root: String,
    /// A full ref name, or a commit.
    pub checked_out: Option<String>,
    /// The id by which the ledger knows it, if it does.
    pub id: Option<String>,
}

fn read_id(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().to_owned())
}

/// The id at `path`, which becomes `fresh` if there is none. Of several racing writers one wins.
fn claim_id(path: &Path, fresh: String) -> Result<String> {
    if let Some(id) = read_id(path) {
        return Ok(id);
    }
    let folder = path.parent().unwrap_or(path);
    let claim = || {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        writeln!(file, "{fresh}")?;
        os::sync_to_disk(&[file.path().into()], &[])?;
        file.persist_noclobber(path).map(drop).map_err(|failed| failed.error)
    };
    let written = claim().cannot("write", path);
    match read_id(path) {
        Some(winner) => Ok(winner),
        None => written.map(|()| fresh),
    }
}

impl Repo {
    pub fn worktree_id(&self) -> Option<String> {
        read_id(&self.git_dir().join(WORKTREE_ID))
    }

    pub fn clone_id(&self) -> Option<String> {
        read_id(&self.common_dir().join(CLONE_ID))
    }

    pub fn claim_clone_id(&self, fresh: String) -> Result<String> {
        claim_id(&self.common_dir().join(CLONE_ID), fresh)
    }

    pub fn claim_worktree_id(&self, fresh: String) -> Result<String> {
        claim_id(&self.git_dir().join(WORKTREE_ID), fresh)
    }

    fn git_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let linked = fs::read_dir(self.common_dir().join("worktrees")).into_iter().flatten().flatten();
        [self.common_dir().to_owned()].into_iter().chain(linked.map(|entry| entry.path()))
    }

    /// Every worktree whose folder is there, whether or not it has held a delegation.
    pub fn worktrees(&self) -> Vec<Repo> {
        let mut all: Vec<_> = self.git_dirs().filter_map(|git_dir| self.open_present(&git_dir)).collect();
        all.sort_by(|one, other| one.root().ok().cmp(&other.root().ok()));
        all
    }

    /// The linked worktrees whose folders are there, by the names of their git dirs. It opens none of them.
    pub fn linked_worktrees(&self) -> std::collections::BTreeMap<String, ListedWorktree> {
        let listed = |git_dir: PathBuf| {
            let link = git_dir.join(read_id(&git_dir.join("gitdir"))?).real_path().ok()?;
            let (root, id) = (link.parent()?.display().to_string(), read_id(&git_dir.join(WORKTREE_ID)));
            let worktree = ListedWorktree { root, checked_out: self.head_in(&git_dir), id };
            Some((git_dir.file_name()?.to_string_lossy().into_owned(), worktree))
        };
        self.git_dirs().skip(1).filter_map(listed).collect()
    }

    /// What the clone's first worktree has checked out, as in [`ListedWorktree`].
    pub fn main_worktree_head(&self) -> Option<String> {
        self.head_in(self.common_dir())
    }

    fn head_in(&self, git_dir: &Path) -> Option<String> {
        if !self.has_reftable {
            return Some(read_id(&git_dir.join("HEAD"))?.trim_start_matches("ref: ").to_owned());
        }
        let worktree = match git_dir == self.common_dir() {
            true => "main-worktree".into(),
            false => format!("worktrees/{}", git_dir.file_name()?.display()),
        };
        let name = format!("{worktree}/HEAD");
        self.symbolic_ref(&name).ok()?.or_else(|| Some(self.tip(&name).ok()??.to_string()))
    }

    /// The root of the worktree that has `branch` checked out, if any has.
    pub fn worktree_on(&self, branch: &str) -> Option<String> {
        if self.main_worktree_head().as_deref() == Some(branch) {
            return Some(Repo::open_git_dir(self.common_dir()).ok()?.root().ok()?.display().to_string());
        }
        self.linked_worktrees().into_values().find(|it| it.checked_out.as_deref() == Some(branch)).map(|it| it.root)
    }

    /// The folder that holds the clone's `.git`, if `id` is that of the clone's first worktree.
    pub fn folder_around_git_dir(&self, id: &str) -> Option<&Path> {
        let git_dir = self.common_dir();
        git_dir
            .parent()
            .filter(|_| git_dir.ends_with(".git") && read_id(&git_dir.join(WORKTREE_ID)).as_deref() == Some(id))
    }

    pub fn known_worktrees(&self) -> Vec<KnownWorktree> {
        self.git_dirs()
            .filter_map(|git_dir| Some(KnownWorktree { id: read_id(&git_dir.join(WORKTREE_ID))?, git_dir }))
            .collect()
    }

    /// None if the worktree's folder is gone.
    pub fn open_known_worktree(&self, checkout: &KnownWorktree) -> Option<Repo> {
        self.open_present(&checkout.git_dir)
    }

    fn open_present(&self, git_dir: &Path) -> Option<Repo> {
        let repo = Repo::open_git_dir(git_dir).ok()?;
        repo.root().is_ok_and(|root| root.join(".git").exists()).then(|| self.with_same_dry_run(repo))
    }

    pub fn open_worktree(&self, id: &str) -> Option<Repo> {
        self.known_worktrees()
            .iter()
            .filter(|checkout| checkout.id == id)
            .find_map(|checkout| self.open_known_worktree(checkout))
    }

    /// The root of the clone's first worktree, or of this one in a bare clone.
    pub fn main_root(&self) -> Result<PathBuf> {
        if self.git_dir() == self.common_dir() {
            return Ok(self.root()?.to_owned());
        }
        let main = Repo::open_git_dir(self.common_dir())?;
        Ok(main.root().or(self.root())?.to_owned())
    }

    /// A `branch` that exists is moved to `start`.
    pub fn add_worktree(&self, lock: &WriteLock, path: &Path, branch: &str, start: Oid) -> Result<Repo> {
        // A worktree that is half registered fails `git fsck`, while one that is half checked out harms nothing.
        let add = self.git("worktree").in_own_process_group().args(["add", "--quiet", "--no-checkout", "-B", branch]);
        // Git's own `worktree add` can fail while another is half done.
        lock.shared_with_child(|| add.arg(path).arg(start.to_string()).run())?;
        let there = Repo::open(path)?;
        there.git("read-tree").args(["--reset", "-u", "--no-recurse-submodules", "HEAD"]).run()?;
        Ok(there)
    }

    /// Git refuses if it is locked or has changes. Its branch stays.
    pub fn remove_worktree(&self, path: &Path) -> Result<()> {
        self.git("worktree").arg("remove").arg(path).run().map(drop)
    }

    /// Removes it with all that is in it. Its branch stays. A worktree whose folder is gone is only forgotten.
    pub fn discard_worktree(&self, lock: &WriteLock, path: &Path) -> Result<()> {
        let remove = self.git("worktree").in_own_process_group().args(["remove", "--force"]).arg(path);
        lock.shared_with_child(|| remove.run()).map(drop)
    }

    /// Git refuses unless the branch is still at `tip`.
    pub fn delete_branch(&self, branch: &str, tip: Oid) -> Result<()> {
        self.git("update-ref").args(["-d", &format!("refs/heads/{branch}"), &tip.to_string()]).run().map(drop)
    }

    pub fn is_locked(&self) -> bool {
        self.git_dir().join("locked").exists()
    }

    /// Untracked files count, whatever the user's settings say.
    pub fn has_changes(&self) -> Result<bool> {
        let status = self.git("status").args(["--porcelain", "--untracked-files=normal", "--ignore-submodules=none"]);
        Ok(!status.run()?.is_empty())
    }

    /// Undoes `add_worktree`. Git refuses if anything was changed or committed there.
    pub fn remove_new_worktree(&self, path: &Path, branch: &str, start: Oid) -> Result<()> {
        self.remove_worktree(path)?;
        self.delete_branch(branch, start)
    }

    /// The other worktree that has `branch` checked out.
    pub(super) fn checked_out_elsewhere(&self, branch: &str) -> Result<Option<PathBuf>> {
        let listing = self.git("worktree").args(["list", "--porcelain", "-z"]).run()?;
        let mut worktree = PathBuf::new();
        for record in super::process::records(&listing) {
            if let Some(path) = record.strip_prefix(b"worktree ") {
                worktree = RepoPath::native(path);
            } else if record.strip_prefix(b"branch ") == Some(branch.as_bytes()) && worktree != self.root()? {
                return Ok(Some(worktree));
            }
        }
        Ok(None)
    }

    /// The folder in which git looks for this worktree's hooks.
    pub fn hooks_folder(&self) -> Result<PathBuf> {
        let configured = self.gix.config_snapshot().trusted_path("core.hooksPath");
        Ok(match configured.trying("read core.hooksPath")? {
            Some(path) => self.working_dir().join(path),
            None => self.common_dir().join("hooks"),
        })
    }
}
