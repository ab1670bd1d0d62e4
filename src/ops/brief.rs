//! Gives a child its brief, and leaves the sign that it has started.

use serde::Serialize;

use super::{Reply, Target, now, selected::Selected};
use crate::{
    base::{Error, Next, Result, Token},
    formats,
    git::Repo,
    ledger::Frame,
    protocol::{DelegationId, Role, Ticket},
    view,
};

#[derive(clap::Args)]
pub struct Request {
    /// The ticket from the prompt
    ticket: Ticket,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Briefing {
    pub delegation_id: DelegationId,
    pub ticket: Ticket,
    pub role: Role,
    pub brief: String,
}

pub fn run(Request { ticket }: &Request) -> Result<Reply<Briefing>> {
    let stop = |error: Error| error.hint("Stop, change nothing, and tell your supervisor this message.");
    let reply = Selected::open(Repo::discover()?, &Target::default(), Some(ticket))?.run(|selected| {
        let turn = selected.state.pick_open(Some(ticket), now()).map_err(stop)?;
        // A child that is slow to start may be the very one that its supervisor is looking for.
        if selected.state.ambiguity().is_err() && selected.state.crew().is_none() {
            selected.require_unblocked().map_err(stop)?;
        }
        let brief = turn
            .brief
            .as_ref()
            .ok_or_else(|| stop(Error::new(Token::NotFound, "this turn was never dispatched, so it has no brief")))?;
        let bytes = selected.ledger()?.artifact(&selected.place, brief)?;
        // A sandbox may let the child read and nothing more.
        if selected.frame().map_err(stop)?.write(&Frame::marker(turn.id), b"").is_ok() {
            selected.lay_out_or_warn();
        }
        let mut brief = String::from_utf8_lossy(&bytes).into_owned();
        if let Some(round) = selected.state.crew().and_then(|crew| crew.member_of(&turn)).map(|member| &member.round) {
            for file in &round.corrections {
                let words = formats::decode(&selected.ledger()?.artifact(&selected.place, file)?);
                brief += &view::brief::crew::correction(&words, &selected.report_file(&round.report, turn.id)?);
            }
        }
        Ok(Briefing { delegation_id: selected.state.id.clone(), ticket: ticket.clone(), role: turn.id.role, brief })
    })?;
    // The delegation's next step is the supervisor's, and a child that saw it might take it.
    Ok(Reply { next: Some(Next::none("Follow the brief.")), ..reply })
}
