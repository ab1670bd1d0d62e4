//! Ends a crew, and stores its summary.

use serde::Serialize;

use super::{changed, with_crew};
use crate::{
    base::{Error, Result, Token, text},
    ledger::Draft,
    ops::{Reply, Writing, selected::Selected},
    protocol::{Blocked, Delegation, DelegationId, Ending, Fact, Outcome, crew::Change},
    view,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Closed {
    pub delegation_id: DelegationId,
    pub summary: String,
}

const FILE_NAME: &str = "summary.md";

pub fn run(writing: &Writing) -> Result<Reply<Closed>> {
    with_crew(&writing.target, |selected| {
        if let Some(blocked) = selected.write(writing, decide)? {
            return Err(selected.refusal(&blocked));
        }
        let summary = selected.ledger()?.file(&selected.place, FILE_NAME)?.unwrap_or_default();
        Ok(Closed { delegation_id: selected.state.id.clone(), summary: String::from_utf8_lossy(&summary).into_owned() })
    })
}

fn decide(selected: &Selected) -> Result<(Draft, Option<Box<Blocked>>)> {
    let (state, crew, mut draft) = (&selected.state, selected.crew()?, Draft::default());
    if state.ending.as_ref().is_some_and(|ending| ending.outcome == Outcome::HandoffReady) {
        return Ok((draft, None));
    }
    selected.require_no_violation()?;
    let running: Vec<_> = crew.running(state).map(|(member, _)| &member.post.name).collect();
    if !running.is_empty() {
        return Err(Error::new(
            Token::TurnOpen,
            format!("these must be collected or dismissed first: {}", text::list(&running)),
        )
        .with("members", running));
    }
    let snapshot = match selected.survey(None, &[], &mut draft)? {
        Ok(now) => now.snapshot,
        Err(blocked) => return Ok((draft, Some(blocked))),
    };
    let left = crew
        .members
        .iter()
        .filter_map(|member| selected.left_behind(member).transpose())
        .collect::<Result<Vec<_>>>()?;
    let (events, at_end) =
        (selected.ledger()?.events(&selected.place)?, Delegation { baseline: snapshot.clone(), ..state.clone() });
    let summary = draft
        .attach(FILE_NAME, view::crew::summary(&at_end, crew, events.iter().map(|event| &event.fact), &left).into());
    draft.pins.snapshot(&snapshot);
    draft.record(changed(Change::Summarized { summary }));
    draft.record(Fact::Terminal(Box::new(Ending {
        outcome: Outcome::HandoffReady,
        disposition: None,
        snapshot: Some(snapshot),
    })));
    Ok((draft, None))
}
