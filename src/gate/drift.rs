//! How a worktree differs between two snapshots.

use std::collections::BTreeSet;

use crate::{
    base::{Oid, RepoPath, Result, text},
    git::{Capture, Pathspecs, Repo},
};

/// All that differs between two snapshots of a worktree.
pub struct Drift {
    /// Changed in the files, in the index, in HEAD's tree or inside a nested repository.
    pub paths: BTreeSet<RepoPath>,
    /// What happened to the branch, or which operation was left in progress.
    moves: Vec<String>,
    head: Option<(Oid, Oid)>,
    pub warnings: Vec<String>,
}

impl Drift {
    /// Changes to the `free` pathspecs are nobody's concern.
    pub fn between(repo: &Repo, free: &[String], earlier: &Capture, now: &Capture) -> Result<Self> {
        let (from, to) = (&earlier.snapshot, &now.snapshot);
        let mut paths = hidden_changes(repo, earlier, now)?;
        let pairs =
            BTreeSet::from([(from.tree, to.tree), (from.index_tree, to.index_tree), (from.head_tree, to.head_tree)]);
        for (old, new) in pairs {
            paths.extend(repo.changes(old, new)?.into_iter().map(|change| change.path));
        }

        let mut free = Pathspecs::new(free)?;
        paths.retain(|path| !free.matches(path));

        let mut moves = Vec::new();
        if from.branch != to.branch {
            moves.push(format!("switched from {} to {}", from.branch_name(), to.branch_name()));
        }
        if let Some(name) = now.operation()
            && now.operation() != earlier.operation()
        {
            moves.push(format!("left a {name} in progress"));
        }
        let caches =
            now.new_ignored_gitignores(earlier).filter(|file| !paths.contains(file)).filter_map(RepoPath::parent);
        let mut warnings: Vec<_> = caches
            .map(|folder| format!("{folder}/ is a new folder that ignores itself, so its content was not checked."))
            .collect();
        let stubs = text::list(now.new_stubs(earlier));
        if !stubs.is_empty() {
            warnings.push(format!(
                "These are empty and read-only, as a host's sandbox leaves them, so they are passed over: {stubs}."
            ));
        }
        Ok(Self { paths, moves, head: (from.head != to.head).then_some((from.head, to.head)), warnings })
    }

    pub fn is_none(&self) -> bool {
        self.keeps_content() && self.head.is_none()
    }

    /// At most HEAD has moved, to a commit with the same tree on the same branch.
    pub fn keeps_content(&self) -> bool {
        self.paths.is_empty() && self.moves.is_empty()
    }

    /// What was done, as clauses in the past tense.
    pub fn actions(&self) -> Vec<String> {
        let changed = (!self.paths.is_empty()).then(|| format!("changed {}", text::list(&self.paths)));
        let moved = self.head.map(|(from, to)| format!("moved HEAD from {} to {}", from.short(), to.short()));
        changed.into_iter().chain(moved).chain(self.moves.iter().cloned()).collect()
    }
}

/// Changes that no tree shows: inside nested repositories, and new rules that hide files in old folders.
pub(super) fn hidden_changes(repo: &Repo, earlier: &Capture, now: &Capture) -> Result<BTreeSet<RepoPath>> {
    let mut paths = now.nested_changes(earlier);
    paths.extend(repo.gitignores_hiding_files(now, earlier)?);
    Ok(paths)
}
