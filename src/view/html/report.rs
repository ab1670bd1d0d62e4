//! The page of a pull request: what the change is and what to look at, then what stands behind it.

use maud::{Markup, html};

use super::{
    Section, brand,
    notable::notable,
    page, patch, pill, prose, sections, tile,
    timeline::{Whole, timeline},
};
use crate::{
    base::{Timestamp, text::count},
    kernel::{FindingStatus, ViolationStatus},
    view::{
        approval::ApprovalSummary,
        report::{Attachments, DelegationReport, FindingRow, LIMITS, PullRequest, ReportData, Subject, TaskRow},
        tone::Tone,
        words::{capitalised, minute, span},
    },
};

pub fn report(report: &ReportData, attachments: &Attachments) -> String {
    let request @ PullRequest { limitations, look_first, delegations, findings, roles, .. } = &report.pull_request;
    let whole =
        attachments.patches.get(&Subject::Whole).filter(|whole| !whole.files.is_empty() || whole.remark.is_some());
    let documents = attachments.documents.iter().filter(|document| document.turn.is_none());
    let documents = Vec::from_iter(documents.map(|document| prose::document(document, false)));
    let tasks = Vec::from_iter(delegations.iter().flat_map(tasks_outside_the_timeline));
    let tasks_title = if delegations.iter().any(|it| it.kind == "crew") { "Tasks" } else { "Tasks not begun" };
    let decisions = Vec::from_iter(delegations.iter().flat_map(|it| &it.decisions));
    let total = |of: fn(&DelegationReport) -> usize| delegations.iter().map(of).sum();
    let first = notable(look_first, &report.notable);
    let sections = [
        Section::listing("limitations", "Limitations", limitations.len(), sections::remarks(limitations)),
        Section::listing("first", "Look at these first", points(report), first),
        Section::listing("findings", "Findings", findings.len(), sections::findings(findings)),
        Section::new("evidence", "Commits and checks", sections::evidence(report)),
        Section::listing("timeline", "Timeline", total(|it| it.turns.len()), timelines(Whole { report, attachments })),
        Section::listing("tasks", tasks_title, tasks.len(), sections::tasks(&tasks)),
        Section::listing(
            "violations",
            "Violations",
            request.violations().count(),
            sections::violations(request, attachments),
        ),
        Section::listing("rulings", "Rulings", total(|it| it.rulings.len()), sections::rulings(request)),
        Section::listing("decisions", "Decisions", decisions.len(), sections::lines(&decisions)),
        Section::listing("roles", "Roles", roles.len(), sections::roles(roles)),
        whole.and_then(|whole| {
            Section::new("change", "The diff", html! { p.lead { (patch::size(whole)) } (patch::files(whole)) })
        }),
        Section::listing("papers", "Documents", documents.len(), html! { .stack { @for it in &documents { (it) } } }),
        Section::new("check", "Check it yourself", sections::suggestions(&report.check_it)),
    ];
    let status = request.only().map(|only| format!(": {}", only.status)).unwrap_or_default();
    let limits = (!delegations.is_empty()).then_some(LIMITS);
    page(&format!("{}{status}", request.title), header(report), sections, limits, report.generated_at)
}

/// How many things there are to look at first.
fn points(report: &ReportData) -> usize {
    report.pull_request.look_first.len() + report.notable.count()
}

/// A plan's tasks are the rows of its timeline, once they have begun.
fn tasks_outside_the_timeline(report: &DelegationReport) -> impl Iterator<Item = &TaskRow> {
    let has_begun = |task: &TaskRow| report.turns.iter().any(|turn| turn.task.as_ref() == Some(&task.id));
    report.tasks.iter().filter(move |task| report.kind != "plan" || !has_begun(task))
}

fn timelines(whole: Whole<'_>) -> Markup {
    let request = &whole.report.pull_request;
    html! {
        @for it in &request.delegations {
            @if request.only().is_none() {
                h3 { (capitalised(&it.name)) " " code.muted { (it.delegation_id) } " " (pill(it.status, it.status)) }
            }
            (timeline(it, whole))
        }
    }
}

