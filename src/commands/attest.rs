//! Records who the host says a child is.

use serde::Serialize;

use super::with_delegation;
use crate::{
    base::{DelegationId, Error, Name, Result, Role, Ticket, Tier},
    engine::{
        self, Writing,
        attest::{WhichTurn, attest},
    },
    input,
    kernel::{Claim, Identity, Model},
    view::Reply,
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Request {
    /// The turn [default: the one that is open, or else due]
    pub ticket: Option<Ticket>,
    /// The turn's role
    #[arg(long, value_name = "ROLE")]
    pub stage: Option<Role>,
    #[command(flatten)]
    pub child: Child,
    #[command(flatten)]
    pub writing: Writing,
}

#[derive(clap::Args, Default)]
pub struct Child {
    /// The host's id for the child
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// The model that the host reports [default: the resolved one, shown as requested]
    #[arg(long)]
    model: Option<Name>,
    /// The tier that the host reports
    #[arg(long)]
    tier: Option<Tier>,
    /// The host's name [default: the resolved one]
    #[arg(long)]
    host: Option<Name>,
}

impl Child {
    pub(super) fn claim(&self) -> Result<Claim> {
        // An empty session is a shell variable that was never set, which is the same as none.
        let given = self.session.as_deref().filter(|session| !session.trim().is_empty());
        let session = given
            .map(str::parse::<Name>)
            .transpose()
            .map_err(|why| Error::usage(format!("--session: {why}")).hint("Give the host's id for the child."))?;
        for (flag, name) in [("--session", &session), ("--model", &self.model), ("--host", &self.host)] {
            if let Some(name) = name {
                input::screen(flag, name.as_ref())?;
            }
        }
        let (host, model) = (self.host.clone(), self.model.clone());
        Ok(Claim { source: "the command line", session, instance: None, host, model, tier: self.tier })
    }
}

impl Request {
    pub(super) fn which_turn(&self) -> WhichTurn {
        WhichTurn { ticket: self.ticket.clone(), stage: self.stage }
    }
}

/// The identity that is now on record for a turn.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Attested {
    pub delegation_id: DelegationId,
    pub ticket: Ticket,
    pub role: Role,
    pub session_id: Name,
    pub role_instance_id: String,
    pub host_id: Option<Name>,
    #[serde(flatten)]
    pub model: Model,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
    pub identity_provenance: &'static str,
}

pub fn run(request: &Request) -> Result<Reply<Attested>> {
    let (claim, which) = (request.child.claim()?, request.which_turn());
    with_delegation(&request.writing.target, request.ticket.as_ref(), |context| {
        let (turn, identity) =
            engine::record(context, &request.writing, |context, draft| attest(context, draft, &which, &claim))?;
        let (delegation_id, ticket) = (context.state.id.clone(), context.state.ticket(turn));
        let model = identity.model(context.state.turn(turn.number));
        let Identity { session_id, role_instance_id, host_id, tier, .. } = identity;
        Ok(Attested {
            delegation_id,
            ticket,
            role: turn.role,
            session_id,
            role_instance_id,
            host_id,
            model,
            tier,
            identity_provenance: "host-attested",
        })
    })
}
