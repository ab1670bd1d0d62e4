//! What reviewers have found, and what became of it. A finding is never dropped, and its severity never changes.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Delegation, Turn};
use crate::{
    base::{DelegationId, FindingId, RepoPath, Role},
    parse::location::Location,
};

/// How much a finding matters.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, strum::EnumIter)]
pub enum Severity {
    Critical,
    Important,
    Minor,
}

/// What a reviewer wrote, and where git found it.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub severity: Severity,
    /// In the reviewer's words.
    pub location: String,
    pub evidence: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub impact: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correction: Option<String>,
    /// Words that the reviewer says are in the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
    /// The file and the line that `location` names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<RepoPath>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Whether the reviewed tree or its base has the file, the line and the quote. None if nobody looked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub located: Option<bool>,
}

/// An observation that has a number, and is tracked until it is closed.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub id: FindingId,
    /// None for one on the whole change.
    pub task: Option<String>,
    pub raised_by: Role,
    /// The turn of this delegation that listed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<u32>,
    /// Where it was first raised, if no turn of this delegation listed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<FindingSource>,
    /// It came with an earlier rejection of the change, for a reviewer to answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub carried: bool,
    #[serde(flatten)]
    pub observation: Observation,
    pub status: FindingStatus,
    /// Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<FindingAnswer>,
}

/// Names a finding in every delegation that it reaches.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FindingSource {
    pub delegation_id: DelegationId,
    pub turn: Option<u32>,
    /// None for the rationale of a rejection that listed no blocking finding.
    pub id: Option<FindingId>,
}

/// Whether a finding is still to be dealt with.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FindingStatus {
    Open,
    Resolved,
    /// A reviewer has agreed that it was wrong.
    Withdrawn,
    Parked,
    /// Its task was left out of the run, and its code with that.
    Dropped,
}

/// What may be said of a finding under `VERDICTS`. `Disputed` is a writer's word, and the others a reviewer's.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Recheck {
    Resolved,
    StillPresent,
    Regression,
    NeedsContext,
    Withdrawn,
    Disputed,
}

/// A report's word on an earlier finding.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct FindingVerdict {
    pub id: FindingId,
    pub verdict: Recheck,
    pub evidence: String,
}

/// A [`FindingVerdict`], as its finding keeps it.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct FindingAnswer {
    pub turn: u32,
    pub verdict: Recheck,
    pub evidence: String,
    /// The turns that were open when it was given, and so had not been told of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub beside: Vec<u32>,
}

/// What a report does to the findings, spelled out so that replaying it needs no rule.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FindingChanges {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub raised: Vec<Finding>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub verdicts: Vec<FindingVerdict>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub closed: Vec<(FindingId, FindingStatus)>,
}

impl Observation {
    pub fn new(severity: Severity, location: String, evidence: String) -> Self {
        let (impact, correction, quote) = (None, None, None);
        Self { severity, location, evidence, impact, correction, quote, path: None, line: None, located: None }
    }

    pub fn is_blocking(&self) -> bool {
        self.severity != Severity::Minor
    }
}

impl Recheck {
    /// The status that it gives a finding, if it closes one.
    pub fn closes_as(self) -> Option<FindingStatus> {
        match self {
            Self::Resolved => Some(FindingStatus::Resolved),
            Self::Withdrawn => Some(FindingStatus::Withdrawn),
            _ => None,
        }
    }

    pub fn closes(self) -> bool {
        self.closes_as().is_some()
    }
}

impl FindingVerdict {
    pub fn is_unfixed(&self) -> bool {
        matches!(self.verdict, Recheck::StillPresent | Recheck::Regression)
    }
}

impl FindingChanges {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Version 1 has no word for a dispute, or for giving way to one.
    pub(super) fn version(&self) -> u32 {
        let is_new = |judged: &FindingVerdict| matches!(judged.verdict, Recheck::Disputed | Recheck::Withdrawn);
        if self.verdicts.iter().any(is_new) { 2 } else { 1 }
    }
}

impl Finding {
    pub fn new(id: FindingId, raised_by: Role, observation: Observation) -> Self {
        let (status, answers) = (FindingStatus::Open, Vec::new());
        Self { id, task: None, raised_by, turn: None, from: None, carried: false, observation, status, answers }
    }

