//! The findings ledger. A finding is never dropped, and its severity never changes.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{base::serde_as_text, protocol::Role};

/// The tool counts them across the run, since every reviewer starts at one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct FindingId(pub usize);

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("F-{}", self.0))
    }
}

impl FromStr for FindingId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.strip_prefix(['F', 'f']).map(|rest| rest.trim_start_matches(['-', '‑', '–']));
        number.and_then(|number| number.parse().ok()).map(Self).ok_or("a finding's id looks like F-3")
    }
}

serde_as_text!(FindingId);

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
