//! Records a child that never started, left no report, or cannot be identified.

use serde::Serialize;

use super::with_delegation;
use crate::{
    base::{DelegationId, Result, Role, Ticket, Timestamp, ViolationId},
    engine::{self, Writing},
    kernel::LostCause,
    view::Reply,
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

/// The turn that was lost, and what its child left.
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

pub fn run(Request { ticket, cause, writing }: &Request) -> Result<Reply<Lost>> {
    with_delegation(&writing.target, ticket.as_ref(), |context| {
        engine::record(context, writing, |context, draft| {
            let state = &context.state;
            let turn = state.pick_open(ticket.as_ref(), Timestamp::now())?;
            let left = engine::lost::lose(context, draft, &turn, *cause, &[])?;
            Ok(Lost {
                delegation_id: state.id.clone(),
                ticket: state.ticket(turn.id),
                role: turn.id.role,
                cause: *cause,
                kept_ref: left.kept_ref,
                violation_id: left.violation,
            })
        })
    })
}
