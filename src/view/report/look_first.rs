//! What a person should look at before merging, gravest first. The files that call for a look are in `notable`.

use std::collections::BTreeSet;

use super::{Commits, FindingRow, Notable, PullRequest};
use crate::{
    base::{
        PROGRAM,
        text::{self, count},
    },
    kernel::{FindingStatus, ViolationStatus},
    review::{Assessment, Covered},
    view::attention::Need,
};

pub fn look_first(request: &PullRequest, assessment: &Assessment, commits: &Commits, notable: &Notable) -> Vec<Need> {
    let mut needs = Vec::new();
    for (at, delegation) in request.delegations.iter().enumerate() {
        // Later work has seen to a delegation that stopped, but not to its violations, which come first in its list.
        let is_current = !delegation.has_ended || at + 1 == request.delegations.len() && !assessment.is_reviewed();
        let unruled = delegation.violations.iter().filter(|it| it.status == ViolationStatus::Open).count();
        needs.extend(delegation.attention.iter().take(if is_current { usize::MAX } else { unruled }).cloned());
    }
    // An open delegation has a review of its own to come.
    let review = request.delegations.iter().all(|it| it.has_ended).then(|| format!("{PROGRAM} review"));
    needs.extend(uncovered(commits).map(|what| Need { what, command: review }));
    let said = [
        Vec::from_iter(commits.gap.clone()),
        Vec::from_iter(notable.person_wanted()),
        unmet_checks(request),
        overruled(request, assessment),
        findings(&request.findings),
        ruled_violations(request),
        recorded_warnings(request),
        Vec::from_iter(unanswered_tests(assessment, notable)),
    ];
    needs.extend(said.into_iter().flatten().map(Need::said));
    needs
}

fn uncovered(commits: &Commits) -> Option<String> {
    let named = commits.uncovered().map(|it| (it.id.short(), text::one_line(it.subject.as_deref().unwrap_or("?"), 50)));
    let named = Vec::from_iter(named.map(|(id, subject)| format!("`{id}` ({})", subject.replace('`', ""))));
    (!named.is_empty())
        .then(|| format!("No approving review covers {}: {}.", count(named.len(), "commit"), text::list(&named)))
}

fn unmet_checks(request: &PullRequest) -> Vec<String> {
    let unmet = request.checks.iter().filter(|check| check.required && !check.passed());
    unmet
        .map(|check| format!("The required check `{}` is {}: {}.", check.command, check.status, check.remark()))
        .collect()
}

fn overruled(request: &PullRequest, assessment: &Assessment) -> Vec<String> {
    let mut said = Vec::new();
    for approval in assessment.coverage.commits.iter().flat_map(Covered::every_approval) {
        let review = &approval.review;
        let who = match &approval.person {
            Some(person) => person.to_string(),
            None => format!("the {}{}", review.turn.id.role, request.mention(&review.history.state.id)),
        };
        for rejection in &approval.overruled {
            let (role, mention, verdict) =
                (rejection.role, request.mention(&rejection.delegation_id), rejection.verdict);
            let sentence =
                format!("The {role}{mention} said {verdict}, and {who} overruled that with no change to the code.");
            if !said.contains(&sentence) {
                said.push(sentence);
            }
        }
    }
    said
}

fn findings(rows: &[FindingRow]) -> Vec<String> {
    let kinds = [
        ("Still open", FindingStatus::Open, false),
        ("Disputed by a writer, and still open", FindingStatus::Open, true),
        ("Parked for later", FindingStatus::Parked, false),
        ("Disputed by a writer, and parked", FindingStatus::Parked, true),
    ];
    let mut said = Vec::new();
    for (words, status, disputed) in kinds {
        let rows = Vec::from_iter(rows.iter().filter(|row| row.finding.status == status && row.disputed == disputed));
        if !rows.is_empty() {
            let blocking = rows.iter().filter(|row| row.finding.is_blocking()).count();
            let weight = if blocking == 0 { "none".into() } else { blocking.to_string() };
            let labels = text::list(rows.iter().map(|row| &row.label));
            said.push(format!("{words}: {} ({weight} blocking): {labels}.", count(rows.len(), "finding")));
        }
    }
    said
}

fn ruled_violations(request: &PullRequest) -> Vec<String> {
    let mut said = Vec::new();
    for status in [ViolationStatus::Accepted, ViolationStatus::Reverted] {
        let rows = Vec::from_iter(request.violations().filter(|(_, row)| row.status == status));
        if !rows.is_empty() {
            let by = BTreeSet::from_iter(rows.iter().map(|(within, row)| format!("{}{}", row.by, within.mention)));
            let by = text::list(by.iter().map(|who| format!("by {who}")));
            said.push(format!("A ruling has {status} {}: {by}.", count(rows.len(), "violation")));
        }
    }
    said
}

fn recorded_warnings(request: &PullRequest) -> Vec<String> {
    const SHOWN: usize = 20;
    let mut said = Vec::new();
    for delegation in &request.delegations {
        let warnings = delegation.recorded_warnings.iter();
        said.extend(warnings.map(|it| format!("A command warned{}: {}", delegation.mention, text::one_line(it, 800))));
    }
    if said.len() > SHOWN {
        let more = said.drain(SHOWN..).count();
        said.push(format!("`{PROGRAM} report --json` has {}.", count(more, "more warning")));
    }
    said
}

fn unanswered_tests(assessment: &Assessment, notable: &Notable) -> Option<String> {
    let mut paths = BTreeSet::new();
    for covered in &assessment.coverage.commits {
        let open = covered.relied_on().into_iter().flat_map(|(_, approval)| approval.open_tests.keys());
        paths.extend(open.filter(|path| notable.files.tests_changed.contains(path) && !covered.has_person_for(path)));
    }
    (!paths.is_empty()).then(|| {
        format!("The change to {} lacks a run of the base's tests, or a reviewer's answer.", text::list(&paths))
    })
}
