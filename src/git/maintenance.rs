//! Letting git pack our loose objects, as it does after its own commits.

use std::process::Stdio;

use super::{Repo, process};
use crate::{base::Oid, os};

/// Git estimates the number of loose objects from those whose ids begin so.
pub(super) fn is_sampled(id: &Oid) -> bool {
    id.as_bytes()[0] == 0x17
}

impl Repo {
    /// Git decides whether there is work, and does it while we go on. The next write tries again if it fails.
    pub(super) fn start_maintenance(&self) {
        if self.bool_setting("maintenance.auto") == Some(false) {
            return;
        }
        let mut git = process::plain_git(self.working_dir());
        git.arg("--git-dir").arg(self.git_dir()).args(["maintenance", "run", "--auto", "--quiet"]);
        os::set_own_process_group(git.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()));
        if let Ok(mut child) = git.spawn() {
            // A long-lived server must reap it.
            let _ = std::thread::Builder::new().spawn(move || child.wait());
        }
    }
}
