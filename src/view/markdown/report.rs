//! A pull request's report: what the change is and what to look at, then what stands behind it.

use super::{
    escape::{Page, code, plain, sentence},
    need,
};
use crate::{
    base::text::{self, count, one_line, or_unknown},
    kernel::FindingStatus,
    protocol::plan::TaskStatus,
    view::{
        report::{
            Commits, DelegationReport, Description, FindingRow, LIMITS, Notable, PullRequest, Remark, ReportData,
            RoleRow,
        },
        words::{capitalised, millis, span},
    },
};

pub fn report(report: &ReportData) -> String {
    let (request, mut page) = (&report.pull_request, Page::default());
    opening(&mut page, request);
    look_first(&mut page, request, &report.notable);
    findings(&mut page, &request.findings);
    commits(&mut page, &report.commits);
    reviews(&mut page, request, &report.commits);
    if !request.delegations.is_empty() || !request.checks.is_empty() {
        checks(&mut page, request);
    }
    record(&mut page, request);

    let suggestions =
        report.check_it.iter().map(|suggested| format!("# {}\n{}\n", suggested.purpose, suggested.command));
    page.paragraph("<details><summary>Check it with plain git</summary>".into());
    page.paragraph(format!("```sh\n{}```", String::from_iter(suggestions)));
    page.paragraph("</details>".into());
    if !request.delegations.is_empty() {
        page.paragraph(format!("<sub>{}</sub>", plain(LIMITS)));
    }
    page.finish()
}

fn opening(page: &mut Page, request: &PullRequest) {
    /// Of the stories.
    const DESCRIBED: usize = 5;
    let status = request.only().map(|only| format!(": `{}`", only.status)).unwrap_or_default();
    page.paragraph(format!("## {}{status}", plain(&request.title)));
    page.items(request.digest().map(|line| sentence(line)));
    for change in request.changes.iter().take(DESCRIBED) {
        description(page, change, request.changes.len() > 1);
    }
    let standing = &request.standing;
    page.paragraph(format!("**{}.** {}", plain(&standing.headline), plain(&standing.detail)).trim().into());
    let limitations =
        request.limitations.iter().map(|it| format!("{}: {}", plain(capitalised(&it.by)), sentence(&it.what)));
    page.list("Limitations", limitations);
}

fn description(page: &mut Page, change: &Description, is_one_of_many: bool) {
    let story = is_one_of_many.then(|| change.story_id.to_string());
    let title = Vec::from_iter(story.iter().chain(&change.title).map(plain)).join(": ");
    let asked = change.asked.as_deref().map(sentence).unwrap_or_default();
    // Words that began the line could make it a list or a quote.
    match title.trim_end_matches('.') {
        "" if asked.is_empty() => {}
        "" => page.paragraph(format!("**The aim:** {asked}")),
        title => page.paragraph(format!("**{title}.** {asked}").trim().into()),
    }
    let (done, rest) = change.done_in_brief();
    let done = done.iter().map(|Remark { by, what }| format!("The {} reports: {}", plain(by), sentence(what)));
    page.items(done.chain(rest));
}

fn look_first(page: &mut Page, request: &PullRequest, notable: &Notable) {
    /// So few that a long list leaves room for the next.
    const SHOWN: usize = 10;
    let lists = notable.files.lists().map(|(title, paths)| {
        let mut names: Vec<_> = paths.iter().take(SHOWN).map(|path| code(one_line(&path.to_string(), 120))).collect();
        if paths.len() > SHOWN {
            names.push(format!("and {} more, which `--json` lists", paths.len() - SHOWN));
        }
        format!("{title}: {}", names.join(", "))
    });
    let answers = notable.test_changes.iter().map(|row| {
        format!(
            "The test changes are **{}**, says the {}: {}",
            row.word(),
            plain(row.who()),
            sentence(&row.answer.reason)
        )
    });
    if !request.look_first.is_empty() || notable.count() > notable.scratch_runs.len() {
        page.heading("Look at these first");
        page.items(request.look_first.iter().map(need).chain(lists).chain(answers));
    }

    let runs = notable.scratch_runs.iter().map(|run| {
        let result = format!("**{}**: {}", run.result, sentence(&run.meaning));
        [code(&run.command), code(run.with), result, plain(run.remark())]
    });
    page.table("Scratch runs", &["Command", "With", "Result", "Run"], runs);
}

