//! What `git add -A`, or a snapshot, takes in that nobody meant it to.

use super::Warning;
use crate::{
    base::{Change, Mode, Result, text},
    gate::write::Inspection,
    git::{Capture, Repo},
    kernel::Delegation,
};

pub fn large_files(capture: &Capture) -> Vec<Warning> {
    let warning = |(path, bytes): &(_, u64)| {
        Warning::from(format!(
            "{path} is a large untracked file ({} MiB), and a snapshot copies each version of it into .git. Ignore it or \
             move it away between turns, and `rule accept` that. `prune` lets go of the copies once the work has ended.",
            bytes >> 20
        ))
    };
    capture.large_files().iter().map(warning).collect()
}

/// The gitlinks that no clone can fill, and the sandbox's stubs, that have been committed.
pub fn unfit_entries(repo: &Repo, delegation: &Delegation, inspection: &Inspection) -> Result<Vec<Warning>> {
    let Inspection { before, now, changed, .. } = inspection;
    // In a shared checkout it is the supervisor who commits.
    if changed.own.is_empty() && !delegation.is_shared() {
        return Ok(Vec::new());
    }
    let (tree, mut warnings, mut stubs) = (now.snapshot.head_tree, Vec::new(), Vec::new());
    for Change { path, old, new } in repo.changes(before.snapshot.head_tree, tree)? {
        let Some(new) = new.filter(|_| delegation.is_shared() || changed.own.contains(&path)) else { continue };
        let is_new_gitlink = new.mode == Mode::Submodule && old.is_none_or(|old| old.mode != Mode::Submodule);
        if is_new_gitlink && !repo.submodule_paths(tree)?.contains(&path) {
            let words = format!(
                "{path} is committed as a gitlink that .gitmodules does not list, so every other clone gets an empty \
                 folder there. `git rm --cached {}` and a commit take it out.",
                text::shell_word(&path.to_string())
            );
            warnings.push(words.into());
        } else if old.is_none() && repo.is_sandbox_stub(&path) {
            stubs.push(path);
        }
    }
    if !stubs.is_empty() {
        let words = format!(
            "These are committed, and look like the empty files that a host's sandbox mounts: {}. `git rm --cached` and \
             a commit take them out.",
            text::list(stubs)
        );
        warnings.push(words.into());
    }
    Ok(warnings)
}
