//! Locks for all worktrees of a clone. The operating system releases one when its process ends, however it ends.

use std::{
    fs::{self, File},
    io::ErrorKind,
    path::PathBuf,
    sync::mpsc,
    time::Duration,
};

use super::Repo;
use crate::{
    base::{Error, IoContext, Result, Token},
    os,
};

const WRITE: &str = "lock";
const QUEUE: &str = "queue-lock";

/// Proof that only this process moves the clone's refs.
pub struct WriteLock {
    file: File,
    _queue: Option<QueueLock>,
}

/// Proof that only this process builds on the ledger's last commit. Whoever needs the write lock too takes this first.
pub struct QueueLock {
    _file: File,
}

impl WriteLock {
    /// A child that `start` starts holds the lock too, so that it cannot outlive us and move a ref behind the next writer's back.
    pub(super) fn shared_with_child<T>(&self, start: impl FnOnce() -> T) -> T {
        os::shared_with_children(&self.file, start)
    }
}

/// Proof that only this process talks to the remote. It is apart, so that no write waits for the network.
/// Whoever needs both takes this one first.
pub struct SyncLock {
    _file: File,
}

impl Repo {
    pub fn lock(&self, timeout: Duration) -> Result<WriteLock> {
        Ok(WriteLock { file: self.acquire(WRITE, timeout)?, _queue: None })
    }

    pub fn lock_queue(&self, timeout: Duration) -> Result<QueueLock> {
        Ok(QueueLock { _file: self.acquire(QUEUE, timeout)? })
    }

    /// Holds both until it is dropped.
    pub fn lock_behind(&self, queue: QueueLock, timeout: Duration) -> Result<WriteLock> {
        Ok(WriteLock { _queue: Some(queue), ..self.lock(timeout)? })
    }

    /// It may be out of date at once.
    pub fn has_other_writer(&self) -> Result<bool> {
        Ok(self.lock_file(QUEUE)?.0.try_lock().is_err() || self.lock_file(WRITE)?.0.try_lock().is_err())
    }

    pub fn lock_sync(&self, timeout: Duration) -> Result<SyncLock> {
        Ok(SyncLock { _file: self.acquire("sync-lock", timeout)? })
    }

    fn lock_file(&self, name: &str) -> Result<(File, PathBuf)> {
        let folder = self.common_dir().join("delta");
        let path = folder.join(name);
        match fs::create_dir_all(&folder).and_then(|()| os::open_lock_file(&path)) {
            Err(cause) if matches!(cause.kind(), ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied) => {
                let detail = format!("cannot write in {}: {cause}", self.common_dir().display());
                Err(Error::new(Token::GitReadOnly, detail).hint(
                    "If a sandbox such as Codex's keeps it read-only, call the MCP tool of the same name, which \
                     `git-delta-team init --host codex` sets up. A delegation that starts there has delta.sandboxed \
                     pinned: `validate` commits for its writers, and `witness` leaves a receipt. Otherwise check the \
                     folder's permissions.",
                ))
            }
            opened => opened.cannot("open", &path).map(|file| (file, path)),
        }
    }

    /// For before a snapshot, which would fail with a less useful message.
    pub fn require_writable(&self) -> Result<()> {
        self.lock_file(WRITE).map(drop)
    }

    fn acquire(&self, name: &str, timeout: Duration) -> Result<File> {
        let (file, path) = self.lock_file(name)?;
        if file.try_lock().is_ok() {
            return Ok(file);
        }
        // Blocking keeps the kernel's queue, where polling would starve a writer. It has no time-out, so a thread waits.
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(file.lock().map(|()| file)));
        match receiver.recv_timeout(timeout) {
            Ok(locked) => locked.cannot("lock", &path),
            Err(_) => Err(Error::new(Token::LedgerBusy, format!("another command holds {}", path.display()))
                .hint("Repeat the command when that one has ended. The lock ends with its process; do not delete it.")),
        }
    }
}
