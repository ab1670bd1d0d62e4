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

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Position {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub status: Status,
    pub revision: u64,
}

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
    stand(target, |_| None)
}

pub fn resume(target: &Target) -> Result<Reply<NextReply>> {
    stand(target, |context| {
        Some(resume::summary(&context.state, context.root().ok(), &engine::next(context), Timestamp::now()))
    })
}

fn stand(target: &Target, summarize: impl FnOnce(&Context) -> Option<String>) -> Result<Reply<NextReply>> {
    let repo = Repo::discover()?;
    let ledger = Ledger::open(&repo)?;
    let Some(place) = target.locate(ledger)? else {
        return Ok(Reply {
            next: Some(nothing_here(ledger)?),
            ..Reply::plain(NextReply { position: None, summary: None, ready: None })
        });
    };
    let state = ledger.state(&place)?;
    respond(Context::new(repo, state), |context| {
        if context.frame().is_ok_and(|frame| !frame.dir().exists()) {
            frame::lay_out_or_warn(context);
        }
        let state = &context.state;
        let position = Position {
            delegation_id: state.id.clone(),
            story_id: state.story.clone(),
            status: state.status(),
            revision: state.revision,
        };
        const MAX_READY: usize = 20;
        let summary = summarize(context);
        let ready = state
            .crew()
            .filter(|_| summary.is_none())
            .map(|crew| crew.ready(state).into_iter().take(MAX_READY).collect());
        Ok(NextReply { position: Some(position), summary, ready })
    })
}