pub fn approval(approval: &ApprovalSummary, now: Timestamp) -> String {
    let title = format!("Approval {}", approval.delegation_id);
    let header = html! { (brand("a person's approval")) .title { h1 { (title) } } };
    page(&title, header, [Section::new("approval", "Who and why", sections::lines(&approval.sentences()))], None, now)
}

fn header(report: &ReportData) -> Markup {
    let request @ PullRequest { standing, changes, .. } = &report.pull_request;
    html! {
        (brand(request.only().map_or("pull request".into(), |only| format!("{} delegation", only.kind))))
        .title { h1 { (request.title) } @if let Some(only) = request.only() { (pill(only.status, only.status)) } }
        @for line in request.digest() { p.done { (prose::with_code(line)) } }
        @for change in changes {
            p.goal {
                @if changes.len() > 1 { b { (change.story_id) ": " } }
                @if let Some(title) = &change.title { b { (title.trim_end_matches('.')) ". " } }
                @if let Some(asked) = &change.asked { (prose::with_code(asked)) }
            }
            @let (shown, rest) = change.done_in_brief();
            @for done in shown { p.done { span.muted { "The " (done.by) " reports: " } (prose::with_code(&done.what)) } }
            @if let Some(rest) = rest { p.done.muted { (prose::with_code(&rest)) } }
        }
        dl.facts {
            @if let (Some(first), Some(last)) = (request.delegations.first(), request.delegations.last()) {
                div { dt { "Branch" } dd { code { (last.branch) } " at " code { (report.commits.to.short()) } } }
                div { dt { "Base" } dd { code { (last.base) } } }
                div { dt { "Began" } dd { (minute(first.started_at)) } }
            }
            @if let Some(only) = request.only() { div { dt { "Delegation" } dd { code { (only.delegation_id) } } } }
        }
        div class={ "verdict " (standing.tone) } {
            span.seal aria-hidden="true" {
                (match standing.tone { Tone::Good => "✓", Tone::Quiet => "?", _ => "!" })
            }
            div {
                p.headline { (standing.headline) }
                p {
                    (standing.detail)
                    @if let Some((id, turn)) = &standing.turn { " " (sections::turn_link(id, *turn, "Read the review")) }
                }
            }
            @if points(report) > 0 { a.pill.wary href="#first" { (count(points(report), "point")) " to look at" } }
        }
        @if !request.delegations.is_empty() { (tiles(report)) }
    }
}

fn tiles(ReportData { commits, pull_request: request, .. }: &ReportData) -> Markup {
    let PullRequest { delegations, checks, findings, .. } = request;
    let share = |label, part: usize, all: usize, note: &str, none: &str| match all {
        0 => tile(label, "none", none, None),
        _ => tile(label, format!("{part} / {all}"), note, Some(if part == all { Tone::Good } else { Tone::Wary })),
    };
    let unruled = request.violations().filter(|(_, violation)| violation.status == ViolationStatus::Open).count();
    let [open, parked] = [FindingStatus::Open, FindingStatus::Parked].map(|status| FindingRow::count(findings, status));
    let tasks = Vec::from_iter(delegations.iter().flat_map(|it| &it.tasks));
    let complete = tasks.iter().filter(|task| task.status.is_done()).count();
    let passed = checks.iter().filter(|check| check.passed()).count();
    let time = delegations.iter().map(|it| it.updated_at.since(it.started_at)).sum();
    let turns = delegations.iter().map(|it| it.turns.len()).sum();
    html! {
        dl.tiles {
            (tile("Time", span(time), count(turns, "turn"), None))
            @if !tasks.is_empty() { (share("Tasks", complete, tasks.len(), "complete", "")) }
            @if commits.gap.is_some() { (tile("Commits", "?", "some are missing here", None)) }
            @else { (share("Commits", commits.covered(), commits.list.len(), "covered", "in the range")) }
            (share("Checks", passed, checks.len(), "pass on final tree", "witnessed"))
            (tile("Findings", findings.len(), format!("{open} open, {parked} parked"), (open > 0).then_some(Tone::Wary)))
            (tile("Violations", request.violations().count(), format!("{unruled} without a ruling"), (unruled > 0).then_some(Tone::Bad)))
        }
    }
}
