//! The next step, alone or with all that a supervisor with no memory needs.

use serde::Serialize;

use super::respond;
use crate::{
    base::{DelegationId, Result, StoryId, Timestamp},
    engine::{self, Context, Target, frame, nothing_here},
    git::Repo,
    kernel::Status,
    ledger::Ledger,
    protocol::crew::Ready,
    view::{Reply, resume},
};

/// Where a delegation stands.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Position {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub status: Status,
    pub revision: u64,
}

/// What goes with the next step. It is empty where there is no delegation.
#[derive(Serialize)]
pub struct NextReply {
    #[serde(flatten)]
    pub position: Option<Position>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// The first of a crew's tasks that can begin now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready: Option<Vec<Ready>>,
}

pub fn next(target: &Target) -> Result<Reply<NextReply>> {
    next_step(target, |_| None)
}

pub fn resume(target: &Target) -> Result<Reply<NextReply>> {
    next_step(target, |context| {
        Some(resume::summary(&context.state, context.root().ok(), &engine::next(context), Timestamp::now()))
    })
}

fn next_step(target: &Target, summarize: impl FnOnce(&Context) -> Option<String>) -> Result<Reply<NextReply>> {
    let repo = Repo::discover()?;
    let ledger = Ledger::open(&repo)?;
    let Some(place) = target.locate(ledger)? else {
        let empty = NextReply { position: None, summary: None, ready: None };
        return Ok(Reply { next: Some(nothing_here(ledger)?), ..Reply::plain(empty) });
    };
    let state = ledger.state(&place)?;
    respond(Context::new(repo, state), |context| {
        if context.frame().is_ok_and(|frame| !frame.dir().exists()) {
            frame::lay_out_or_warn(context);
        }
        let state = &context.state;
        let (delegation_id, story_id) = (state.id.clone(), state.story.clone());
        let position = Position { delegation_id, story_id, status: state.status(), revision: state.revision };
        const MAX_READY: usize = 20;
        let summary = summarize(context);
        let crew = if summary.is_none() { state.crew() } else { None };
        let ready = crew.map(|crew| crew.ready(state).into_iter().take(MAX_READY).collect());
        Ok(NextReply { position: Some(position), summary, ready })
    })
}
