//! Records a child that never started, left no report, or cannot be identified.

use serde::Serialize;

use super::{Reply, Writing, crew, now, selected::Selected};
use crate::{
    base::{Result, Token},
    gate::write::{self, Finding},
    git::Repo,
    ledger::Draft,
    protocol::{Blocked, DelegationId, Fact, LostCause, Role, Ticket, ViolationId},
};

#[derive(clap::Args)]
pub struct Request {
    /// The turn [default: the open one]
    ticket: Option<Ticket>,
    /// What happened
    #[arg(long)]
    cause: LostCause,
    #[command(flatten)]
    writing: Writing,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Lost {
    pub delegation_id: DelegationId,
    pub ticket: Ticket,
    pub role: Role,
    pub cause: LostCause,
    /// Holds the files as the child left them, if it changed any.
    pub kept_ref: Option<String>,
    pub violation_id: Option<ViolationId>,
}

pub fn run(request: &Request) -> Result<Reply<Lost>> {
    Selected::open(Repo::discover()?, &request.writing.target, request.ticket.as_ref())?.run(|selected| {
        selected
            .write(&request.writing, |selected| {
                let state = &selected.state;
                let turn = state.pick_open(request.ticket.as_ref(), now())?;
                if state.crew().is_none() {
                    selected.require_unblocked()?;
                }
                let (delegation_id, ticket) = (state.id.clone(), state.ticket(turn.id));
                let lost = Lost {
                    delegation_id,
                    ticket,
                    role: turn.id.role,
                    cause: request.cause,
                    kept_ref: None,
                    violation_id: None,
                };
                if let Some(member) = state.crew().and_then(|crew| crew.member_of(&turn)) {
                    selected.require_no_violation()?;
                    let mut draft = Draft::default();
                    let blocked = crew::dismiss::end_round(selected, member, request.cause, &[], &mut draft)?;
                    return Ok((draft, blocked.map_or(Ok(lost), Err)));
                }
                // The child may be at work all the same, so its ticket stays good until a ruling.
                if request.cause == LostCause::UnknownSession && state.plan().is_some() {
                    let detail = format!("nobody knows whether the {} was started, or as which session", turn.id.role);
                    return Ok((
                        Draft::of([Fact::Blocked(Box::new(Blocked::new(
                            Some(turn.id),
                            Token::DispatchAmbiguous,
                            detail,
                        )))]),
                        Ok(lost),
                    ));
                }
                let (start, end) = selected.observe(&turn.start)?;
                let left = &end.snapshot;
                let mut draft = Draft::of([Fact::RoleLost {
                    turn: turn.id,
                    cause: request.cause,
                    snapshot: Box::new(left.clone()),
                }]);
                draft.pins.snapshot(left);
                let kept_ref = (left.tree != turn.start.tree).then(|| draft.pins.quarantine(&state.id, left));

                // Going silent must not be a way past the write gate.
                let mut violation_id = None;
                if let (Finding::Violation(offence), _) = write::inspect(&selected.repo, state, &turn, &start, &end)? {
                    let blocked = selected.charge(&mut draft, &turn, left, offence);
                    selected.warn([format!("{}: {}", blocked.reason, blocked.detail)]);
                    violation_id = blocked.violation.map(|charge| charge.id);
                }
                Ok((draft, Ok(Lost { kept_ref, violation_id, ..lost })))
            })?
            .map_err(|blocked| selected.refusal(&blocked))
    })
}
