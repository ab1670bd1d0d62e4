//! `FINDINGS` and `VERDICTS`, which read alike in the reports of every protocol.

pub mod listed;
mod review;
pub mod verdicts;

use crate::{
    base::{FindingId, Verdict},
    kernel::{Delegation, Finding, FindingChanges, FindingStatus, FindingVerdict, ParsedReport, Turn},
    parse::{Document, Fault, Label, is_placeholder},
};

pub use review::Review;

pub const FINDINGS: Label = &["FINDINGS"];
pub const VERDICTS: Label = &["VERDICTS", "Finding verdicts"];
/// Where the final reviewer of `sdd-state` says which earlier findings are still there.
pub const RECONCILIATION: Label = &["LEDGER RECONCILIATION"];

pub fn given_to<'a>(delegation: &'a Delegation, turn: &'a Turn) -> impl Iterator<Item = &'a Finding> {
    turn.intent.findings.iter().filter_map(|id| delegation.finding(*id))
}

/// Drops each verdict on a finding that is not `known`, with a fault.
pub fn keep_known(verdicts: &mut Vec<(usize, FindingVerdict)>, known: impl Fn(FindingId) -> bool) -> Vec<Fault> {
    let unknown = verdicts.extract_if(.., |(_, judged)| !known(judged.id));
    let advice = "is not one of the findings that you were given; report anything new under `FINDINGS`";
    unknown.map(|(line, judged)| Fault::at(line, format!("{} {advice}", judged.id))).collect()
}

/// For a report that has none of the `labels` of a verdict, nor any other template's.
pub fn no_verdict(document: &Document<'_>, labels: &[Label]) -> Option<Fault> {
    let is_missing = labels.iter().all(|label| document.line_of(label).is_none());
    is_missing.then(|| Fault::new("the verdict is missing, and none is guessed from the rest of the report"))
}

pub fn without_lines<T>(items: Vec<(usize, T)>) -> Vec<T> {
    items.into_iter().map(|(_, item)| item).collect()
}

/// Adds the lists of a report that need not have any.
///
/// It fails if they contradict an approval. What else is wrong with them, only a policy refuses.
pub fn add_optional_lists(
    delegation: &Delegation,
    turn: &Turn,
    mut lists: Review,
    parsed: &mut ParsedReport,
) -> Result<(), Vec<Fault>> {
    let faults = &mut parsed.policy_faults;
    faults.append(&mut lists.faults);
    faults.extend(keep_known(&mut lists.verdicts, |id| turn.intent.findings.contains(&id)));
    if parsed.verdict.is_some_and(Verdict::approves) {
        let contradictions = lists.contradictions(delegation);
        if !contradictions.is_empty() {
            return Err(contradictions);
        }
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
    Ok(())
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
