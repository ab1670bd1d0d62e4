//! The git that is installed, asked as the user would ask it.

use std::{
    path::PathBuf,
    process::{Command, Output, Stdio},
};

use super::{Repo, plain_git};

fn ask(option: &str) -> Option<String> {
    let output = Command::new("git").arg(option).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Such as `2.39.5 (Apple Git-154)`. None if git cannot be run.
pub fn version() -> Option<String> {
    Some(ask("--version")?.trim_start_matches("git version ").into())
}

/// Git looks here for a subcommand before it searches the PATH.
pub fn exec_path() -> Option<PathBuf> {
    ask("--exec-path").map(PathBuf::from)
}

/// The shell that git runs hooks with. On Windows it is git's own, and seldom on the PATH.
pub fn shell() -> Command {
    gix::path::env::shell_command()
}

impl Repo {
    /// Has git start one of this worktree's hook files, with no input and with `variable` set.
    pub fn run_hook(&self, name: &str, variable: &str) -> std::io::Result<Output> {
        let mut git = plain_git(self.working_dir());
        self.disable_configured_hooks(&mut git);
        // Under safe.bareRepository, git does not find a bare repository by itself.
        if self.root().is_err() {
            git.arg("--git-dir").arg(self.git_dir());
        }
        git.args(["hook", "run", name]).env(variable, "1").stdin(Stdio::null()).output()
    }
}
