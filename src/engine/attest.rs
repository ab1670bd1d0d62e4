//! Recording who the host says a child is.

use super::{Context, Gated, blocks, end, reviewers};
use crate::{
    base::{Error, Result, Role, Ticket, Timestamp, Token},
    kernel::{CheckoutId, Claim, Fact, Identity, Pick, Turn, TurnRef},
    ledger::Draft,
};

/// How a command names a turn. With neither, it means the one that is open, or else due.
#[derive(Default)]
pub struct WhichTurn {
    pub ticket: Option<Ticket>,
    pub stage: Option<Role>,
}

impl From<Ticket> for WhichTurn {
    fn from(ticket: Ticket) -> Self {
        Self { ticket: Some(ticket), stage: None }
    }
}

/// The turn in question, unless a block stands in its way.
pub fn pick(context: &Context, which: &WhichTurn) -> Result<Pick> {
    let state = &context.state;
    let pick = state.pick(which.ticket.as_ref(), which.stage, Timestamp::now());
    if matches!(pick, Ok(Pick::Passed(_))) {
        return pick;
    }
    state.require_open()?;
    let in_the_way = match &pick {
        Err(error) if error.token == Token::TicketClosed => None,
        // A slot's own block is no reason not to learn its session.
        _ if state.is_shared() => None,
        // An undispatched turn would take in a change that is waiting for a ruling.
        Ok(Pick::New(..)) if state.block().is_some_and(|block| block.cause.turn.is_none()) => state.block(),
        // The facts that come first pass over the role that is blocked.
        Ok(Pick::New(_, first)) if !first.is_empty() => state.violation_block(),
        Ok(Pick::Open(turn)) => state.block_stopping(turn),
        _ => state.blocks_in(&CheckoutId::Main).needing_ruling(),
    };
    match in_the_way {
        Some(block) => Err(blocks::refusal(context, &block.cause)),
        None => pick,
    }
}

/// Returns the turn, and who plays it.
pub fn attest(context: &Context, draft: &mut Draft, which: &WhichTurn, claim: &Claim) -> Gated<(TurnRef, Identity)> {
    let state = &context.state;
    state.require_open()?;
    let turn = match pick(context, which)? {
        Pick::Open(turn) => turn,
        Pick::New(turn, first) if !state.assignment(&turn).late => {
            reviewers::require_only_one(context, &turn)?;
            *draft = Draft::of(first);
            turn
        }
        Pick::New(turn, _) | Pick::Passed(turn) => {
            let role = turn.id.role;
            return Err(Error::new(Token::NoOpenTurn, format!("the {role}'s turn is over")).with("role", role).into());
        }
    };
    require_right_model(context, draft, &turn, claim)?;
    let identity =
        state.identify(&turn, std::slice::from_ref(claim)).map_err(|error| error.with("role", turn.id.role))?;
    record_identity(draft, &turn, &identity);
    Ok((turn.id, identity))
}

pub(super) fn record_identity(draft: &mut Draft, turn: &Turn, identity: &Identity) {
    if turn.identity.as_ref() != Some(identity) {
        draft.record(Fact::RoleStarted { turn: turn.id, identity: identity.clone() });
    }
}

/// Ends the delegation if the protocol cannot go on with the model that the host has started.
pub(super) fn require_right_model(context: &Context, draft: &mut Draft, turn: &Turn, claim: &Claim) -> Gated<()> {
    let Some((blocked, ending)) = context.state.protocol.wrong_model(turn, claim) else { return Ok(()) };
    end::check_open_turns(context, draft);
    blocks::raise(context, draft, &blocked);
    draft.record(ending);
    Err(blocked.into())
}
