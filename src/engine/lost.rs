//! Ending a turn whose child never started, left no report, or cannot be identified. Its work stays where it is.

use super::{Context, Gated, blocks, writes};
use crate::{
    base::{RepoPath, Token, ViolationId},
    kernel::{Blocked, CheckoutId, Fact, LostCause, Turn},
    ledger::Draft,
    review::fingerprint,
};

/// What a lost turn has left.
#[derive(Default)]
pub struct Left {
    /// Holds the files as the child left them, if it changed any.
    pub kept_ref: Option<String>,
    pub violation: Option<ViolationId>,
}

/// Going silent must not be a way past the write gate, so the turn's checkout is gated first.
pub fn lose(context: &Context, draft: &mut Draft, turn: &Turn, cause: LostCause, exempt: &[RepoPath]) -> Gated<Left> {
    let (state, id) = (&context.state, turn.checkout());
    blocks::require_unblocked_turn(context, turn)?;
    if cause == LostCause::UnknownSession && state.protocol.conventions().waits_for_unknown_child {
        let detail = format!("nobody knows whether the {} was started, or as which session", turn.id.role);
        draft.record(Fact::Blocked(Box::new(Blocked::new(Some(turn.id), Token::DispatchAmbiguous, detail))));
        return Ok(Left::default());
    }
    let inspection = match writes::inspect(context, &id, Some(turn), exempt) {
        Err(gone) if gone.token == Token::BaselineUnavailable && id != CheckoutId::Main => {
            draft.record(Fact::RoleLost { turn: turn.id, cause, snapshot: Box::new(turn.start.clone()), wrote: None });
            return Ok(Left::default());
        }
        inspection => inspection?,
    };
    // In a shared checkout a stray change may be anybody's, so no turn ends until it is ruled on.
    if state.is_shared()
        && let Some(blocked) = writes::record_strays(context, draft, &id, Some(turn), &inspection)?
    {
        return Err(blocked.into());
    }
    let snapshot = &inspection.now.snapshot;
    draft.pins.snapshot(snapshot);
    let wrote = fingerprint::attach_written(&context.repo, draft, turn, snapshot, &inspection.changed.own)?;
    draft.record(Fact::RoleLost { turn: turn.id, cause, snapshot: Box::new(snapshot.clone()), wrote });

    let mut left = Left::default();
    if snapshot.tree != turn.start.tree && !state.is_shared() {
        left.kept_ref = Some(draft.pins.quarantine(&state.id, snapshot));
    }
    if let Some(blocked) = writes::record_strays(context, draft, &id, Some(turn), &inspection)? {
        context.warn(format!("{}: {}", blocked.reason, blocked.detail));
        left.violation = blocked.violation.map(|details| details.id);
    }
    Ok(left)
}
