//! Every finding of a run, also after it has ended.

use serde::Serialize;

use crate::{
    base::{Error, Result},
    git::Repo,
    ops::{Reply, Target, selected::Selected},
    protocol::{DelegationId, plan::Finding},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    pub delegation_id: DelegationId,
    pub findings: Vec<Finding>,
}

pub fn run(target: &Target) -> Result<Reply<Findings>> {
    Selected::open(Repo::discover()?, target, None)?.run(|selected| {
        let state = &selected.state;
        let run = state.plan().ok_or_else(|| {
            Error::usage(format!("{} is not a plan run", state.story)).hint("`show evaluator` prints a team's review.")
        })?;
        Ok(Findings { delegation_id: state.id.clone(), findings: run.findings.clone() })
    })
}
