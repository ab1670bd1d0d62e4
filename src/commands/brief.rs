//! Gives a child its brief, and leaves a marker to show that it has started.

use serde::Serialize;

use super::respond_to_role;
use crate::{
    base::{DelegationId, Error, Next, Result, Role, Ticket, Timestamp, Token},
    engine::{Context, Target, blocks, frame},
    git::Repo,
    kernel::ReportPlace,
    ledger::Frame,
    parse,
    view::{self, Reply},
};

#[derive(clap::Args)]
pub struct Request {
    /// The ticket from the prompt
    ticket: Ticket,
}

/// A turn's brief, with any corrections at its end.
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
    let reply = respond_to_role(Context::open(Repo::discover()?, &Target::default(), Some(ticket))?, |context| {
        let turn = context.state.pick_open(Some(ticket), Timestamp::now()).map_err(stop)?;
        // A child that is slow to start may be the very one that its supervisor is looking for.
        if context.state.ambiguity(&turn.checkout()).is_err() && !context.state.is_shared() {
            blocks::require_unblocked_turn(context, &turn).map_err(stop)?;
        }
        let never_dispatched =
            || stop(Error::new(Token::NotFound, "this turn was never dispatched, so it has no brief"));
        let bytes = context.read(turn.brief.as_ref().ok_or_else(never_dispatched)?)?;
        // A sandbox may let the child read and nothing more.
        if context.frame().map_err(stop)?.write(&Frame::marker(turn.id), b"").is_ok() {
            frame::lay_out_or_warn(context);
        }
        let mut brief = String::from_utf8_lossy(&bytes).into_owned();
        if let Some(round) = context.state.crew().and_then(|crew| crew.member_of(&turn)).map(|member| &member.round) {
            for file in &round.corrections {
                let words = parse::decode(&context.read(file)?);
                let report = frame::report_file(context, turn.id, &ReportPlace::File(round.report.clone()))?;
                brief += &view::brief::crew::correction(&words, &report);
            }
        }
        Ok(Briefing { delegation_id: context.state.id.clone(), ticket: ticket.clone(), role: turn.id.role, brief })
    })?;
    // The delegation's next step is the supervisor's, and a child that saw it might take it.
    Ok(Reply { next: Some(Next::none("Follow the brief.")), ..reply })
}
