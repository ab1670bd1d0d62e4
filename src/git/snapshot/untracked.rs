//! The files that the index lacks. Git lists them, so its ignore rules apply exactly.

use std::{ffi::OsString, io::Write};

use super::lens::{self, Lens};
use crate::{
    base::{IoContext, RepoPath, Result},
    git::{
        FRAMES, Repo,
        process::{Git, records},
    },
};

pub struct Untracked {
    pub paths: Vec<RepoPath>,
    /// Ignored `.gitignore` files in folders that are not themselves ignored.
    pub veils: Vec<RepoPath>,
}

/// The git commands that find them, ready to run on another thread.
pub struct Listing {
    with_veils: Git,
    plain: Git,
    _rules: Option<tempfile::NamedTempFile>,
}

impl Listing {
    pub fn prepare(repo: &Repo, lens: &Lens) -> Result<Self> {
        let mut rules = None;
        let mut ignoring = vec![OsString::from("--exclude-standard")];
        if lens::excludes(repo)? != lens.excludes {
            let write =
                || tempfile::NamedTempFile::new().and_then(|mut file| file.write_all(&lens.excludes).map(|()| file));
            let file = rules.insert(write().cannot("write in", &std::env::temp_dir())?);
            ignoring = vec!["--exclude-per-directory=.gitignore".into(), "--exclude-from".into(), file.path().into()];
        }
        let list = || repo.git("ls-files").args(["-z", "--others"]).args(&ignoring).arg(format!("--exclude=/{FRAMES}"));
        // A rule on the command line outranks all others.
        Ok(Self { with_veils: list().arg("--exclude=!.gitignore"), plain: list(), _rules: rules })
    }

    pub fn run(self) -> Result<Untracked> {
        // A nested repository is listed as its folder, with a slash.
        let paths = |listing: Vec<u8>| -> Vec<_> {
            records(&listing).map(|path| RepoPath::new(path.strip_suffix(b"/").unwrap_or(path))).collect()
        };
        let all = paths(self.with_veils.run()?);
        let rule_files: Vec<_> = all.iter().filter(|path| path.file_name() == b".gitignore").cloned().collect();
        if rule_files.is_empty() {
            return Ok(Untracked { paths: all, veils: Vec::new() });
        }
        // Past this many, one more walk is cheaper than the pathspecs, and fits any command line.
        const MAX_PATHSPECS: usize = 64;
        let pathspecs = rule_files.iter().filter(|_| rule_files.len() <= MAX_PATHSPECS);
        let pathspecs = pathspecs.map(|path| RepoPath::native(&[b":(literal)", path.as_bytes()].concat()));
        let mut visible = paths(self.plain.arg("--").args(pathspecs).run()?);
        visible.sort();
        let (veils, paths) =
            all.into_iter().partition(|path| path.file_name() == b".gitignore" && visible.binary_search(path).is_err());
        Ok(Untracked { paths, veils })
    }
}
