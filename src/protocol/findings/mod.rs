//! `FINDINGS` and `VERDICTS`, which read alike in the reports of every protocol.

pub mod listed;
pub mod verdicts;

use crate::{
    base::FindingId,
    kernel::{
        Delegation, Finding, FindingChanges, FindingStatus, FindingVerdict, HandedIn, Observation, ParsedReport, Turn,
    },
    parse::{Document, Fault, Label, is_placeholder},
};

pub const FINDINGS: Label = &["FINDINGS"];
pub const VERDICTS: Label = &["VERDICTS"];

/// A reviewer's two lists, each item with its line.
pub struct ReviewLists {
    pub findings: Vec<(usize, Observation)>,
    pub verdicts: Vec<(usize, FindingVerdict)>,
    /// The line of the label `VERDICTS`.
    pub verdicts_line: Option<usize>,
}

impl ReviewLists {
    pub fn read(document: &Document<'_>, handed_in: &HandedIn<'_>, faults: &mut Vec<Fault>) -> Self {
        let mut findings = listed::read(&document.filled(FINDINGS), faults);
        if let Some(locate) = handed_in.locate {
            for (_, observation) in &mut findings {
                locate(observation);
            }
        }
        let verdicts = verdicts::read(&document.filled(VERDICTS), verdicts::OF_A_REVIEWER, faults);
        Self { findings, verdicts, verdicts_line: document.line_of(VERDICTS) }
    }

    /// Blocking findings that stand outside the list.
    pub fn misplaced(document: &Document<'_>) -> Vec<Fault> {
        listed::misplaced(document.all_prose(), &document.filled(FINDINGS), &document.filled(VERDICTS))
    }

    /// What an approval cannot go with, each with its line.
    pub fn objections(&self, delegation: &Delegation) -> Vec<(usize, String)> {
        let mut objections = Vec::new();
        for (line, found) in self.findings.iter().filter(|(_, found)| found.is_blocking()) {
            objections.push((*line, format!("this {} finding", found.severity)));
        }
        for (line, judged) in self.verdicts.iter().filter(|(_, judged)| judged.is_unfixed()) {
            if delegation.finding(judged.id).is_some_and(|finding| finding.is_blocking() || finding.is_settled()) {
                objections.push((*line, format!("{} being {}", judged.id, judged.verdict)));
            }
        }
        objections
    }

    /// A fault for each blocking finding that `turn` was given, and that its approval leaves unanswered.
    pub fn unanswered(&self, delegation: &Delegation, turn: &Turn) -> Vec<Fault> {
        let mut faults = Vec::new();
        for Finding { id, .. } in given_to(delegation, turn).filter(|finding| finding.is_blocking()) {
            if !self.verdicts.iter().any(|(_, it)| it.id == *id && (it.verdict.closes() || it.is_unfixed())) {
                let message = format!(
                    "an approval must answer {id} under `VERDICTS`: add `- {id}: RESOLVED` or WITHDRAWN, with evidence"
                );
                faults.push(Fault { line: self.verdicts_line, message });
            }
        }
        faults
    }
}

pub fn given_to<'a>(delegation: &'a Delegation, turn: &'a Turn) -> impl Iterator<Item = &'a Finding> {
    turn.intent.findings.iter().filter_map(|id| delegation.finding(*id))
}

/// Drops each verdict on a finding that is not `known`, with a fault.
pub fn keep_known(verdicts: &mut Vec<(usize, FindingVerdict)>, known: impl Fn(FindingId) -> bool) -> Vec<Fault> {
    let unknown = verdicts.extract_if(.., |(_, judged)| !known(judged.id));
    let advice = "is not one of the findings that you were given; report anything new under `FINDINGS`";
    unknown.map(|(line, judged)| Fault::at(line, format!("{} {advice}", judged.id))).collect()
}

pub fn without_lines<T>(items: Vec<(usize, T)>) -> Vec<T> {
    items.into_iter().map(|(_, item)| item).collect()
}

/// Adds the lists of a report that need not have any. Only a policy refuses what is wrong with them.
pub fn read_optional_lists(
    delegation: &Delegation,
    turn: &Turn,
    document: &Document<'_>,
    handed_in: &HandedIn<'_>,
    parsed: &mut ParsedReport,
) {
    let faults = &mut parsed.policy_faults;
    let mut lists = ReviewLists::read(document, handed_in, faults);
    faults.extend(keep_known(&mut lists.verdicts, |id| turn.intent.findings.contains(&id)));
    if let Some(verdict) = parsed.verdict.filter(|verdict| verdict.approves()) {
        for (line, what) in lists.objections(delegation) {
            faults.push(Fault::at(line, format!("`{verdict}` contradicts {what}; correct one or the other")));
        }
        faults.extend(ReviewLists::misplaced(document));
        faults.extend(lists.unanswered(delegation, turn));
    }

    let mut verdicts = without_lines(lists.verdicts);
    verdicts.retain(|judged| !judged.verdict.closes() || has_evidence(judged));
    let mut raised = Vec::new();
    for (observation, id) in without_lines(lists.findings).into_iter().zip(delegation.unused_finding_ids()) {
        raised.push(Finding { turn: Some(turn.id.number), ..Finding::new(id, turn.id.role, observation) });
    }
    let mut closed = delegation.closed_by(turn, &verdicts);
    // A reviewer that was at work beside this one may have closed what this one upholds.
    let reopened =
        verdicts.iter().filter(|it| it.is_unfixed() && delegation.finding(it.id).is_some_and(Finding::is_settled));
    closed.extend(reopened.map(|judged| (judged.id, FindingStatus::Open)));
    parsed.findings = FindingChanges { raised, verdicts, closed };
}

fn has_evidence(judged: &FindingVerdict) -> bool {
    !judged.evidence.is_empty() && !is_placeholder(&judged.evidence)
}

/// Adds a writer's disputes of the findings that it was `given`.
pub fn read_disputes(document: &Document<'_>, given: &[&Finding], parsed: &mut ParsedReport) {
    // A writer may also say there what it has mended, which is for the reviewer to judge.
    let mut lines = document.filled(VERDICTS);
    let mut is_dispute = false;
    lines.retain(|line| {
        if verdicts::begins_one(line) {
            is_dispute = verdicts::disputes(line);
        }
        is_dispute
    });
    let mut disputes = verdicts::read(&lines, verdicts::OF_A_WRITER, &mut parsed.policy_faults);
    for (line, judged) in disputes.extract_if(.., |(_, judged)| !given.iter().any(|it| it.id == judged.id)) {
        let message = format!("{} is not one of the findings that you were given", judged.id);
        parsed.policy_faults.push(Fault::at(line, message));
    }
    let mut disputes = without_lines(disputes);
    disputes.retain(has_evidence);

    let has_blocking = given.iter().any(|finding| finding.is_blocking());
    let mut owed = given.iter().filter(|finding| finding.is_blocking() || !has_blocking);
    parsed.disputes_all = !disputes.is_empty() && owed.all(|finding| disputes.iter().any(|it| it.id == finding.id));
    parsed.findings.verdicts = disputes;
}
