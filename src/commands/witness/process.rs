//! Running a command with its output passed through, hashed and logged, in bounded memory.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Read, Write},
    path::Path,
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
        mpsc::{self, RecvTimeoutError, SyncSender},
    },
    time::{Duration, Instant},
};

use sha2::{Digest as _, Sha256};

use crate::{
    base::{Digest, Error, IoContext, Oid, Result, Token},
    git::{installation, scrub_environment},
    kernel::Witness,
    ledger::Frame,
    os,
    parse::{MAX_ARTIFACT_BYTES, MIB},
};

/// How a command ended, and what it printed.
pub struct Finished {
    pub exit_code: i32,
    /// Of both streams, in the order in which they arrived.
    pub digest: Digest,
    pub bytes: u64,
    pub duration: Duration,
    /// A signal reached us while it ran.
    pub was_interrupted: bool,
    pub is_log_lost: bool,
}

/// Where a command's output goes, beside its log.
#[derive(Clone, Copy, PartialEq)]
pub enum Echo {
    AsItCame,
    ToStderr,
    Nothing,
}

impl Finished {
    /// As a shell reports a program that is not there.
    pub fn never_started(why: &str, frame: &Frame) -> Result<Self> {
        let (digest, bytes) = (Digest::of(why), why.len() as u64);
        frame.write(&Witness::log_path_of(digest), why.as_bytes())?;
        Ok(Self { exit_code: 127, digest, bytes, duration: Duration::ZERO, was_interrupted: false, is_log_lost: false })
    }

    pub fn witness(&self, command: &[String], head: Oid, tree: Oid) -> Witness {
        Witness {
            turn: None,
            command: command.to_vec(),
            exit_code: self.exit_code,
            duration_ms: self.duration.as_millis().try_into().unwrap_or(u64::MAX),
            output_sha256: self.digest,
            output_bytes: self.bytes,
            head,
            tree,
            changed_tree: false,
            tree_after: None,
            receipt: None,
            scratch: None,
        }
    }
}

const TICK: Duration = Duration::from_millis(20);
/// How long a command may take to end after a signal.
const GRACE: Duration = Duration::from_secs(5);
/// A process that the command left behind may hold its pipes for ever. These bound the wait for it.
const LINGER: (Duration, u64) = (Duration::from_millis(200), 4 * MIB);

/// Runs `command` in `folder`, and leaves its log in the frame, with no terminal escapes.
pub fn run(
    command: &[String],
    folder: &Path,
    echo: Echo,
    variables: &[(&str, OsString)],
    frame: &Frame,
) -> Result<Finished> {
    let create = |path: &Path| File::create_new(path);
    let logs = frame.make_folder("witness")?;
    let mut log = tempfile::Builder::new().make_in(&logs, create).cannot("write in", &logs)?;
    let finished = watch(command, folder, echo, variables, &mut anstream::StripStream::new(log.as_file_mut()))?;
    Ok(Finished {
        is_log_lost: os::persist(log, &frame.path(Witness::log_path_of(finished.digest))).is_err(),
        ..finished
    })
}

