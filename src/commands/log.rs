//! A delegation's events, oldest first.

use serde::Serialize;

use super::with_delegation;
use crate::{
    base::{DelegationId, Result, StoryId},
    engine::Target,
    kernel::Event,
    ledger::describe,
    view::Reply,
};

/// A delegation's events.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Log {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub events: Vec<Logged>,
}

/// An event, and a line that says what it means.
#[derive(Serialize)]
pub struct Logged {
    #[serde(flatten)]
    pub event: Event,
    pub summary: String,
}

pub fn run(target: &Target) -> Result<Reply<Log>> {
    with_delegation(target, None, |context| {
        let state = &context.state;

        let events = context.ledger()?.events(&context.place)?;
        let events = events.into_iter().map(|event| Logged { summary: describe(state, &event.fact), event }).collect();
        Ok(Log { delegation_id: state.id.clone(), story_id: state.story.clone(), events })
    })
}
