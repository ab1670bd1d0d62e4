//! What the roles of a plan run report. Nothing doubtful is ever read as approval.

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::{Finding, FindingStatus, Observation, Run, Severity, items};
use crate::{
    base::{FindingId, Role, Verdict, text},
    kernel::{ParsedReport, Publication},
    parse::{Document, Fault, Label, citations},
};

/// What is kept of a writer's or a reviewer's report.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    Work { status: WorkStatus, changes: String, concerns: Vec<Concern> },
    Review { spec: Spec, quality: Quality, findings: Vec<Observation>, verdicts: Vec<FindingVerdict> },
}

macro_rules! report_word {
    ($type:ident { $($word:ident),* }) => {
        #[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, strum::EnumIter)]
        #[serde(rename_all = "SCREAMING_SNAKE_CASE")]
        #[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
        pub enum $type { $($word),* }
    };
}

report_word!(WorkStatus { Done, DoneWithConcerns, NeedsContext, Blocked });
report_word!(Spec { Pass, Fail });
report_word!(Quality { Approved, ChangesRequested });
report_word!(Recheck { Resolved, StillPresent, Regression, NeedsContext });

/// Something that a writer is unsure of.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Concern {
    pub kind: ConcernKind,
    pub note: String,
}

/// What a concern is about. Only an observational one needs no ruling.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, strum::EnumIter)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ConcernKind {
    Observational,
    Correctness,
    Scope,
}

/// A reviewer's word on an earlier finding.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct FindingVerdict {
    pub id: FindingId,
    pub verdict: Recheck,
    pub evidence: String,
}

impl FindingVerdict {
    pub fn is_unfixed(&self) -> bool {
        matches!(self.verdict, Recheck::StillPresent | Recheck::Regression)
    }
}

impl Report {
    /// None for a publication that is no plan role's.
    pub fn of(publication: &Publication) -> Option<Self> {
        Self::deserialize(publication.says.as_ref()?).ok()
    }

    pub fn concerns(&self) -> &[Concern] {
        match self {
            Self::Work { concerns, .. } => concerns,
            Self::Review { .. } => &[],
        }
    }

    pub fn approves(&self) -> bool {
        matches!(self, Self::Review { spec: Spec::Pass, quality: Quality::Approved, .. })
    }

    pub fn summary(&self) -> String {
        let words = match self {
            Self::Work { status, changes, .. } => format!("{status}. {changes}"),
            Self::Review { spec, quality, verdicts, .. } => {
                let verdicts = verdicts.iter().map(|it| format!(" {} {}: {}", it.id, it.verdict, it.evidence));
                format!("{spec}, {quality}.{}", verdicts.collect::<String>())
            }
        };
        text::one_line(&words, 600)
    }
}

const STATUS: Label = &["STATUS"];
const CHANGES: Label = &["CHANGES"];
const TESTS: Label = &["TESTS"];
const COMMIT: Label = &["COMMIT", "COMMITS"];
const CONCERNS: Label = &["CONCERNS"];
const SPEC: Label = &["SPEC"];
const QUALITY: Label = &["QUALITY"];
const FINDINGS: Label = &["FINDINGS"];
const VERDICTS: Label = &["VERDICTS"];

fn choice<T: IntoEnumIterator + Copy + PartialEq + std::fmt::Display>(
    document: &Document<'_>,
    label: Label,
    faults: &mut Vec<Fault>,
) -> Option<T> {
    document.choice(label, &Vec::from_iter(T::iter())).map_err(|found| faults.extend(found)).ok()
}

pub fn read(run: &Run, role: Role, text: &str) -> Result<ParsedReport, Vec<Fault>> {
    let mut faults = Vec::new();
    let parsed =
        if super::writes(role) { read_work(text, &mut faults) } else { read_review(run, role, text, &mut faults) };
    faults.sort_by_key(|fault| fault.line);
    match parsed {
        Some(parsed) if faults.is_empty() => Ok(parsed),
        _ => Err(faults),
    }
}

