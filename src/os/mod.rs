//! All that differs between Linux, macOS and Windows. `unix.rs` and `windows.rs` have the same items.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::{
    env,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

pub use system::{
    HAS_FILE_MODES, USUAL_SYSTEM_CONFIG, ancestor_command_lines, command, config_folder, create_private_folder,
    exit_code, forward_signal, has_execute_bit, inode_changed, is_device, is_executable, link_target, path_from_bytes,
    set_mode, set_modified, set_own_process_group, shared_with_children, symlink,
};

/// Takes the place of `canonicalize`.
pub trait RealPath {
    /// The absolute path with no symlink in it, in a form that git takes.
    fn real_path(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real_path(&self) -> io::Result<PathBuf> {
        system::real_path(self)
    }
}

/// The folder that a variable names, unless it is unset or empty.
pub fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Where git and husky keep a user's files, on every system. Git for Windows sets `HOME` only for its own children.
pub fn xdg_config_folder() -> Option<PathBuf> {
    let home = || path_variable("HOME").or_else(system::home_without_variable);
    path_variable("XDG_CONFIG_HOME").or_else(|| Some(home()?.join(".config")))
}

/// The file that a shell would run for `name`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).find_map(|folder| system::program_at(&folder.join(name)))
}

/// Opens a file for `File::lock`. Windows locks no handle that may only append, and NFS none that may only read.
pub fn open_lock_file(path: &Path) -> io::Result<File> {
    File::options().create(true).write(true).truncate(false).open(path)
}

/// Like `fs::rename`, but it outlasts a virus scanner's look at the file.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    system::patiently(|| fs::rename(&from, &to))
}

/// Puts a temporary file in the place of `path`, in one step.
pub fn persist(file: tempfile::NamedTempFile, path: &Path) -> io::Result<()> {
    let mut temporary = file.into_temp_path();
    rename(&temporary, path)?;
    temporary.disable_cleanup(true);
    Ok(())
}

/// Forces files to disk, and the entries of `folders` with them. A file that is gone is passed over.
///
/// They go side by side, so that the file system can serve many with one journal commit.
pub fn sync_to_disk(files: &[PathBuf], folders: &[PathBuf]) -> io::Result<()> {
    const THREADS: usize = 4;
    let paths = &Vec::from_iter(files.iter().chain(folders));
    let write_out = |path: &&PathBuf| match system::write_out(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        done => done,
    };
    let share = move |first: usize| paths.iter().skip(first).step_by(THREADS).try_for_each(write_out);
    std::thread::scope(|threads| {
        let workers = Vec::from_iter((1..THREADS.min(paths.len())).map(|first| threads.spawn(move || share(first))));
        let mut outcome = share(0);
        for worker in workers {
            outcome = outcome.and(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        outcome
    })?;
    paths.last().map_or(Ok(()), |last| system::flush_drive(last))
}

/// These need no git and no shell, so that they run on every system.
#[cfg(test)]
mod tests {
    use std::{
        io::Write,
        time::{Duration, SystemTime},
    };

    use super::*;

    fn folder() -> tempfile::TempDir {
        tempfile::tempdir().expect("there is a temporary folder")
    }

    #[test]
    fn a_lock_has_one_holder_until_it_is_closed() -> io::Result<()> {
        let folder = folder();
        let path = folder.path().join("lock");
        let (first, second) = (open_lock_file(&path)?, open_lock_file(&path)?);
        first.lock()?;
        assert!(matches!(second.try_lock(), Err(fs::TryLockError::WouldBlock)));
        drop(first);
        second.lock()
    }

    #[test]
    fn a_sync_takes_read_only_files_and_missing_ones() -> io::Result<()> {
        let folder = folder();
        let files = ["plain", "read-only", "packed meanwhile"].map(|name| folder.path().join(name));
        fs::write(&files[0], "a")?;
        fs::write(&files[1], "b")?;
        let mut permissions = files[1].metadata()?.permissions();
        permissions.set_readonly(true);
        fs::set_permissions(&files[1], permissions)?;
        sync_to_disk(&files, &[folder.path().into()])?;
        assert!(files[1].metadata()?.permissions().readonly());
        Ok(())
    }

    #[test]
    fn a_file_is_replaced_while_somebody_reads_it() -> io::Result<()> {
        let folder = folder();
        let path = folder.path().join("report");
        fs::write(&path, "old")?;
        let reader = File::open(&path)?;
        let mut new = tempfile::Builder::new().make_in(&folder, |path| File::create_new(path))?;
        new.write_all(b"new")?;
        persist(new, &path)?;
        assert_eq!((fs::read_to_string(&path)?, io::read_to_string(reader)?), ("new".into(), "old".into()));
        Ok(())
    }

    #[test]
    fn a_file_takes_a_time() -> io::Result<()> {
        let folder = folder();
        let (path, time) = (folder.path().join("file"), SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30));
        fs::write(&path, "")?;
        set_modified(&path, time)?;
        assert_eq!(path.metadata()?.modified()?, time);
        Ok(())
    }

    #[test]
    fn a_real_path_has_no_prefix_that_git_refuses() -> io::Result<()> {
        let real = folder().path().join(".").real_path()?;
        assert!(real.is_absolute() && !real.to_string_lossy().starts_with(r"\\?\"), "{real:?}");
        Ok(())
    }
}
