//! The findings ledger. A finding is never dropped, and its severity never changes.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::{FindingId, Role};

/// How much a finding matters.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, strum::EnumIter)]
pub enum Severity {
    Critical,
    Important,
    Minor,
}

/// What a reviewer wrote. Its report has the full text.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub severity: Severity,
    pub location: String,
    pub evidence: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub impact: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correction: Option<String>,
}

/// An observation that the run has numbered, and tracks until it is closed.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub id: FindingId,
    /// None for one from the final stage.
    pub task: Option<String>,
    pub raised_by: Role,
    #[serde(flatten)]
    pub observation: Observation,
    pub status: FindingStatus,
}

/// Whether a finding is still to be dealt with.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FindingStatus {
    Open,
    Resolved,
    Parked,
}

impl Finding {
    /// Only a re-reviewer can close it.
    pub fn is_blocking(&self) -> bool {
        self.observation.severity != Severity::Minor
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Observation { severity, location, evidence, .. } = &self.observation;
        write!(f, "{} ({severity}, {}) at {location}: {evidence}", self.id, self.status)
    }
}
