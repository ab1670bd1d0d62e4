//! Starting git.

use std::{
    ffi::OsStr,
    io::{self, BufRead, Read, Write},
    path::Path,
    process::{Child, Command, Output, Stdio},
    sync::mpsc,
    time::{Duration, Instant},
};

use super::Repo;
use crate::{
    base::{Error, Oid, RepoPath, Result, Token, text},
    os,
};

/// Hooks inherit these. Passed on to git in another worktree, they would overwrite the user's index.
const LOCATION_VARIABLES: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

/// These change what our own arguments mean.
const MEANING_VARIABLES: [&str; 5] =
    ["GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", "GIT_DIFF_OPTS"];

/// Each takes one of git's lock files for an instant, and a kill would leave that in the user's way.
const LOCK_TAKERS: [&str; 6] = ["add", "config", "reset", "symbolic-ref", "update-index", "update-ref"];

/// Lets `command` find its repository from its working folder alone.
pub fn scrub_environment(command: &mut Command) {
    for name in LOCATION_VARIABLES {
        command.env_remove(name);
    }
}

/// Plain git in `folder`, with the user's hooks and settings.
pub fn plain_git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder);
    scrub_environment(&mut command);
    command
}

/// A git command that is being put together.
pub(super) struct Git {
    command: Command,
    verb: String,
    input: Vec<u8>,
    timeout: Option<Duration>,
}

impl Repo {
    pub(super) fn git(&self, verb: &str) -> Git {
        self.git_with(&[], verb)
    }

    /// `core.hooksPath` does not stop these. Unlike `-c`, `--config-env` takes a name that holds `=`.
    pub(super) fn disable_configured_hooks(&self, git: &mut Command) {
        for name in self.configured_hooks() {
            git.arg(format!("--config-env=hook.{name}.enabled=GIT_DELTA_FALSE")).env("GIT_DELTA_FALSE", "false");
        }
    }

    /// Each setting is `key=value`.
    pub(super) fn git_with(&self, settings: &[String], verb: &str) -> Git {
        let mut command = Command::new("git");
        scrub_environment(&mut command);
        for name in MEANING_VARIABLES {
            command.env_remove(name);
        }
        self.disable_configured_hooks(&mut command);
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
            // A reftable has one lock for all refs, and git waits only a tenth of a second for it.
            .args(["-c", "reftable.lockTimeout=5000"])
            .args(settings.iter().flat_map(|setting| ["-c", setting]))
            .arg(verb)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let git = Git { command, verb: verb.into(), input: Vec::new(), timeout: None };
        if LOCK_TAKERS.contains(&verb) { git.in_own_process_group() } else { git }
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

    /// As input, with a NUL after each.
    pub fn input_paths<'a>(self, paths: impl IntoIterator<Item = &'a RepoPath>) -> Self {
        self.input(Vec::from_iter(paths.into_iter().flat_map(|path| [path.as_bytes(), b"\0"].concat())))
    }

    pub fn env_remove(mut self, variables: &[&str]) -> Self {
        for name in variables {
            self.command.env_remove(name);
        }
        self
    }

    /// Lets git finish even if our whole process group is killed. It then cannot prompt at the terminal.
    pub fn in_own_process_group(mut self) -> Self {
        os::set_own_process_group(&mut self.command);
        self
    }

    /// Lets git write to our standard error.
    pub fn inherit_stderr(mut self) -> Self {
        self.command.stderr(Stdio::inherit());
        self
    }

    /// Stops git if it has not ended in time.
    pub fn timeout(mut self, timeout: Option<Duration>) -> Self {
        self.timeout = timeout;
        self
    }

