//! A delegation's events, oldest first.

use serde::Serialize;

use super::{Reply, Target, selected::Selected};
use crate::{
    base::Result,
    git::Repo,
    ledger::describe,
    protocol::{DelegationId, Event, StoryId},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Log {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub events: Vec<Logged>,
}

#[derive(Serialize)]
pub struct Logged {
    #[serde(flatten)]
    pub event: Event,
    pub summary: String,
}

pub fn run(target: &Target) -> Result<Reply<Log>> {
    Selected::open(Repo::discover()?, target, None)?.run(|selected| {
        let state = &selected.state;
        let events = selected.ledger()?.events(&selected.place)?;
        let events = events.into_iter().map(|event| Logged { summary: describe(state, &event.fact), event }).collect();
        Ok(Log { delegation_id: state.id.clone(), story_id: state.story.clone(), events })
    })
}
