//! A child that stops with no valid report is asked for one, once, and what it said is kept.

use super::{Answer, Child};
use crate::{
    base::{PROGRAM, Result, Token, text},
    formats::MAX_ARTIFACTS,
    ledger::Stops,
    ops::{selected::Selected, validate},
    protocol::Turn,
};

pub fn answer(selected: &Selected, turn: &Turn, child: &Child, message: &str, may_go_on: bool) -> Result<Answer> {
    let (ticket, frame) = (selected.state.ticket(turn.id), selected.frame()?);
    // Another child may have stopped than the one that has the turn.
    if !selected.state.turn(turn.id.number).is_some_and(|turn| child.plays(turn)) {
        return Ok(Answer::Silence);
    }
    let Err(refusal) = validate::check(&validate::Request::of(ticket.clone())) else { return Ok(Answer::Silence) };
    let task = match refusal.token {
        Token::ReportPending => "Write your report there, in the form that your brief gives",
        Token::ArtifactInvalid | Token::ClaimMismatch | Token::CredentialDetected | Token::EvidenceMissing => {
            "Mend that"
        }
        // Any other refusal is the supervisor's to deal with.
        _ => return Ok(Answer::Silence),
    };

    // The host hands on only the very last message, so this one would be lost by asking.
    if !message.trim().is_empty() {
        let folder = Stops::of(turn.id).messages();
        let number = frame.files_in(&folder, MAX_ARTIFACTS).len() + 1;
        frame.write(&format!("{folder}/{number}.md"), message.as_bytes())?;
    }
    let stops = Stops::of(turn.id);
    if !may_go_on || frame.modified(&stops.asked()).is_some() {
        return frame.write(&stops.ended(), b"").map(|_| Answer::Silence);
    }
    frame.write(&stops.asked(), b"")?;
    Ok(Answer::GoOn(text::printable(&format!(
        "git delta: {refusal}\n{task}, then run `{PROGRAM} check {ticket}`. If you cannot write the file, give the \
         whole report as your answer."
    ))))
}
