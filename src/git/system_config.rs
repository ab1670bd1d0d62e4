//! Where git's system config is. Each build of git has its own place, and gix knows only `/etc`.
//!
//! Git is asked once. The clone keeps the answer for each git program, so that a quick command starts no process.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::OnceLock,
    time::UNIX_EPOCH,
};

use crate::os;

/// Not under `delta/`: a `sudo git delta status` must not leave a folder that the clone's owner cannot write in.
const ANSWERS: &str = "delta-system-config";
/// `git delta` puts another git on the PATH than a hook or a host does, so a clone meets a few.
const MAX_ANSWERS: usize = 16;

static FOUND: OnceLock<PathBuf> = OnceLock::new();

/// What [`find`] has found, or else the likeliest place.
pub fn best_guess() -> PathBuf {
    FOUND.get().cloned().or_else(|| os::path_variable("GIT_CONFIG_SYSTEM")).unwrap_or(os::USUAL_SYSTEM_CONFIG.into())
}

/// `common_dir` must be one that git trusts. The file need not exist.
pub fn find(common_dir: &Path) -> PathBuf {
    FOUND.get_or_init(|| from_environment().or_else(|| recall_or_ask(common_dir)).unwrap_or_else(best_guess)).clone()
}

fn from_environment() -> Option<PathBuf> {
    let switch = std::env::var_os("GIT_CONFIG_NOSYSTEM").and_then(|value| gix::config::Boolean::try_from(value).ok());
    // gix obeys the switch by itself.
    if switch.is_some_and(bool::from) {
        Some(best_guess())
    } else {
        std::env::var_os("GIT_CONFIG_SYSTEM").map(PathBuf::from)
    }
}

fn recall_or_ask(common_dir: &Path) -> Option<PathBuf> {
    let (file, program) = (common_dir.join(ANSWERS), describe_program()?);
    let stored = fs::read(&file).unwrap_or_default();
    let mut answers: BTreeMap<String, PathBuf> = serde_json::from_slice(&stored).unwrap_or_default();
    if let Some(answer) = answers.get(&program) {
        return Some(answer.clone());
    }
    let answer = ask()?;
    if answers.len() >= MAX_ANSWERS {
        answers.clear();
    }
    answers.insert(program, answer.clone());
    // Where a sandbox forbids the write, the next command asks again.
    let _ = store(&answers, common_dir, &file);
    Some(answer)
}

/// It changes when another git comes first on the PATH, or this one is upgraded.
fn describe_program() -> Option<String> {
    let program = os::find_program("git")?;
    let found = program.metadata().ok()?;
    let written = found.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    Some(format!("{} {} {}", program.display(), found.len(), written.as_nanos()))
}

/// Before 2.42 git has no `git var GIT_CONFIG_SYSTEM`, but every git gives an editor the path.
fn ask() -> Option<PathBuf> {
    let mut git = Command::new("git");
    git.args(["config", "--system", "--edit"]).env("GIT_EDITOR", "printf %s").stdin(Stdio::null());
    let output = git.output().ok().filter(|output| output.status.success())?;
    Some(os::path_from_bytes(&output.stdout)).filter(|path| path.is_absolute())
}

fn store(answers: &BTreeMap<String, PathBuf>, folder: &Path, file: &Path) -> std::io::Result<()> {
    let mut new = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    new.write_all(&serde_json::to_vec(answers)?)?;
    os::persist(new, file)
}
