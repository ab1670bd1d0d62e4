//! Reports as a pull request's body or a CI summary.

mod escape;

use super::{
    approval::ApprovalSummary,
    attention::Need,
    board::{Board, Card, Lane},
    metrics::Figures,
    report::{LIMITS, Notable, ReportData, RoleRow},
    words::{millis, minute, span},
};
use crate::{
    base::text::{self, count, one_line, or_unknown},
    kernel::{Coverage, FindingStatus},
    protocol::plan::TaskStatus,
};

use escape::{Page, code, plain, sentence};

fn need(Need { what, command }: &Need) -> String {
    sentence(what) + &command.as_deref().map(|command| format!(" {}", code(command))).unwrap_or_default()
}

pub fn report(report: &ReportData) -> String {
    let ReportData { story_id, kind, status, verdict, delegation_id, .. } = report;
    let mut page = Page::default();
    page.paragraph(format!("## {}: `{status}`", plain(story_id)));
    page.paragraph(format!("**{}.** {}", plain(&verdict.headline), plain(&verdict.detail)));
    if let Some(goal) = &report.goal {
        page.paragraph(format!("Goal: {}", plain(goal)));
    }
    let mut facts = format!("A {kind} delegation `{delegation_id}`; ");
    facts += &format!("{} at `{}`, base {}; ", code(&report.branch), report.head.short(), code(&report.base));
    if !report.tasks.is_empty() {
        let complete = report.tasks.iter().filter(|task| task.status == TaskStatus::Complete).count();
        facts += &format!("{complete} of {} complete; ", count(report.tasks.len(), "task"));
    }
    let time = span(report.updated_at.since(report.started_at));
    page.paragraph(format!("{facts}{} in {time}.", count(report.turns.len(), "turn")));
    page.list("Needs the owner", report.attention.iter().map(need));
    notable(&mut page, &report.notable);
    proof(&mut page, report);
    record(&mut page, report);

    let suggestions =
        report.check_it.iter().map(|suggested| format!("# {}\n{}\n", suggested.purpose, suggested.command));
    page.paragraph("<details><summary>Check it with plain git</summary>".into());
    page.paragraph(format!("```sh\n{}```", String::from_iter(suggestions)));
    page.paragraph("</details>".into());
    page.paragraph(format!("<sub>{}</sub>", plain(LIMITS)));
    page.finish()
}

pub fn approval(approval: &ApprovalSummary) -> String {
    let mut page = Page::default();
    page.paragraph(format!("## Approval `{}`", approval.delegation_id));
    for line in approval.sentences() {
        page.paragraph(plain(line));
    }
    page.finish()
}

fn notable(page: &mut Page, Notable { files, scratch_runs, test_changes, .. }: &Notable) {
    /// So few that a long list leaves room for the next.
    const SHOWN: usize = 10;
    let lists = files.lists().map(|(title, paths)| {
        let mut names: Vec<_> = paths.iter().take(SHOWN).map(|path| code(one_line(&path.to_string(), 120))).collect();
        if paths.len() > SHOWN {
            names.push(format!("and {} more, which `--json` lists", paths.len() - SHOWN));
        }
        format!("{title}: {}", names.join(", "))
    });
    page.list("Look at these first", lists);

    let runs = scratch_runs.iter().map(|run| {
        let result = format!("**{}**: {}", run.result, sentence(&run.meaning));
        [code(&run.command), code(run.with), result, plain(run.remark())]
    });
    page.table("Scratch runs", &["Command", "With", "Result", "Run"], runs);

    let answers = test_changes
        .iter()
        .map(|row| format!("**{}** ({}): {}", row.word(), plain(row.who()), sentence(&row.answer.reason)));
    page.list("Test changes, as the reviewer answered", answers);
}

