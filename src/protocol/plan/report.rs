//! What the roles of a plan run report. Nothing doubtful is ever read as approval.

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::{InHand, concerns};
use crate::{
    base::{Role, Verdict, text},
    kernel::{
        Delegation, Finding, FindingChanges, FindingStatus, FindingVerdict, HandedIn, Observation, ParsedReport,
        Publication, Recheck, Turn,
    },
    parse::{Document, Fault, Label, citations, plain_spaces, without_bullet, words},
    protocol::{
        findings::{self, FINDINGS, RECONCILIATION, Review, VERDICTS},
        lists::{keyword, says_none},
        templates::Conclusion,
    },
};

/// What is kept of a writer's or a reviewer's report.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    Work {
        status: WorkStatus,
        changes: String,
        concerns: Vec<Concern>,
    },
    Review {
        spec: Spec,
        quality: Quality,
        findings: Vec<Observation>,
        verdicts: Vec<FindingVerdict>,
        /// The verdict in another template's words. `spec` and `quality` then say only whether it approves.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        worded: Option<String>,
    },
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

    pub fn verdicts(&self) -> &[FindingVerdict] {
        match self {
            Self::Work { .. } => &[],
            Self::Review { verdicts, .. } => verdicts,
        }
    }

    /// The status and the reason of a role that could not finish.
    pub fn stop(&self) -> Option<(WorkStatus, String)> {
        let (status, reason) = match self {
            Self::Work { status: status @ (WorkStatus::Blocked | WorkStatus::NeedsContext), changes, .. } => {
                (*status, without_bullet(changes).to_owned())
            }
            Self::Work { .. } => return None,
            Self::Review { verdicts, .. } => {
                let unsure = verdicts.iter().filter(|judged| judged.verdict == Recheck::NeedsContext);
                let questions = Vec::from_iter(unsure.map(|judged| format!("{}: {}", judged.id, judged.evidence)));
                (!questions.is_empty()).then(|| (WorkStatus::NeedsContext, first_lines(&questions, 400)))?
            }
        };
        Some((status, if reason.is_empty() { "it gave no reason".into() } else { reason }))
    }

    pub fn approves(&self) -> bool {
        matches!(self, Self::Review { spec: Spec::Pass, quality: Quality::Approved, .. })
    }

    pub fn summary(&self) -> String {
        match self {
            Self::Work { status, changes, .. } => format!("{status}. {changes}"),
            Self::Review { spec, quality, verdicts, worded, .. } => {
                let verdict = worded.clone().unwrap_or_else(|| format!("{spec}, {quality}"));
                let verdicts =
                    Vec::from_iter(verdicts.iter().map(|it| format!("{} {}: {}", it.id, it.verdict, it.evidence)));
                format!("{} {}", text::sentence(&verdict), first_lines(&verdicts, 600)).trim_end().into()
            }
        }
    }
}

/// Ends a text of which the report has more.
pub const SHORTENED: &str = "…";

const STATUS: Label = &["STATUS"];
const CHANGES: Label = &["CHANGES"];
const TESTS: Label = &["TESTS"];
const COMMIT: Label = &["COMMIT", "COMMITS"];
const CONCERNS: Label = &["CONCERNS"];
const WORK: [Label; 6] = [VERDICTS, STATUS, CHANGES, TESTS, COMMIT, CONCERNS];
const SPEC: Label = &["SPEC"];
const QUALITY: Label = &["QUALITY"];
/// The last two hold nothing that we keep, but they end the field above them.
const REVIEW: [Label; 7] = [SPEC, QUALITY, FINDINGS, VERDICTS, RECONCILIATION, &["STRENGTHS"], &["RECOMMENDATIONS"]];

fn choice<T: IntoEnumIterator + Copy + PartialEq + std::fmt::Display>(
    document: &Document<'_>,
    label: Label,
    faults: &mut Vec<Fault>,
) -> Option<T> {
    document.choice(label, &Vec::from_iter(T::iter())).map_err(|found| faults.extend(found)).ok()
}

