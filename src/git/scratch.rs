//! A checkout of any tree, in a repository of its own that borrows this one's objects.
//!
//! It is no linked worktree, so the user's repository knows nothing of it, and a kill leaves nothing there.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant, SystemTime},
};

use super::{Capture, Repo, SnapshotOptions, plain_git, process::Git};
use crate::{
    base::{Error, IoContext, Oid, Result, Timestamp, Token},
    os,
};

/// A first checkout that takes longer has written thousands of files within a second.
const LARGE_CHECKOUT: Duration = Duration::from_millis(500);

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
        // Cargo's output goes to `target` there, wherever the user has theirs.
        let rules = [fs::read(ours.join("info/exclude")).unwrap_or_default(), b"\n/target/\n".into()].concat();
        fs::create_dir_all(theirs.join("info"))
            .and_then(|()| fs::write(theirs.join("info/exclude"), rules))
            .cannot("write in", &theirs)?;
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
    ///
    /// `is_clean` is what [`Self::is_clean_at`] says of it.
    pub fn check_out(&self, tree: Oid, parent: Oid, is_clean: bool) -> Result<()> {
        let (repo, last) = (&self.0, self.0.tip("HEAD")?);
        let changes = last.map_or(Ok(Vec::new()), |last| repo.changes(repo.tree_of(last)?, tree))?;
        let mut replaced = Vec::new();
        for change in &changes {
            let file = change.path.under(repo.root()?);
            replaced.extend(file.symlink_metadata().and_then(|it| it.modified()).ok().map(|then| (file, then)));
        }

        let commit = repo.write_commit(tree, &[parent], "Scratch checkout\n", Timestamp::now())?.to_string();
        let changes_ignore_rules = changes.iter().any(|change| change.path.file_name() == b".gitignore");
        match last {
            // One look at the files costs half of what `reset` and `clean` do, and most commands leave them as they were.
            Some(last) if !changes_ignore_rules && is_clean => {
                if !changes.is_empty() {
                    self.git("read-tree").args(["--reset", "-u", &last.to_string(), &commit]).run()?;
                }
                self.git("update-ref").args(["HEAD", &commit]).run()?;
            }
            _ => {
                let began = Instant::now();
                self.git("reset").args(["--quiet", "--hard", &commit]).run()?;
                self.git("clean").arg("-ffdq").run()?;
                if last.is_none() && began.elapsed() > LARGE_CHECKOUT {
                    self.settle_index()?;
                }
            }
        }
        replaced.iter().try_for_each(|(file, then)| make_newer(file, *then))
    }

    /// Git reads again each file that is as new as its index, to the second. That is better done once, now.
    fn settle_index(&self) -> Result<()> {
        let into_the_second = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_millis();
        std::thread::sleep(Duration::from_millis((1_020 - into_the_second).into()));
        self.git("update-index").args(["-q", "--refresh"]).run().map(drop)
    }

    /// Whether the files in `folder` are just those of its HEAD. It takes a path, so that another thread can ask.
    pub fn is_clean_at(folder: &Path) -> bool {
        let options = SnapshotOptions { scratch: Vec::new(), hash_all: false };
        let now = Repo::open(folder).and_then(|repo| repo.capture(&options, None));
        now.is_ok_and(|Capture { snapshot, .. }| !snapshot.is_dirty() && snapshot.index_tree == snapshot.head_tree)
    }

    fn git(&self, verb: &str) -> Git {
        let settings =
            ["core.sparseCheckout=false", "submodule.recurse=false", "core.fsync=none", "index.skipHash=true"];
        self.0.git_with(&settings.map(String::from), verb)
    }
}

/// Python keeps compiled code for as long as a file's size and the whole second of its writing stay the same.
fn make_newer(file: &Path, than: SystemTime) -> Result<()> {
    let later = than + Duration::from_secs(1);
    if later > SystemTime::now() && file.symlink_metadata().is_ok_and(|found| found.is_file()) {
        os::set_modified(file, later).cannot("set the time of", file)?;
    }
    Ok(())
}
