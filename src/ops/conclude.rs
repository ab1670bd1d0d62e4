//! Ends a team delivery. It merges nothing and claims no delivery.

use serde::Serialize;

use super::{Reply, Writing, selected::Selected};
use crate::{
    base::{Error, Oid, Result, Token},
    git::Repo,
    ledger::Draft,
    protocol::{Blocked, DelegationId, Ending, Fact, Outcome, StoryId, team::Disposition},
    view::status::{Evaluation, TERMINAL_BINDING},
};

#[derive(clap::Args)]
pub struct Request {
    /// The owner's decision
    #[arg(long, value_name = "DISPOSITION")]
    delivery_disposition: Option<Disposition>,
    #[command(flatten)]
    writing: Writing,
}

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
    Selected::open(Repo::discover()?, &request.writing.target, None)?.run(|selected| {
        let Some(disposition) = request.delivery_disposition else {
            selected.state.require_open()?;
            let detail =
                "the owner must choose a --delivery-disposition: owner_continue, owner_hold or owner_redelegate";
            return Err(Error::new(Token::TerminalPathUnselected, detail));
        };
        if let Some(blocked) = selected.write(&request.writing, |selected| decide(selected, disposition))? {
            return Err(selected.refusal(&blocked));
        }
        let state = &selected.state;
        if disposition == Disposition::OwnerContinue {
            let unmet = state.unmet_checks(state.baseline.tree);
            selected
                .warn(unmet.map(|check| format!("`{check}` has no passing witness on the tree that is handed off.")));
        }
        Ok(Concluded {
            delegation_id: state.id.clone(),
            story_id: state.story.clone(),
            outcome: outcome(disposition),
            terminal_binding: TERMINAL_BINDING,
            delivery_disposition: disposition,
            evaluation: Evaluation::of(state),
            head: state.baseline.head,
            revision: state.revision,
        })
    })
}

fn outcome(disposition: Disposition) -> Outcome {
    if disposition == Disposition::OwnerContinue { Outcome::HandoffReady } else { Outcome::Blocked }
}

fn decide(selected: &Selected, disposition: Disposition) -> Result<(Draft, Option<Blocked>)> {
    let state = &selected.state;
    let mut draft = Draft::default();
    if state.ending.as_ref().is_some_and(|ending| ending.disposition == Some(disposition)) {
        return Ok((draft, None));
    }
    state.require_open()?;

    let mut ending = Ending { outcome: outcome(disposition), disposition: Some(disposition), snapshot: None };
    if ending.outcome == Outcome::HandoffReady {
        selected.require_unblocked()?;
        let team = state.team().ok_or_else(|| {
            Error::new(Token::IllegalTransition, "a plan run completes by its final review, and a crew by `crew close`")
        })?;
        team.may_hand_off(state)?;
        let (now, blocked) = selected.look_between_turns(None)?;
        if let Some(blocked) = blocked {
            selected.block(&mut draft, &blocked);
            return Ok((draft, Some(blocked)));
        }
        draft.pins.snapshot(&now.snapshot);
        ending.snapshot = Some(now.snapshot);
    } else {
        selected.charge_open_turns(&mut draft);
    }
    draft.record(Fact::Terminal(Box::new(ending)));
    Ok((draft, None))
}
