//! What does not depend on a repository: the programs on the PATH, git, the man pages and the presets.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use super::{Check, Topic};
use crate::{
    base::{PROGRAM, Result, SHORT_PROGRAM, Token, text},
    git::installation,
    input::read_data,
    os::{self, RealPath},
    parse::models::Presets,
    setup::{
        man,
        presets::{LocalPreset, presets_file},
    },
};

/// What git finds under our two names.
pub struct Programs {
    short: Option<Found>,
    long: Option<Found>,
    /// Where this very program lies.
    folder: PathBuf,
}

/// A program on the PATH.
struct Found {
    path: PathBuf,
    maker: Maker,
}

/// Whose program it is, going by the words in it.
#[derive(PartialEq)]
enum Maker {
    Us,
    GitExtras,
    Other,
}

impl Found {
    /// It is read and never run: nobody knows what a stranger does with our flags.
    fn first(name: &str, folders: &[PathBuf]) -> Option<Self> {
        let names = [format!("{name}{}", env::consts::EXE_SUFFIX), name.into()];
        let mut paths = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
        let path = paths.find(|path| os::is_executable(path))?;
        let bytes = fs::read(&path).unwrap_or_default();
        let says = |words: &str| bytes.windows(words.len()).any(|window| window == words.as_bytes());
        let maker = if says(PROGRAM) {
            Maker::Us
        } else if says("git_extra") || says("--diff-filter") {
            Maker::GitExtras
        } else {
            Maker::Other
        };
        Some(Self { path, maker })
    }

    fn lies_in(&self, folder: &Path) -> bool {
        self.path.real_path().is_ok_and(|path| path.parent() == Some(folder))
    }
}

impl Programs {
    pub fn find() -> Self {
        let path = env::var_os("PATH").unwrap_or_default();
        let folders: Vec<_> = installation::exec_path().into_iter().chain(env::split_paths(&path)).collect();
        let own = env::current_exe().and_then(|program| program.real_path()).unwrap_or_default();
        Self {
            short: Found::first(SHORT_PROGRAM, &folders),
            long: Found::first(PROGRAM, &folders),
            folder: own.parent().unwrap_or(&own).into(),
        }
    }

    pub fn serves_hooks(&self) -> bool {
        self.long.as_ref().is_some_and(|found| found.maker == Maker::Us)
    }

    pub fn checks(&self) -> [Check; 2] {
        [
            self.check("`git delta` runs", SHORT_PROGRAM, &self.short),
            self.check("Hooks and roles run", PROGRAM, &self.long),
        ]
    }

    fn check(&self, who: &str, name: &str, found: &Option<Found>) -> Check {
        let (topic, folder) = (Topic::Program, self.folder.display());
        let Some(found) = found else {
            return topic
                .problem(format!("{who} {name}, which is not on the PATH."), format!("Add {folder} to the PATH."));
        };
        let (path, first) = (found.path.display(), format!("Put {folder} earlier on the PATH"));
        let whose = match found.maker {
            Maker::Us if found.lies_in(&self.folder) => return topic.ok(format!("{who} {path}.")),
            Maker::Us => {
                let detail = format!("{who} {path}, another copy than this one, and perhaps another release.");
                return topic.warning(detail, format!("{first}, or remove one of the two."));
            }
            Maker::GitExtras => "git-extras' program of that name, which lists changed files and checks nothing",
            Maker::Other => "another program",
        };
        if !self.serves_hooks() {
            return topic.problem(format!("{who} {path}: {whose}."), format!("{first}."));
        }
        topic.problem(
            format!("{who} {path}: {whose}. Hooks and roles call {PROGRAM}, so the gates still hold."),
            format!("Type `git delta-team` instead. Or: {first}."),
        )
    }
}

pub fn git() -> Check {
    const OLDEST: [u32; 2] = [2, 39];
    let advice = format!("Put git {}.{} or later on the PATH.", OLDEST[0], OLDEST[1]);
    let Some(version) = installation::version() else { return Topic::Git.problem("Git cannot be run.", advice) };
    let numbers: Vec<u32> = version.split(['.', ' ']).map_while(|part| part.parse().ok()).collect();
    if numbers[..] < OLDEST[..] {
        return Topic::Git.problem(format!("Version {version} is too old."), advice);
    }
    Topic::Git.ok(format!("Version {version}."))
}

pub fn manual() -> Check {
    match man::installed() {
        Some(page) => Topic::Manual.ok(format!("The man pages are installed: {}.", page.display())),
        None => Topic::Manual.warning(
            "Git answers `git delta --help` with a man page, and ours are not installed beside the program.",
            format!("Run `{PROGRAM} man --install`, or use `git delta help`."),
        ),
    }
}

pub fn presets() -> Result<Vec<Check>> {
    let file = presets_file();
    if file.symlink_metadata().is_err() {
        return Ok(Vec::new());
    }
    let (Presets { presets, .. }, _) = read_data(&file, Token::InvalidPreset)?;
    if presets.is_empty() {
        return Ok(Vec::new());
    }
    for preset in &presets {
        LocalPreset::load(&preset.id)?;
    }
    let ids = text::list(presets.iter().map(|preset| &preset.id));
    Ok(vec![Topic::Presets.ok(format!("{} has {ids}.", file.display()))])
}
