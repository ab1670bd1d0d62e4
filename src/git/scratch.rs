//! A checkout of any tree, in a repository of its own that borrows this one's objects.
//!
//! It is no linked worktree, so the user's repository knows nothing of it, and a kill leaves nothing there.

use std::{
    fs,
    path::Path,
    time::{Duration, SystemTime},
};

use super::{Repo, plain_git};
use crate::base::{Error, IoContext, Oid, Result, Timestamp, Token};

/// A repository that may be overwritten at will.
pub struct Scratch(pub Repo);

impl Repo {
    /// Makes one in the empty `folder`.
    pub fn create_scratch(&self, folder: &Path) -> Result<Scratch> {
        let hash = format!("--object-format={}", self.gix.object_hash()).to_lowercase().replace("sha-", "sha");
        let init = plain_git(folder).args(["init", "--quiet", "--template=", &hash]).output();
        let init = init.cannot("run git in", folder)?;
        if !init.status.success() {
            let said = String::from_utf8_lossy(&init.stderr);
            return Err(Error::new(Token::GitFailed, format!("cannot make a scratch checkout: {}", said.trim())));
        }
        let (ours, theirs) = (self.common_dir(), folder.join(".git"));
        let alternates = theirs.join("objects/info/alternates");
        fs::write(&alternates, ours.join("objects").into_os_string().into_encoded_bytes())
            .cannot("write", &alternates)?;
        if self.is_shallow() {
            fs::copy(ours.join("shallow"), theirs.join("shallow")).cannot("write in", &theirs)?;
        }
        // The user's filters and line endings must apply, and not the shape of their checkout.
        let scratch = Repo::open(folder)?;
        scratch.configure("include.path", Some(&ours.join("config").to_string_lossy()))?;
        Scratch::open(folder)
    }
}

impl Scratch {
    pub fn open(folder: &Path) -> Result<Self> {
        Repo::open(folder).map(Self)
    }

    /// Makes the files exactly those of `tree`, as a commit on top of `parent`. Ignored files stay, as build caches.
    pub fn check_out(&self, tree: Oid, parent: Oid) -> Result<()> {
        let (repo, root) = (&self.0, self.0.root()?);
        let mut replaced = Vec::new();
        if let Some(head) = repo.tip("HEAD")? {
            for change in repo.changes(repo.tree_of(head)?, tree)? {
                let file = change.path.under(root);
                replaced.extend(file.symlink_metadata().and_then(|it| it.modified()).ok().map(|then| (file, then)));
            }
        }
        let commit = repo.write_commit(tree, &[parent], "Scratch checkout\n", Timestamp::now())?;
        let settings = ["core.sparseCheckout=false", "submodule.recurse=false", "core.fsync=none"].map(String::from);
        repo.git_with(&settings, "reset").args(["--quiet", "--hard", &commit.to_string()]).run()?;
        repo.git_with(&settings, "clean").arg("-ffdq").run()?;
        // Python keeps compiled code for as long as a file's size and whole second of writing stay the same.
        for (file, then) in replaced {
            let later = then + Duration::from_secs(1);
            if later > SystemTime::now() && file.symlink_metadata().is_ok_and(|found| found.is_file()) {
                fs::File::open(&file).and_then(|it| it.set_modified(later)).cannot("set the time of", &file)?;
            }
        }
        Ok(())
    }
}
