//! Starting git.

use std::{
    ffi::OsStr,
    io::{self, Write},
    path::Path,
    process::{Command, Output, Stdio},
};

use super::Repo;
use crate::base::{Error, Result, Token};

/// Hooks inherit these. Passed on to git in another worktree, they would overwrite the user's index.
const LOCATION_VARIABLES: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

/// These change what our own arguments mean.
const MEANING_VARIABLES: [&str; 5] =
    ["GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", "GIT_DIFF_OPTS"];

/// Lets `command` find its repository from its working folder alone.
pub fn scrub_environment(command: &mut Command) {
    for name in LOCATION_VARIABLES {
        command.env_remove(name);
    }
}

/// Plain git, hooks included, for a throwaway repository at `folder`.
pub fn scratch_git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder);
    scrub_environment(&mut command);
    command
}

pub(super) struct Git {
    command: Command,
    verb: String,
    input: Vec<u8>,
}

impl Repo {
    pub(super) fn git(&self, verb: &str) -> Git {
        let mut command = Command::new("git");
        scrub_environment(&mut command);
        for name in MEANING_VARIABLES {
            command.env_remove(name);
        }
        command.arg("--git-dir").arg(self.git_dir());
        if let Ok(root) = self.root() {
            command.current_dir(root).arg("--work-tree").arg(root);
        }
        command
            // A replace ref could disguise a commit.
            .arg("--no-replace-objects")
            // Reading must not refresh the user's index.
            .arg("--no-optional-locks")
            // Our bookkeeping runs none of the user's programs.
            .args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"])
            // By default git does not sync a ref that it writes.
            .args(["-c", "core.fsync=reference"])
            .args(["-c", "core.quotePath=false"])
            .arg(verb);
        Git { command, verb: verb.into(), input: Vec::new() }
    }
}

impl Git {
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = bytes.into();
        self
    }

    /// Standard output, if git succeeds.
    pub fn run(self) -> Result<Vec<u8>> {
        let verb = self.verb.clone();
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(&verb, &output)) }
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run()?).into_owned())
    }

    /// Standard output, or none where git answers "no" with exit status 1.
    pub fn ask(self) -> Result<Option<String>> {
        let verb = self.verb.clone();
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())),
            Some(1) => Ok(None),
            _ => Err(failure(&verb, &output)),
        }
    }

    fn output(mut self) -> Result<Output> {
        let mut run = || -> io::Result<Output> {
            let mut child = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            let stdin = child.stdin.take();
            let input = &self.input;
            std::thread::scope(|threads| {
                // Git may answer before it has read everything. If it stops reading, its status says why.
                threads.spawn(move || stdin.map(|mut pipe| pipe.write_all(input)));
                child.wait_with_output()
            })
        };
        run().map_err(|cause| {
            Error::new(Token::GitFailed, format!("cannot run git: {cause}")).hint("Put git 2.39 or later on the PATH.")
        })
    }
}

fn failure(verb: &str, output: &Output) -> Error {
    let said = String::from_utf8_lossy(&output.stderr);
    Error::new(Token::GitFailed, format!("`git {verb}` failed ({}): {}", output.status, said.trim()))
        .hint("Mend what git reports, then repeat the command.")
}

/// The records of a `-z` listing.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}
