//! The tables and lists of a report's page.

use std::fmt::Display;

use maud::{Markup, html};

use super::{patch, pill, prose::with_code, table, unknown_or_code};
use crate::{
    base::{DelegationId, text::count},
    view::{
        report::{
            Attachments, CommitRow, FindingRow, PullRequest, Remark, ReportData, RoleRow, Subject, SuggestedCommand,
            TaskRow,
        },
        tone::Tone,
        words::{capitalised, millis, minute},
    },
};

pub fn turn_anchor(delegation: &DelegationId, number: u32) -> String {
    format!("turn-{delegation}-{number}")
}

pub fn turn_link(delegation: &DelegationId, number: u32, words: impl Display) -> Markup {
    html! { a href={ "#" (turn_anchor(delegation, number)) } { (words) } }
}

pub fn remarks(remarks: &[Remark]) -> Markup {
    html! {
        ul.card.items { @for Remark { by, what } in remarks { li { div { (with_code(what)) small { (capitalised(by)) } } } } }
    }
}

pub fn evidence(report: &ReportData) -> Markup {
    /// More commits than this are folded, unless they need a look.
    const AT_A_GLANCE: usize = 8;
    let (commits, PullRequest { checks, approvals, delegations, .. }) = (&report.commits, &report.pull_request);
    let (shown, folded): (Vec<_>, Vec<_>) =
        commits.list.iter().partition(|commit| commits.list.len() <= AT_A_GLANCE || commit.basis.is_none());
    let (shown, overflow) = shown.split_at(shown.len().min(AT_A_GLANCE));
    html! {
        h3 { "Commits " code.muted { (commits.range()) } }
        .stack {
            @if commits.list.is_empty() { p.card.remark { "There is none." } }
            @if !shown.is_empty() { ul.card.items { @for row in shown { (commit(row, report)) } } }
            @for (title, rows) in [("More that no review covers", overflow), ("Covered", &folded[..])] {
                @if !rows.is_empty() {
                    details.fold {
                        summary { b { (title) } span.count { (rows.len()) } }
                        ul.items { @for row in rows { (commit(row, report)) } }
                    }
                }
            }
        }
        @if !approvals.is_empty() {
            h3 { "Approved by a person" }
            ul.card.items {
                @for row in approvals {
                    li {
                        div {
                            b { (row.person.name) } ": " (row.person.reason)
                            small { (count(row.commits.len(), "commit")) " · " (minute(row.at)) }
                        }
                        (pill(Tone::Quiet, row.person.label))
                    }
                }
            }
        }
        @if !delegations.is_empty() || !checks.is_empty() {
            h3 { "Witnessed checks" }
            ul.card.items {
                @for check in checks {
                    li {
                        div {
                            code { (check.command) } @if check.required { " " span.tag { "required" } }
                            small { (check.remark()) @if let Some(run) = &check.run { ", in " (millis(Some(run.duration_ms))) } }
                        }
                        (pill(check.tone(), check.status))
                    }
                }
                @if checks.is_empty() { li.muted { "None. Any test that a report mentions is only claimed." } }
            }
        }
    }
}

fn commit(commit: &CommitRow, report: &ReportData) -> Markup {
    let (standing, tone) = report.commits.standing(commit);
    html! {
        li {
            div {
                (commit.subject.as_deref().unwrap_or("Missing from this clone"))
                small {
                    code { (commit.id.short()) }
                    @if let Some((id, turn, role)) = &commit.writer { " by the " (turn_link(id, *turn, role)) }
                    @if let Some(grounds) = &commit.grounds { " · " (with_code(grounds)) }
                }
            }
            (pill(tone, standing))
        }
    }
}

pub fn tasks(tasks: &[&TaskRow]) -> Markup {
    html! {
        ul.card.items {
            @for task in tasks { li { div { code.muted { (task.id) } " " (task.title) } (pill(task.tone(), task.status)) } }
        }
    }
}

pub fn findings(findings: &[FindingRow]) -> Markup {
    html! {
        .stack {
            @for row @ FindingRow { finding, steps, label, .. } in findings {
                @let seen = &finding.observation;
                details.fold open[!finding.is_settled()] {
                    summary {
                        b { (label) } span.tag { (seen.severity) } code.muted { (seen.location) }
                        (pill(finding.status, row.standing()))
                    }
                    .inside {
                        p { (with_code(&seen.evidence)) }
                        @if let Some(impact) = &seen.impact { p { span.muted { "Impact: " } (with_code(impact)) } }
                        @if let Some(correction) = &seen.correction { p { span.muted { "Correction: " } (with_code(correction)) } }
                        ol.steps {
                            @for step in steps {
                                li class=(step.tone) {
                                    b { (step.what) } " · " (step.by) (step.mention)
                                    @if let Some(turn) = step.turn { ", " (turn_link(&step.delegation_id, turn, format_args!("turn {turn}"))) }
                                    @if !step.note.is_empty() { small { (with_code(&step.note)) } }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

pub fn violations(request: &PullRequest, attachments: &Attachments) -> Markup {
    html! {
        .stack {
            @for (within, violation) in request.violations() {
                details.fold open {
                    summary {
                        b { (violation.by) (within.mention) } code.muted { (violation.violation_id) }
                        (pill(violation.status, violation.status))
                    }
                    .inside {
                        p { (turn_link(&within.delegation_id, violation.turn, format_args!("Turn {}", violation.turn))) ": " (with_code(&violation.detail)) }
                        @if let Some(diff) = attachments.patches.get(&Subject::Violation(violation.violation_id.clone())) {
                            (patch::files(diff))
                        }
                    }
                }
            }
        }
    }
}

pub fn rulings(request: &PullRequest) -> Markup {
    html! {
        ul.card.items {
            @for within in &request.delegations {
                @for ruling in &within.rulings {
                    li {
                        div {
                            b { (ruling.decision) } ": " (with_code(&ruling.reason))
                            small { (minute(ruling.at)) (within.mention) }
                        }
                        (pill(if ruling.lacks_owner { Tone::Wary } else { Tone::Quiet }, ruling.who()))
                    }
                }
            }
        }
    }
}

pub fn lines(lines: &[impl Display]) -> Markup {
    html! { ul.card.items { @for line in lines { li { div { (with_code(&line.to_string())) } } } } }
}

pub fn roles(roles: &[RoleRow]) -> Markup {
    let rows = html! {
        @for row in roles {
            tr {
                th scope="row" { (row.role) " " span.tag { @if row.writes { "writes" } @else { "read-only" } } }
                td { (unknown_or_code(row.model.id.as_ref())) (row.model.remark()) }
                td { @if let Some(only) = row.only_session() { code { (only) } } @else { (row.session_count()) } }
                td { (row.turns) }
                td { (millis(row.duration_ms)) }
            }
        }
    };
    table("cast", &["Role", &RoleRow::heading("Model", roles), "Session", "Turns", "Time"], rows)
}

pub fn suggestions(suggestions: &[SuggestedCommand]) -> Markup {
    html! {
        ul.card.items {
            @for suggested in suggestions { li { div { small { (suggested.purpose) } code.command { (suggested.command) } } } }
        }
    }
}
