//! `rule revert`: putting a checkout back, and keeping whatever that replaces.
//!
//! A turn that has its checkout to itself is undone whole, and closed. In a shared checkout no turn ends, only the stray
//! paths are put back, and the baseline stays, so whatever else has happened since is still to be accounted for.

use std::collections::BTreeSet;

use super::{Consequences, Decided, nothing_to_rule, stray_paths};
use crate::{
    base::{Change, Error, Oid, RepoPath, Result, Snapshot, Token},
    engine::{Context, checkout},
    gate::{Drift, write},
    git::{Capture, Repo, WriteLock},
    kernel::{Block, Effects, RulingRequest, RulingTarget},
    ledger::Pins,
};

pub fn revert(context: &Context, lock: &WriteLock, request: &RulingRequest) -> Result<Decided> {
    let (state, named) = (&context.state, request.violation.as_ref());
    state.require_open()?;
    let is_named = |block: &&Block| block.cause.violation.as_ref().is_some_and(|details| Some(&details.id) == named);
    let id = match state.blocks.iter().find(is_named).filter(|_| state.has_lanes()) {
        Some(block) => block.checkout.clone(),
        None => state.checkout_to_rule_on(request.task.as_deref())?,
    };
    let (block, turn, violation, back_to) = match state.ruling_target(&id)? {
        RulingTarget::Violation(block, violation) => {
            (Some(block), Some(violation.turn), Some(&violation.details), &violation.from)
        }
        RulingTarget::Turn(block, turn) => (Some(block), Some(turn.id), None, &turn.start),
        RulingTarget::BetweenTurns(block) => (block, None, None, &state.checkout(&id)?.baseline),
    };
    if let Some(named) = named.filter(|named| violation.is_none_or(|open| open.id != **named)) {
        let detail = format!("violation {named} is not the open one, so it cannot be reverted");
        return Err(Error::new(Token::NothingToRule, detail));
    }
    let accused = violation.map_or(&[][..], |details| &details.commits);
    let worktree = checkout::open(context, &id)?;
    let (mut target, found) = write::observe_checkout(&worktree, &state.policy, &id, back_to)?;
    let mut effects =
        Effects { clears: block.map(|it| it.seq), violation: violation.map(|it| it.id.clone()), ..Effects::default() };

    let paths = if state.is_shared() {
        let block = block.filter(|block| block.cause.snapshot.is_some()).ok_or_else(|| nothing_to_rule(state))?;
        let mut paths = stray_paths(context, block)?;
        if found.snapshot.branch == target.snapshot.branch {
            target.snapshot.head = last_clean_commit(&worktree, back_to, found.snapshot.head, &paths, accused)?;
            paths.extend(brought_by_merges(&worktree, target.snapshot.head, &found.snapshot)?);
        }
        restore(context, &worktree, lock, &target, Some(&paths))?;
        paths
    } else {
        let drift = Drift::between(&worktree, &state.policy.free, &target, &found)?;
        if block.is_none() && drift.is_none() {
            return Err(nothing_to_rule(state));
        }
        effects.checkout = id;
        effects.baseline = Some(restore(context, &worktree, lock, &target, None)?.snapshot);
        effects.closes.extend(turn.map(|turn| turn.number));
        // Each reviewer that was at work may have made the change, and may have judged the changed files.
        if let Some(turn) = turn.filter(|_| violation.is_some() || !drift.is_none()) {
            effects.closes.extend(state.at_work_beside(turn.number));
        }
        drift.paths
    };

    let mut commits = taken_off(&worktree, &found, &target.snapshot)?;
    commits.retain(|commit| !accused.contains(commit));
    let kept_ref = (found.snapshot.tree != back_to.tree).then(|| Pins::quarantine_ref(&state.id, &found.snapshot));
    let consequences =
        Consequences { paths: paths.into_iter().collect(), commits, kept_ref, ..Consequences::default() };
    Ok(Decided { consequences, ..effects.into() })
}

