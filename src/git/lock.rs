//! One writer at a time, for all worktrees of a clone.

use std::{
    fs::{self, File},
    sync::mpsc,
    time::Duration,
};

use super::Repo;
use crate::base::{Error, IoContext, Result, Token};

/// Proof that this process is the clone's only writer. The operating system releases it when the
/// process ends, however it ends.
pub struct WriteLock {
    _file: File,
}

impl Repo {
    pub fn lock(&self, patience: Duration) -> Result<WriteLock> {
        let folder = self.common_dir().join("delta");
        let path = folder.join("lock");
        fs::create_dir_all(&folder).cannot("create", &folder)?;
        let file = File::options().create(true).append(true).open(&path).cannot("open", &path)?;
        if file.try_lock().is_ok() {
            return Ok(WriteLock { _file: file });
        }
        // Blocking keeps the kernel's queue, where polling would starve a writer. It has no time-out, so a thread waits.
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(file.lock().map(|()| file)));
        match receiver.recv_timeout(patience) {
            Ok(locked) => Ok(WriteLock { _file: locked.cannot("lock", &path)? }),
            Err(_) => Err(Error::new(Token::LedgerBusy, format!("another command holds {}", path.display()))
                .hint("Repeat the command when that one has ended. The lock ends with its process; do not delete it.")),
        }
    }
}
