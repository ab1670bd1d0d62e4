//! The rules for a checkout that several turns, and their supervisor, work in at once.
//!
//! The checkout is looked at whenever the set of open turns changes, so every change falls in a span with one such
//! set. A change is explained by an open writer's scope, or by a merge of collected work. Git cannot tell who made
//! any other.

use std::collections::{BTreeMap, BTreeSet};

use super::{ScopeMatcher, Writes};
use crate::{
    base::{Change, Entry, Oid, RepoPath, Result, Snapshot, text},
    gate::{StrayChange, drift::hidden_changes},
    git::{Capture, Pathspecs, Repo},
    kernel::{Assignment, ChangedPaths, Checkout, CheckoutId, Delegation, Permission, Turn, Violation},
};

/// What may change in one checkout without accusing anybody.
pub struct Allowed<'a> {
    repo: &'a Repo,
    delegation: &'a Delegation,
    has_open_turn: bool,
    scopes: Vec<WriterScope>,
    free: Pathspecs,
    exempt: BTreeSet<RepoPath>,
    collected: Vec<CollectedWork>,
}

/// Where one writer may write.
///
/// A spawn takes `notes.md` for a file, which lies within a parent's `*.md`. To git it also names `notes.md/x`, which does not.
struct WriterScope {
    own: ScopeMatcher,
    parents: ScopeMatcher,
}

impl WriterScope {
    /// None for a turn that may not write.
    fn of(assignment: &Assignment) -> Result<Option<Self>> {
        let Permission::Write(scope) = &assignment.permission else { return Ok(None) };
        Ok(Some(Self { own: ScopeMatcher::new(scope)?, parents: ScopeMatcher::new(&assignment.parents_scope)? }))
    }

    fn allows(&mut self, path: &RepoPath) -> bool {
        self.own.allows(path) && self.parents.allows(path)
    }
}

/// The work of a linked checkout, as its last turn published it.
struct CollectedWork {
    /// The commit that holds exactly that work, if there is one yet.
    commit: Option<Oid>,
    files: BTreeMap<RepoPath, Option<Entry>>,
}

impl CollectedWork {
    fn of(repo: &Repo, delegation: &Delegation, checkout: &Checkout) -> Result<Option<Self>> {
        let (Some(worktree), Some(Snapshot { head, tree, .. })) =
            (&checkout.linked_worktree, delegation.last_published(checkout))
        else {
            return Ok(None);
        };
        let tip = repo.tip(&worktree.branch_ref())?;
        let commit =
            [Some(*head), tip].into_iter().flatten().find(|it| repo.tree_of(*it).is_ok_and(|its| its == *tree));
        let changes = repo.changes(repo.tree_of(worktree.start)?, *tree)?;
        Ok(Some(Self { commit, files: changes.into_iter().map(|change| (change.path, change.new)).collect() }))
    }
}

impl<'a> Allowed<'a> {
    pub fn in_checkout(
        repo: &'a Repo,
        delegation: &'a Delegation,
        checkout: &Checkout,
        exempt: &[RepoPath],
    ) -> Result<Self> {
        let mut scopes = Vec::new();
        for turn in delegation.open_turns_in(&checkout.id) {
            scopes.extend(WriterScope::of(&delegation.assignment(turn))?);
        }
        let mut collected = Vec::new();
        if checkout.id == CheckoutId::Main {
            for linked in &delegation.linked {
                collected.extend(CollectedWork::of(repo, delegation, linked)?);
            }
        }
        Ok(Self {
            repo,
            delegation,
            has_open_turn: delegation.open_turns_in(&checkout.id).next().is_some(),
            scopes,
            free: Pathspecs::new(&delegation.policy.free)?,
            exempt: delegation.protocol.exempt_files().into_iter().chain(exempt.iter().cloned()).collect(),
            collected,
        })
    }