fn read_work(text: &str, faults: &mut Vec<Fault>) -> Option<ParsedReport> {
    let document = Document::parse(text, &[STATUS, CHANGES, TESTS, COMMIT, CONCERNS]);
    let status = choice(&document, STATUS, faults);
    let is_unfinished = matches!(status, Some(WorkStatus::NeedsContext | WorkStatus::Blocked));
    let mut concern_faults = Vec::new();
    let concerns = items::concerns(&document.filled(CONCERNS), &mut concern_faults);
    // A role that had to stop may say why in any words.
    if !is_unfinished {
        faults.extend([CHANGES, TESTS].into_iter().filter_map(|label| document.require(label).err()));
        faults.extend(concern_faults);
    }
    if status == Some(WorkStatus::DoneWithConcerns) && concerns.is_empty() {
        let message = "DONE_WITH_CONCERNS needs an item `- kind: note` under `CONCERNS`".into();
        faults.push(Fault { line: document.line_of(STATUS), message });
    }
    let said =
        [CHANGES, CONCERNS].map(|label| document.prose(label).map(|(_, line)| line).collect::<Vec<_>>().join(" "));
    let changes = text::one_line(if is_unfinished { &said[1] } else { &said[0] }, 400);
    Some(ParsedReport {
        citations: citations(document.prose(COMMIT)),
        says: Some(serde_json::json!(Report::Work { status: status?, changes, concerns })),
        is_unfinished,
        ..ParsedReport::default()
    })
}

fn read_review(run: &Run, role: Role, text: &str, faults: &mut Vec<Fault>) -> Option<ParsedReport> {
    let document = Document::parse(text, &[SPEC, QUALITY, FINDINGS, VERDICTS]);
    let (spec, quality) = (choice(&document, SPEC, faults), choice(&document, QUALITY, faults));
    faults.extend(document.require(FINDINGS).err());
    let findings = items::findings(&document.filled(FINDINGS), faults);
    faults.extend(items::misplaced(document.all_prose(), &document.filled(FINDINGS), &document.filled(VERDICTS)));
    let verdicts = items::verdicts(&document.filled(VERDICTS), faults);

    let is_recheck = matches!(role, Role::ReReviewer | Role::FinalReReviewer);
    let known = |id| match role {
        Role::FinalReviewer => run.findings.iter().find(|finding| finding.id == id),
        _ if is_recheck => {
            let parked = run.findings.iter().filter(|finding| finding.status == FindingStatus::Parked);
            run.current_findings().chain(parked).find(|finding| finding.id == id)
        }
        _ => None,
    };
    for (line, judged) in verdicts.iter().filter(|(_, judged)| known(judged.id).is_none()) {
        let advice = "is not one of the findings that you were given; report anything new under `FINDINGS`";
        faults.push(Fault::at(*line, format!("{} {advice}", judged.id)));
    }
    let given = if is_recheck { run.given_findings() } else { Vec::new() };
    for Finding { id, .. } in given.iter().filter(|it| !verdicts.iter().any(|(_, judged)| judged.id == it.id)) {
        let message = format!(
            "`VERDICTS` has none for {id}; add `- {id}: RESOLVED`, STILL_PRESENT, REGRESSION or NEEDS_CONTEXT, with \
             evidence"
        );
        faults.push(Fault { line: document.line_of(VERDICTS), message });
    }

    let mut contradictions = Vec::new();
    for (line, found) in findings.iter().filter(|(_, found)| found.severity != Severity::Minor) {
        contradictions.push((*line, format!("this {} finding", found.severity)));
    }
    for (line, judged) in verdicts.iter().filter(|(_, judged)| judged.is_unfixed()) {
        if known(judged.id).is_some_and(|finding| finding.is_blocking() || finding.status == FindingStatus::Resolved) {
            contradictions.push((*line, format!("{} being {}", judged.id, judged.verdict)));
        }
    }
    let has_grounds = !findings.is_empty()
        || verdicts.iter().any(|(_, judged)| {
            judged.verdict != Recheck::Resolved && known(judged.id).is_some_and(|it| it.status != FindingStatus::Parked)
        });
    let is_unsure = is_recheck && verdicts.iter().any(|(_, judged)| judged.verdict == Recheck::NeedsContext);
    let report = Report::Review {
        spec: spec?,
        quality: quality?,
        findings: findings.into_iter().map(|(_, found)| found).collect(),
        verdicts: verdicts.into_iter().map(|(_, judged)| judged).collect(),
    };
    if report.approves() {
        for (line, what) in contradictions {
            faults.push(Fault::at(line, format!("PASS and APPROVED contradict {what}; correct one or the other")));
        }
    } else if !has_grounds && faults.is_empty() {
        let message = "FAIL or CHANGES_REQUESTED needs a finding that says what to change".into();
        faults.push(Fault { line: document.line_of(FINDINGS), message });
    }

    let verdict = if report.approves() && !is_unsure { Verdict::Approved } else { Verdict::ChangesRequested };
    Some(ParsedReport { verdict: Some(verdict), says: Some(serde_json::json!(report)), ..ParsedReport::default() })
}