fn findings(page: &mut Page, rows: &[FindingRow]) {
    if rows.is_empty() {
        return;
    }
    let statuses = [
        FindingStatus::Open,
        FindingStatus::Parked,
        FindingStatus::Resolved,
        FindingStatus::Withdrawn,
        FindingStatus::Dropped,
    ];
    let counts = statuses.map(|status| (FindingRow::count(rows, status), status));
    let counts = counts
        .iter()
        .filter(|(n, status)| *n > 0 || !matches!(status, FindingStatus::Withdrawn | FindingStatus::Dropped));
    page.heading("Findings");
    page.paragraph(text::list(counts.map(|(n, status)| format!("{n} {status}"))) + ".");
    let rows = rows.iter().map(|row| {
        let seen = &row.finding.observation;
        let what = format!("{}: {}", code(&seen.location), sentence(&seen.evidence));
        [plain(&row.label), seen.severity.to_string(), row.standing(), what]
    });
    page.rows(&["Finding", "Severity", "Status", "Where and what"], rows);
}

fn commits(page: &mut Page, commits: &Commits) {
    /// More than this may not all fit, so those that need a look come first.
    const IN_ORDER: usize = 20;
    page.heading("Commits");
    let range = code(commits.range());
    page.paragraph(match (&commits.gap, commits.list.len()) {
        (Some(_), _) => "These are the ones that the ledger names.".into(),
        (None, 0) => format!("There is none in {range}."),
        (None, all) => {
            format!("The record or the policy covers {} of {} in {range}.", commits.covered(), count(all, "commit"))
        }
    });
    let mut listed = Vec::from_iter(&commits.list);
    if listed.len() > IN_ORDER {
        listed.sort_by_key(|commit| commit.basis.is_some());
    }
    let rows = listed.iter().map(|commit| {
        let (subject, grounds) = (commit.subject.as_ref().map(plain), commit.grounds.as_deref().map(sentence));
        [code(commit.id.short()), commits.standing(commit).0, or_unknown(subject), grounds.unwrap_or_default()]
    });
    page.rows(&["Commit", "Basis", "Subject", "Why"], rows);
}

fn reviews(page: &mut Page, request: &PullRequest, commits: &Commits) {
    let rows = request.delegations.iter().map(|it| {
        let name = format!("{} {}", plain(capitalised(&it.name)), code(&it.delegation_id));
        [name, code(it.status), plain(it.verdicts()), code(it.head.short()), effort(it)]
    });
    page.table("Delegations", &["Delegation", "Status", "Verdicts", "Up to", "Work"], rows);

    let approvals = request.approvals.iter().map(|row| {
        let ids = text::list(row.commits.iter().map(|id| format!("`{}`", id.short())));
        let is_of_all = row.commits.len() > 1 && row.commits.len() == commits.list.len();
        [plain(&row.person), if is_of_all { "all".into() } else { ids }, plain(&row.person.reason)]
    });
    page.table("Approved by a person", &["Who", "Commits", "Reason"], approvals);
}

/// `2 of 3 tasks complete; 7 turns in 12m 05s`
fn effort(DelegationReport { tasks, turns, started_at, updated_at, .. }: &DelegationReport) -> String {
    let complete = tasks.iter().filter(|task| task.status == TaskStatus::Complete).count();
    let tasks = if tasks.is_empty() {
        String::new()
    } else {
        format!("{complete} of {} complete; ", count(tasks.len(), "task"))
    };
    format!("{tasks}{} in {}", count(turns.len(), "turn"), span(updated_at.since(*started_at)))
}

fn checks(page: &mut Page, request: &PullRequest) {
    page.heading("Witnessed checks");
    let rows = request.checks.iter().map(|check| {
        let required = if check.required { "yes" } else { "no" };
        [code(&check.command), required.into(), format!("**{}**: {}", check.status, plain(check.remark()))]
    });
    page.rows(&["Command", "Required", "Result"], rows);
    if request.checks.is_empty() {
        page.paragraph("None. Any test that a report mentions is only claimed.".into());
    }
}

fn record(page: &mut Page, request: &PullRequest) {
    let rows = request.roles.iter().map(|row| {
        [
            plain(&row.role),
            or_unknown(row.model.id.as_ref().map(code)) + row.model.remark(),
            row.only_session().map_or_else(|| row.session_count(), code),
            row.turns.to_string(),
            millis(row.duration_ms),
        ]
    });
    page.table(&RoleRow::heading("Roles", &request.roles), &["Role", "Model", "Session", "Turns", "Time"], rows);

    let violations = request.violations().map(|(within, row)| {
        [
            code(&row.violation_id),
            plain(format!("{}{}", row.by, within.mention)),
            row.status.to_string(),
            plain(&row.detail),
        ]
    });
    page.table("Violations", &["Violation", "By", "Status", "What"], violations);
    let rulings = request.delegations.iter().flat_map(|within| {
        within.rulings.iter().map(|it| [code(&it.decision), plain(it.who() + &within.mention), plain(&it.reason)])
    });
    page.table("Rulings", &["Decision", "By", "Reason"], rulings);
    let decisions = request.delegations.iter().flat_map(|within| within.decisions.iter().zip(1..));
    page.list("Decisions", decisions.map(|(note, n)| format!("D-{n}: {}", plain(note))));
}