    /// Only a reviewer can close it.
    pub fn is_blocking(&self) -> bool {
        self.observation.is_blocking()
    }

    pub fn is_open(&self) -> bool {
        self.status == FindingStatus::Open
    }

    /// A reviewer has closed it.
    pub fn is_settled(&self) -> bool {
        matches!(self.status, FindingStatus::Resolved | FindingStatus::Withdrawn)
    }

    /// A carried finding is no writer's to mend until a reviewer here has upheld it.
    pub fn is_upheld(&self) -> bool {
        !self.carried || self.answers.iter().any(|answer| !answer.verdict.closes())
    }

    /// The latest dispute of it.
    pub fn dispute(&self) -> Option<&FindingAnswer> {
        self.answers.iter().rfind(|answer| answer.verdict == Recheck::Disputed)
    }

    pub fn answer_of(&self, turn: u32) -> Option<Recheck> {
        self.answers.iter().find(|answer| answer.turn == turn).map(|answer| answer.verdict)
    }

    /// `holder` is the delegation that it is read from.
    pub fn source(&self, holder: &DelegationId) -> FindingSource {
        let own = || FindingSource { delegation_id: holder.clone(), turn: self.turn, id: Some(self.id) };
        self.from.clone().unwrap_or_else(own)
    }

    /// The same finding for another delegation, to which the turns of `holder` mean nothing.
    pub fn handed_on(&self, holder: &DelegationId) -> Self {
        let (from, carried) = (Some(self.source(holder)), !self.is_upheld());
        Self { turn: None, from, carried, answers: Vec::new(), ..self.clone() }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Observation { severity, location, evidence, .. } = &self.observation;
        write!(f, "{} ({severity}, {}) at {location}: {evidence}", self.id, self.status)
    }
}

impl Delegation {
    pub fn finding(&self, id: FindingId) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.id == id)
    }

    /// Those that the work here has yet to deal with.
    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_open() && finding.is_upheld())
    }

    pub fn unused_finding_ids(&self) -> impl Iterator<Item = FindingId> + use<> {
        (self.findings.len() + 1..).map(FindingId)
    }

    /// What `verdicts` close. Of several reviewers at once, the last closes what all of them have.
    pub fn closed_by(&self, turn: &Turn, verdicts: &[FindingVerdict]) -> Vec<(FindingId, FindingStatus)> {
        let others = Vec::from_iter(self.panel_of(turn).into_iter().filter(|other| other.id != turn.id));
        let mut closed = Vec::new();
        for judged in verdicts {
            let Some(finding) = self.finding(judged.id).filter(|finding| !finding.is_settled()) else { continue };
            let agrees = |other: &&Turn| {
                other.current_report().is_some() && finding.answer_of(other.id.number).is_some_and(Recheck::closes)
            };
            let is_upheld_beside =
                finding.answers.iter().any(|it| !it.verdict.closes() && it.beside.contains(&turn.id.number));
            if let Some(status) = judged.verdict.closes_as()
                && !is_upheld_beside
                && others.iter().all(agrees)
            {
                closed.push((judged.id, status));
            }
        }
        closed
    }

    pub(super) fn add_findings(&mut self, raised: &[Finding]) {
        for mut finding in raised.iter().cloned() {
            // An event of the first release gives neither the turn nor the file.
            if finding.from.is_none() && self.turn_count() > 0 {
                finding.turn.get_or_insert(self.turn_count());
            }
            let seen = &mut finding.observation;
            if seen.located.is_none()
                && seen.path.is_none()
                && let Some(Location { path, line }) = Location::guess(&seen.location)
            {
                (seen.path, seen.line) = (Some(path), line);
            }
            self.findings.push(finding);
        }
    }

    pub(super) fn change_findings(&mut self, changes: &FindingChanges, turn: u32) {
        self.add_findings(&changes.raised);
        let beside = Vec::from_iter(self.open_turns().map(|open| open.id.number));
        for finding in &mut self.findings {
            for judged in changes.verdicts.iter().filter(|judged| judged.id == finding.id) {
                let evidence = judged.evidence.clone();
                finding.answers.push(FindingAnswer { turn, verdict: judged.verdict, evidence, beside: beside.clone() });
            }
            if let Some((_, status)) = changes.closed.iter().find(|(id, _)| *id == finding.id) {
                finding.status = *status;
            }
        }
    }
}
