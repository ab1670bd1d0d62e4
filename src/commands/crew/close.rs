//! Ends a crew, and stores its summary.

use serde::Serialize;

use super::{crew_of, with_crew};
use crate::{
    base::{DelegationId, Result},
    engine::{self, Context, Gated, Writing, checkout, end, reviewers},
    kernel::{Fact, Status},
    ledger::Draft,
    protocol::crew::Change,
    view::{self, Reply},
};

/// A crew that has ended, and its summary.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Closed {
    pub delegation_id: DelegationId,
    pub summary: String,
}

const FILE_NAME: &str = "summary.md";

pub fn run(writing: &Writing) -> Result<Reply<Closed>> {
    with_crew(&writing.target, |context| {
        engine::record(context, writing, close)?;
        context.warn_of(reviewers::shortfall(context).unwrap_or_default());
        let summary = context.ledger()?.file(&context.place, FILE_NAME)?.unwrap_or_default();
        Ok(Closed { delegation_id: context.state.id.clone(), summary: String::from_utf8_lossy(&summary).into_owned() })
    })
}

fn close(context: &Context, draft: &mut Draft) -> Gated<()> {
    let (state, crew) = (&context.state, crew_of(context)?);
    if state.status() == Status::HandoffReady {
        return Ok(());
    }
    let snapshot = end::check_hand_off(context, draft)?;
    let mut unmerged = Vec::new();
    for linked in &state.linked {
        if let Some(work) = checkout::unmerged(context, linked)? {
            unmerged.push(work.to_string());
        }
    }
    let events = context.ledger()?.events(&context.place)?;
    let summary = view::crew::summary(state, crew, &events, &snapshot, &unmerged);
    let summary = draft.attach(FILE_NAME, summary.into());
    draft.record(Fact::of(Change::Summarized { summary }));
    end::hand_off(draft, snapshot, None);
    Ok(())
}
