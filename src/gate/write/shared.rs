//! The write gate for a worktree that several members, and their supervisor, work in at once.
//!
//! The worktree is looked at whenever the set of running members changes, so every change falls in a
//! span with one such set. A change is explained by a running writer's scope, or by a merge of
//! collected work. Git cannot tell who made any other.

use std::collections::{BTreeMap, BTreeSet};

use super::Scope;
use crate::{
    base::{Entry, Oid, RepoPath, Result, text},
    gate::{Offence, drift::hidden_changes},
    git::{Capture, Commit, Pathspecs, Repo},
};

/// What may change without accusing anybody.
pub struct Allowance<'a> {
    pub scopes: Vec<Scope>,
    pub free: Pathspecs,
    pub papers: &'a BTreeSet<RepoPath>,
    pub homecomings: Vec<Homecoming>,
}

/// An isolated member's collected work.
pub struct Homecoming {
    /// The commit that holds exactly that work, if there is one yet.
    pub commit: Option<Oid>,
    pub files: BTreeMap<RepoPath, Option<Entry>>,
}

impl Allowance<'_> {
    pub fn is_nobodys(&mut self, path: &RepoPath) -> bool {
        self.papers.contains(path) || self.free.matches(path)
    }

    /// Whether a merge of collected work accounts for what `now` has at `path`.
    pub fn is_merged(&self, repo: &Repo, path: &RepoPath, from: &Capture, now: &Capture) -> Result<bool> {
        let entry = repo.entry(now.snapshot.tree, path.as_bytes())?;
        for home in &self.homecomings {
            let Some(delivered) = home.files.get(path) else { continue };
            let is_merging = [from, now].iter().any(|capture| capture.operation().is_some());
            let has_arrived = |head| home.commit.map_or(Ok(false), |commit| repo.is_ancestor(commit, head));
            let is_committed = entry == repo.entry(now.snapshot.head_tree, path.as_bytes())?;
            if *delivered == entry
                || is_merging
                || is_committed && has_arrived(now.snapshot.head)? && !has_arrived(from.snapshot.head)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

pub fn inspect(repo: &Repo, allowance: &mut Allowance<'_>, from: &Capture, now: &Capture) -> Result<Option<Offence>> {
    let (old, new) = (&from.snapshot, &now.snapshot);
    let mut suspects = hidden_changes(repo, from, now)?;
    suspects.extend(repo.changes(old.tree, new.tree)?.into_iter().map(|change| change.path));
    // Staging or committing is the supervisor's business, as long as the content is accounted for.
    let is_accounted = |path: &RepoPath, entry| -> Result<bool> {
        Ok(repo.entry(old.tree, path.as_bytes())? == entry || repo.entry(new.tree, path.as_bytes())? == entry)
    };
    for change in repo.changes(old.index_tree, new.index_tree)? {
        let is_unstaged = repo.entry(new.head_tree, change.path.as_bytes())? == change.new;
        suspects.extend((!is_unstaged && !is_accounted(&change.path, change.new)?).then_some(change.path));
    }
    for change in repo.changes(old.head_tree, new.head_tree)? {
        suspects.extend((!is_accounted(&change.path, change.new)?).then_some(change.path));
    }

    let mut strays = BTreeSet::new();
    for path in suspects {
        let is_explained = allowance.is_nobodys(&path) || allowance.scopes.iter_mut().any(|scope| scope.allows(&path));
        strays.extend((!is_explained && !allowance.is_merged(repo, &path, from, now)?).then_some(path));
    }
    let mut deeds = Vec::from_iter((!strays.is_empty()).then(|| format!("changed {}", text::list(&strays))));
    deeds.extend(
        (old.branch != new.branch).then(|| format!("switched from {} to {}", old.branch_name(), new.branch_name())),
    );
    if deeds.is_empty() {
        return Ok(None);
    }
    let made = repo.commits_made_after(from);
    let mut commits = repo.walk(&[new.head], &[old.head])?;
    commits.retain(|commit| made.contains(commit));
    let commits = repo.commits(&commits)?;
    let guilty: Vec<Commit> = commits
        .iter()
        .filter(|commit| commit.changes.iter().any(|change| strays.contains(&change.path)))
        .cloned()
        .collect();
    let offence = Offence::new(repo, old, new, strays, &guilty, &commits, deeds)?;
    Ok(Some(Offence { scope_only: old.branch == new.branch, ..offence }))
}