/// As many whole lines as fit in `room` bytes, on one line. If some are left out, it ends in [`SHORTENED`].
///
/// A first line that is too long by itself is cut between words, if it has any.
pub(super) fn first_lines(lines: &[String], room: usize) -> String {
    let lines = Vec::from_iter(lines.iter().map(|line| text::one_line(line, usize::MAX)));
    let pieces = match lines.first() {
        Some(first) if first.len() > room => Vec::from_iter(first.split(' ')),
        _ => Vec::from_iter(lines.iter().map(String::as_str)),
    };
    let mut kept = String::new();
    for piece in pieces {
        if kept.is_empty() && piece.len() > room {
            return format!("{}{SHORTENED}", &piece[..piece.floor_char_boundary(room)]);
        }
        if kept.len() + piece.len() > room {
            return kept + SHORTENED;
        }
        kept.extend([piece, " "]);
    }
    kept.trim_end().into()
}

pub fn read(
    run: InHand<'_>,
    delegation: &Delegation,
    turn: &Turn,
    handed_in: &HandedIn<'_>,
) -> Result<ParsedReport, Vec<Fault>> {
    let text = &plain_spaces(handed_in.text);
    if !turn.id.writes() {
        return unless_faulty(|faults| read_review(run, delegation, turn, handed_in, faults));
    }
    let plain = || unless_faulty(|faults| read_work(&Document::parse(text, &WORK[1..]), faults));
    if matches!(turn.id.role, Role::Implementer | Role::Integrator) {
        return plain();
    }
    let document = Document::parse(text, &WORK);
    // `VERDICTS` is optional, so the word may also stand inside another field.
    let mut parsed =
        unless_faulty(|faults| read_work(&document, faults)).or_else(|faults| plain().map_err(|_| faults))?;
    findings::read_disputes(&document, &Vec::from_iter(run.current_findings(delegation)), &mut parsed);
    Ok(parsed)
}

fn unless_faulty(read: impl FnOnce(&mut Vec<Fault>) -> Option<ParsedReport>) -> Result<ParsedReport, Vec<Fault>> {
    let mut faults = Vec::new();
    let parsed = read(&mut faults);
    faults.sort_by_key(|fault| fault.line);
    match parsed {
        Some(parsed) if faults.is_empty() => Ok(parsed),
        _ => Err(faults),
    }
}

fn read_work(document: &Document<'_>, faults: &mut Vec<Fault>) -> Option<ParsedReport> {
    let status = choice(document, STATUS, faults);
    let is_unfinished = matches!(status, Some(WorkStatus::NeedsContext | WorkStatus::Blocked));
    let mut concern_faults = Vec::new();
    let concerns = concerns::read(&document.filled(CONCERNS), &mut concern_faults);
    // A role that had to stop may say why in any words.
    if !is_unfinished {
        faults.extend([CHANGES, TESTS].into_iter().filter_map(|label| document.require(label).err()));
        faults.extend(concern_faults);
    }
    if status == Some(WorkStatus::DoneWithConcerns) && concerns.is_empty() {
        let message = "DONE_WITH_CONCERNS needs an item `- kind: note` under `CONCERNS`".into();
        faults.push(Fault { line: document.line_of(STATUS), message });
    }
    let said = match is_unfinished {
        true => reason_for_stopping(document),
        false => document.prose(CHANGES).map(|(_, line)| line.into()).collect(),
    };
    let changes = first_lines(&said, 400);
    Some(ParsedReport {
        citations: citations(document.prose(COMMIT)),
        says: Some(serde_json::json!(Report::Work { status: status?, changes, concerns })),
        is_unfinished,
        ..ParsedReport::default()
    })
}

/// The brief asks for it under `CONCERNS`. Failing that, it is whatever else the report says.
fn reason_for_stopping(document: &Document<'_>) -> Vec<String> {
    let said_under = |label| {
        let lines = document.filled(label).into_iter().map(|line| line.text);
        Vec::from_iter(lines.filter(|line| !says_none(line)).map(String::from))
    };
    let concerns = said_under(CONCERNS);
    if !concerns.is_empty() {
        return concerns;
    }
    let mut said = Vec::new();
    for line in [STATUS, CHANGES, TESTS, COMMIT].into_iter().flat_map(said_under) {
        match words(&line).next().filter(|word| keyword::<WorkStatus>(word).is_some()) {
            Some(status) => {
                let rest = line.split_once(status).map_or("", |(_, rest)| rest);
                said.extend(rest.find(char::is_alphanumeric).map(|start| rest[start..].to_owned()));
            }
            None => said.push(line.clone()),
        }
    }
    said.extend(document.prose_outside_fields().map(String::from));
    said
}

