//! Turns as bars in time. Each opens to its blocks, runs, report, diff and brief.

use maud::{Markup, html};

use super::{patch, pill, prose, sections::turn_anchor, unknown_or_code};
use crate::{
    base::{Timestamp, text},
    protocol::plan::TaskStatus,
    view::{
        report::{Attachments, DelegationReport, ReportData, Subject},
        timeline::{End, TurnSummary},
        tone::Tone,
        words::{as_millis, millis, minute, span},
    },
};

/// What the timeline of one delegation takes from the whole report.
#[derive(Clone, Copy)]
pub struct Whole<'a> {
    pub report: &'a ReportData,
    pub attachments: &'a Attachments,
}

/// The stretch of time that a track's width stands for.
#[derive(Clone, Copy)]
struct Scale {
    from: Timestamp,
    to: Timestamp,
}

impl Scale {
    fn of(turns: &[TurnSummary], report: &DelegationReport) -> Self {
        let from = turns.iter().map(|turn| turn.began_at).min().unwrap_or(report.started_at);
        Self { from, to: turns.iter().map(|turn| end(turn, report)).max().unwrap_or(from) }
    }

    fn percent(self, at: Timestamp) -> f64 {
        (at.since(self.from).as_secs_f64() / self.to.since(self.from).as_secs_f64().max(0.001)).min(1.) * 100.
    }

    fn track(self, turns: &[TurnSummary], report: &DelegationReport) -> Markup {
        html! {
            span.track aria-hidden="true" {
                @for turn in turns {
                    @let (left, right) = (self.percent(turn.began_at), self.percent(end(turn, report)));
                    i class={ (colour(turn)) @if turn.end == End::Open { " running" } }
                        style=(format!("left:{left:.2}%;width:{:.2}%", (right - left).max(0.))) {}
                    @for block in &turn.blocks { i.stop style=(format!("left:{:.2}%", self.percent(block.at))) {} }
                }
            }
        }
    }
}

/// An open turn reaches as far as the record does.
fn end(turn: &TurnSummary, report: &DelegationReport) -> Timestamp {
    turn.ended_at.unwrap_or(report.updated_at)
}

fn colour(turn: &TurnSummary) -> &'static str {
    match turn.tone() {
        Tone::Bad => "bad",
        _ if turn.writes() => "writer",
        _ => "reader",
    }
}

pub fn timeline(report: &DelegationReport, page: Whole<'_>) -> Markup {
    let whole = Scale::of(&report.turns, report);
    html! {
        .card.timeline {
            .legend {
                span { i.writer {} "writes" } span { i.reader {} "read-only" }
                span { i.bad {} "lost or refused" } span { i.stop {} "block" }
                span.range { (minute(whole.from)) " + " (span(whole.to.since(whole.from))) }
            }
            @if report.kind == "plan" {
                @for turns in by_task(&report.turns) {
                    (task_row(&turns, whole, report, page))
                }
            } @else {
                @for turn in &report.turns { (turn_row(turn, whole, report, page)) }
            }
        }
    }
}

/// The turns of a lane's task belong together, whatever came between them in other lanes.
fn by_task(turns: &[TurnSummary]) -> Vec<Vec<TurnSummary>> {
    let mut groups = Vec::<Vec<TurnSummary>>::new();
    for turn in turns {
        let first_candidate = if turn.lane.is_some() { 0 } else { groups.len().saturating_sub(1) };
        match groups[first_candidate..]
            .iter_mut()
            .find(|group| (&group[0].task, &group[0].lane) == (&turn.task, &turn.lane))
        {
            Some(group) => group.push(turn.clone()),
            None => groups.push(vec![turn.clone()]),
        }
    }
    groups
}

