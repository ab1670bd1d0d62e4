//! The tables and lists of a delegation's page.

use std::fmt::Display;

use maud::{Markup, html};

use super::{patch, pill, prose::with_code, table, unknown_or_code};
use crate::{
    protocol::plan::FindingStatus,
    view::{
        report::{Casting, CommitRow, Exhibits, Incident, Recipe, ReportData, Ruled, Subject, TaskRow, Trail},
        words::{Tone, millis, minute},
    },
};

fn turn_link(number: u32, words: impl Display) -> Markup {
    html! { a href={ "#turn-" (number) } { (words) } }
}

pub fn proof(dossier: &ReportData) -> Markup {
    /// More commits than this are folded, unless they need a look.
    const AT_A_GLANCE: usize = 8;
    let ReportData { checks, commits, .. } = dossier;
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
            @if !shown.is_empty() { ul.card.items { @for row in shown { (commit(row, dossier)) } } }
            @for (title, rows) in [("More that no review covers", overflow), ("Covered by a review", &folded[..])] {
                @if !rows.is_empty() {
                    details.fold {
                        summary { b { (title) } span.count { (rows.len()) } }
                        ul.items { @for row in rows { (commit(row, dossier)) } }
                    }
                }
            }
        }
    }
}

fn commit(commit: &CommitRow, dossier: &ReportData) -> Markup {
    let (standing, tone) = dossier.commits.standing(commit);
    let writer = dossier.turns.iter().find(|stint| Some(stint.number) == commit.turn);
    html! {
        li {
            div {
                (commit.subject.as_deref().unwrap_or("Missing from this clone"))
                small {
                    code { (commit.id.short()) }
                    @if let Some(stint) = writer { " by the " (turn_link(stint.number, &stint.role)) }
                    @if let Some(id) = commit.reviewed_in.as_ref().filter(|id| **id != dossier.delegation_id) {
                        ", reviewed in " code { (id) }
                    }
                    @if let Some(why) = &commit.why { "; " (why) }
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

pub fn findings(trails: &[Trail]) -> Markup {
    html! {
        .stack {
            @for Trail { finding, steps } in trails {
                @let seen = &finding.observation;
                details.fold open[finding.status != FindingStatus::Resolved] {
                    summary {
                        b { (finding.id) } span.tag { (seen.severity) } code.muted { (seen.location) }
                        (pill(finding.status, finding.status))
                    }
                    .inside {
                        p { (with_code(&seen.evidence)) }
                        @if let Some(impact) = &seen.impact { p { span.muted { "Impact: " } (with_code(impact)) } }
                        @if let Some(mend) = &seen.correction { p { span.muted { "Correction: " } (with_code(mend)) } }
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

pub fn violations(incidents: &[Incident], exhibits: &Exhibits) -> Markup {
    html! {
        .stack {
            @for incident in incidents {
                details.fold open {
                    summary {
                        b { (incident.by) } code.muted { (incident.violation_id) }
                        (pill(incident.status, incident.status))
                    }
                    .inside {
                        p { (turn_link(incident.turn, format_args!("Turn {}", incident.turn))) ": " (with_code(&incident.detail)) }
                        @if let Some(diff) = exhibits.patches.get(&Subject::Violation(incident.violation_id.clone())) {
                            (patch::files(diff))
                        }
                    }
                }
            }
        }
    }
}

pub fn rulings(rulings: &[Ruled]) -> Markup {
    html! {
        ul.card.items {
            @for ruled in rulings {
                li {
                    div { b { (ruled.decision) } ": " (with_code(&ruled.reason)) small { (minute(ruled.at)) } }
                    (pill(if ruled.lacks_owner { Tone::Wary } else { Tone::Quiet }, ruled.who()))
                }
            }
        }
    }
}

pub fn lines(lines: &[impl Display]) -> Markup {
    html! { ul.card.items { @for line in lines { li { div { (with_code(&line.to_string())) } } } } }
}

pub fn roles(cast: &[Casting]) -> Markup {
    let rows = html! {
        @for casting in cast {
            tr {
                th scope="row" { (casting.role) " " span.tag { @if casting.writes { "writes" } @else { "read-only" } } }
                td { (unknown_or_code(casting.model_id.as_ref())) }
                td { @if let Some(only) = casting.only_session() { code { (only) } } @else { (casting.session_count()) } }
                td { (casting.turns) }
                td { (millis(casting.duration_ms)) }
            }
        }
    };
    table("cast", &["Role", "Model (host-attested)", "Session", "Turns", "Time"], rows)
}

pub fn recipes(recipes: &[Recipe]) -> Markup {
    html! {
        ul.card.items {
            @for recipe in recipes { li { div { small { (recipe.purpose) } code.command { (recipe.command) } } } }
        }
    }
}