    /// Standard output, if git succeeds.
    pub fn run(self) -> Result<Vec<u8>> {
        self.run_after(|| Ok(()))
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run()?).into_owned())
    }

    /// The object id on each line of standard output.
    pub fn ids(self) -> Result<Vec<Oid>> {
        Ok(self.text()?.lines().filter_map(|id| id.parse().ok()).collect())
    }

    /// Standard output, or none where git answers "no" with exit status 1.
    pub fn text_or_none(self) -> Result<Option<String>> {
        let verb = self.verb.clone();
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())),
            Some(1) => Ok(None),
            _ => Err(failure(&verb, &output)),
        }
    }

    pub fn output(self) -> Result<Output> {
        self.output_after(|| Ok(()))
    }

    /// Like `run`, but `prepare` runs while git starts up. If it fails, git gets no input.
    pub fn run_after(self, prepare: impl FnOnce() -> Result<()>) -> Result<Vec<u8>> {
        let verb = self.verb.clone();
        let output = self.output_after(prepare)?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(&verb, &output)) }
    }

    fn output_after(mut self, prepare: impl FnOnce() -> Result<()>) -> Result<Output> {
        let child = self.command.stdin(Stdio::piped()).spawn().map_err(|cause| self.launch_failure(&cause))?;
        let prepared = prepare();
        if prepared.is_err() {
            self.input.clear();
        }
        let output = self.communicate(child).map_err(|cause| self.launch_failure(&cause));
        prepared.and(output)
    }

    /// Gives `take` each line of standard output as it comes. Git does not wait for it, and gets no input.
    pub fn each_line(mut self, mut take: impl FnMut(&[u8])) -> Result<Output> {
        let mut child = self.command.stdin(Stdio::null()).spawn().map_err(|cause| self.launch_failure(&cause))?;
        let stdout = io::BufReader::new(child.stdout.take().expect("it was piped"));
        let (sender, lines) = mpsc::channel();
        let output = std::thread::scope(|threads| {
            threads.spawn(move || stdout.split(b'\n').map_while(io::Result::ok).try_for_each(|line| sender.send(line)));
            let end = threads.spawn(|| child.wait_with_output());
            for line in lines {
                take(&line);
            }
            super::joined(end)
        });
        output.map_err(|cause| self.launch_failure(&cause))
    }

    fn launch_failure(&self, cause: &io::Error) -> Error {
        match cause.kind() {
            io::ErrorKind::TimedOut => Error::new(Token::GitFailed, format!("`git {}` {cause}", self.verb)),
            _ => Error::new(Token::GitFailed, format!("cannot run git: {cause}"))
                .hint("Put git 2.39 or later on the PATH."),
        }
    }

    fn communicate(&mut self, mut child: Child) -> io::Result<Output> {
        /// Every pipe takes this much without a reader.
        const PIPE_BYTES: usize = 4_096;
        let input = std::mem::take(&mut self.input);
        let stdin = child.stdin.take();
        let is_short = input.len() <= PIPE_BYTES;
        // If git stops reading, its status says why. After any other failure it would take part of the input for all.
        let feed = move || match stdin.map(|mut pipe| pipe.write_all(&input)) {
            Some(Err(cause)) if cause.kind() != io::ErrorKind::BrokenPipe => Err(cause),
            _ => Ok(()),
        };
        if is_short {
            return feed().and(self.collect(child));
        }
        let feeder = std::thread::spawn(feed);
        let output = self.collect(child)?;
        feeder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|()| output)
    }

    fn collect(&self, mut child: Child) -> io::Result<Output> {
        let Some(timeout) = self.timeout else { return child.wait_with_output() };

        // Git's own children can outlive it and keep the pipes open, so nothing here waits for their end.
        let began = Instant::now();
        let (stdout, stderr) = (drain(child.stdout.take()), drain(child.stderr.take()));
        let Ok(stdout) = stdout.recv_timeout(timeout) else {
            child.kill()?;
            child.wait()?;
            let late = format!("did not end within {}", text::age(began.elapsed()));
            return Err(io::Error::new(io::ErrorKind::TimedOut, late));
        };
        let status = child.wait()?;
        let grace = if status.success() { Duration::ZERO } else { Duration::from_secs(1) };
        Ok(Output { status, stdout, stderr: stderr.recv_timeout(grace).unwrap_or_default() })
    }
}

/// Reads a pipe to its end on another thread.
fn drain(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut pipe) = pipe {
            let _ = pipe.read_to_end(&mut bytes);
        }
        sender.send(bytes)
    });
    receiver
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