/// `turns` are some turns of one task, or of the final stage.
fn task_row(turns: &[TurnSummary], whole: Scale, report: &DelegationReport, page: Whole<'_>) -> Markup {
    let task = report.tasks.iter().find(|task| Some(&task.id) == turns[0].task.as_ref());
    let own = Scale::of(turns, report);
    let fixes = turns.iter().filter(|turn| turn.role.ends_with("fixer") && turn.end == End::Passed).count();
    let blocks = turns.iter().map(|turn| turn.blocks.len()).sum();
    let counted = [(turns.len(), "turn"), (fixes, "fix round"), (blocks, "block")];
    let counted = counted.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| text::count(n, noun));
    let last = &turns[turns.len() - 1];
    let counted = last.lane.iter().map(|lane| format!("lane {lane}")).chain(counted);
    let set_aside = task.filter(|task| matches!(task.status, TaskStatus::Deferred | TaskStatus::Dropped));
    html! {
        details.row.task open[last.number as usize == report.turns.len()] {
            summary {
                span.number { (task.map_or("★", |task| &task.id)) }
                span.who { b { (task.map_or("Final review", |task| &task.title)) } small { (text::list(counted)) } }
                (whole.track(turns, report))
                span.time { (span(own.to.since(own.from))) }
                (set_aside.map_or_else(|| pill(last.tone(), last.end), |task| pill(task.tone(), task.status)))
            }
            .turns { @for turn in turns { (turn_row(turn, own, report, page)) } }
        }
    }
}

fn turn_row(turn: &TurnSummary, scale: Scale, report: &DelegationReport, page: Whole<'_>) -> Markup {
    let id = &report.delegation_id;
    let so_far = (turn.end == End::Open).then(|| as_millis(page.report.generated_at.since(turn.began_at)));
    let runs = report.runs.iter().filter(|run| run.turn.is_some_and(|id| id.number == turn.number));
    let mut documents = page.attachments.documents_of(id, turn.number).peekable();
    let own_report = documents.next_if(|document| document.title == "Report");
    html! {
        details.row {
            summary {
                span.number { (turn.number) }
                span.who {
                    b { (turn.who()) }
                    small {
                        "model " (turn.model)
                        @if !turn.blocks.is_empty() { span.bad { " · " (text::count(turn.blocks.len(), "block")) } }
                    }
                }
                (scale.track(std::slice::from_ref(turn), report))
                span.time { (millis(turn.duration_ms.or(so_far))) }
                (pill(turn.tone(), turn.end))
            }
            // A link to something inside a closed `details` opens it.
            .inside id=(turn_anchor(id, turn.number)) {
                dl.facts {
                    div { dt { "Began" } dd { (minute(turn.began_at)) } }
                    div { dt { "Session" } dd { (unknown_or_code(turn.session_id.as_ref())) } }
                    @if let Some(tier) = turn.tier { div { dt { "Tier" } dd { (tier) } } }
                    @if let Some(task) = &turn.task { div { dt { "Task" } dd { (task) } } }
                    @if let End::Lost { cause } = turn.end { div { dt { "Lost" } dd { (cause) } } }
                }
                @for block in &turn.blocks {
                    p.note.bad {
                        code { (block.reason) } " after " (span(block.at.since(turn.began_at))) ": "
                        (prose::with_code(&block.detail))
                    }
                }
                @for run in runs {
                    p class={ "note " (if run.exit_code == 0 { Tone::Good } else { Tone::Wary }) } {
                        "Witnessed " code { (text::shell_words(&run.command)) } ": exit " (run.exit_code)
                        " in " (millis(Some(run.duration_ms))) (run.provenance())
                    }
                }
                @for run in page.report.notable.scratch_runs.iter().filter(|run| run.delegation_id == *id && run.turn == Some(turn.number)) {
                    p class={ "note " (run.tone()) } {
                        "Scratch run of " code { (run.command) } " with " (run.with) ": " (run.result) ", so "
                        (prose::with_code(&run.meaning))
                    }
                }
                @if let Some(document) = own_report { (prose::document(document, true)) }
                @if let Some(diff) = page.attachments.patches.get(&Subject::Turn(id.clone(), turn.number)) {
                    (patch::folded("Diff", diff, true))
                }
                @for document in documents { (prose::document(document, false)) }
            }
        }
    }
}