    /// Catches a stray edit, a reviewer's included, unless it lies in the scope of a writer that is at work.
    pub fn judge_shared_checkout(&mut self, before: &Capture, now: &Capture) -> Result<Writes> {
        let (repo, old, new) = (self.repo, &before.snapshot, &now.snapshot);
        let mut strays = BTreeSet::new();
        for path in self.suspects(before, now)? {
            let is_explained = self.is_exempt(&path) || self.scopes.iter_mut().any(|scope| scope.allows(&path));
            if !is_explained && !self.is_merged(&path, before, now)? {
                strays.insert(path);
            }
        }
        let mut actions = Vec::new();
        if !strays.is_empty() {
            actions.push(format!("changed {}", text::list(&strays)));
        }
        if old.branch != new.branch {
            actions.push(format!("switched from {} to {}", old.branch_name(), new.branch_name()));
        }
        if actions.is_empty() {
            return Ok(Writes::Allowed);
        }
        if !self.has_open_turn {
            return Ok(Writes::Unattributed { paths: strays, actions });
        }
        let made = repo.commits_made_after(before);
        let mut ids = repo.walk(&[new.head], &[old.head])?;
        ids.retain(|id| made.contains(id));
        let commits = repo.commits(&ids)?;
        let mut guilty = commits.clone();
        guilty.retain(|commit| commit.changes.iter().any(|change| strays.contains(&change.path)));
        let stray = StrayChange::new(repo, old, new, strays, &guilty, &commits, actions)?;
        Ok(Writes::Violation(StrayChange { scope_only: old.branch == new.branch, ..stray }))
    }

    /// The paths with new content. Staging or committing content that is accounted for is the supervisor's business.
    fn suspects(&self, before: &Capture, now: &Capture) -> Result<BTreeSet<RepoPath>> {
        let (repo, old, new) = (self.repo, &before.snapshot, &now.snapshot);
        let holds =
            |tree: Oid, change: &Change| repo.entry(tree, change.path.as_bytes()).map(|entry| entry == change.new);
        let mut suspects = hidden_changes(repo, before, now)?;
        suspects.extend(repo.changes(old.tree, new.tree)?.into_iter().map(|change| change.path));
        for change in repo.changes(old.index_tree, new.index_tree)? {
            if !holds(new.head_tree, &change)? && !holds(old.tree, &change)? && !holds(new.tree, &change)? {
                suspects.insert(change.path);
            }
        }
        for change in repo.changes(old.head_tree, new.head_tree)? {
            if !holds(old.tree, &change)? && !holds(new.tree, &change)? {
                suspects.insert(change.path);
            }
        }
        Ok(suspects)
    }

    /// What changed in the turn's scope since it began, and what there may as well be somebody else's.
    pub fn changed_by(&mut self, turn: &Turn, now: &Capture) -> Result<ChangedPaths> {
        let (repo, assignment) = (self.repo, self.delegation.assignment(turn));
        let mut own_scope = WriterScope::of(&assignment)?;
        let mut delegated = ScopeMatcher::new(&assignment.delegated)?;
        let is_among =
            |violation: &Violation| turn.intent.member.iter().any(|it| violation.details.members.contains(it));
        let was_suspect = self.delegation.violations.iter().any(is_among);

        let start = repo.load_capture(&turn.start)?;
        let mut changed = ChangedPaths { own: BTreeSet::new(), maybe_own: assignment.unfinished.into_iter().collect() };
        let paths = repo.changes(turn.start.tree, now.snapshot.tree)?.into_iter().map(|change| change.path);
        for path in paths.chain(now.nested_changes(&start)) {
            let is_delegated = !assignment.delegated.is_empty() && delegated.allows(&path);
            if self.is_exempt(&path)
                || is_delegated
                || self.is_committed(&path, now)? && self.is_merged(&path, &start, now)?
            {
                changed.maybe_own.insert(path);
            } else if own_scope.as_mut().is_some_and(|scope| scope.allows(&path)) {
                changed.own.insert(path);
            } else if was_suspect {
                // A ruling has dealt with it, and it may have been this turn's.
                changed.maybe_own.insert(path);
            }
        }
        Ok(changed)
    }

    fn is_exempt(&mut self, path: &RepoPath) -> bool {
        self.exempt.contains(path) || self.free.matches(path)
    }

    fn is_committed(&self, path: &RepoPath, now: &Capture) -> Result<bool> {
        let at = |tree: Oid| self.repo.entry(tree, path.as_bytes());
        Ok(at(now.snapshot.tree)? == at(now.snapshot.head_tree)?)
    }

    /// Whether a merge of collected work accounts for what `now` has at `path`.
    fn is_merged(&self, path: &RepoPath, before: &Capture, now: &Capture) -> Result<bool> {
        let is_merging = before.operation().is_some() || now.operation().is_some();
        for work in &self.collected {
            let Some(delivered) = work.files.get(path) else { continue };
            if is_merging || *delivered == self.repo.entry(now.snapshot.tree, path.as_bytes())? {
                return Ok(true);
            }
            // Both sides changed the file, and the merge that joined them is new.
            if let Some(commit) = work.commit
                && self.is_committed(path, now)?
                && self.repo.is_ancestor(commit, now.snapshot.head)?
                && !self.repo.is_ancestor(commit, before.snapshot.head)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
