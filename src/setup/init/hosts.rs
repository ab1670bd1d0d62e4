//! Adding the project's files for agent hosts and CI, and undoing that. Every edit is worked out before the first is made.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{State, script};
use crate::{
    base::{IoContext, RepoPath, Result},
    git::Repo,
    os::RealPath,
    setup::{
        host::{Edit, Host, ProjectFile},
        presets::{STARTER_PRESETS, presets_file},
    },
};

/// What became of the hosts' and the CI's files.
#[derive(Serialize, Default)]
#[serde(rename_all = "camelCase")]
pub struct Hosts {
    /// The project's files, all of which are meant to be committed.
    pub files: Vec<File>,
    /// The starter presets, where this machine had none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub presets_path: Option<String>,
}

/// What became of one file.
#[derive(Serialize)]
pub struct File {
    pub path: String,
    pub state: State,
}

/// The edits that `init` or `uninstall` is about to make.
#[derive(Default)]
pub struct Plan {
    root: PathBuf,
    edits: Vec<(String, Edit, State)>,
    presets: Option<PathBuf>,
    leaving: Vec<Host>,
}

/// Hosts share a skill, so a path is listed once.
fn files_of(hosts: &[Host]) -> Vec<ProjectFile> {
    let mut files: Vec<_> = hosts.iter().flat_map(|host| host.files()).collect();
    files.sort_by(|one, other| one.path.cmp(&other.path));
    files.dedup_by(|one, other| one.path == other.path);
    files
}

impl Plan {
    pub fn install(repo: &Repo, hosts: &[Host], mut others: Vec<ProjectFile>) -> Result<Self> {
        others.extend(files_of(hosts));
        if others.is_empty() {
            return Ok(Self::default());
        }
        let presets = Some(presets_file()).filter(|file| !hosts.is_empty() && file.symlink_metadata().is_err());
        Ok(Self { presets, ..Self::of(repo.root()?, others, ProjectFile::installation, State::Installed)? })
    }

    /// With `is_all`, every host that is set up.
    pub fn uninstall(repo: &Repo, named: &[Host], is_all: bool, others: Vec<ProjectFile>) -> Result<Self> {
        let Ok(root) = repo.root() else { return Ok(Self::default()) };
        let (leaving, staying): (Vec<_>, Vec<_>) = Host::all()
            .filter(|host| named.contains(host) || host.is_set_up_in(root))
            .partition(|host| is_all || named.contains(host));
        let (mut going, needed) = (files_of(&leaving), files_of(&staying));
        let real = |file: &ProjectFile| root.join(&file.path).real_path().ok();
        going.retain(|file| needed.iter().all(|other| real(other) != real(file)));
        going.extend(others);
        Ok(Self { leaving, ..Self::of(root, going, ProjectFile::removal, State::Removed)? })
    }

    fn of(
        root: &Path,
        files: Vec<ProjectFile>,
        edit: fn(&ProjectFile, &Path) -> Result<Edit>,
        done: State,
    ) -> Result<Self> {
        let mut edits = Vec::new();
        for file in files {
            let edit = edit(&file, root)?;
            let state = match edit {
                Edit::None => State::Unchanged,
                Edit::Keep => State::Kept,
                Edit::Write(_) | Edit::Delete => done,
            };
            edits.push((file.path, edit, state));
        }
        Ok(Self { root: root.into(), edits, ..Self::default() })
    }

    pub fn warnings(&self, repo: &Repo) -> Vec<String> {
        let warning = |(path, _, state): &(String, Edit, State)| match state {
            State::Kept => Some(format!("{path} has been edited, so it was left as it is.")),
            State::Installed if repo.ignores(&RepoPath::new(path.as_str())).unwrap_or(false) => {
                Some(format!("Git ignores {path}, so it needs `git add -f` to reach anybody else."))
            }
            _ => None,
        };
        self.edits.iter().filter_map(warning).collect()
    }

    pub fn apply(self, repo: &Repo, is_dry: bool) -> Result<Hosts> {
        if !is_dry {
            for (path, edit, _) in &self.edits {
                self.apply_edit(path, edit)?;
            }
            if let Some(file) = &self.presets {
                script::write(file, STARTER_PRESETS, script::PLAIN).cannot("write", file)?;
            }
            for host in &self.leaving {
                host.forget_firing(repo);
            }
        }
        Ok(Hosts {
            files: self.edits.into_iter().map(|(path, _, state)| File { path, state }).collect(),
            presets_path: self.presets.map(|file| file.display().to_string()),
        })
    }

    fn apply_edit(&self, path: &str, edit: &Edit) -> Result<()> {
        let file = self.root.join(path);
        // A symlink stays one.
        let real = file.real_path().unwrap_or(file);
        match edit {
            Edit::Write(text) => script::write(&real, text, script::PLAIN).cannot("write", &real),
            Edit::Delete if real.exists() => {
                fs::remove_file(&real).cannot("remove", &real)?;
                for folder in real.ancestors().skip(1) {
                    if folder == self.root || fs::remove_dir(folder).is_err() {
                        break;
                    }
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
