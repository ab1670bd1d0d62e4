//! Windows. `unix.rs` says what each item is for.

use std::{
    env,
    fs::{self, File, Metadata},
    io,
    os::windows::{
        fs::{OpenOptionsExt, symlink_dir, symlink_file},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus},
    time::{Duration, SystemTime},
};

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
const ERROR_ACCESS_DENIED: i32 = 5;
const ERROR_SHARING_VIOLATION: i32 = 32;

pub const HAS_FILE_MODES: bool = false;

/// There is no usual place, and any user could make a `C:\etc`.
pub const USUAL_SYSTEM_CONFIG: &str = "";

/// `canonicalize` puts `\\?\` in front, which git refuses.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

/// Git for Windows speaks UTF-8.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// The order is that of Git for Windows.
pub fn home_without_variable() -> Option<PathBuf> {
    let on_drive = env::var("HOMEDRIVE").ok().zip(env::var("HOMEPATH").ok()).map(|(drive, path)| drive + &path);
    on_drive.map(PathBuf::from).filter(|folder| folder.is_dir()).or_else(env::home_dir)
}

pub fn config_folder() -> Option<PathBuf> {
    let named = super::path_variable("XDG_CONFIG_HOME").or_else(|| super::path_variable("APPDATA"));
    named.or_else(|| Some(env::home_dir()?.join(".config")))
}

pub fn link_target(link: &Path) -> io::Result<Vec<u8>> {
    Ok(dunce::simplified(&fs::read_link(link)?).to_string_lossy().replace('\\', "/").into_bytes())
}

/// It takes Developer Mode, or an administrator.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    if target.is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
}

/// It takes its rights from the folder above, and each user has a temporary folder of their own.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir(path)
}

pub fn set_mode(_: &File, _: u32) -> io::Result<()> {
    Ok(())
}

/// A handle that may only read cannot set a time.
pub fn set_modified(file: &Path, time: SystemTime) -> io::Result<()> {
    File::options().access_mode(FILE_WRITE_ATTRIBUTES).open(file)?.set_modified(time)
}

pub fn has_execute_bit(_: &Metadata) -> bool {
    false
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file()
}

pub fn is_device(_: &Metadata) -> bool {
    false
}

/// NTFS keeps such a time, but stable Rust does not give it.
pub fn inode_changed(_: &Metadata) -> Option<SystemTime> {
    None
}

/// Virus scanners and indexers hold a new file for a moment. Git waits for them too.
pub fn patiently<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let is_held =
        |error: &io::Error| matches!(error.raw_os_error(), Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION));
    for millis in [1, 10, 20, 40, 100, 400] {
        match attempt() {
            Err(error) if is_held(&error) => std::thread::sleep(Duration::from_millis(millis)),
            done => return done,
        }
    }
    attempt()
}

/// Only a handle that may write can flush. So folders are left to NTFS's journal, as git leaves them, and so is a
/// read-only object, which git wrote and not we.
pub fn write_out(path: &Path) -> io::Result<()> {
    let found = path.metadata()?;
    if found.is_dir() || found.permissions().readonly() {
        return Ok(());
    }
    patiently(|| File::options().write(true).open(path))?.sync_all()
}

/// `write_out` has gone through the drive's cache.
pub fn flush_drive(_: &Path) -> io::Result<()> {
    Ok(())
}

/// A lock belongs to one process. A git that outlives us still moves a ref only from the value that we read.
pub fn shared_with_children<T>(_: &File, start: impl FnOnce() -> T) -> T {
    start()
}

/// Node ships `npm`, a script for sh, beside `npm.cmd`. So a name counts only with one of these endings.
pub fn program_at(path: &Path) -> Option<PathBuf> {
    const ENDINGS: [&str; 4] = ["com", "exe", "bat", "cmd"];
    if path.extension().is_some_and(|found| ENDINGS.iter().any(|ending| found.eq_ignore_ascii_case(ending))) {
        return path.is_file().then(|| path.into());
    }
    ENDINGS.iter().map(|ending| path.with_added_extension(ending)).find(|file| file.is_file())
}

/// `Command` adds no ending but `.exe`, and reads a relative path from our folder and not from the child's.
pub fn command(program: &str, folder: &Path, git_shell: fn() -> Command) -> Command {
    let found = match program.contains(['/', '\\']) {
        true => std::path::absolute(folder.join(program)).ok().map(|path| program_at(&path).unwrap_or(path)),
        false => super::find_program(program),
    };
    let mut command = match found {
        Some(file) => Command::new(file),
        None if program == "sh" => git_shell(),
        None => Command::new(program),
    };
    command.current_dir(folder).env_remove("PWD");
    command
}

/// Such a child ignores Ctrl-C.
pub fn set_own_process_group(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// The console has given Ctrl-C to the child as well.
pub fn forward_signal(_: &Child, _: i32) {}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(1)
}

/// Git's shell leaves gaps in the chain of parents, and reading another process's words takes `unsafe`.
pub fn ancestor_command_lines() -> impl Iterator<Item = Vec<String>> {
    std::iter::empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_file_starts_by_its_bare_name_beside_a_script_for_sh() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("tool"), "#!/bin/sh\n")?;
        fs::write(folder.path().join("tool.cmd"), "@exit /b 7\r\n")?;
        let status = command("./tool", folder.path(), || Command::new("sh")).status()?;
        assert_eq!(exit_code(status), 7);
        Ok(())
    }
}
