//! A `validate` of a turn that has passed already. It is safe to repeat, and never replaces what was published.

use super::{Passed, Request};
use crate::{
    base::{Digest, Error, Result, Token},
    engine::{Context, checkout},
    gate::{Submission, manifest},
    kernel::{Delegation, Publication, Turn},
};

/// With no ticket, a repeat of the last command looks like a call for the `due` turn. Returns the last turn if it is one.
pub fn meant_instead<'a>(
    state: &'a Delegation,
    due: &Turn,
    request: &Request,
    due_has_report: bool,
) -> Option<&'a Turn> {
    let is_unnamed =
        request.turn.ticket.is_none() && request.turn.stage.is_none() && state.turn(due.id.number).is_none();
    let last = state.turns.last().filter(|_| is_unnamed)?;
    let (session, published) = (last.session()?, last.current_report()?);
    let is_same_child = request.claim.session.as_ref().is_none_or(|claimed| claimed == session);
    let is_same_report = match &request.report {
        Some(report) => Digest::of(report) == published.report.sha256,
        None => !due_has_report,
    };
    (is_same_child && is_same_report).then_some(last)
}

/// The same session, report and tree pass again.
pub fn check(context: &Context, turn: &Turn, request: &Request) -> Result<Passed> {
    let (state, role) = (&context.state, turn.id.role);
    let refusal =
        |token, how: &str| Error::new(token, format!("the {role} has already passed, {how}")).with("role", role);
    let Some(publication) = turn.current_report() else {
        return Err(refusal(Token::StageOutOfOrder, "and its report no longer counts"));
    };
    // In a shared checkout the tree moves on, and the report's file may be used again.
    if !state.is_shared()
        && let Some((token, how)) = difference(context, turn, publication, request)?
    {
        state.require_open()?;
        return Err(refusal(token, how));
    }
    Ok(Passed {
        turn: turn.id,
        publication: Box::new(publication.clone()),
        facts: Vec::new(),
        result: None,
        repeated: true,
    })
}

fn difference(
    context: &Context,
    turn: &Turn,
    published: &Publication,
    request: &Request,
) -> Result<Option<(Token, &'static str)>> {
    let state = &context.state;
    let submission = Submission::from_folder(context.frame()?, state, turn.id, request.report.as_deref())?;
    let mut claims = vec![request.claim.clone()];
    if let Some((written, bytes)) = submission.as_ref().and_then(|found| found.manifest.as_ref())
        && published.manifest.as_ref().is_none_or(|stored| Digest::of(bytes) != stored.sha256)
    {
        claims.extend(manifest::claims(written, state, turn.id.role).into_iter().flatten());
    }
    if state.identify(turn, &claims).is_err() {
        return Ok(Some((Token::StageOutOfOrder, "with another attestation")));
    }
    if submission.is_some_and(|found| Digest::of(found.report) != published.report.sha256) {
        return Ok(Some((Token::ArtifactInvalid, "with another report; the ledger's copy is the true one")));
    }
    if state.checkout(&turn.checkout())?.is_dropped {
        return Ok(None);
    }
    let left = if turn.first_start.is_some() { &turn.start } else { &published.snapshot };
    let (_, now) = checkout::observe(context, &turn.checkout(), left)?;
    if now.snapshot.tree != left.tree {
        let token = if published.review.is_some() { Token::EvaluationStale } else { Token::StageOutOfOrder };
        return Ok(Some((token, "on another tree than the worktree has now")));
    }
    Ok(None)
}
