//! Deciding what a ruling comes to, and recording it.

mod accept;
mod keep;
mod revert;

pub use revert::revert;

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Context, blocks, checkout, end};
use crate::{
    base::{Decision, Error, Oid, RepoPath, Result, Role, Token, ViolationId},
    gate::{ViolationFile, write::ScopeMatcher},
    kernel::{
        Block, CheckoutId, Claim, Coverage, Delegation, Effects, Fact, RulingRequest, RulingResult, RulingTarget,
        Widening,
    },
    ledger::Draft,
};

/// What a ruling did, for whoever made it.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Consequences {
    pub violation_id: Option<ViolationId>,
    /// What was reverted, or taken in.
    pub paths: Vec<RepoPath>,
    /// Commits that nobody is accused of, and that a revert took off the branch with the rest. Local refs keep them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<Oid>,
    /// Holds the files that a revert replaced.
    pub kept_ref: Option<String>,
    /// Whose finished report still counts, once it is validated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept_report: Option<Role>,
    /// Reviews that must be done again.
    pub stale: Vec<Role>,
    /// How the verdict still covers the code.
    pub coverage: Option<Coverage>,
}

/// A ruling before it is recorded.
#[derive(Default)]
pub struct Decided {
    pub result: RulingResult,
    pub consequences: Consequences,
}

impl From<RulingResult> for Decided {
    fn from(result: RulingResult) -> Self {
        Self { result, consequences: Consequences::default() }
    }
}

impl From<Effects> for Decided {
    fn from(effects: Effects) -> Self {
        RulingResult::from(effects).into()
    }
}

impl Decided {
    pub fn record(self, draft: &mut Draft, request: &RulingRequest) -> Consequences {
        let RulingResult { effects, facts } = self.result;
        if let Some(baseline) = &effects.baseline {
            draft.pins.snapshot(baseline);
        }
        let violation_id = effects.violation.clone();
        draft.record(Fact::Ruled(Box::new(request.with_effects(effects))));
        for fact in facts {
            draft.record(fact);
        }
        Consequences { violation_id, ..self.consequences }
    }
}

/// Any ruling but a revert, which needs the lock.
pub fn decide(context: &Context, draft: &mut Draft, request: &RulingRequest) -> Result<Decided> {
    let state = &context.state;
    if let Some(id) = &request.violation {
        return accept::by_id(context, id);
    }
    state.require_open()?;
    let checkout = || state.checkout_to_rule_on(request.task.as_deref());
    match request.decision {
        Decision::Note => Ok(Decided::default()),
        Decision::Retry if state.contested.is_some() => take_lease(context),
        Decision::Retry => Ok(state.retry(&checkout()?)?.into()),
        Decision::Accept => accept::current(context, &checkout()?),
        Decision::Widen => widen(context, &checkout()?, request),
        Decision::Adopt => adopt(state, &checkout()?, request),
        Decision::Reissue => reissue(context, &checkout()?),
        // Only ending the delegation may leave a violation as it is.
        Decision::Block => {
            let result = state.protocol.rule(state, request)?;
            end::check_open_turns(context, draft);
            Ok(result.into())
        }
        _ => {
            let lane = request.task.as_deref().and_then(|task| state.lane_of(task));
            require_no_violation(context, &lane.unwrap_or(&state.main).id)?;
            Ok(state.protocol.rule(state, request)?.into())
        }
    }
}

pub fn require_no_violation(context: &Context, id: &CheckoutId) -> Result<()> {
    match context.state.blocks_in(id).violation() {
        Some(block) => Err(blocks::refusal(context, &block.cause)),
        None => Ok(()),
    }
}

fn take_lease(context: &Context) -> Result<Decided> {
    match context.ledger()?.rival(&context.place)? {
        Some(rival) => Err(blocks::lease_contested(&context.state, &rival.id)),
        None => Ok(Effects { takes_lease: true, ..Effects::default() }.into()),
    }
}

/// A wider scope clears a violation that now lies wholly inside it.
fn widen(context: &Context, id: &CheckoutId, request: &RulingRequest) -> Result<Decided> {
    let state = &context.state;
    let Widening { member, scope, result } = state.protocol.widen(state, request)?;
    let mut decided = Decided::from(result);
    let Ok(RulingTarget::Violation(block, violation)) = state.ruling_target(id) else { return Ok(decided) };
    let (mut scope, paths) = (ScopeMatcher::new(&scope)?, stray_paths(context, block)?);
    let was_there = member.is_none_or(|member| violation.details.members.contains(&member));
    if !(was_there && violation.details.scope_only && paths.iter().all(|path| scope.allows(path))) {
        return Ok(decided);
    }
    let effects = &mut decided.result.effects;
    (effects.clears, effects.violation) = (Some(block.seq), Some(violation.details.id.clone()));
    if state.is_shared() {
        decided.consequences.paths = paths.into_iter().collect();
    } else {
        effects.excuses = state.turn(violation.turn.number).filter(|turn| turn.is_open()).map(|turn| turn.id.number);
        effects.checkout = id.clone();
        effects.baseline = Some(violation.to.clone()).filter(|to| context.repo.has(to.id));
    }
    Ok(decided)
}

fn adopt(state: &Delegation, id: &CheckoutId, request: &RulingRequest) -> Result<Decided> {
    let (block, turn) = state.ambiguity(id)?;
    let claim = Claim { source: "--session", session: request.session.clone(), ..Claim::default() };
    let started = Fact::RoleStarted { turn: turn.id, identity: state.identify(turn, &[claim])? };
    Ok(RulingResult { effects: Effects::clearing(block), facts: vec![started] }.into())
}

/// The turn keeps its start, so the write gate still sees whatever a first child did.
fn reissue(context: &Context, id: &CheckoutId) -> Result<Decided> {
    let (block, turn) = context.state.ambiguity(id)?;
    let (_, now) = checkout::observe(context, id, &turn.start)?;
    let (reissues, baseline) = (Some(turn.id.number), Some(now.snapshot));
    Ok(Effects { reissues, checkout: id.clone(), baseline, ..Effects::clearing(block) }.into())
}

/// Every path that a block is about. Its event lists only the first of a violation's.
fn stray_paths(context: &Context, block: &Block) -> Result<BTreeSet<RepoPath>> {
    let state = &context.state;
    match block.cause.violation.as_ref().and_then(|details| state.violation(&details.id)) {
        Some(violation) => Ok(ViolationFile::load(context.ledger()?, state, violation)?.paths),
        None => Ok(block.cause.paths.iter().cloned().collect()),
    }
}

fn nothing_to_rule(state: &Delegation) -> Error {
    let detail = match state.is_shared() {
        true => "no change awaits a ruling",
        false => "nothing has changed since the last turn, and no violation is open",
    };
    Error::new(Token::NothingToRule, detail)
}
