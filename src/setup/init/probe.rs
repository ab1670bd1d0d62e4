//! Whether git's hooks reach the gates. Where it is safe, git is made to run them.

use std::collections::BTreeMap;

use super::{Folder, Manager, hooks_for, push_gate_fires};
use crate::{base::Result, git::Repo, setup::PROBE};

/// How sure it is that the hooks reach the gates, from best to worst.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Firing {
    /// Git ran them, and they reached this program.
    Proved,
    /// The files are in order. A run would also start the user's own programs, or could not find ours.
    Wired,
    /// Other commands come before our lines in this hook, and could end it early.
    Preceded(String),
    /// Our lines are missing or outdated, and `install_hooks` writes them.
    Missing,
    /// They are missing, and the folder is not ours to edit.
    Manual,
    /// The files are in order, yet git does not get to the gate, for this reason.
    Dead(String),
}

/// Looks at worktrees that share one hooks folder, and runs each of its hooks at most once.
pub struct Probe {
    /// A hook would find this program, which then ends the hook before the user's own lines.
    is_on_path: bool,
    runs: BTreeMap<&'static str, Firing>,
}

impl Probe {
    pub fn new(is_on_path: bool) -> Self {
        Self { is_on_path, runs: BTreeMap::new() }
    }

    pub fn firing(&mut self, repo: &Repo) -> Result<Firing> {
        let folder = Folder::of(repo, false)?;
        let mut worst = Firing::Proved;
        for &(name, lines) in hooks_for(repo) {
            let script = folder.script(name);
            let is_current = !script.install(lines, true)?;
            let firing = match folder.manager {
                Manager::Lefthook(_) if push_gate_fires(repo) => Firing::Wired,
                Manager::Lefthook(_) => Firing::Manual,
                Manager::GlobalConfig if !is_current => Firing::Manual,
                _ if !is_current => Firing::Missing,
                _ if !folder.path.join(name).exists() => {
                    Firing::Dead(format!("husky has not made {} here (`npx husky` does)", folder.path.display()))
                }
                _ if !script.is_first() => Firing::Preceded(script.path.display().to_string()),
                _ if !self.is_on_path || script.path != folder.path.join(name) => Firing::Wired,
                _ => self.runs.entry(name).or_insert_with(|| run(repo, name)).clone(),
            };
            worst = worst.max(firing);
        }
        Ok(worst)
    }
}

fn run(repo: &Repo, name: &str) -> Firing {
    let said = repo.run_hook(name, PROBE).map(|output| String::from_utf8_lossy(&output.stderr).trim().to_owned());
    match said.unwrap_or_else(|cause| cause.to_string()) {
        said if said.contains(PROBE) => Firing::Proved,
        said if said.is_empty() => Firing::Dead(format!("`git hook run {name}` ended without reaching the gate")),
        said => Firing::Dead(format!("`git hook run {name}` said: {said}")),
    }
}

/// For a worktree whose hooks are [`Firing::Missing`].
pub fn install_hooks(repo: &Repo) -> Result<()> {
    let folder = Folder::of(repo, false)?;
    for (name, lines) in hooks_for(repo) {
        folder.script(name).install(lines, false)?;
    }
    super::watch::remember(repo);
    Ok(())
}