/// The latest commit on the way back from `head` that holds nothing of the stray change.
///
/// That way may miss the baseline's own HEAD, after an amend, a reset or a rebase. Then the branch goes back to that.
fn last_clean_commit(
    repo: &Repo,
    baseline: &Snapshot,
    head: Oid,
    strays: &BTreeSet<RepoPath>,
    accused: &[Oid],
) -> Result<Oid> {
    let mut commit = head;
    while holds_strays(repo, commit, baseline, strays, accused)? {
        match repo.header(commit)?.parents.first() {
            Some(&parent) if parent != baseline.head && repo.is_ancestor(baseline.head, parent)? => commit = parent,
            _ => return Ok(baseline.head),
        }
    }
    Ok(commit)
}

fn holds_strays(
    repo: &Repo,
    commit: Oid,
    baseline: &Snapshot,
    strays: &BTreeSet<RepoPath>,
    accused: &[Oid],
) -> Result<bool> {
    let tree = repo.tree_of(commit)?;
    for path in strays {
        let at = |tree: Oid| repo.entry(tree, path.as_bytes());
        if at(tree)? != at(baseline.head_tree)? && at(tree)? != at(baseline.tree)? {
            return Ok(true);
        }
    }
    for one in accused {
        if repo.is_ancestor(*one, commit)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The files that merges after `kept` brought, and that nobody has edited since.
///
/// What other commits held stays staged. These are still on their own branches, and staged they would stop a new merge.
fn brought_by_merges(repo: &Repo, kept: Oid, found: &Snapshot) -> Result<Vec<RepoPath>> {
    let mut paths = Vec::new();
    for commit in repo.walk(&[found.head], &[kept])? {
        let [ours, theirs] = repo.header(commit)?.parents[..] else { continue };
        let (before, merged) = (repo.tree_of(ours)?, repo.tree_of(theirs)?);
        for Change { path, old, new } in repo.changes(before, repo.tree_of(commit)?)? {
            let at = |tree: Oid| repo.entry(tree, path.as_bytes());
            if at(found.tree)? == new && at(merged)? == new && at(repo.tree_of(kept)?)? == old {
                paths.push(path);
            }
        }
    }
    Ok(paths)
}

/// The commits that the branch had when it was `found`, and has no longer.
fn taken_off(repo: &Repo, found: &Capture, now: &Snapshot) -> Result<Vec<Oid>> {
    let tip = match &now.branch {
        Some(branch) => found.branches().get(branch).copied(),
        None => Some(found.snapshot.head),
    };
    repo.walk(tip.as_slice(), &[now.head])
}

/// Restores the worktree of `repo`, or `only` some paths of it, and pins each state that this replaces.
fn restore(
    context: &Context,
    repo: &Repo,
    lock: &WriteLock,
    target: &Capture,
    only: Option<&BTreeSet<RepoPath>>,
) -> Result<Capture> {
    let state = &context.state;
    let mut keep = |capture: &Capture| {
        let mut pins = Pins::default();
        pins.snapshot(&capture.snapshot);
        if capture.snapshot.tree != target.snapshot.tree {
            pins.quarantine(&state.id, &capture.snapshot);
        }
        // The baseline's branch is about to be reset, whether or not it is checked out.
        if let Some(tip) = target.snapshot.branch.as_ref().and_then(|branch| capture.branches().get(branch)) {
            pins.commit(*tip);
        }
        repo.update_refs(lock, &[pins.updates(repo, &state.id)?])
    };
    let attic = context.frame()?.make_folder("set-aside")?.join(format!("revert-{}", state.revision + 1));
    let restored = repo.restore(target, only, &write::snapshot_options(&state.policy), &attic, &mut keep)?;
    if attic.exists() {
        context.warn(format!("What no snapshot can hold was moved to {}.", attic.display()));
    }
    Ok(restored)
}
