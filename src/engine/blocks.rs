//! Recording a block, and turning one into a refusal.

use super::Context;
use crate::{
    base::{DelegationId, Error, Result, Role, Token},
    gate::ViolationFile,
    kernel::{Blocked, CheckoutId, Delegation, Fact, Turn},
    ledger::{Draft, Frame, Pins},
};

/// Adds `blocked` to the draft, unless the very same block already stands.
pub fn raise(context: &Context, draft: &mut Draft, blocked: &Blocked) {
    /// An event lists no more changed paths than this. A violation's own file has them all.
    const MAX_PATHS: usize = 200;
    let (state, mut blocked) = (&context.state, blocked.clone());
    if let Some(snapshot) = &blocked.snapshot {
        // In a shared checkout a revert goes by these paths, where there is no violation to list them.
        if blocked.violation.is_some() || !state.is_shared() {
            blocked.paths.truncate(MAX_PATHS);
        }
        draft.pins.quarantine(&state.id, snapshot);
    }
    let found = |cause: &Blocked| cause.snapshot.as_ref().map(|it| (it.head, it.index_tree, it.tree));
    let is_same =
        |cause: &Blocked| (cause.turn, &cause.detail, found(cause)) == (blocked.turn, &blocked.detail, found(&blocked));
    if !state.blocks.iter().any(|block| is_same(&block.cause)) {
        draft.record(Fact::Blocked(Box::new(blocked)));
    }
}

/// The error for a block, with all that a program needs to deal with it.
pub fn refusal(context: &Context, blocked: &Blocked) -> Error {
    let state = &context.state;
    let recorded = state.blocks.iter().find(|it| (it.cause.turn, &it.cause.detail) == (blocked.turn, &blocked.detail));
    let evidence = recorded.zip(context.frame().ok()).map(|(block, frame)| frame.path(Frame::evidence(block.seq)));
    let mut error = Error::new(blocked.reason, &blocked.detail)
        .with("role", role_concerned(state, blocked))
        .with("evidencePath", evidence.map(|file| file.display().to_string()));
    if let Some(details) = &blocked.violation {
        if let Some(violation) = state.violation(&details.id) {
            if let Ok(file) = context.ledger().and_then(|ledger| ViolationFile::load(ledger, state, violation)) {
                error = error.with("paths", file.paths);
            }
            error = error
                .with("violationId", &details.id)
                .with("quarantineRef", Pins::quarantine_ref(&state.id, &violation.to));
        }
        error = error.with("commits", &details.commits).with("inferred", details.inferred);
        if !details.members.is_empty() {
            error = error.with("members", &details.members);
        }
    }
    if blocked.snapshot.is_some() || !blocked.paths.is_empty() {
        error = error.with("paths", &blocked.paths);
    }
    error
}

/// The role that is blocked, or else the one that is due, or else the last that gave a verdict.
fn role_concerned(state: &Delegation, blocked: &Blocked) -> Option<Role> {
    let due = || state.protocol.due(state).first().map(|slot| slot.role);
    let has_verdict = |turn: &&Turn| turn.current_report().is_some_and(|report| report.verdict.is_some());
    blocked.turn.map(|turn| turn.role).or_else(due).or_else(|| Some(state.turns.iter().rfind(has_verdict)?.id.role))
}

/// Refuses if the delegation has ended, has lost its lease, or has a block that stops every turn in that checkout.
pub fn require_unblocked(context: &Context, id: &CheckoutId) -> Result<()> {
    context.state.require_open()?;
    require_uncontested(&context.state)?;
    match context.state.block_on_everybody(id) {
        Some(block) => Err(refusal(context, &block.cause)),
        None => Ok(()),
    }
}

/// The same, for a block that stops `turn`.
pub fn require_unblocked_turn(context: &Context, turn: &Turn) -> Result<()> {
    context.state.require_open()?;
    require_uncontested(&context.state)?;
    match context.state.block_stopping(turn) {
        Some(block) => Err(refusal(context, &block.cause)),
        None => Ok(()),
    }
}

pub fn require_uncontested(state: &Delegation) -> Result<()> {
    match &state.contested {
        Some(holder) if state.ending.is_none() => Err(lease_contested(state, holder)),
        _ => Ok(()),
    }
}

pub fn lease_contested(state: &Delegation, holder: &DelegationId) -> Error {
    let detail = format!("delegation {holder} holds {}, since its lease was published first", state.story);
    Error::new(Token::LeaseContested, detail).with("holder", holder)
}
