//! The next step, alone or with all that a supervisor with no memory needs.

use serde::Serialize;

use super::{
    Reply, Target, now,
    selected::{Selected, nothing_here},
};
use crate::{
    base::Result,
    git::Repo,
    ledger::Ledger,
    protocol::{DelegationId, Status, StoryId, crew::Ready},
    view::resume,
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
pub struct Standpoint {
    #[serde(flatten)]
    pub position: Option<Position>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// The first of a crew's tasks that can begin now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready: Option<Vec<Ready>>,
}

pub fn next(target: &Target) -> Result<Reply<Standpoint>> {
    stand(target, |_| None)
}

pub fn resume(target: &Target) -> Result<Reply<Standpoint>> {
    stand(target, |selected| {
        Some(resume::summary(&selected.state, selected.frame().and(selected.repo.root()).ok(), &selected.next(), now()))
    })
}

fn stand(target: &Target, summarize: impl FnOnce(&Selected) -> Option<String>) -> Result<Reply<Standpoint>> {
    let repo = Repo::discover()?;
    let ledger = Ledger::open(&repo)?;
    let Some(place) = target.locate(ledger)? else {
        return Ok(Reply {
            next: Some(nothing_here(ledger)?),
            ..Reply::plain(Standpoint { position: None, summary: None, ready: None })
        });
    };
    let state = ledger.state(&place)?;
    Selected::new(repo, state).run(|selected| {
        if selected.frame().is_ok_and(|frame| !frame.dir().exists()) {
            selected.lay_out_or_warn();
        }
        let state = &selected.state;
        let position = Position {
            delegation_id: state.id.clone(),
            story_id: state.story.clone(),
            status: state.status(),
            revision: state.revision,
        };
        const MAX_READY: usize = 20;
        let summary = summarize(selected);
        let ready = state
            .crew()
            .filter(|_| summary.is_none())
            .map(|crew| crew.ready(state).into_iter().take(MAX_READY).collect());
        Ok(Standpoint { position: Some(position), summary, ready })
    })
}
