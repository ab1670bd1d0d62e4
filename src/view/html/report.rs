//! The page of one delegation: the verdict first, then what needs the owner, the proof and the story.

use maud::{Markup, html};

use super::{Section, brand, need, notable::notable, page, patch, pill, prose, sections, tile, timeline::timeline};
use crate::{
    base::{Timestamp, text::count},
    kernel::{FindingStatus, ViolationStatus},
    protocol::plan::TaskStatus,
    view::{
        approval::ApprovalSummary,
        report::{Attachments, LIMITS, ReportData, Subject},
        tone::Tone,
        words::{minute, span},
    },
};

pub fn report(report: &ReportData, attachments: &Attachments) -> String {
    let ReportData { attention, turns, findings, violations, rulings, decisions, remaining, .. } = report;
    let needs = html! { ul.card.needs { @for one in attention { li { (need(one)) } } } };
    let whole =
        attachments.patches.get(&Subject::Whole).filter(|whole| !whole.files.is_empty() || whole.remark.is_some());
    let documents: Vec<_> = attachments.documents_of(None).map(|document| prose::document(document, false)).collect();
    // A plan's tasks are the rows of its timeline, once they have begun.
    let is_listed = |id: &String| report.kind != "plan" || turns.iter().all(|turn| turn.task.as_ref() != Some(id));
    let tasks: Vec<_> = report.tasks.iter().filter(|task| is_listed(&task.id)).collect();
    let tasks_title = if report.kind == "plan" { "Tasks not begun" } else { "Tasks" };
    let sections = [
        Section::listing("needs", "Needs the owner", attention.len(), needs),
        Section::listing("first", "Look at these first", report.notable.count(), notable(&report.notable)),
        Section::new("proof", "What was proved", sections::proof(report)),
        Section::listing("timeline", "Timeline", turns.len(), timeline(report, attachments)),
        Section::listing("tasks", tasks_title, tasks.len(), sections::tasks(&tasks)),
        Section::listing("findings", "Findings", findings.len(), sections::findings(findings)),
        Section::listing("violations", "Violations", violations.len(), sections::violations(violations, attachments)),
        Section::listing("rulings", "Rulings", rulings.len(), sections::rulings(rulings)),
        Section::listing("decisions", "Decisions", decisions.len(), sections::lines(decisions)),
        Section::listing("remaining", "Said to remain", remaining.len(), sections::lines(remaining)),
        Section::listing("roles", "Roles", report.roles.len(), sections::roles(&report.roles)),
        whole.and_then(|whole| {
            Section::new("change", "The change", html! { p.lead { (patch::size(whole)) } (patch::files(whole)) })
        }),
        Section::listing("papers", "Documents", documents.len(), html! { .stack { @for it in &documents { (it) } } }),
        Section::new("check", "Check it yourself", sections::suggestions(&report.check_it)),
    ];
    page(
        &format!("{}: {}", report.story_id, report.status),
        header(report),
        sections,
        Some(LIMITS),
        report.generated_at,
    )
}

pub fn approval(approval: &ApprovalSummary, now: Timestamp) -> String {
    let title = format!("Approval {}", approval.delegation_id);
    let header = html! { (brand("a person's approval")) .title { h1 { (title) } } };
    page(&title, header, [Section::new("approval", "Who and why", sections::lines(&approval.sentences()))], None, now)
}

fn header(report: &ReportData) -> Markup {
    let verdict = &report.verdict;
    html! {
        (brand(format_args!("{} delegation", report.kind)))
        .title { h1 { (report.story_id) } (pill(report.status, report.status)) }
        @if let Some(goal) = &report.goal { p.goal { (goal) } }
        dl.facts {
            div { dt { "Branch" } dd { code { (report.branch) } " at " code { (report.head.short()) } } }
            div { dt { "Base" } dd { code { (report.base) } } }
            div { dt { "Began" } dd { (minute(report.started_at)) } }
            div { dt { "Delegation" } dd { code { (report.delegation_id) } } }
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
            @if !report.attention.is_empty() {
                a.pill.wary href="#needs" { (count(report.attention.len(), "point")) " for the owner" }
            }
        }
        (tiles(report))
    }
}

fn tiles(report: &ReportData) -> Markup {
    let ReportData { commits, checks, tasks, findings, violations, .. } = report;
    let share = |label, part: usize, all: usize, note: &str, none: &str| match all {
        0 => tile(label, "none", none, None),
        _ => tile(label, format!("{part} / {all}"), note, Some(if part == all { Tone::Good } else { Tone::Wary })),
    };
    let unruled = violations.iter().filter(|violation| violation.status == ViolationStatus::Open).count();
    let [open, parked] = [FindingStatus::Open, FindingStatus::Parked].map(|status| report.findings_that_are(status));
    let complete = tasks.iter().filter(|task| task.status != TaskStatus::Pending).count();
    let passed = checks.iter().filter(|check| check.passed()).count();
    html! {
        dl.tiles {
            (tile("Time", span(report.updated_at.since(report.started_at)), count(report.turns.len(), "turn"), None))
            @if !tasks.is_empty() { (share("Tasks", complete, tasks.len(), "complete", "")) }
            @if commits.gap.is_some() { (tile("Commits", "?", "some are missing here", None)) }
            @else { (share("Commits", commits.covered(), commits.list.len(), "covered by a review", "in the range")) }
            (share("Checks", passed, checks.len(), "pass on final tree", "witnessed"))
            @if report.kind == "plan" {
                (tile("Findings", findings.len(), format!("{open} open, {parked} parked"), (open > 0).then_some(Tone::Bad)))
            }
            (tile("Violations", violations.len(), format!("{unruled} without a ruling"), (unruled > 0).then_some(Tone::Bad)))
        }
    }
}
