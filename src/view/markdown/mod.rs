//! Reports as a pull request's body or a CI summary.

mod inert;

use inert::{Sheet, code, plain, sentence};

use super::{
    attention::Need,
    board::{Board, Card, Lane},
    metrics::Figures,
    report::{LIMITS, ReportData},
    words::{millis, minute, span},
};
use crate::{
    base::text::{count, or_unknown},
    kernel::Coverage,
    protocol::plan::{FindingStatus, TaskStatus},
};

fn need(Need { what, command }: &Need) -> String {
    sentence(what) + &command.as_deref().map(|command| format!(" {}", code(command))).unwrap_or_default()
}

pub fn dossier(dossier: &ReportData) -> String {
    let ReportData { story_id, kind, status, verdict, delegation_id, .. } = dossier;
    let mut sheet = Sheet::default();
    sheet.paragraph(format!("## {}: `{status}`", plain(story_id)));
    sheet.paragraph(format!("**{}.** {}", plain(&verdict.headline), plain(&verdict.detail)));
    dossier.goal.iter().for_each(|goal| sheet.paragraph(format!("Goal: {}", plain(goal))));
    let complete = dossier.tasks.iter().filter(|task| task.status == TaskStatus::Complete).count();
    let facts = [
        Some(format!("{kind} delegation `{delegation_id}`")),
        Some(format!("{} at `{}`, base {}", code(&dossier.branch), dossier.head.short(), code(&dossier.base))),
        (!dossier.tasks.is_empty()).then(|| format!("{complete} of {} complete", count(dossier.tasks.len(), "task"))),
        Some(format!(
            "{} in {}",
            count(dossier.turns.len(), "turn"),
            span(dossier.updated_at.since(dossier.started_at))
        )),
    ];
    sheet.paragraph(format!("A {}.", facts.into_iter().flatten().collect::<Vec<_>>().join("; ")));
    sheet.list("Needs the owner", dossier.attention.iter().map(need));
    proof(&mut sheet, dossier);
    trouble(&mut sheet, dossier);

    let recipes = dossier.check_it.iter().map(|recipe| format!("# {}\n{}\n", recipe.purpose, recipe.command));
    sheet.paragraph("<details><summary>Check it with plain git</summary>".into());
    sheet.paragraph(format!("```sh\n{}```", String::from_iter(recipes)));
    sheet.paragraph("</details>".into());
    sheet.paragraph(format!("<sub>{}</sub>", plain(LIMITS)));
    sheet.finish()
}

fn proof(sheet: &mut Sheet, ReportData { roles, checks, commits, .. }: &ReportData) {
    let roles = roles.iter().map(|casting| {
        [
            plain(&casting.role),
            or_unknown(casting.model_id.as_ref().map(code)),
            casting.only_session().map_or_else(|| casting.session_count(), code),
            casting.turns.to_string(),
            millis(casting.duration_ms),
        ]
    });
    sheet.table("Roles (host-attested)", ["Role", "Model", "Session", "Turns", "Time"], roles);

    let rows = checks.iter().map(|check| {
        let required = if check.required { "yes" } else { "no" };
        [code(&check.command), required.into(), format!("**{}**: {}", check.status, plain(check.remark()))]
    });
    sheet.table("Witnessed checks", ["Command", "Required", "Result"], rows);
    if checks.is_empty() {
        sheet.heading("Witnessed checks");
        sheet.paragraph("None. Any test that a report mentions is only claimed.".into());
    }

    sheet.heading("Commits");
    let range = format!("`{}..{}`", commits.from.short(), commits.to.short());
    let weaker = commits.list.iter().filter(|commit| commit.coverage == Some(Coverage::SameChange)).count();
    let weaker = if weaker > 0 { format!(" ({weaker} only as `same-change`)") } else { String::new() };
    sheet.paragraph(match (&commits.gap, commits.list.len()) {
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
    sheet.rows(["Commit", "Status", "Subject"], rest);
}

fn trouble(sheet: &mut Sheet, dossier: &ReportData) {
    let unresolved = dossier.findings.iter().map(|trail| &trail.finding);
    let unresolved = unresolved.filter(|finding| finding.status != FindingStatus::Resolved).map(|finding| {
        let seen = &finding.observation;
        let what = format!("{}: {}", code(&seen.location), sentence(&seen.evidence));
        [finding.id.to_string(), seen.severity.to_string(), finding.status.to_string(), what]
    });
    if !dossier.findings.is_empty() {
        let counts = [FindingStatus::Open, FindingStatus::Parked, FindingStatus::Resolved]
            .map(|status| format!("{} {status}", dossier.findings_that_are(status)));
        sheet.heading("Findings");
        sheet.paragraph(counts.join(", ") + ".");
        sheet.rows(["Finding", "Severity", "Status", "Where and what"], unresolved);
    }
    let violations = dossier.violations.iter().map(|incident| {
        [code(&incident.violation_id), plain(&incident.by), incident.status.to_string(), plain(&incident.detail)]
    });
    sheet.table("Violations", ["Violation", "By", "Status", "What"], violations);
    let rulings = dossier.rulings.iter().map(|ruled| [code(&ruled.decision), ruled.who(), plain(&ruled.reason)]);
    sheet.table("Rulings", ["Decision", "By", "Reason"], rulings);
    let decisions = dossier.decisions.iter().zip(1..).map(|(memo, n)| format!("D-{n}: {}", plain(memo)));
    sheet.list("Decisions", decisions);
    sheet.list("Said to remain", dossier.remaining.iter().map(|what| format!("From {}", plain(what))));
}

pub fn board(board: &Board) -> String {
    let mut sheet = Sheet::default();
    sheet.paragraph(format!("## {}", board.headline()));
    for (lane, cards) in board.lanes() {
        let is_urgent = lane == Lane::NeedsOwner;
        let row = |card: &Card| {
            let asked = card.attention.iter().map(|need| sentence(&need.what)).collect::<Vec<_>>().join(" ");
            let last = if is_urgent { asked } else { card.progress.clone() };
            [plain(&card.story_id), code(&card.delegation_id), code(card.status), minute(card.updated_at), last]
        };
        let headings = ["Story", "Delegation", "Status", "Last event", if is_urgent { "Why" } else { "Progress" }];
        sheet.table(&format!("{lane} ({})", cards.len()), headings, cards.iter().map(row));
    }
    sheet.list("Could not be read", board.unreadable.iter().map(|why| format!("Left out: {}", plain(why))));
    if board.metrics.total.turns > 0 {
        sheet.heading("Metrics");
        for (heading, rows) in board.metrics.tables() {
            let rows = rows.iter().map(|(name, figures)| [plain(name)].into_iter().chain(figures.cells()));
            sheet.rows([heading].into_iter().chain(Figures::HEADINGS), rows);
        }
    }
    sheet.paragraph(format!("<sub>{}</sub>", plain(LIMITS)));
    sheet.finish()
}
