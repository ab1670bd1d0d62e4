//! The ignored files that a writer has left on disk, and those that it must not have committed.

use std::collections::BTreeSet;

use super::checks::Validation;
use crate::{
    base::{RepoPath, Result, Timestamp, text},
    gate::write::{self, Inspection, ScopeMatcher, Writes},
    git::{Pathspecs, Repo},
    kernel::Scope,
    review::RangeChanges,
};

impl Validation<'_> {
    pub(super) fn ignored_files(
        &self,
        worktree: &Repo,
        scope: &Scope,
        inspection: &Inspection,
        changes: &RangeChanges,
    ) -> Result<BTreeSet<RepoPath>> {
        const MAX_PATHS: usize = 200;
        let (state, root) = (&self.context.state, worktree.root()?);
        let mut found = worktree.new_files_outside(&inspection.now, self.first_attempt_began().into())?;
        // `git rm --cached` and a new ignore rule leave a file on disk as it was.
        let deleted = changes.0.iter().filter(|change| change.new.is_none()).map(|change| &change.path);
        found.extend(deleted.filter(|path| path.under(root).is_file()).cloned());

        let mut unwatched = Pathspecs::new(&write::snapshot_options(&state.policy).scratch)?;
        let (needs, mut scope) = (state.policy.worktree_needs(), ScopeMatcher::new(scope)?);
        found.retain(|path| !unwatched.matches(path) && needs.paths().all(|given| given != path));
        // Where several write at once, a file is put down to the one in whose scope it lies.
        found.retain(|path| !state.is_shared() || scope.allows(path));
        Ok(found.into_iter().take(MAX_PATHS).collect())
    }

    fn first_attempt_began(&self) -> Timestamp {
        let (state, turn) = (&self.context.state, &self.turn);
        let slot = turn.slot();
        let earlier = state.turns_of(&slot).rev().filter(|it| it.id.number < turn.id.number);
        earlier.take_while(|it| it.is_unfinished()).last().unwrap_or(turn).opened_at
    }

    /// What the policy gives a checkout, such as `.env`, must stay out of every commit.
    pub(super) fn committed_ignored_files(&self, inspection: &Inspection) -> Result<Option<String>> {
        let (repo, needs) = (&self.context.repo, self.context.state.policy.worktree_needs());
        let mut tracked = BTreeSet::new();
        for path in needs.paths() {
            let mut trees = Vec::new();
            if inspection.changed.own.iter().any(|own| own.is_within(path)) {
                trees.push(inspection.now.snapshot.tree);
            }
            // A later commit that removes the file leaves it in the history.
            if let Writes::Wrote(work) = &inspection.writes {
                for commit in &work.commits {
                    trees.push(repo.tree_of(commit.id)?);
                }
            }
            let before = repo.entry(self.turn.origin().head_tree, path.as_bytes())?;
            for tree in trees {
                if repo.entry(tree, path.as_bytes())?.is_some_and(|entry| Some(entry) != before) {
                    tracked.insert(path);
                }
            }
        }
        let fault = format!("the policy keeps {} out of git; take that out of your commits", text::list(&tracked));
        Ok((!tracked.is_empty()).then_some(fault))
    }
}
