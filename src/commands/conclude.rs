//! Ends a team delivery. It merges nothing and claims no delivery.

use serde::Serialize;

use super::with_delegation;
use crate::{
    base::{DelegationId, Error, Oid, Result, StoryId, Token},
    engine::{self, Context, Gated, Writing, end},
    kernel::{Disposition, Outcome},
    ledger::Draft,
    view::{
        Reply,
        status::{Evaluation, TERMINAL_BINDING},
    },
};

#[derive(clap::Args)]
pub struct Request {
    /// The owner's decision
    #[arg(long, value_name = "DISPOSITION")]
    delivery_disposition: Option<Disposition>,
    #[command(flatten)]
    writing: Writing,
}

/// How a delivery ended, and at which commit.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Concluded {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub outcome: Outcome,
    pub terminal_binding: &'static str,
    pub delivery_disposition: Disposition,
    pub evaluation: Evaluation,
    pub head: Oid,
    pub revision: u64,
}

pub fn run(request: &Request) -> Result<Reply<Concluded>> {
    with_delegation(&request.writing.target, None, |context| {
        let Some(disposition) = request.delivery_disposition else {
            context.state.require_open()?;
            let detail =
                "the owner must choose a --delivery-disposition: owner_continue, owner_hold or owner_redelegate";
            return Err(Error::new(Token::TerminalPathUnselected, detail));
        };
        engine::record(context, &request.writing, |context, draft| conclude(context, draft, disposition))?;
        let state = &context.state;
        Ok(Concluded {
            delegation_id: state.id.clone(),
            story_id: state.story.clone(),
            outcome: if disposition == Disposition::OwnerContinue { Outcome::HandoffReady } else { Outcome::Blocked },
            terminal_binding: TERMINAL_BINDING,
            delivery_disposition: disposition,
            evaluation: Evaluation::of(state),
            head: state.main.baseline.head,
            revision: state.revision,
        })
    })
}

fn conclude(context: &Context, draft: &mut Draft, disposition: Disposition) -> Gated<()> {
    let state = &context.state;
    if state.ending.as_ref().is_some_and(|ending| ending.disposition == Some(disposition)) {
        return Ok(());
    }
    state.require_open()?;
    if disposition != Disposition::OwnerContinue {
        end::stop(context, draft, disposition);
        return Ok(());
    }
    if state.crew().is_some() {
        let detail = "a plan run completes by its final review, and a crew by `crew close`";
        return Err(Error::new(Token::IllegalTransition, detail).into());
    }
    let snapshot = end::check_hand_off(context, draft)?;
    end::hand_off(draft, snapshot, Some(disposition));
    Ok(())
}
