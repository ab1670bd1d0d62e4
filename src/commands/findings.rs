//! Every finding of a delegation, also after it has ended.

use serde::Serialize;

use crate::{
    base::{DelegationId, Result},
    commands::with_delegation,
    engine::Target,
    kernel::Finding,
    view::Reply,
};

/// A delegation's findings, whether open or closed.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    pub delegation_id: DelegationId,
    pub findings: Vec<Finding>,
}

pub fn run(target: &Target) -> Result<Reply<Findings>> {
    with_delegation(target, None, |context| {
        let state = &context.state;

        Ok(Findings { delegation_id: state.id.clone(), findings: state.findings.clone() })
    })
}
