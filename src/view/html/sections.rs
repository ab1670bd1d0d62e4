//! The tables and lists of a delegation's page.

use std::fmt::Display;

use maud::{Markup, html};

use super::{patch, pill, prose::with_code, table, unknown_or_code};
use crate::{
    kernel::FindingStatus,
    view::{
        report::{
            Attachments, CommitRow, FindingRow, ReportData, RoleRow, RulingRow, Subject, SuggestedCommand, TaskRow,
            ViolationRow,
        },
        tone::Tone,
        words::{millis, minute},
    },
};

pub fn turn_link(number: u32, words: impl Display) -> Markup {
    html! { a href={ "#turn-" (number) } { (words) } }
}

pub fn proof(report: &ReportData) -> Markup {
    /// More commits than this are folded, unless they need a look.
    const AT_A_GLANCE: usize = 8;
    let ReportData { checks, commits, .. } = report;
    let (shown, folded): (Vec<_>, Vec<_>) =
        commits.list.iter().partition(|commit| commits.list.len() <= AT_A_GLANCE || commit.coverage.is_none());
    let (shown, overflow) = shown.split_at(shown.len().min(AT_A_GLANCE));
    html! {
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
        h3 { "Commits " code.muted { (commits.from.short()) ".." (commits.to.short()) } }
        .stack {
            @if let Some(gap) = &commits.gap { p.note.wary { (with_code(gap)) } }
            @else if commits.list.is_empty() { p.card.remark { "There is none." } }
            @if !shown.is_empty() { ul.card.items { @for row in shown { (commit(row, report)) } } }
            @for (title, rows) in [("More that no review covers", overflow), ("Covered by a review", &folded[..])] {
                @if !rows.is_empty() {
                    details.fold {
                        summary { b { (title) } span.count { (rows.len()) } }
                        ul.items { @for row in rows { (commit(row, report)) } }
                    }
                }
            }
        }
    }
}

fn commit(commit: &CommitRow, report: &ReportData) -> Markup {
    let (standing, tone) = report.commits.standing(commit);
    let writer = report.turns.iter().find(|turn| Some(turn.number) == commit.turn);
    html! {
        li {
            div {
                (commit.subject.as_deref().unwrap_or("Missing from this clone"))
                small {
                    code { (commit.id.short()) }
                    @if let Some(turn) = writer { " by the " (turn_link(turn.number, &turn.role)) }
                    @if let Some(id) = commit.reviewed_in.as_ref().filter(|id| **id != report.delegation_id) {
                        ", reviewed in " code { (id) }
                    }
                    @if let Some(why) = &commit.why { "; " (why) }
                }
                @for person in &commit.approved_by { small { "Approved by " (person) ": " (person.reason) } }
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
            @for FindingRow { finding, steps } in findings {
                @let seen = &finding.observation;
                details.fold open[finding.status != FindingStatus::Resolved] {
                    summary {
                        b { (finding.id) } span.tag { (seen.severity) } code.muted { (seen.location) }
                        (pill(finding.status, finding.status))
                    }
                    .inside {
                        p { (with_code(&seen.evidence)) }
                        @if let Some(impact) = &seen.impact { p { span.muted { "Impact: " } (with_code(impact)) } }
                        @if let Some(correction) = &seen.correction { p { span.muted { "Correction: " } (with_code(correction)) } }
                        ol.steps {
                            @for step in steps {
                                li class=(step.tone) {
                                    b { (step.what) } " by the " (step.by)
                                    @if let Some(turn) = step.turn { ", " (turn_link(turn, format_args!("turn {turn}"))) }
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

pub fn violations(violations: &[ViolationRow], attachments: &Attachments) -> Markup {
    html! {
        .stack {
            @for violation in violations {
                details.fold open {
                    summary {
                        b { (violation.by) } code.muted { (violation.violation_id) }
                        (pill(violation.status, violation.status))
                    }
                    .inside {
                        p { (turn_link(violation.turn, format_args!("Turn {}", violation.turn))) ": " (with_code(&violation.detail)) }
                        @if let Some(diff) = attachments.patches.get(&Subject::Violation(violation.violation_id.clone())) {
                            (patch::files(diff))
                        }
                    }
                }
            }
        }
    }
}

pub fn rulings(rulings: &[RulingRow]) -> Markup {
    html! {
        ul.card.items {
            @for ruling in rulings {
                li {
                    div { b { (ruling.decision) } ": " (with_code(&ruling.reason)) small { (minute(ruling.at)) } }
                    (pill(if ruling.lacks_owner { Tone::Wary } else { Tone::Quiet }, ruling.who()))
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
