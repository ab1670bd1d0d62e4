//! Whether each host's set-up is whole, and whether its hooks have ever fired in this clone.

use std::{fs, path::PathBuf};

use serde::Serialize;

use super::{Edit, Host, plugin};
use crate::{base::PROGRAM, git::Repo};

/// The state of one host's files and hooks.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Setup {
    pub host: Host,
    /// The files that are missing or outdated, which `init_command` writes.
    pub stale: Vec<String>,
    /// Why a file cannot be read. The user must fix that first.
    pub faults: Vec<String>,
    /// If they have not, [`Host::activation`] says what to do.
    pub has_fired: bool,
    #[serde(rename = "mend")]
    pub init_command: String,
}

/// Each host that is set up in this worktree, wholly or in part.
pub fn installed(repo: &Repo) -> Vec<Setup> {
    let Ok(root) = repo.root() else { return Vec::new() };
    let mut setups = Vec::new();
    for host in Host::all().filter(|host| host.is_set_up_in(root)) {
        let (mut stale, mut faults) = (Vec::new(), Vec::new());
        for file in host.files() {
            match file.installation(root) {
                Ok(Edit::Write(_)) => stale.push(file.path),
                Ok(_) => {}
                Err(fault) => faults.push(fault.to_string()),
            }
        }
        let init_command = format!("{PROGRAM} init --host {host}");
        setups.push(Setup { host, stale, faults, has_fired: host.has_fired(repo), init_command });
    }
    setups
}

impl Setup {
    /// Hosts skip a hook that is not approved, without a word.
    pub fn silence(&self) -> Option<String> {
        let Self { host, stale, init_command, .. } = self;
        let first = if stale.is_empty() { String::new() } else { format!("Run `{init_command}`. ") };
        (!self.has_fired).then(|| {
            format!(
                "The {host} hooks have never fired in this clone, so under that host only `validate` checks a role. \
                 {first}{}",
                host.activation()
            )
        })
    }
}

impl Host {
    /// Much cheaper than `installed`.
    pub fn is_silent(self, repo: &Repo) -> bool {
        !self.has_fired(repo) && repo.root().is_ok_and(|root| self.is_set_up_in(root))
    }

    pub fn firing(self, repo: &Repo) -> Marker {
        Marker::named(repo, &self.to_string())
    }

    pub fn has_fired(self, repo: &Repo) -> bool {
        self.firing(repo).is_set()
    }

    pub fn forget_firing(self, repo: &Repo) {
        self.firing(repo).clear();
        if self == plugin::HOST {
            plugin::marker(repo).clear();
        }
    }
}

/// An empty file that says that some hooks have fired in this clone. No gate rests on it, so a failure is passed over.
pub struct Marker(PathBuf);

impl Marker {
    pub(super) fn named(repo: &Repo, name: &str) -> Self {
        Self(repo.common_dir().join("delta/hooks-fired").join(name))
    }

    pub fn is_set(&self) -> bool {
        self.0.exists()
    }

    pub fn set(&self) {
        if !self.is_set() {
            let _ = fs::create_dir_all(self.0.with_file_name("")).and_then(|()| fs::write(&self.0, ""));
        }
    }

    fn clear(&self) {
        let _ = fs::remove_file(&self.0);
    }
}