fn proof(page: &mut Page, ReportData { roles, checks, commits, .. }: &ReportData) {
    let rows = roles.iter().map(|row| {
        [
            plain(&row.role),
            or_unknown(row.model.id.as_ref().map(code)) + row.model.remark(),
            row.only_session().map_or_else(|| row.session_count(), code),
            row.turns.to_string(),
            millis(row.duration_ms),
        ]
    });
    page.table(&RoleRow::heading("Roles", roles), &["Role", "Model", "Session", "Turns", "Time"], rows);

    let rows = checks.iter().map(|check| {
        let required = if check.required { "yes" } else { "no" };
        [code(&check.command), required.into(), format!("**{}**: {}", check.status, plain(check.remark()))]
    });
    page.table("Witnessed checks", &["Command", "Required", "Result"], rows);
    if checks.is_empty() {
        page.heading("Witnessed checks");
        page.paragraph("None. Any test that a report mentions is only claimed.".into());
    }

    page.heading("Commits");
    let range = format!("`{}..{}`", commits.from.short(), commits.to.short());
    let weaker = commits.list.iter().filter(|commit| commit.coverage == Some(Coverage::SameChange)).count();
    let weaker = if weaker > 0 { format!(" ({weaker} only as `same-change`)") } else { String::new() };
    page.paragraph(match (&commits.gap, commits.list.len()) {
        (Some(gap), _) => sentence(gap),
        (None, 0) => format!("There is none in {range}."),
        (None, all) => {
            format!("An approving review covers {} of {} in {range}{weaker}.", commits.covered(), count(all, "commit"))
        }
    });
    let rest = commits.list.iter().filter(|commit| commit.coverage.is_none()).map(|commit| {
        let standing = commit.why.as_ref().map_or_else(|| commits.standing(commit).0, plain);
        [format!("`{}`", commit.id.short()), standing, or_unknown(commit.subject.as_ref().map(plain))]
    });
    page.rows(&["Commit", "Status", "Subject"], rest);

    let approvals = commits.approvals().into_iter().map(|(person, ids)| {
        [plain(person), plain(text::list(ids.iter().map(|id| id.short()))), plain(&person.reason)]
    });
    page.table("Approved by a person", &["Who", "Commits", "Reason"], approvals);
}

fn record(page: &mut Page, report: &ReportData) {
    let unresolved = report.findings.iter().map(|row| &row.finding);
    let unresolved = unresolved.filter(|finding| finding.status != FindingStatus::Resolved).map(|finding| {
        let seen = &finding.observation;
        let what = format!("{}: {}", code(&seen.location), sentence(&seen.evidence));
        [finding.id.to_string(), seen.severity.to_string(), finding.status.to_string(), what]
    });
    if !report.findings.is_empty() {
        let counts = [FindingStatus::Open, FindingStatus::Parked, FindingStatus::Resolved]
            .map(|status| format!("{} {status}", report.findings_that_are(status)));
        page.heading("Findings");
        page.paragraph(counts.join(", ") + ".");
        page.rows(&["Finding", "Severity", "Status", "Where and what"], unresolved);
    }
    let violations = report.violations.iter().map(|violation| {
        [code(&violation.violation_id), plain(&violation.by), violation.status.to_string(), plain(&violation.detail)]
    });
    page.table("Violations", &["Violation", "By", "Status", "What"], violations);
    let rulings = report.rulings.iter().map(|ruling| [code(&ruling.decision), ruling.who(), plain(&ruling.reason)]);
    page.table("Rulings", &["Decision", "By", "Reason"], rulings);
    let decisions = report.decisions.iter().zip(1..).map(|(note, n)| format!("D-{n}: {}", plain(note)));
    page.list("Decisions", decisions);
    page.list("Said to remain", report.remaining.iter().map(|what| format!("From {}", plain(what))));
}

pub fn board(board: &Board) -> String {
    let mut page = Page::default();
    page.paragraph(format!("## {}", board.headline()));
    for (lane, cards) in board.lanes() {
        let is_urgent = lane == Lane::NeedsOwner;
        let row = |card: &Card| {
            let asked = card.attention.iter().map(|need| sentence(&need.what)).collect::<Vec<_>>().join(" ");
            let last = if is_urgent { asked } else { card.progress.clone() };
            [plain(&card.story_id), code(&card.delegation_id), code(card.status), minute(card.updated_at), last]
        };
        let headings = ["Story", "Delegation", "Status", "Last event", if is_urgent { "Why" } else { "Progress" }];
        page.table(&format!("{lane} ({})", cards.len()), &headings, cards.iter().map(row));
    }
    page.list("Could not be read", board.unreadable.iter().map(|why| format!("Left out: {}", plain(why))));
    if board.metrics.total.turns > 0 {
        page.heading("Metrics");
        for (heading, rows) in board.metrics.tables() {
            let rows = rows.iter().map(|(name, figures)| [&[plain(name)][..], &figures.cells()].concat());
            page.rows(&[&[heading][..], &Figures::HEADINGS].concat(), rows);
        }
    }
    page.paragraph(format!("<sub>{}</sub>", plain(LIMITS)));
    page.finish()
}
