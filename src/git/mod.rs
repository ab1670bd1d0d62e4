//! The only code that names gix, and the only code that starts git.
//!
//! gix reads, and writes objects. Git itself moves refs and files, and answers what is rare enough
//! that its exact behaviour is worth a process.

mod big_files;
mod blame;
mod commit;
mod config;
mod diff;
mod dry_push;
mod given_settings;
mod history;
mod ignore;
pub mod installation;
mod lock;
mod maintenance;
mod merge;
mod notes;
mod objects;
mod open;
mod partial;
mod pathspec;
mod process;
mod reflog;
mod refs;
mod reftable;
mod remote;
mod repo;
mod scratch;
mod signing;
mod snapshot;
mod surroundings;
mod system_config;
mod worktrees;

pub use config::{ConfigScope, invalid_setting};
pub use diff::DiffStyle;
pub use dry_push::is_dry_push;
pub use history::Commit;
pub use lock::{QueueLock, SyncLock, WriteLock};
pub use objects::{Header, TreeEdit};
pub use pathspec::Pathspecs;
pub use process::{plain_git, scrub_environment};
pub use refs::RefUpdate;
pub use remote::RemoteOptions;
pub use repo::Repo;
pub use scratch::Scratch;
pub use signing::Signature;
pub use snapshot::{Capture, SnapshotOptions};
pub use surroundings::Surroundings;
pub use worktrees::ListedWorktree;

use crate::base::{Error, Result, Token};

/// The folder in each worktree that holds the frames. No snapshot sees it.
pub const FRAMES: &str = ".delta";

/// Turns a failure of gix into our error.
trait GixContext<T> {
    /// Says what was being done, with the whole chain of causes.
    fn trying(self, to: &str) -> Result<T>;
}

impl<T, E: Into<anyhow::Error>> GixContext<T> for Result<T, E> {
    fn trying(self, to: &str) -> Result<T> {
        self.map_err(|error| {
            Error::new(Token::GitFailed, format!("cannot {to}")).caused_by(error)
                .hint("Check that the disk has room and that the repository is writable and whole (`git fsck`), then repeat the command.")
        })
    }
}

/// Waits for a thread's result, and passes on its panic.
pub fn joined<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
