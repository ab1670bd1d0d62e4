//! Every finding of a run, also after it has ended.

use serde::Serialize;

use crate::{
    base::{DelegationId, Error, Result},
    commands::with_delegation,
    engine::Target,
    protocol::plan::Finding,
    view::Reply,
};

/// A run's findings, whether open or closed.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    pub delegation_id: DelegationId,
    pub findings: Vec<Finding>,
}

pub fn run(target: &Target) -> Result<Reply<Findings>> {
    with_delegation(target, None, |context| {
        let state = &context.state;
        let run = state.plan().ok_or_else(|| {
            Error::usage(format!("{} is not a plan run", state.story)).hint("`show evaluator` prints a team's review.")
        })?;
        Ok(Findings { delegation_id: state.id.clone(), findings: run.findings.clone() })
    })
}
