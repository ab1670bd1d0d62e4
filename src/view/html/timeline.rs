//! Turns as bars in time. Each opens to its blocks, runs, report, diff and brief.

use maud::{Markup, html};

use super::{patch, pill, prose, unknown_or_code};
use crate::{
    base::{Timestamp, text},
    view::{
        history::{End, TurnSummary},
        report::{Exhibits, ReportData, Subject},
        words::{Tone, as_millis, millis, minute, span},
    },
};

/// The stretch of time that a track's width stands for.
#[derive(Clone, Copy)]
struct Scale {
    from: Timestamp,
    to: Timestamp,
}

impl Scale {
    fn of(stints: &[TurnSummary], dossier: &ReportData) -> Self {
        let from = stints.iter().map(|stint| stint.began_at).min().unwrap_or(dossier.started_at);
        Self { from, to: stints.iter().map(|stint| end(stint, dossier)).max().unwrap_or(from) }
    }

    fn percent(self, at: Timestamp) -> f64 {
        (at.since(self.from).as_secs_f64() / self.to.since(self.from).as_secs_f64().max(0.001)).min(1.) * 100.
    }

    fn track(self, stints: &[TurnSummary], dossier: &ReportData) -> Markup {
        html! {
            span.track aria-hidden="true" {
                @for stint in stints {
                    @let (left, right) = (self.percent(stint.began_at), self.percent(end(stint, dossier)));
                    i class={ (colour(stint)) @if stint.end == End::Open { " running" } }
                        style=(format!("left:{left:.2}%;width:{:.2}%", (right - left).max(0.))) {}
                    @for stop in &stint.blocks { i.stop style=(format!("left:{:.2}%", self.percent(stop.at))) {} }
                }
            }
        }
    }
}

/// An open turn reaches as far as the record does.
fn end(stint: &TurnSummary, dossier: &ReportData) -> Timestamp {
    stint.ended_at.unwrap_or(dossier.updated_at)
}

fn colour(stint: &TurnSummary) -> &'static str {
    match stint.tone() {
        Tone::Bad => "bad",
        _ if stint.writes() => "writer",
        _ => "reader",
    }
}

pub fn timeline(dossier: &ReportData, exhibits: &Exhibits) -> Markup {
    let whole = Scale::of(&dossier.turns, dossier);
    html! {
        .card.timeline {
            .legend {
                span { i.writer {} "writes" } span { i.reader {} "read-only" }
                span { i.bad {} "lost or refused" } span { i.stop {} "block" }
                span.range { (minute(whole.from)) " + " (span(whole.to.since(whole.from))) }
            }
            @if dossier.kind == "plan" {
                @for stints in dossier.turns.chunk_by(|one, next| one.task == next.task) {
                    (task(stints, whole, dossier, exhibits))
                }
            } @else {
                @for stint in &dossier.turns { (turn(stint, whole, dossier, exhibits)) }
            }
        }
    }
}

/// `stints` are some turns of one task, or of the final stage.
fn task(stints: &[TurnSummary], whole: Scale, dossier: &ReportData, exhibits: &Exhibits) -> Markup {
    let task = dossier.tasks.iter().find(|task| Some(&task.id) == stints[0].task.as_ref());
    let own = Scale::of(stints, dossier);
    let fixes = stints.iter().filter(|stint| stint.role.ends_with("fixer") && stint.end == End::Passed).count();
    let blocks = stints.iter().map(|stint| stint.blocks.len()).sum();
    let counted = [(stints.len(), "turn"), (fixes, "fix round"), (blocks, "block")];
    let counted = counted.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| text::count(n, noun));
    let last = &stints[stints.len() - 1];
    html! {
        details.row.task open[last.number as usize == dossier.turns.len()] {
            summary {
                span.number { (task.map_or("★", |task| &task.id)) }
                span.who { b { (task.map_or("Final review", |task| &task.title)) } small { (text::list(counted)) } }
                (whole.track(stints, dossier))
                span.time { (span(own.to.since(own.from))) }
                (pill(last.tone(), last.end))
            }
            .turns { @for stint in stints { (turn(stint, own, dossier, exhibits)) } }
        }
    }
}

fn turn(stint: &TurnSummary, scale: Scale, dossier: &ReportData, exhibits: &Exhibits) -> Markup {
    let so_far = (stint.end == End::Open).then(|| as_millis(dossier.generated_at.since(stint.began_at)));
    let runs = dossier.runs.iter().filter(|run| run.turn.is_some_and(|turn| turn.number == stint.number));
    let mut papers = exhibits.papers_of(Some(stint.number)).peekable();
    let report = papers.next_if(|paper| paper.title == "Report");
    html! {
        details.row {
            summary {
                span.number { (stint.number) }
                span.who {
                    b { (stint.who()) }
                    small {
                        "model " (text::or_unknown(stint.model_id.as_ref()))
                        @if !stint.blocks.is_empty() { span.bad { " · " (text::count(stint.blocks.len(), "block")) } }
                    }
                }
                (scale.track(std::slice::from_ref(stint), dossier))
                span.time { (millis(stint.duration_ms.or(so_far))) }
                (pill(stint.tone(), stint.end))
            }
            // A link to something inside a closed `details` opens it.
            .inside id={ "turn-" (stint.number) } {
                dl.facts {
                    div { dt { "Began" } dd { (minute(stint.began_at)) } }
                    div { dt { "Session" } dd { (unknown_or_code(stint.session_id.as_ref())) } }
                    @if let Some(tier) = stint.tier { div { dt { "Tier" } dd { (tier) } } }
                    @if let Some(task) = &stint.task { div { dt { "Task" } dd { (task) } } }
                    @if let End::Lost { cause } = stint.end { div { dt { "Lost" } dd { (cause) } } }
                }
                @for stop in &stint.blocks {
                    p.note.bad {
                        code { (stop.reason) } " after " (span(stop.at.since(stint.began_at))) ": "
                        (prose::with_code(&stop.detail))
                    }
                }
                @for run in runs {
                    p class={ "note " (if run.exit_code == 0 { Tone::Good } else { Tone::Wary }) } {
                        "Witnessed " code { (text::shell_words(&run.command)) } ": exit " (run.exit_code)
                        " in " (millis(Some(run.duration_ms))) (run.provenance())
                    }
                }
                @if let Some(report) = report { (prose::paper(report, true)) }
                @if let Some(diff) = exhibits.patches.get(&Subject::Turn(stint.number)) {
                    (patch::folded("Diff", diff, true))
                }
                @for paper in papers { (prose::paper(paper, false)) }
            }
        }
    }
}
