//! A frame: the folder in the worktree where roles read and write. It is a projection of the
//! ledger, so anything in it can be laid out again, and nothing that a role wrote is deleted.

use std::{
    fs,
    io::{self, Read, Write},
    path::{Component, Path, PathBuf},
    time::SystemTime,
};

use crate::{
    base::{Error, IoContext, Result, Token},
    git::FRAMES,
    kernel::TurnRef,
    os,
};

const PREFIX: &str = "delta-";
const WORKTREES: &str = "worktrees";

/// One delegation's folder in a worktree, which need not exist yet.
pub struct Frame {
    frames: PathBuf,
    name: String,
}

/// What stands at a path in the frame.
pub enum Found {
    File(Vec<u8>),
    Nothing,
    /// Why it cannot be an artifact.
    Unfit(String),
}

/// A turn's folder in the frame for what its host's hook saw when the child stopped with no valid report.
pub struct Stops(pub String);

impl Stops {
    pub fn of(turn: TurnRef) -> Self {
        Self(turn.file("stops"))
    }

    pub fn messages(&self) -> String {
        format!("{}/messages", self.0)
    }

    /// The child has been asked for its report.
    pub fn asked(&self) -> String {
        format!("{}/asked", self.0)
    }

    /// The child has stopped for good.
    pub fn ended(&self) -> String {
        format!("{}/ended", self.0)
    }
}

impl Frame {
    /// The name of a turn's brief.
    pub const BRIEF: &str = "brief.md";

    pub fn new(worktree: &Path, id: impl std::fmt::Display) -> Self {
        Self { frames: worktree.join(FRAMES), name: format!("{PREFIX}{id}") }
    }

    /// The ids that the frames of a worktree are named for.
    pub fn ids_in(worktree: &Path) -> impl Iterator<Item = String> {
        let names = fs::read_dir(worktree.join(FRAMES)).into_iter().flatten().flatten();
        names.filter_map(|entry| Some(entry.file_name().to_str()?.strip_prefix(PREFIX)?.to_owned()))
    }

