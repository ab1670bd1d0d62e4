//! The settings outside the worktree that decide what git sees in it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    time::{Duration, SystemTime},
};

use gix::filter::plumbing::{
    Driver,
    eol::AutoCrlf,
    pipeline::{CrlfRoundTripCheck, Options},
};
use serde::{Deserialize, Serialize};

use super::files::Suspect;
use crate::{
    base::{Digest, RepoPath, Result},
    git::{GixContext, Repo},
};

/// What a delegation has pinned about its snapshots.
pub struct Sight {
    /// Pathspecs whose files are taken to be as the index has them.
    pub scratch: Vec<String>,
    /// Read every file, whatever its timestamps say.
    pub hash_all: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lens {
    /// A file whose inode changed after this is read again, since a role can teach the index any timestamps.
    pub since: SystemTime,
    /// The lines of `core.excludesFile`, then of `info/exclude`.
    pub excludes: Vec<u8>,
    pub file_mode: bool,
    pub symlinks: bool,
    pub trust_ctime: bool,
    /// A digest of each filter's commands. The commands themselves come only from git's config.
    filters: BTreeMap<String, Digest>,
    auto_crlf: LineEndings,
    sparse: bool,
    /// Skip-worktree files that were already missing, outside a sparse checkout.
    absent: BTreeSet<RepoPath>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum LineEndings {
    Untouched,
    Input,
    Converted,
}

impl Lens {
    pub fn current(repo: &Repo) -> Result<Self> {
        // File systems stamp files with a clock that lags by up to a scheduler tick.
        const CLOCK_LAG: Duration = Duration::from_millis(20);
        let options = filter_options(repo)?;
        let switch = |key, default| repo.switch(key).unwrap_or(default);
        Ok(Self {
            since: SystemTime::now() - CLOCK_LAG,
            excludes: excludes(repo)?,
            file_mode: switch("core.fileMode", cfg!(unix)),
            symlinks: switch("core.symlinks", true),
            trust_ctime: switch("core.trustCtime", true),
            filters: options.drivers.iter().map(|driver| (driver.name.to_string(), digest(driver))).collect(),
            auto_crlf: match options.eol_config.auto_crlf {
                AutoCrlf::Disabled => LineEndings::Untouched,
                AutoCrlf::Input => LineEndings::Input,
                AutoCrlf::Enabled => LineEndings::Converted,
            },
            sparse: switch("core.sparseCheckout", false),
            absent: BTreeSet::new(),
        })
    }

    /// Whether a skip-worktree file may be missing without having been deleted.
    pub fn excuses_absence(&self, path: &[u8]) -> bool {
        self.sparse || self.absent.contains(&RepoPath::new(path))
    }

    /// Takes the skip-worktree files that are missing now as the normal state.
    pub fn excuse_absences(&mut self, suspects: &mut Vec<Suspect>) {
        self.absent
            .extend(suspects.extract_if(.., |suspect| suspect.is_skipped_and_absent).map(|suspect| suspect.path));
    }

    /// The repository's filter options, less any filter that is new or changed.
    pub fn filter_options(&self, repo: &Repo) -> Result<Options> {
        let mut options = filter_options(repo)?;
        options.drivers.retain(|driver| self.filters.get(&driver.name.to_string()) == Some(&digest(driver)));
        options.crlf_roundtrip_check = CrlfRoundTripCheck::Skip;
        options.eol_config.auto_crlf = match self.auto_crlf {
            LineEndings::Untouched => AutoCrlf::Disabled,
            LineEndings::Input => AutoCrlf::Input,
            LineEndings::Converted => AutoCrlf::Enabled,
        };
        Ok(options)
    }
}

fn filter_options(repo: &Repo) -> Result<Options> {
    gix::filter::Pipeline::options(&repo.gix).trying("read the filter settings")
}

fn digest(driver: &Driver) -> Digest {
    let command = |command: &Option<gix::bstr::BString>| command.clone().unwrap_or_default().to_vec();
    Digest::of([command(&driver.clean), command(&driver.process)].join(&0))
}

/// The ignore rules that stand outside the worktree, weakest first.
pub fn excludes(repo: &Repo) -> Result<Vec<u8>> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let configured = repo.gix.config_snapshot().trusted_path("core.excludesFile").trying("read core.excludesFile")?;
    let default =
        || Some(variable("XDG_CONFIG_HOME").or_else(|| Some(variable("HOME")?.join(".config")))?.join("git/ignore"));
    let mut lines = Vec::new();
    for file in configured.or_else(default).into_iter().chain([repo.common_dir().join("info/exclude")]) {
        let bytes = std::fs::read(repo.root()?.join(file)).unwrap_or_default();
        lines.extend(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes));
        lines.push(b'\n');
    }
    Ok(lines)
}
