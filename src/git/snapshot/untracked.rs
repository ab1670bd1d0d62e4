//! The files that the index lacks. Git lists them, so its ignore rules apply exactly.

use std::{ffi::OsString, io::Write};

use super::{
    index::listed_path,
    pinned_config::{self, PinnedGitConfig},
};
use crate::{
    base::{IoContext, RepoPath, Result},
    git::{
        FRAMES, Repo,
        process::{Git, records},
    },
};

/// What git lists beyond the index.
pub struct Untracked {
    pub paths: Vec<RepoPath>,
    /// Ignored `.gitignore` files in folders that are not themselves ignored.
    pub ignored_gitignores: Vec<RepoPath>,
}

/// The git commands that find them, ready to run on another thread.
pub struct Listing {
    with_gitignores: Git,
    plain: Git,
    _rules: Option<tempfile::NamedTempFile>,
}

impl Listing {
    pub fn prepare(repo: &Repo, pinned: &PinnedGitConfig) -> Result<Self> {
        let mut rules = None;
        let mut ignoring = vec![OsString::from("--exclude-standard")];
        if pinned_config::excludes(repo)? != pinned.excludes {
            let file = rules.insert(tempfile::NamedTempFile::new().cannot("write in", &std::env::temp_dir())?);
            file.write_all(&pinned.excludes).cannot("write", file.path())?;
            ignoring = vec!["--exclude-per-directory=.gitignore".into(), "--exclude-from".into(), file.path().into()];
        }
        let list = || repo.git("ls-files").args(["-z", "--others"]).args(&ignoring).arg(format!("--exclude=/{FRAMES}"));
        // A rule on the command line outranks all others.
        Ok(Self { with_gitignores: list().arg("--exclude=!.gitignore"), plain: list(), _rules: rules })
    }

    pub fn run(self) -> Result<Untracked> {
        let paths = |listing: Vec<u8>| Vec::from_iter(records(&listing).map(listed_path));
        let all = paths(self.with_gitignores.run()?);
        let rule_files: Vec<_> = all.iter().filter(|path| path.file_name() == b".gitignore").cloned().collect();
        if rule_files.is_empty() {
            return Ok(Untracked { paths: all, ignored_gitignores: Vec::new() });
        }
        // Past this many, one more walk is cheaper than the pathspecs, and fits any command line.
        const MAX_PATHSPECS: usize = 64;
        let mut plain = self.plain.arg("--");
        if rule_files.len() <= MAX_PATHSPECS {
            for path in &rule_files {
                plain = plain.arg(RepoPath::native(&[b":(literal)", path.as_bytes()].concat()));
            }
        }
        let mut visible = paths(plain.run()?);
        visible.sort();
        let (ignored_gitignores, paths) =
            all.into_iter().partition(|path| path.file_name() == b".gitignore" && visible.binary_search(path).is_err());
        Ok(Untracked { paths, ignored_gitignores })
    }
}
