//! `rule revert`: back to the baseline, keeping whatever that replaces.

use std::collections::BTreeSet;

use super::{Consequences, Decided};
use crate::{
    base::{Error, RepoPath, Result, Token},
    git::{Capture, Repo, WriteLock},
    ledger::Pins,
    ops::selected::{Selected, sight},
    protocol::{Effects, Matter, ViolationId},
};

pub fn revert(selected: &Selected, lock: &WriteLock, named: Option<&ViolationId>) -> Result<Decided> {
    let (state, repo) = (&selected.state, &selected.repo);
    state.require_open()?;
    if state.crew().is_some() {
        return super::crew::revert(selected, lock);
    }
    let (block, turn, violation, target) = match state.matter()? {
        Matter::Violation(block, violation) => {
            (Some(block), Some(violation.turn), Some(violation.charge.id.clone()), &violation.from)
        }
        Matter::Turn(block, turn) => (Some(block), Some(turn.id), None, &turn.start),
        Matter::BetweenTurns(block) => (block, None, None, &state.baseline),
    };
    if let Some(named) = named.filter(|named| violation.as_ref() != Some(named)) {
        return Err(Error::new(
            Token::NothingToRule,
            format!("violation {named} is not the open one, so it cannot be reverted"),
        ));
    }
    let (target, found) = selected.observe(target)?;
    let drift = selected.drift(&target, &found)?;
    if block.is_none() && drift.is_none() {
        return Err(Error::new(
            Token::NothingToRule,
            "nothing has changed since the last turn, and no violation is open",
        ));
    }

    let restored = restore(selected, repo, lock, &target, None)?;
    let effects = Effects {
        clears: block.map(|block| block.seq),
        closes: turn.iter().map(|turn| turn.number).collect(),
        baseline: Some(restored.snapshot),
        violation,
        ..Effects::default()
    };
    let kept_ref =
        (found.snapshot.tree != target.snapshot.tree).then(|| Pins::quarantine_ref(&state.id, &found.snapshot));
    Ok(Decided {
        effects,
        result: Consequences { paths: drift.paths.into_iter().collect(), kept_ref, ..Consequences::default() },
        ..Decided::default()
    })
}

/// Restores the worktree of `repo`, pinning each state that it replaces.
pub fn restore(
    selected: &Selected,
    repo: &Repo,
    lock: &WriteLock,
    target: &Capture,
    only: Option<&BTreeSet<RepoPath>>,
) -> Result<Capture> {
    let state = &selected.state;
    let mut keep = |capture: &Capture| {
        let mut pins = Pins::default();
        pins.snapshot(&capture.snapshot);
        if capture.snapshot.tree != target.snapshot.tree {
            pins.quarantine(&state.id, &capture.snapshot);
        }
        // The baseline's branch is about to be reset, whether or not it is checked out.
        target
            .snapshot
            .branch
            .iter()
            .filter_map(|branch| capture.branches().get(branch))
            .for_each(|tip| pins.commit(*tip));
        repo.update_refs(lock, &[pins.updates(repo, &state.id)?])
    };
    let attic = selected.frame()?.make_folder("set-aside")?.join(format!("revert-{}", state.revision + 1));
    let restored = repo.restore(target, only, &sight(&state.policy), &attic, &mut keep)?;
    selected.warn(attic.exists().then(|| format!("What no snapshot can hold was moved to {}.", attic.display())));

    Ok(restored)
}