fn read_review(
    run: InHand<'_>,
    delegation: &Delegation,
    turn: &Turn,
    handed_in: &HandedIn<'_>,
    faults: &mut Vec<Fault>,
) -> Option<ParsedReport> {
    let text = plain_spaces(handed_in.text);
    let document = Document::parse(&text, &REVIEW);
    let mut own_faults = Vec::new();
    let own_verdict = choice(&document, SPEC, &mut own_faults).zip(choice(&document, QUALITY, &mut own_faults));
    let mut lists = Review::read(&document, handed_in, own_verdict.is_none().then_some(&["spec", "quality"]));
    faults.append(&mut lists.faults);
    let (verdict, worded) = match lists.conclusion.take() {
        Some(Ok(Conclusion { approves: true, words })) => (Some((Spec::Pass, Quality::Approved)), Some(words)),
        Some(Ok(Conclusion { words, .. })) => (Some((Spec::Fail, Quality::ChangesRequested)), Some(words)),
        Some(Err(fault)) => {
            faults.push(fault);
            (None, None)
        }
        None => {
            faults.extend(findings::no_verdict(&document, &[SPEC, QUALITY]));
            faults.extend(own_faults);
            faults.extend(document.require(FINDINGS).err().filter(|_| !lists.rates_issues));
            (own_verdict, None)
        }
    };

    let is_recheck = matches!(turn.id.role, Role::ReReviewer | Role::FinalReReviewer);
    let is_parked = |id| delegation.finding(id).is_some_and(|finding| finding.status == FindingStatus::Parked);
    faults.extend(findings::keep_known(&mut lists.verdicts, |id| match turn.id.role {
        Role::FinalReviewer => delegation.finding(id).is_some(),
        _ if turn.intent.findings.contains(&id) => true,
        _ => is_recheck && (is_parked(id) || run.current_findings(delegation).any(|finding| finding.id == id)),
    }));
    let given = if is_recheck { run.given_findings(delegation) } else { Vec::new() };
    for Finding { id, .. } in given.iter().filter(|it| !lists.verdicts.iter().any(|(_, judged)| judged.id == it.id)) {
        let message = format!(
            "`VERDICTS` has none for {id}; add `- {id}: RESOLVED`, STILL_PRESENT, REGRESSION, NEEDS_CONTEXT or \
             WITHDRAWN, with evidence"
        );
        faults.push(Fault { line: lists.verdicts_line, message });
    }

    let (contradictions, unanswered) = (lists.contradictions(delegation), lists.unanswered(delegation, turn));
    let (findings, verdicts) = (findings::without_lines(lists.findings), findings::without_lines(lists.verdicts));
    let has_grounds = !findings.is_empty() || verdicts.iter().any(|it| !it.verdict.closes() && !is_parked(it.id));
    let is_unsure = is_recheck && verdicts.iter().any(|judged| judged.verdict == Recheck::NeedsContext);
    let (spec, quality) = verdict?;
    let report = Report::Review { spec, quality, findings, verdicts: verdicts.clone(), worded };
    if report.approves() {
        faults.extend(contradictions);
    } else if !has_grounds && faults.is_empty() {
        let message = "a verdict such as FAIL or CHANGES_REQUESTED needs a finding that says what to change".into();
        faults.push(Fault { line: document.line_of(FINDINGS), message });
    }

    let approves = report.approves() && !is_unsure;
    Some(ParsedReport {
        verdict: Some(if approves { Verdict::Approved } else { Verdict::ChangesRequested }),
        says: Some(serde_json::json!(report)),
        // The decision that follows the report raises and closes findings.
        findings: FindingChanges { verdicts, ..FindingChanges::default() },
        policy_faults: if approves { unanswered } else { Vec::new() },
        ..ParsedReport::default()
    })
}
