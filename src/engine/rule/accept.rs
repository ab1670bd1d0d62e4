//! `rule accept`: the owner stands behind something that a gate has stopped.

use super::{Consequences, Decided, keep, nothing_to_rule, stray_paths};
use crate::{
    base::{Error, Result, Token, ViolationId},
    engine::{Context, checkout, whose, writes},
    gate::Drift,
    git::Capture,
    kernel::{Block, CheckoutId, Effects, Phase, RulingTarget, Turn, Violation, ViolationStatus},
    review::{self, base},
};

/// Accepts whatever stops that checkout now.
pub fn current(context: &Context, id: &CheckoutId) -> Result<Decided> {
    let state = &context.state;
    match state.ruling_target(id)? {
        RulingTarget::Turn(block, turn)
            if whose::is_about_uncommitted_files(block)
                && whose::may_be_owners(context, block)
                && !state.is_shared() =>
        {
            keep::uncommitted_files(context, block, turn)
        }
        RulingTarget::Turn(block, _) => {
            let (cause, mut effects) = (&block.cause, Effects::clearing(block));
            if state.has_lanes() {
                effects.checkout = id.clone();
            }
            match cause.reason {
                Token::PreexistingCommitted => Ok(Effects { paths: cause.paths.clone(), ..effects }.into()),
                Token::CredentialDetected => Ok(Effects { credentials: cause.credentials.clone(), ..effects }.into()),
                reason => {
                    Err(Error::new(Token::NothingToRule, format!("{reason} cannot be accepted; it must be mended")))
                }
            }
        }
        RulingTarget::Violation(block, violation) => open_violation(context, block, violation),
        RulingTarget::BetweenTurns(Some(block)) if state.is_shared() => as_it_was_found(context, block),
        RulingTarget::BetweenTurns(None) if state.is_shared() => Err(nothing_to_rule(state)),
        RulingTarget::BetweenTurns(block) => between_turns(context, id, block),
    }
}

/// Accepts one violation, from any clone and at any time.
pub fn by_id(context: &Context, id: &ViolationId) -> Result<Decided> {
    let state = &context.state;
    let violation = state
        .violation(id)
        .ok_or_else(|| Error::new(Token::NotFound, format!("{} has no violation {id}", state.story)))?;
    if violation.status == ViolationStatus::Accepted {
        return Err(Error::new(Token::NothingToRule, format!("violation {id} is accepted already")));
    }
    let mut effects = Effects { violation: Some(id.clone()), ..Effects::default() };
    if let Some(block) = state.blocks.iter().find(|block| block.cause.violation.as_ref() == Some(&violation.details)) {
        if state.ending.is_none() && (state.is_shared() || context.frame().is_ok()) {
            return open_violation(context, block, violation);
        }
        // The clone that has the worktree will find the change as one that belongs to no role.
        (effects.clears, effects.closes) = (Some(block.seq), vec![violation.turn.number]);
        effects.closes.extend(state.at_work_beside(violation.turn.number));
    }
    Ok(effects.into())
}

/// In a shared checkout no turn ends, and whatever has changed since the block is still to be accounted for.
fn as_it_was_found(context: &Context, block: &Block) -> Result<Decided> {
    let effects = Effects {
        violation: block.cause.violation.as_ref().map(|details| details.id.clone()),
        baseline: block.cause.snapshot.clone().filter(|_| block.checkout == CheckoutId::Main),
        ..Effects::clearing(block)
    };
    let paths = stray_paths(context, block)?.into_iter().collect();
    Ok(Decided { consequences: Consequences { paths, ..Consequences::default() }, ..effects.into() })
}

fn open_violation(context: &Context, block: &Block, violation: &Violation) -> Result<Decided> {
    if context.state.is_shared() {
        return as_it_was_found(context, block);
    }
    let (start, now) = checkout::observe(context, &block.checkout, &violation.from)?;
    // The owner has seen the violation, not what may have been changed since. That gets its own ruling.
    let is_as_seen = [violation.to.tree, violation.from.tree].contains(&now.snapshot.tree);
    let accepted = if is_as_seen { now } else { context.repo.load_capture(&violation.to)? };
    if writes::require_no_new_operation(&start, &accepted).is_err() {
        let detail = "the change is a half-done merge or rebase, so it can only be reverted";
        return Err(Error::new(Token::OperationInProgress, detail));
    }
    let mut decided = take_in(context, &block.checkout, &start, &accepted, is_as_seen)?;
    let effects = &mut decided.result.effects;
    (effects.clears, effects.violation) = (Some(block.seq), Some(violation.details.id.clone()));
    effects.closes.push(violation.turn.number);
    effects.closes.extend(context.state.at_work_beside(violation.turn.number));
    if violation.turn.writes() {
        effects.paths.extend(stray_paths(context, block)?);
    }
    keep::finished_reports(context, block, violation, &mut decided)?;
    Ok(decided)
}

fn between_turns(context: &Context, id: &CheckoutId, block: Option<&Block>) -> Result<Decided> {
    let (state, repo) = (&context.state, &*checkout::open(context, id)?);
    let (baseline, now) = checkout::observe(context, id, &state.checkout(id)?.baseline)?;
    if block.is_none() && Drift::between(repo, &state.policy.free, &baseline, &now)?.is_none() {
        return Err(nothing_to_rule(state));
    }
    writes::require_no_new_operation(&baseline, &now)?;
    let mut decided = take_in(context, id, &baseline, &now, true)?;
    let effects = &mut decided.result.effects;
    effects.clears = block.map(|block| block.seq);
    if state.latest_turn_in(id).is_some_and(Turn::is_unfinished) {
        effects.paths = decided.consequences.paths.clone();
        // After a rebase the new commits are the writer's own again, or the base's.
        if repo.is_ancestor(baseline.snapshot.head, now.snapshot.head)? {
            effects.commits = repo.walk(&[now.snapshot.head], &[baseline.snapshot.head])?;
        }
    }
    Ok(decided)
}

/// Makes `accepted` the baseline, and closes each review that does not cover it.
fn take_in(
    context: &Context,
    id: &CheckoutId,
    before: &Capture,
    accepted: &Capture,
    is_current: bool,
) -> Result<Decided> {
    let (state, repo) = (&context.state, &*checkout::open(context, id)?);
    let merge_base = base::merge_base(repo, state, accepted.snapshot.head, &[])?;
    let paths = Drift::between(repo, &state.policy.free, before, accepted)?.paths.into_iter().collect();
    let mut consequences = Consequences { paths, ..Consequences::default() };
    // What the owner accepts includes today's ignore rules and filters.
    let baseline = if is_current { checkout::fresh_snapshot(context, repo)? } else { accepted.snapshot.clone() };
    let mut effects = Effects { checkout: id.clone(), baseline: Some(baseline), ..Effects::default() };
    effects.merge_base = id.is_main().then_some(merge_base);
    for turn in state.turns.iter().filter(|turn| turn.checkout() == *id) {
        let Phase::Published { publication, coverage: Some(so_far) } = &turn.phase else { continue };
        let Some(change) = &publication.review else { continue };
        match review::coverage_after(context.ledger()?, &context.place, change, (before, accepted), merge_base)? {
            Some(now) => {
                effects.carries.push((turn.id.number, now.max(*so_far)));
                if publication.verdict.is_some() {
                    consequences.coverage = Some(now.max(*so_far));
                }
            }
            None => {
                effects.closes.push(turn.id.number);
                consequences.stale.push(turn.id.role);
            }
        }
    }
    Ok(Decided { consequences, ..effects.into() })
}
