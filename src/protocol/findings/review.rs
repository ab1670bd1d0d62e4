//! What a reviewer's report holds, in our template, in another, or in a mix of the two.

use std::collections::BTreeSet;

use super::{FINDINGS, RECONCILIATION, VERDICTS, given_to, listed, verdicts};
use crate::{
    kernel::{Delegation, Finding, FindingVerdict, HandedIn, Observation, Turn},
    parse::{Document, Fault, Line},
    protocol::{
        lists::{MAX_ITEMS, is_item},
        templates::{Conclusion, Issues, NO_LOCATION, Statements, json},
    },
};

/// A reviewer's two lists, each item with its line.
pub struct Review {
    pub findings: Vec<(usize, Observation)>,
    pub verdicts: Vec<(usize, FindingVerdict)>,
    /// The line of the label `VERDICTS`.
    pub verdicts_line: Option<usize>,
    /// What is wrong with the lists.
    pub faults: Vec<Fault>,
    /// None unless the verdict is given in another template's words.
    pub conclusion: Option<Result<Conclusion, Fault>>,
    /// It lists issues by their severity, or says that there are none, without the label `FINDINGS`.
    pub rates_issues: bool,
    /// What speaks against an approval, beside the findings and the verdicts.
    objections: Vec<(usize, String)>,
}

impl Review {
    /// `own_labels` are those of the verdict in the role's own template. None if it is given there as it should be.
    pub fn read(document: &Document<'_>, handed_in: &HandedIn<'_>, own_labels: Option<&[&str]>) -> Self {
        let (list, answers) = (document.filled(FINDINGS), document.filled(VERDICTS));
        let (mut list_faults, mut faults) = (Vec::new(), Vec::new());
        let mut findings = listed::read(&list, &mut list_faults);

        let is_our_list = listed::is_in_our_form(&list);
        let rest = other_lines(document, if is_our_list { &list } else { &[] }, &answers);
        let (statements, issues, broken) = read_template(document, &rest);
        let is_foreign = own_labels.is_some_and(|own| broken.is_some() || statements.go_beyond(own));
        // Another template may have its own verdicts under that heading.
        let is_heading_of_ours = !is_foreign || answers.iter().any(verdicts::begins_one);
        let answers = if is_heading_of_ours { &answers[..] } else { &[] };
        let mut verdicts = verdicts::read(answers, verdicts::OF_A_REVIEWER, &mut faults);
        verdicts::add_reconciled(&document.filled(RECONCILIATION), &mut verdicts, &mut faults);

        let is_in_list = |number| list.binary_search_by_key(&number, |line| line.number).is_ok();
        if is_our_list || list_faults.is_empty() && !list.is_empty() && !is_foreign {
            faults.append(&mut list_faults);
        } else if is_foreign || issues.rates_any(is_in_list) || list.is_empty() && own_labels.is_some() {
            findings.clear();
            faults.extend(issues.unrated());
        } else {
            faults.append(&mut list_faults);
            faults.extend(issues.unrated().filter(|_| list.is_empty() && issues.rates_any(|_| true)));
        }

        findings.extend(issues.findings(&handed_in.root, &findings));
        let mut objections = issues.other_objections();
        if let Some((line, _)) = findings.get(MAX_ITEMS) {
            objections.push((*line, "what may stand in the findings from here on, which are too many to read".into()));
            faults.push(Fault::at(*line, format!("a review may have at most {MAX_ITEMS} findings")));
            findings.truncate(MAX_ITEMS);
        }
        if let Some(locate) = handed_in.locate {
            let placed = findings.iter_mut().filter(|(_, found)| found.location != NO_LOCATION);
            placed.for_each(|(_, observation)| locate(observation));
        }

        objections.extend(statements.rejections());
        if !findings.iter().any(|(_, found)| found.is_blocking()) {
            objections.extend(listed::blocking_severities(&rest));
        }
        let conclusion = is_foreign.then(|| match broken {
            Some(fault) => Err(fault),
            None if is_bare(document, &statements) => {
                Err(Fault::new("the report has a verdict and nothing else; say what you checked, and what you found"))
            }
            None => statements.conclude(),
        });
        let (verdicts_line, rates_issues) = (document.line_of(VERDICTS), issues.rates_any(|_| true));
        Self { findings, verdicts, verdicts_line, faults, conclusion, rates_issues, objections }
    }

    /// A fault for each thing that an approval cannot go with.
    pub fn contradictions(&self, delegation: &Delegation) -> Vec<Fault> {
        let mut objections = self.objections.clone();
        for (line, found) in self.findings.iter().filter(|(_, found)| found.is_blocking()) {
            objections.push((*line, format!("this {} finding", found.severity)));
        }
        for (line, judged) in self.verdicts.iter().filter(|(_, judged)| judged.is_unfixed()) {
            if delegation.finding(judged.id).is_some_and(|finding| finding.is_blocking() || finding.is_settled()) {
                objections.push((*line, format!("{} being {}", judged.id, judged.verdict)));
            }
        }
        objections.sort();
        objections.dedup_by_key(|(line, _)| *line);
        let fault = |(line, what)| {
            Fault::at(line, format!("an approving verdict would contradict {what}; correct one or the other"))
        };
        objections.into_iter().map(fault).collect()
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

/// The lines that neither of our two lists has taken.
fn other_lines<'a>(document: &Document<'a>, list: &[Line<'_>], answers: &[Line<'_>]) -> Vec<Line<'a>> {
    let of_findings = list.iter().filter(|line| line.is_indented() || listed::has_key(line));
    // A verdict may repeat its finding's severity, but not as an item of its own.
    let of_verdicts = answers
        .iter()
        .filter(|line| verdicts::begins_one(line) || line.is_indented() || !is_item(line) && listed::has_key(line));
    let reconciled = document.filled(RECONCILIATION);
    let of_reconciled = reconciled.iter().filter(|line| verdicts::begins_one(line) || line.is_indented());
    let taken = BTreeSet::from_iter(of_findings.chain(of_verdicts).chain(of_reconciled).map(|line| line.number));
    document.lines().iter().filter(|line| !taken.contains(&line.number)).copied().collect()
}

/// The verdicts and the issues of another template, and why its JSON cannot be read.
fn read_template(document: &Document<'_>, lines: &[Line<'_>]) -> (Statements, Issues, Option<Fault>) {
    let in_prose = |lines: &[Line<'_>]| {
        let statements = Statements::read(lines);
        let issues = Issues::read(lines, &Vec::from_iter(statements.lines()));
        (statements, issues)
    };
    let (statements, issues) = in_prose(lines);
    let Some(json) = json::find(document.lines(), statements.is_empty()) else { return (statements, issues, None) };
    let inside = json.lines().position(|line| !line.is_empty()).unwrap_or(0) + 1..=json.lines().count();
    let (mut statements, mut issues) =
        in_prose(&Vec::from_iter(lines.iter().filter(|it| !inside.contains(&it.number)).copied()));
    let broken = json::read(&json, &mut issues).map(|verdict| statements.extend(verdict)).err();
    (statements, issues, broken)
}

/// A review in JSON is not, even on one line, since it must have a list of findings.
fn is_bare(document: &Document<'_>, statements: &Statements) -> bool {
    let verdict_lines = BTreeSet::from_iter(statements.lines());
    let says_more = |line: &Line<'_>| {
        line.text.starts_with('{')
            || !line.text.is_empty() && !line.text.starts_with('#') && !verdict_lines.contains(&line.number)
    };
    !document.lines().iter().any(says_more)
}