    /// Makes the folder of all frames in `worktree`, which ignores itself.
    pub fn prepare_worktree(worktree: &Path) -> Result<PathBuf> {
        let frames = worktree.join(FRAMES);
        if frames.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            return Err(Error::new(Token::IoFailed, format!("{} is not a plain folder", frames.display()))
                .hint("Move it out of the way; the roles' files go there."));
        }
        let ignore = frames.join(".gitignore");
        if !fs::read(&ignore).is_ok_and(|rules| rules == b"*\n") {
            fs::create_dir_all(&frames).and_then(|()| replace(&ignore, b"*\n")).cannot("write", &ignore)?;
        }
        Ok(frames)
    }

    /// The folder in which the tool makes linked worktrees.
    pub fn prepare_worktrees(main_root: &Path) -> Result<PathBuf> {
        Self::prepare_worktree(main_root).map(|_| Self::worktrees(main_root))
    }

    pub fn worktrees(main_root: &Path) -> PathBuf {
        main_root.join(FRAMES).join(WORKTREES)
    }

    /// Whether the tool made the worktree at `root`.
    pub fn is_our_worktree(root: &Path) -> bool {
        root.parent().is_some_and(|above| above.ends_with(Path::new(FRAMES).join(WORKTREES)))
    }

    pub fn dir(&self) -> PathBuf {
        self.frames.join(&self.name)
    }

    pub fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        // A name may come from a ledger that somebody else wrote, and must not lead outside.
        let inside = file.as_ref().components().filter(|part| matches!(part, Component::Normal(_)));
        inside.fold(self.dir(), |path, part| path.join(part))
    }

    /// The file that `brief` leaves, as a sign that a child has started.
    pub fn marker(turn: TurnRef) -> String {
        turn.file("started")
    }

    /// The file that shows that a turn's prompt has been given out.
    pub fn handed_out(turn: TurnRef) -> String {
        turn.file("handed-out")
    }

    pub fn evidence(seq: u64) -> String {
        format!("blocks/{seq}.json")
    }

    pub fn modified(&self, file: &str) -> Option<SystemTime> {
        self.path(file).symlink_metadata().and_then(|found| found.modified()).ok()
    }

    /// Reads a regular file of at most `limit` bytes, following no symlink on the way.
    pub fn read(&self, file: &str, limit: u64) -> Result<Found> {
        let path = self.path(file);
        let found = match path.symlink_metadata() {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(Found::Nothing);
            }
            found => found.cannot("examine", &path)?,
        };
        if path.ancestors().take_while(|part| part.starts_with(&self.frames)).any(Path::is_symlink) {
            return Ok(Found::Unfit("it is a symlink, or lies behind one; write a regular file".into()));
        }
        if !found.is_file() {
            return Ok(Found::Unfit("it is not a regular file".into()));
        }
        let mut bytes = Vec::new();
        fs::File::open(&path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)).cannot("read", &path)?;
        if bytes.len() as u64 > limit {
            return Ok(Found::Unfit(format!("it is larger than the limit of {} MiB", limit >> 20)));
        }
        Ok(Found::File(bytes))
    }

    /// Everything but folders under `folder`, up to one more than `limit`.
    pub fn files_in(&self, folder: &str, limit: usize) -> Vec<String> {
        let (mut files, mut folders) = (Vec::new(), vec![folder.to_owned()]);
        while let Some(folder) = folders.pop().filter(|_| files.len() <= limit) {
            for entry in fs::read_dir(self.path(&folder)).into_iter().flatten().flatten() {
                let list = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { &mut folders } else { &mut files };
                list.push(format!("{folder}/{}", entry.file_name().to_string_lossy()));
            }
        }
        files.sort();
        files.truncate(limit + 1);
        files
    }

    /// Makes a folder. A symlink or file on the way is renamed, never followed.
    pub fn make_folder(&self, folder: impl AsRef<Path>) -> Result<PathBuf> {
        let mut path = Self::prepare_worktree(self.frames.parent().unwrap_or(&self.frames))?;
        for part in self.path(folder).strip_prefix(&self.frames).unwrap_or(Path::new("")) {
            path.push(part);
            if path.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
                os::rename(&path, unused_path(path.clone())).cannot("move", &path)?;
            }
            fs::create_dir_all(&path).cannot("create", &path)?;
        }
        Ok(path)
    }

    pub fn write(&self, file: &str, bytes: &[u8]) -> Result<PathBuf> {
        self.make_folder(Path::new(file).parent().unwrap_or(Path::new("")))?;
        let path = self.path(file);
        replace(&path, bytes).cannot("write", &path).map(|()| path)
    }

    /// Moves a file or a folder that is not empty to `set-aside/<label>`, and says where it went.
    pub fn set_aside(&self, file: &str, label: &str) -> Result<Option<PathBuf>> {
        let from = self.path(file);
        let is_empty_folder =
            !from.is_symlink() && fs::read_dir(&from).is_ok_and(|mut entries| entries.next().is_none());
        if from.symlink_metadata().is_err() || is_empty_folder {
            return Ok(None);
        }
        self.make_folder(Path::new(file).parent().unwrap_or(Path::new("")))?;
        let to = unused_path(self.make_folder("set-aside")?.join(label));
        match os::rename(&from, &to) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            moved => moved.cannot("set aside", &from).map(|()| Some(to)),
        }
    }

    /// Renames the whole frame, so that it is no longer taken for one.
    pub fn retire(&self) -> Result<PathBuf> {
        let to = unused_path(self.frames.join(format!("set-aside-{}", self.name)));
        os::rename(self.dir(), &to).cannot("set aside", &self.dir()).map(|()| to)
    }
}

fn unused_path(mut path: PathBuf) -> PathBuf {
    while path.symlink_metadata().is_ok() {
        path.as_mut_os_string().push("~");
    }
    path
}

/// A reader sees the old bytes or the new, and a symlink at `path` is replaced, not followed.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file =
        tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |path| fs::File::create_new(path))?;
    file.write_all(bytes)?;
    os::persist(file, path)
}