fn watch(
    command: &[String],
    folder: &Path,
    echo: Echo,
    variables: &[(&str, OsString)],
    log: &mut impl Write,
) -> Result<Finished> {
    let (program, arguments) = command.split_first().ok_or_else(|| Error::usage("no command was given"))?;
    let caught = Arc::new(AtomicUsize::new(0));
    for signal in signal_hook::consts::TERM_SIGNALS {
        signal_hook::flag::register_usize(*signal, Arc::clone(&caught), signal.unsigned_abs() as usize)
            .cannot("catch signals for", program.as_ref())?;
    }
    let (mut process, started) = (os::command(program, folder, installation::shell), Instant::now());
    scrub_environment(&mut process);
    process.envs(variables.iter().cloned());
    process.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = process.spawn().map_err(|cause| {
        let advice = match program.contains(char::is_whitespace) {
            true => "Give the program and its arguments as separate words, or use `-- sh -c 'COMMAND'`.",
            false => "It runs in the worktree's root. A new worktree has no ignored files but those of the policy's [worktree].",
        };
        Error::new(Token::InputUnreadable, format!("cannot run {program}: {cause}")).hint(advice)
    })?;

    let (sender, chunks) = mpsc::sync_channel(8);
    if let Some(pipe) = child.stdout.take() {
        pump(pipe, echo == Echo::AsItCame, sender.clone());
    }
    if let Some(pipe) = child.stderr.take() {
        pump(pipe, false, sender.clone());
    }
    drop(sender);

    let (mut hasher, mut bytes) = (Sha256::new(), 0);
    let (mut status, mut signalled) = (None, None);
    let (mut waited_after_end, mut bytes_at_end, mut pause) = (Duration::ZERO, 0, Duration::from_micros(50));
    let mut last_line = LastLine::default();
    loop {
        let began = Instant::now();
        let received = chunks.recv_timeout(TICK);
        waited_after_end += status.map_or(Duration::ZERO, |_| began.elapsed());
        let is_drained = matches!(received, Err(RecvTimeoutError::Disconnected));
        if let Ok((is_stdout, chunk)) = received {
            hasher.update(&chunk);
            // A reader that has gone away or a full disk must not change the command's result.
            let _ = match echo {
                Echo::Nothing => Ok(()),
                _ if is_stdout => io::stdout().write_all(&chunk).and_then(|()| io::stdout().flush()),
                _ => io::stderr().write_all(&chunk),
            };
            last_line.note(is_stdout, &chunk);
            let _ = log.write_all(&chunk[..chunk.len().min(MAX_ARTIFACT_BYTES.saturating_sub(bytes) as usize)]);
            bytes += chunk.len() as u64;
        }
        if status.is_none() {
            (status, bytes_at_end) = (child.try_wait().cannot("wait for", program.as_ref())?, bytes);
        }
        let signal = caught.load(Ordering::Relaxed) as i32;
        match (status, signalled) {
            (Some(status), _) if is_drained || waited_after_end > LINGER.0 || bytes - bytes_at_end > LINGER.1 => {
                if echo != Echo::Nothing {
                    last_line.end();
                }
                // A command that catches Ctrl-C and exits 0 has not passed.
                let exit_code = if signal == 0 { os::exit_code(status) } else { 128 + signal };
                let (digest, duration) = (hasher.into(), started.elapsed());
                return Ok(Finished {
                    exit_code,
                    digest,
                    bytes,
                    duration,
                    was_interrupted: signal != 0,
                    is_log_lost: false,
                });
            }
            (None, None) if signal != 0 => {
                os::forward_signal(&child, signal);
                signalled = Some(Instant::now());
            }
            (None, Some(at)) if at.elapsed() > GRACE => drop(child.kill()),
            _ => {}
        }
        if is_drained {
            std::thread::sleep(pause);
            pause = (pause * 2).min(TICK);
        }
    }
}

/// Whether a command has left a line without its end, into which our own words would run.
#[derive(Default)]
struct LastLine {
    is_open_on_stderr: bool,
    /// Where both streams go to one place.
    is_open_on_both: bool,
}

impl LastLine {
    fn note(&mut self, is_stdout: bool, chunk: &[u8]) {
        self.is_open_on_both = !chunk.ends_with(b"\n");
        if !is_stdout {
            self.is_open_on_stderr = self.is_open_on_both;
        }
    }

    /// Standard output stays exactly the command's.
    fn end(&self) {
        if self.is_open_on_stderr || self.is_open_on_both {
            let _ = io::stderr().write_all(b"\n");
        }
    }
}

fn pump(mut pipe: impl Read + Send + 'static, is_stdout: bool, sender: SyncSender<(bool, Vec<u8>)>) {
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        loop {
            match pipe.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(size @ 1..) if sender.send((is_stdout, buffer[..size].to_vec())).is_ok() => {}
                _ => break,
            }
        }
    });
}
