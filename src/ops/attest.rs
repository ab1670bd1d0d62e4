//! Records who the host says a child is.

use serde::Serialize;

use super::{Reply, Writing, input, now, selected::Selected};
use crate::{
    base::{Error, Result, Token},
    git::Repo,
    ledger::Draft,
    protocol::{Blocked, Claim, DelegationId, Fact, Identity, Name, Pick, Role, Ticket, Tier, Turn},
};

#[derive(clap::Args, Default)]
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
    /// The model that the host reports [default: the resolved one]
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
        let session =
            self.session.as_deref().filter(|session| !session.trim().is_empty()).map(str::parse::<Name>).transpose();
        let session = session
            .map_err(|why| Error::usage(format!("--session: {why}")).hint("Give the host's id for the child."))?;
        for (flag, name) in [("--session", &session), ("--model", &self.model), ("--host", &self.host)] {
            name.iter().try_for_each(|name| input::screen(flag, name.as_ref()))?;
        }
        Ok(Claim {
            source: "the command line",
            session,
            instance: None,
            host: self.host.clone(),
            model: self.model.clone(),
            tier: self.tier,
        })
    }
}

impl Request {
    pub(super) fn of(ticket: Ticket) -> Self {
        Self { ticket: Some(ticket), ..Self::default() }
    }

    /// The turn in question, unless a block stands in its way.
    pub(super) fn pick(&self, selected: &Selected) -> Result<Pick> {
        let state = &selected.state;
        let pick = state.pick(self.ticket.as_ref(), self.stage, now());
        let passes_over = matches!(&pick, Ok(Pick::New(_, facts)) if !facts.is_empty());
        let is_in_the_way = |cause: &Blocked| match (&pick, cause.turn) {
            (Ok(Pick::Passed(_)), _) => false,
            _ if state.crew().is_some() => false,
            // An undispatched turn would take in the change that is waiting for a ruling.
            (Ok(Pick::New(..)), None) => true,
            _ => cause.violation.is_some() || state.block_needing_ruling().is_some() && !passes_over,
        };
        if !matches!(pick, Ok(Pick::Passed(_))) {
            state.require_open()?;
        }
        match (state.block().filter(|block| is_in_the_way(&block.cause)), &pick) {
            (_, Err(error)) if error.token == Token::TicketClosed => pick,
            (Some(block), _) => Err(selected.refusal(&block.cause)),
            (None, _) => pick,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Attested {
    pub delegation_id: DelegationId,
    pub ticket: Ticket,
    pub role: Role,
    #[serde(flatten)]
    pub identity: Identity,
    pub identity_provenance: &'static str,
}

pub fn run(request: &Request) -> Result<Reply<Attested>> {
    let claim = request.child.claim()?;
    Selected::open(Repo::discover()?, &request.writing.target, request.ticket.as_ref())?
        .run(|selected| record(selected, request, &claim))
}

pub(super) fn record(selected: &mut Selected, request: &Request, claim: &Claim) -> Result<Attested> {
    let outcome = selected.write(&request.writing, |selected| {
        let state = &selected.state;
        state.require_open()?;
        let (turn, mut draft) = match request.pick(selected)? {
            Pick::Open(turn) => (turn, Draft::default()),
            Pick::New(turn, facts) if !state.protocol().assignment(state, turn.id.role).late => {
                (turn, Draft::of(facts))
            }
            Pick::New(turn, _) | Pick::Passed(turn) => {
                return Err(Error::new(Token::NoOpenTurn, format!("the {}'s turn is over", turn.id.role))
                    .with("role", turn.id.role));
            }
        };
        if let Some((draft, blocked)) = mismatch(selected, &turn, claim) {
            return Ok((draft, Err(blocked)));
        }
        let identity =
            state.identify(&turn, std::slice::from_ref(claim)).map_err(|error| error.with("role", turn.id.role))?;
        if turn.identity.as_ref() != Some(&identity) {
            draft.record(Fact::RoleStarted { turn: turn.id, identity: identity.clone() });
        }
        let (delegation_id, ticket) = (state.id.clone(), state.ticket(turn.id));
        Ok((
            draft,
            Ok(Attested { delegation_id, ticket, role: turn.id.role, identity, identity_provenance: "host-attested" }),
        ))
    })?;
    outcome.map_err(|blocked| selected.refusal(&blocked))
}

pub(super) fn mismatch(selected: &Selected, turn: &Turn, claim: &Claim) -> Option<(Draft, Blocked)> {
    let (blocked, ending) = selected.state.plan()?.mismatch(turn, claim)?;
    Some((Draft::of([Fact::Blocked(Box::new(blocked.clone())), ending]), blocked))
}
