//! The settings outside the worktree that decide what git sees in it.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, SystemTime},
};

use gix::filter::plumbing::{
    Driver,
    eol::AutoCrlf,
    pipeline::{CrlfRoundTripCheck, Options},
};
use serde::{Deserialize, Serialize};

use super::files::Candidate;
use crate::{
    base::{Digest, RepoPath, Result},
    git::{GixContext, Repo},
    os,
};

/// Git's settings as they were at a first snapshot. Later snapshots keep to them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PinnedGitConfig {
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

/// The value of `core.autocrlf`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum LineEndings {
    Untouched,
    Input,
    Converted,
}

impl PinnedGitConfig {
    pub fn current(repo: &Repo) -> Result<Self> {
        // File systems stamp files with a clock that lags by up to a scheduler tick.
        const CLOCK_LAG: Duration = Duration::from_millis(20);
        let options = filter_options(repo)?;
        let switch = |key, default| repo.bool_setting(key).unwrap_or(default);
        Ok(Self {
            since: SystemTime::now() - CLOCK_LAG,
            excludes: excludes(repo)?,
            file_mode: switch("core.fileMode", os::HAS_FILE_MODES),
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
    pub fn may_be_absent(&self, path: &[u8]) -> bool {
        self.sparse || self.absent.contains(&RepoPath::new(path))
    }

    /// Takes the skip-worktree files that are missing now as the normal state.
    pub fn allow_absent(&mut self, candidates: &mut Vec<Candidate>) {
        let absent = candidates.extract_if(.., |candidate| candidate.is_skipped_and_absent);
        self.absent.extend(absent.map(|candidate| candidate.path));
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
    let configured = repo.gix.config_snapshot().trusted_path("core.excludesFile").trying("read core.excludesFile")?;
    let global = configured.or(os::xdg_config_folder().map(|folder| folder.join("git/ignore")));
    let mut lines = Vec::new();
    for file in global.into_iter().chain([repo.common_dir().join("info/exclude")]) {
        let bytes = std::fs::read(repo.root()?.join(file)).unwrap_or_default();
        lines.extend(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes));
        lines.push(b'\n');
    }
    Ok(lines)
}
