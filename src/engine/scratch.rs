//! The scratch checkout in which `witness --with` runs: what it holds, where it lies, and when it goes.
//!
//! It lies in the system's temporary folder, because test runners look for their configuration in the folders above.
//! It is kept until the delegation ends, so that a second run finds its files and its build output in place.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use super::{Context, frame, ignored_files, test_question};
use crate::{
    base::{Change, IoContext, Oid, Result, Snapshot, random, text},
    git::{Repo, Scratch},
    kernel::{CheckoutId, FromBase, Permission, PinnedPolicy, ReviewOf, Turn, WorktreeNeeds},
    ledger::Frame,
    os::{self, RealPath},
    policy::TestFiles,
    review::base,
};

const PREFIX: &str = "git-delta-scratch-";

/// The frame's folder that has a lock for each scratch checkout, and a file that says where it lies.
const POINTERS: &str = "scratch";

/// The work that a scratch run is about: the files before it and after it.
pub struct Subject {
    pub base: Oid,
    pub base_tree: Oid,
    pub head: Oid,
    pub tree: Oid,
}

impl Subject {
    /// A writer's own range, what a reviewer is judging, or with no turn the whole branch.
    pub fn of(context: &Context, worktree: &Repo, turn: Option<&Turn>, now: &Snapshot) -> Result<Self> {
        let (state, mut head, mut tree) = (&context.state, now.head, now.tree);
        let base = match turn.map(|turn| (turn, state.assignment(turn).permission)) {
            Some((turn, Permission::Write(_))) => {
                let (base, base_tree) = test_question::writers_base(worktree, state, turn, head)?;
                return Ok(Self { base, base_tree, head, tree });
            }
            Some((_, Permission::Review(ReviewOf::Commits(base, last)))) => {
                (head, tree) = (last, worktree.tree_of(last)?);
                base
            }
            Some((turn, Permission::Review(subject))) => frame::judged_commits(context, turn, subject)?.0,
            _ => base::merge_base(worktree, state, now.head, &[])?,
        };
        Ok(Self { base, base_tree: worktree.tree_of(base)?, head, tree })
    }

    /// The tree that has the tests of one side and the code of the other, and the changes that may weaken the tests.
    ///
    /// A file that only another check names, such as a linter's, is code to the command `line`.
    pub fn compose(
        &self,
        repo: &Repo,
        with: FromBase,
        policy: &PinnedPolicy,
        line: String,
    ) -> Result<(Oid, Vec<Change>)> {
        let mut tests = TestFiles::new(&policy.tests, &[line])?;
        let mut of_any_check = TestFiles::of(policy)?;
        let (mut edits, mut test_changes) = (Vec::new(), Vec::new());
        for change in repo.changes(self.base_tree, self.tree)? {
            if tests.holds(&change.path) == (with == FromBase::Tests) {
                edits.push((change.path.as_bytes().to_vec(), change.old));
            }
            if tests.may_weaken(&change) || of_any_check.may_weaken(&change) {
                test_changes.push(change);
            }
        }
        Ok((repo.edit_tree(self.tree, &edits)?, test_changes))
    }
}

/// A scratch checkout that this process has to itself.
pub struct ScratchCheckout {
    scratch: Scratch,
    pointer: PathBuf,
    _lock: File,
}

impl ScratchCheckout {
    /// Waits for any other run in the scratch checkout of `id`, whose worktree is `source`.
    pub fn open(frame: &Frame, id: &CheckoutId, source: &Repo) -> Result<Self> {
        let name = match id {
            CheckoutId::Main => "main".to_owned(),
            CheckoutId::Linked(member) => format!("member-{member}"),
        };
        let pointer = frame.make_folder(POINTERS)?.join(name);
        let lock_file = pointer.with_extension("lock");
        let lock = os::open_lock_file(&lock_file).cannot("open", &lock_file)?;
        lock.lock().cannot("lock", &lock_file)?;
        // One that a kill has left half switched is made again.
        let kept = folder_at(&pointer).filter(|folder| !busy_marker(&pointer).exists() && folder.join(".git").is_dir());
        let scratch = match kept.and_then(|folder| Scratch::open(&folder).ok()) {
            Some(scratch) => scratch,
            None => create(&pointer, source)?,
        };
        Ok(Self { scratch, pointer, _lock: lock })
    }

    pub fn repo(&self) -> &Repo {
        &self.scratch.0
    }

    /// Whether the last run has left the files alone. That is found out while `meanwhile` runs.
    pub fn is_clean_beside<T>(&self, meanwhile: impl FnOnce() -> Result<T>) -> Result<(bool, T)> {
        let folder = self.repo().root()?;
        std::thread::scope(|threads| {
            let is_clean = threads.spawn(|| Scratch::is_clean_at(folder));
            let result = meanwhile()?;
            Ok((is_clean.join().unwrap_or(false), result))
        })
    }

    /// Puts `tree` in place, with the ignored files that the policy names.
    pub fn check_out(&self, tree: Oid, head: Oid, is_clean: bool, source: &Repo, needs: &WorktreeNeeds) -> Result<()> {
        let marker = busy_marker(&self.pointer);
        File::create(&marker).cannot("write", &marker)?;
        self.scratch.check_out(tree, head, is_clean)?;
        ignored_files::provide(source, self.repo(), needs)?;
        fs::remove_file(&marker).cannot("remove", &marker)
    }
}

/// It is there while the checkout is being made or switched.
fn busy_marker(pointer: &Path) -> PathBuf {
    pointer.with_extension("busy")
}

/// A role can write to the frame, so only a folder with our name is ever used or removed.
fn folder_at(pointer: &Path) -> Option<PathBuf> {
    let folder = PathBuf::from(fs::read_to_string(pointer).ok()?);
    let is_ours = folder.is_absolute() && folder.file_name()?.to_str()?.starts_with(PREFIX) && !folder.is_symlink();
    is_ours.then_some(folder)
}

fn create(pointer: &Path, source: &Repo) -> Result<Scratch> {
    remove(pointer);
    let temporary = std::env::temp_dir();
    let folder = temporary.real_path().cannot("find", &temporary)?.join(format!("{PREFIX}{}", text::hex(&random()?)));
    File::create(busy_marker(pointer)).cannot("write beside", pointer)?;
    fs::write(pointer, folder.as_os_str().as_encoded_bytes()).cannot("write", pointer)?;
    // It will hold the user's code, and perhaps their `.env`.
    os::create_private_folder(&folder).cannot("create", &folder)?;
    source.create_scratch(&folder)
}

fn remove(pointer: &Path) {
    if let Some(folder) = folder_at(pointer) {
        // What cannot be removed is in the temporary folder, which the system clears.
        let _ = fs::remove_dir_all(folder).and_then(|()| fs::remove_file(pointer));
    }
}

/// Removes every scratch checkout of a delegation.
pub fn remove_all(frame: &Frame) {
    for pointer in fs::read_dir(frame.path(POINTERS)).into_iter().flatten().flatten() {
        remove(&pointer.path());
    }
}
