//! `rule accept`: the owner stands behind something that a gate has stopped.

use super::{Consequences, Decided};
use crate::{
    base::{Error, Result, Token},
    gate::{self, Record, base},
    git::Capture,
    ops::selected::{Selected, sight},
    protocol::{Block, Coverage, Effects, Matter, Phase, Review, Standing, Turn, Violation, ViolationId},
};

pub fn current(selected: &Selected) -> Result<Decided> {
    if selected.state.crew().is_some() {
        return super::crew::accept(selected);
    }
    match selected.state.matter()? {
        Matter::Violation(block, violation) => open_violation(selected, block, violation),
        Matter::Turn(Block { seq, cause }, _) => {
            let effects = Effects { clears: Some(*seq), ..Effects::default() };
            match cause.reason {
                Token::PreexistingCommitted => Ok(Effects { paths: cause.paths.clone(), ..effects }.into()),
                Token::CredentialDetected => Ok(Effects { credentials: cause.credentials.clone(), ..effects }.into()),
                reason => {
                    Err(Error::new(Token::NothingToRule, format!("{reason} cannot be accepted; it must be mended")))
                }
            }
        }
        Matter::BetweenTurns(block) => {
            let (baseline, now) = selected.observe(&selected.state.baseline)?;
            if block.is_none() && selected.drift(&baseline, &now)?.is_none() {
                return Err(Error::new(
                    Token::NothingToRule,
                    "nothing has changed since the last turn, and no violation is open",
                ));
            }
            selected.require_no_new_operation(&baseline, &now)?;
            let mut decided = take_in(selected, &baseline, &now, true)?;
            decided.effects.clears = block.map(|block| block.seq);
            if selected.state.turns.last().is_some_and(Turn::is_unfinished) {
                decided.effects.paths = decided.result.paths.clone();
                // After a rebase the new commits are the writer's own again, or the base's.
                if selected.repo.is_ancestor(baseline.snapshot.head, now.snapshot.head)? {
                    decided.effects.commits = selected.repo.walk(&[now.snapshot.head], &[baseline.snapshot.head])?;
                }
            }
            Ok(decided)
        }
    }
}

pub fn violation(selected: &Selected, id: &ViolationId) -> Result<Decided> {
    let state = &selected.state;
    let violation = state
        .violation(id)
        .ok_or_else(|| Error::new(Token::NotFound, format!("{} has no violation {id}", state.story)))?;
    let block = state.blocks.iter().find(|block| block.cause.violation.as_ref() == Some(&violation.charge));
    let effects = Effects { violation: Some(id.clone()), clears: block.map(|block| block.seq), ..Effects::default() };
    match block {
        _ if violation.standing == Standing::Accepted => {
            Err(Error::new(Token::NothingToRule, format!("violation {id} is accepted already")))
        }
        Some(_) if state.ending.is_none() && state.crew().is_some() => super::crew::accept(selected),
        Some(block) if state.ending.is_none() && selected.frame().is_ok() => open_violation(selected, block, violation),
        // The clone that has the worktree will find the change as one that belongs to no role.
        Some(_) => Ok(Effects { closes: vec![violation.turn.number], ..effects }.into()),
        None => Ok(effects.into()),
    }
}

fn open_violation(selected: &Selected, block: &Block, violation: &Violation) -> Result<Decided> {
    let (start, now) = selected.observe(&violation.from)?;
    // The owner has seen the violation, not what may have been changed since. That gets its own ruling.
    let is_as_seen = [&violation.to, &violation.from].iter().any(|seen| seen.tree == now.snapshot.tree);
    let accepted = if is_as_seen { now } else { selected.repo.recall(&violation.to)? };
    selected.require_no_new_operation(&start, &accepted).map_err(|_| {
        Error::new(Token::OperationInProgress, "the change is a half-done merge or rebase, so it can only be reverted")
    })?;
    let mut decided = take_in(selected, &start, &accepted, is_as_seen)?;
    decided.effects.clears = Some(block.seq);
    decided.effects.violation = Some(violation.charge.id.clone());
    decided.effects.closes.push(violation.turn.number);
    if violation.turn.writes() {
        decided.effects.paths.extend(Record::load(selected.ledger()?, &selected.state, violation)?.paths);
    }
    Ok(decided)
}

/// Makes `accepted` the baseline, and decides which reviews still cover it.
fn take_in(selected: &Selected, before: &Capture, accepted: &Capture, is_current: bool) -> Result<Decided> {
    let (state, repo) = (&selected.state, &selected.repo);
    let (old, new) = (&before.snapshot, &accepted.snapshot);
    let merge_base = base::merge_base(repo, state, new.head, &[])?;
    let is_same_inside = accepted.nested_changes(before).is_empty();
    let is_same_change = |review: &Review| {
        if review.merge_base == merge_base
            || repo.changes(old.head_tree, old.tree)? != repo.changes(new.head_tree, new.tree)?
        {
            return Ok::<_, Error>(false);
        }
        let reviewed = gate::Reviewed::load(selected.ledger()?, &selected.place, review)?;
        let now = gate::fingerprint(repo, merge_base, new.head)?;
        Ok(reviewed.fingerprint.is_same_change(&now))
    };

    let mut effects = Effects { merge_base: Some(merge_base), ..Effects::default() };
    let mut result = Consequences {
        paths: selected.drift(before, accepted)?.paths.into_iter().collect(),
        ..Consequences::default()
    };
    for turn in &state.turns {
        let Phase::Published { publication, coverage: Some(so_far) } = &turn.phase else { continue };
        let Some(review) = &publication.review else { continue };
        let coverage = match (old.tree == new.tree, old.head == new.head) {
            _ if !is_same_inside => None,
            (true, true) => Some(Coverage::Exact),
            (true, false) => Some(Coverage::SameTree),
            (false, _) => is_same_change(review)?.then_some(Coverage::SameChange),
        };
        match coverage.map(|coverage| coverage.max(*so_far)) {
            Some(coverage) => {
                effects.carries.push((turn.id.number, coverage));
                result.coverage = publication.verdict.map(|_| coverage).or(result.coverage);
            }
            None => {
                effects.closes.push(turn.id.number);
                result.stale.push(turn.id.role);
            }
        }
    }
    // What the owner accepts includes today's ignore rules and filters.
    effects.baseline = Some(if is_current { repo.capture(&sight(&state.policy), None)?.snapshot } else { new.clone() });
    Ok(Decided { effects, result, ..Decided::default() })
}
