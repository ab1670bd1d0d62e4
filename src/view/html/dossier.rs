//! The page of one delegation: the verdict first, then what needs the owner, the proof and the story.

use maud::{Markup, html};

use super::{Section, brand, need, page, patch, pill, prose, sections, tile, timeline::timeline};
use crate::{
    base::text::count,
    kernel::ViolationStatus,
    protocol::plan::{FindingStatus, TaskStatus},
    view::{
        report::{Exhibits, ReportData, Subject},
        words::{Tone, minute, span},
    },
};

pub fn dossier(dossier: &ReportData, exhibits: &Exhibits) -> String {
    let ReportData { attention, turns, findings, violations, rulings, decisions, remaining, .. } = dossier;
    let needs = html! { ul.card.needs { @for one in attention { li { (need(one)) } } } };
    let whole = exhibits.patches.get(&Subject::Whole).filter(|whole| !whole.files.is_empty() || whole.remark.is_some());
    let papers: Vec<_> = exhibits.papers_of(None).map(|paper| prose::paper(paper, false)).collect();
    // A plan's tasks are the rows of its timeline, once they have begun.
    let is_listed = |id: &String| dossier.kind != "plan" || turns.iter().all(|stint| stint.task.as_ref() != Some(id));
    let tasks: Vec<_> = dossier.tasks.iter().filter(|task| is_listed(&task.id)).collect();
    let tasks_title = if dossier.kind == "plan" { "Tasks not begun" } else { "Tasks" };
    let sections = [
        Section::listing("needs", "Needs the owner", attention.len(), needs),
        Section::new("proof", "What was proved", sections::proof(dossier)),
        Section::listing("timeline", "Timeline", turns.len(), timeline(dossier, exhibits)),
        Section::listing("tasks", tasks_title, tasks.len(), sections::tasks(&tasks)),
        Section::listing("findings", "Findings", findings.len(), sections::findings(findings)),
        Section::listing("violations", "Violations", violations.len(), sections::violations(violations, exhibits)),
        Section::listing("rulings", "Rulings", rulings.len(), sections::rulings(rulings)),
        Section::listing("decisions", "Decisions", decisions.len(), sections::lines(decisions)),
        Section::listing("remaining", "Said to remain", remaining.len(), sections::lines(remaining)),
        Section::listing("roles", "Roles", dossier.roles.len(), sections::roles(&dossier.roles)),
        whole.and_then(|whole| {
            Section::new("change", "The change", html! { p.lead { (patch::size(whole)) } (patch::files(whole)) })
        }),
        Section::listing("papers", "Documents", papers.len(), html! { .stack { @for paper in &papers { (paper) } } }),
        Section::new("check", "Check it yourself", sections::recipes(&dossier.check_it)),
    ];
    page(&format!("{}: {}", dossier.story_id, dossier.status), header(dossier), sections, dossier.generated_at)
}

fn header(dossier: &ReportData) -> Markup {
    let verdict = &dossier.verdict;
    html! {
        (brand(format_args!("{} delegation", dossier.kind)))
        .title { h1 { (dossier.story_id) } (pill(dossier.status, dossier.status)) }
        @if let Some(goal) = &dossier.goal { p.goal { (goal) } }
        dl.facts {
            div { dt { "Branch" } dd { code { (dossier.branch) } " at " code { (dossier.head.short()) } } }
            div { dt { "Base" } dd { code { (dossier.base) } } }
            div { dt { "Began" } dd { (minute(dossier.started_at)) } }
            div { dt { "Delegation" } dd { code { (dossier.delegation_id) } } }
        }
        div class={ "verdict " (verdict.tone) } {
            span.seal aria-hidden="true" {
                (match verdict.tone { Tone::Good => "✓", Tone::Quiet => "?", _ => "!" })
            }
            div {
                p.headline { (verdict.headline) }
                p {
                    (verdict.detail)
                    @if let Some(turn) = verdict.turn { " " a href={ "#turn-" (turn) } { "Read the review" } }
                }
            }
            @if !dossier.attention.is_empty() {
                a.pill.wary href="#needs" { (count(dossier.attention.len(), "point")) " for the owner" }
            }
        }
        (tiles(dossier))
    }
}

fn tiles(dossier: &ReportData) -> Markup {
    let ReportData { commits, checks, tasks, findings, violations, .. } = dossier;
    let share = |label, part: usize, all: usize, note: &str, none: &str| match all {
        0 => tile(label, "none", none, None),
        _ => tile(label, format!("{part} / {all}"), note, Some(if part == all { Tone::Good } else { Tone::Wary })),
    };
    let unruled = violations.iter().filter(|incident| incident.status == ViolationStatus::Open).count();
    let [open, parked] = [FindingStatus::Open, FindingStatus::Parked].map(|status| dossier.findings_that_are(status));
    let complete = tasks.iter().filter(|task| task.status != TaskStatus::Pending).count();
    let passed = checks.iter().filter(|check| check.passed()).count();
    html! {
        dl.tiles {
            (tile("Time", span(dossier.updated_at.since(dossier.started_at)), count(dossier.turns.len(), "turn"), None))
            @if !tasks.is_empty() { (share("Tasks", complete, tasks.len(), "complete", "")) }
            @if commits.gap.is_some() { (tile("Commits", "?", "some are missing here", None)) }
            @else { (share("Commits", commits.covered(), commits.list.len(), "covered by a review", "in the range")) }
            (share("Checks", passed, checks.len(), "pass on final tree", "witnessed"))
            @if dossier.kind == "plan" {
                (tile("Findings", findings.len(), format!("{open} open, {parked} parked"), (open > 0).then_some(Tone::Bad)))
            }
            (tile("Violations", violations.len(), format!("{unruled} without a ruling"), (unruled > 0).then_some(Tone::Bad)))
        }
    }
}
