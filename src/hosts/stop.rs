//! A child that stops with no valid report is asked for one, once, and what it said is kept.

use super::{Answer, Child};
use crate::{
    base::{PROGRAM, Result, Token, text},
    engine::{Context, validate},
    git::Repo,
    kernel::Turn,
    ledger::Stops,
    parse::MAX_ARTIFACTS,
};

pub fn answer(context: &Context, turn: &Turn, child: &Child, message: &str, may_go_on: bool) -> Result<Option<Answer>> {
    let (ticket, frame) = (context.state.ticket(turn.id), context.frame()?);
    // Another child may have stopped than the one that has the turn.
    if !context.state.turn(turn.id.number).is_some_and(|turn| child.plays(turn)) {
        return Ok(None);
    }
    let dry = Context::new(Repo::open(context.root()?)?.dry_run(), context.state.clone());
    let request = validate::Request { turn: ticket.clone().into(), ..validate::Request::default() };
    let Err(refusal) = validate::check(&dry, &request) else { return Ok(None) };
    let task = match refusal.token {
        Token::ReportPending => "Write your report there, in the form that your brief gives",
        Token::ArtifactInvalid | Token::ClaimMismatch | Token::CredentialDetected | Token::EvidenceMissing => {
            "Mend that"
        }
        // Any other refusal is the supervisor's to deal with.
        _ => return Ok(None),
    };

    let stops = Stops::of(turn.id);
    // The host hands on only the very last message, so this one would be lost by asking.
    if !message.trim().is_empty() {
        let folder = stops.messages();
        let number = frame.files_in(&folder, MAX_ARTIFACTS).len() + 1;
        frame.write(&format!("{folder}/{number}.md"), message.as_bytes())?;
    }

    if !may_go_on || frame.modified(&stops.asked()).is_some() {
        return frame.write(&stops.ended(), b"").map(|_| None);
    }
    frame.write(&stops.asked(), b"")?;
    Ok(Some(Answer::GoOn(text::printable(&format!(
        "git delta: {refusal}\n{task}, then run `{PROGRAM} check {ticket}`. If you cannot write the file, give the \
         whole report as your answer."
    )))))
}
