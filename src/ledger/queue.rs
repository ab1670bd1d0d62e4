//! Writes that wait for the lock, so that one writer syncs and moves the refs for all of them.
//!
//! A waiting write builds its commits on those of the last one that waits, and leaves a file that is named for the tip
//! that it builds on. So the files form a chain from the ledger's ref. A file counts only while its writer lives and
//! locks it. Whatever breaks the chain, the writes after the break are not recorded, and their writers start again.

use std::{
    fs::{self, File},
    io,
    path::PathBuf,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{LEDGER_REF, Ledger, NOTES_REF, layout::json_line, move_refs, tip};
use crate::{
    base::{IoContext, Oid, Result},
    git::{QueueLock, RefUpdate, Repo, WriteLock},
    policy,
};

/// Waits until this process is the clone's only writer, and every write that was waiting is on the ref.
pub fn lock(repo: &Repo) -> Result<WriteLock> {
    lock_within(repo, policy::lock_timeout(repo)?)
}

pub(super) fn lock_within(repo: &Repo, timeout: Duration) -> Result<WriteLock> {
    let lock = repo.lock_behind(repo.lock_queue(timeout)?, timeout)?;
    if folder(repo).exists() {
        record_waiting(repo, &lock);
        let _ = fs::remove_dir_all(folder(repo));
    }
    Ok(lock)
}

/// Where the ledger and the notes are.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Tips {
    pub ledger: Oid,
    pub notes: Oid,
}

/// What one write asks of whoever gets the lock.
#[derive(Serialize, Deserialize)]
pub(super) struct Write {
    pub before: Tips,
    pub after: Tips,
    /// As for [`Repo::update_refs`].
    pub groups: Vec<Vec<RefUpdate>>,
    /// Not yet synced to disk.
    pub objects: Vec<Oid>,
}

/// The end of the queue, which only this process may add to.
pub struct Queue<'r> {
    /// As it will be once the waiting writes are recorded.
    pub ledger: Ledger<'r>,
    pub(super) tips: Tips,
    pub(super) is_empty: bool,
    _lock: QueueLock,
}

/// A write of this process that is in the queue.
pub struct Waiting {
    commit: Oid,
    path: PathBuf,
    _locked: File,
}

fn folder(repo: &Repo) -> PathBuf {
    repo.common_dir().join("delta/queue")
}

fn file_after(repo: &Repo, tip: Oid) -> PathBuf {
    folder(repo).join(tip.to_string())
}

fn recorded_tips(repo: &Repo) -> Result<Option<Tips>> {
    Ok(tip::read(repo)?.zip(repo.tip(NOTES_REF)?).map(|(ledger, notes)| Tips { ledger, notes }))
}

/// The write that builds on this commit, unless its writer has died. After a power cut its objects might be torn.
fn write_after(repo: &Repo, tip: Oid) -> Option<Write> {
    let file = File::open(file_after(repo, tip)).ok()?;
    let is_held = matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
    is_held.then(|| serde_json::from_reader(io::BufReader::new(file)).ok())?
}

/// In their order.
fn writes_after(repo: &Repo, tip: Oid) -> Vec<Write> {
    std::iter::successors(write_after(repo, tip), |write| write_after(repo, write.after.ledger)).collect()
}

/// Each writer finds out for itself how its write has fared, and meets the cause of a failure when it starts again.
fn record_waiting(repo: &Repo, lock: &WriteLock) {
    let Ok(Some(mut tips)) = recorded_tips(repo) else { return };
    let (mut groups, mut objects) = (Vec::new(), Vec::new());
    for write in writes_after(repo, tips.ledger) {
        if write.before != tips {
            break;
        }
        tips = write.after;
        objects.extend(write.objects);
        for group in write.groups.into_iter().filter(|group| !group.is_empty()) {
            add_group(&mut groups, group);
        }
    }
    let own = repo.replace_unsynced(objects);
    let _ = move_refs(repo, lock, &groups);
    repo.replace_unsynced(own);
}

/// Two moves of the ledger in a row become one. With notes between them they stay apart, so that a crash can still cut
/// off only the notes of the ledger's last commit.
fn add_group(groups: &mut Vec<Vec<RefUpdate>>, group: Vec<RefUpdate>) {
    match (groups.last_mut().map(Vec::as_mut_slice), &group[..]) {
        (Some([last]), [next]) if last.name == LEDGER_REF && next.name == LEDGER_REF => last.new = next.new,
        _ => groups.push(group),
    }
}

impl<'r> Queue<'r> {
    /// None if nobody else is writing, so that there is nothing to wait for.
    pub fn join(repo: &'r Repo) -> Result<Option<Self>> {
        if !repo.has_other_writer()? {
            return Ok(None);
        }
        let lock = repo.lock_queue(policy::lock_timeout(repo)?)?;
        let Some(recorded) = recorded_tips(repo)? else { return Ok(None) };
        let last = writes_after(repo, recorded.ledger).pop();
        let tips = last.as_ref().map_or(recorded, |write| write.after);
        let ledger = Ledger::at(repo, Some(tips.ledger), LEDGER_REF)?;
        Ok(Some(Self { ledger, tips, is_empty: last.is_none(), _lock: lock }))
    }

    pub(super) fn push(self, write: &Write) -> Result<Waiting> {
        let (folder, path) = (folder(self.ledger.repo), file_after(self.ledger.repo, write.before.ledger));
        let create = || {
            fs::create_dir_all(&folder)?;
            fs::write(&path, json_line(write))?;
            let file = File::open(&path)?;
            // On Windows, only a shared lock lets others read.
            file.lock_shared().map(|()| file)
        };
        Ok(Waiting { commit: write.after.ledger, _locked: create().cannot("write", &path)?, path })
    }
}

impl Waiting {
    /// Waits for the lock, and records the queue unless another writer has. False if this write is lost.
    pub fn wait_until_recorded(self, repo: &Repo) -> Result<bool> {
        let is_on_ref = || repo.tip(LEDGER_REF)?.map_or(Ok(false), |tip| repo.is_ancestor(self.commit, tip));
        let lock = repo.lock(policy::lock_timeout(repo)?);
        if is_on_ref()? {
            return Ok(true);
        }
        record_waiting(repo, &lock?);
        is_on_ref()
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        // One that stays behind does not count, since its lock ends here.
        let _ = fs::remove_file(&self.path);
    }
}
