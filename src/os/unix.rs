//! Linux and macOS.

use std::{
    ffi::OsStr,
    fs::{self, File, Metadata},
    io,
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::{DirBuilderExt, FileTypeExt, MetadataExt, PermissionsExt},
        process::{CommandExt, ExitStatusExt},
    },
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus},
    time::{Duration, SystemTime},
};

/// Whether files have an execute bit.
pub const HAS_FILE_MODES: bool = true;

/// Where most builds of git keep their system config.
pub const USUAL_SYSTEM_CONFIG: &str = "/etc/gitconfig";

pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Git goes by `HOME` alone.
pub fn home_without_variable() -> Option<PathBuf> {
    None
}

/// Where a user's settings for us are.
pub fn config_folder() -> Option<PathBuf> {
    super::path_variable("XDG_CONFIG_HOME").or_else(|| Some(std::env::home_dir()?.join(".config")))
}

/// A symlink's content, as git stores it.
pub fn link_target(link: &Path) -> io::Result<Vec<u8>> {
    Ok(fs::read_link(link)?.into_os_string().into_vec())
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().mode(0o700).create(path)
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(fs::Permissions::from_mode(mode))
}

pub fn set_modified(file: &Path, time: SystemTime) -> io::Result<()> {
    File::open(file)?.set_modified(time)
}

/// The owner's bit, which is the one that git records.
pub fn has_execute_bit(file: &Metadata) -> bool {
    file.mode() & 0o100 != 0
}

/// Whether git would run it as a hook.
pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.mode() & 0o111 != 0)
}

pub fn is_device(file: &Metadata) -> bool {
    file.file_type().is_char_device()
}

pub fn inode_changed(file: &Metadata) -> Option<SystemTime> {
    let age = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(age)
}

/// An open file is in nobody's way here.
pub fn patiently<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    attempt()
}

/// A plain `fsync`, as git makes. On macOS `sync_all` would empty the drive's whole cache for each file.
pub fn write_out(path: &Path) -> io::Result<()> {
    let file = File::open(path)?;
    Ok(rustix::io::retry_on_intr(|| rustix::fs::fsync(&file))?)
}

/// On macOS, `fsync` stops at the drive's cache. So a batch ends with one full flush, as git's batches do.
pub fn flush_drive(path: &Path) -> io::Result<()> {
    if cfg!(target_vendor = "apple") {
        // Network file systems have no such call, and by default git does without it everywhere.
        let _ = File::open(path).and_then(|file| file.sync_all());
    }
    Ok(())
}

/// A child that `start` starts holds the lock on `file` too.
pub fn shared_with_children<T>(file: &File, start: impl FnOnce() -> T) -> T {
    // Unlike the original, the copy stays open in a child.
    let _copy = rustix::io::dup(file);
    start()
}

pub fn program_at(path: &Path) -> Option<PathBuf> {
    is_executable(path).then(|| path.into())
}

/// A user's `program`, to be run in `folder`. `git_shell` gives the `sh` of a system that has none.
pub fn command(program: &str, folder: &Path, _git_shell: fn() -> Command) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env("PWD", folder);
    command
}

/// Keeps a signal to our process group from reaching the child.
pub fn set_own_process_group(command: &mut Command) {
    command.process_group(0);
}

pub fn forward_signal(child: &Child, signal: i32) {
    use rustix::process::{Pid, Signal, kill_process};
    // It fails only if the child has just ended.
    let _ = kill_process(Pid::from_child(child), Signal::from_named_raw(signal).unwrap_or(Signal::TERM));
}

/// As a shell reports it.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.signal().map_or(status.code().unwrap_or(1), |signal| 128 + signal)
}

/// The words that our parent was started with, then its parent's, as far as the system tells.
pub fn ancestor_command_lines() -> impl Iterator<Item = Vec<String>> {
    let describe = if cfg!(target_os = "linux") { Process::from_proc } else { Process::from_ps };
    let parent = describe(std::os::unix::process::parent_id());
    std::iter::successors(parent, move |process| describe(process.parent)).map(|process| process.words)
}

/// A running process.
struct Process {
    parent: u32,
    words: Vec<String>,
}

impl Process {
    fn from_proc(id: u32) -> Option<Self> {
        let read = |name| fs::read(format!("/proc/{id}/{name}")).ok();
        let parent = String::from_utf8_lossy(&read("status")?)
            .lines()
            .find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())?;
        let words = String::from_utf8_lossy(&read("cmdline")?).split_terminator('\0').map(String::from).collect();
        Some(Self { parent, words })
    }

    /// `ps` does not show which spaces lie inside a word.
    fn from_ps(id: u32) -> Option<Self> {
        if id <= 1 {
            return None;
        }
        let ps = Command::new("/bin/ps").args(["-ww", "-o", "ppid=", "-o", "args=", "-p", &id.to_string()]).output();
        let listing = String::from_utf8_lossy(&ps.ok()?.stdout).into_owned();
        let mut words = listing.split_whitespace();
        Some(Self { parent: words.next()?.parse().ok()?, words: words.map(String::from).collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ps_tells_a_process_s_parent_and_words() -> io::Result<()> {
        let mut child = Command::new("cat").arg("-u").stdin(std::process::Stdio::piped()).spawn()?;
        let found = Process::from_ps(child.id());
        child.wait()?;
        let found = found.expect("it was running");
        assert_eq!((found.parent, found.words.join(" ")), (std::process::id(), "cat -u".into()));
        Ok(())
    }
}
