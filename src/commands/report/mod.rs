//! A report on one delegation, or a board of all. It needs only the code and the two published refs.

mod attachments;

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{period::Period, respond};
use crate::{
    base::{Action, CommandLine, Error, IoContext, Result, Timestamp, Token, text},
    engine::{Context, Target},
    git::{FRAMES, Repo},
    kernel::Status,
    ledger::{Ledger, Place, SharedRefs},
    policy,
    review::{
        Assessment, CommitRange, Trail, base,
        landed::{Work, landed},
    },
    view::{
        Reply,
        approval::ApprovalSummary,
        attention::Watch,
        board::{Board, Card},
        html, markdown,
        metrics::Tally,
        report::{Commits, Notable, ReportData},
        timeline::Timeline,
    },
};

#[derive(clap::Args)]
#[command(mut_arg("since", |since| since.requires("all")), mut_arg("until", |until| until.requires("all")))]
pub struct Request {
    /// What to write [default: html for an --output that ends in .html, else markdown]
    #[arg(long)]
    format: Option<Format>,
    /// Write to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The commits to account for, such as main..HEAD [default: the delegation's branch]
    #[arg(long)]
    range: Option<String>,
    #[command(flatten)]
    target: Target,
    /// Make a board of every delegation, with what needs the owner first
    #[arg(long, conflicts_with_all = ["delegation", "story", "range"])]
    all: bool,
    #[command(flatten)]
    period: Period,
}

/// What a report is written in.
#[derive(Clone, Copy, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
enum Format {
    /// A pull request's body, or a CI summary
    #[value(alias = "md")]
    Markdown,
    /// One self-contained page, with the timeline, the reports and the diffs
    Html,
}

/// The facts of a report, and its text or its file.
#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    facts: Facts,
    format: Format,
    #[serde(flatten)]
    pub delivery: Delivery,
}

/// Of one delegation, of all, or of a person's approval.
#[derive(Serialize)]
#[serde(untagged)]
enum Facts {
    One(Box<ReportData>),
    All(Box<Board>),
    Approval(Box<ApprovalSummary>),
}

/// Where the text of a report went.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    Content(String),
    /// The file that was written.
    Output(String),
}

pub fn run(request: &Request) -> Result<Reply<Report>> {
    let is_page = |file: &Path| file.extension().is_some_and(|kind| kind == "html" || kind == "htm");
    let implied = if request.output.as_deref().is_some_and(is_page) { Format::Html } else { Format::Markdown };
    let (repo, format) = (Repo::discover()?, request.format.unwrap_or(implied));
    let watch = Watch { now: Timestamp::now(), timeout: policy::turn_timeout(&repo)? };
    if request.all { of_all(&repo, request, format, watch) } else { of_one(repo, request, format, watch) }
}

/// The delegation, and its commits if the request or HEAD says which they are.
fn choose(ledger: Ledger<'_>, Request { target, range, .. }: &Request) -> Result<(Place, Option<CommitRange>)> {
    let range = range.as_deref().map(|range| CommitRange::given(ledger.repo, range)).transpose()?;
    let is_named = target.delegation.is_some() || target.story.is_some();
    if let Some(given) = range
        && !is_named
        && let Some(place) = given.delegation(ledger)?
    {
        return Ok((place, range));
    }
    if let Some(place) = target.locate(ledger)? {
        return Ok((place, range));
    }
    if range.is_none()
        && let Some((place, range)) = CommitRange::at_head(ledger)?
    {
        return Ok((place, Some(range)));
    }
    let unknown = Error::new(Token::DelegationNotFound, "no delegation is this worktree's, or made these commits");
    Err(match ledger.absence()? {
        Some(advice) => unknown.hint(advice),
        None => unknown.then(CommandLine::new(Action::Status).arg("--all").because(
            "This lists them. Name one with --delegation or --story, or squashed or rebased commits with --range.",
        )),
    })
}

fn of_one(repo: Repo, request: &Request, format: Format, watch: Watch) -> Result<Reply<Report>> {
    let ledger = Ledger::open(&repo)?;
    let (place, range) = choose(ledger, request)?;
    let timeline = Timeline::replay(ledger.checked_history(&place)?.0).map_err(|why| place.unreadable(why))?;
    if let Some(approval) = ApprovalSummary::of(ledger, &timeline.state)? {
        return of_approval(ledger, request, approval, format, watch.now);
    }
    let range = range.map_or_else(|| CommitRange::of_branch(ledger, &timeline.state), Ok)?;
    let assessment = Assessment::of(ledger, &timeline.state, range)?;
    let subject = |id| Some(text::one_line(repo.header(id).ok()?.message.lines().next().unwrap_or_default(), 200));
    let commits = Commits::of(&timeline.state, &assessment, subject);
    let notable = Notable::of(ledger, &timeline, &assessment)?;
    let report = ReportData::of(&timeline, &assessment, commits, notable, &SharedRefs::configured(&repo)?, watch);
    let content = match format {
        Format::Markdown => markdown::report(&report),
        Format::Html => html::report(&report, &attachments::gather(ledger, &place, &timeline, &report)),
    };
    let (delivery, warning) = deliver(ledger, request, content)?;
    respond(Context::new(repo, timeline.state), |context| {
        context.warn_of(assessment.coverage.unreadable.iter().map(Error::to_string).chain(warning));
        Ok(Report { facts: Facts::One(Box::new(report)), format, delivery })
    })
}

fn of_approval(
    ledger: Ledger<'_>,
    request: &Request,
    approval: ApprovalSummary,
    format: Format,
    now: Timestamp,
) -> Result<Reply<Report>> {
    let content = match format {
        Format::Markdown => markdown::approval(&approval),
        Format::Html => html::approval(&approval, now),
    };
    let (delivery, warning) = deliver(ledger, request, content)?;
    let report = Report { facts: Facts::Approval(Box::new(approval)), format, delivery };
    Ok(Reply { warnings: Vec::from_iter(warning), ..Reply::plain(report) })
}

fn of_all(repo: &Repo, request: &Request, format: Format, watch: Watch) -> Result<Reply<Report>> {
    let ledger = Ledger::open(repo)?;
    let (gathered, unreadable) =
        request.period.scan(ledger, |((cards, ready), tally): &mut ((Vec<_>, Vec<_>), Tally), timeline| {
            if !timeline.state.is_standalone() {
                cards.push(Card::of(timeline, watch));
                ready.extend((timeline.state.status() == Status::HandoffReady).then(|| Work::of(&timeline.state)));
            }
            tally.count(timeline);
        })?;
    let ((cards, ready), tallies): ((Vec<_>, Vec<_>), Vec<_>) = gathered.into_iter().unzip();
    let landed = landed(ledger, &Vec::from_iter(ready.into_iter().flatten()))?;
    let board = Board::new(
        cards.into_iter().flatten().collect(),
        &landed,
        Tally::sum(tallies).metrics(),
        unreadable,
        watch.now,
    );
    let content = match format {
        Format::Markdown => markdown::board(&board),
        Format::Html => html::board(&board),
    };
    let (delivery, warning) = deliver(ledger, request, content)?;
    let warnings = board.unreadable.iter().cloned().chain(warning).chain(ledger.absence()?).collect();
    Ok(Reply { warnings, ..Reply::plain(Report { facts: Facts::All(Box::new(board)), format, delivery }) })
}

/// The second value warns if the write gate will see the file.
fn deliver(ledger: Ledger<'_>, request: &Request, content: String) -> Result<(Delivery, Option<String>)> {
    let Some(file) = request.output.as_deref().filter(|file| *file != Path::new("-")) else {
        return Ok((Delivery::Content(content), None));
    };
    fs::write(file, content).cannot("write", file)?;
    let (file, root) = (file.canonicalize().unwrap_or(file.into()), ledger.repo.root().ok());
    let is_watched = root.is_some_and(|root| file.starts_with(root) && !file.starts_with(root.join(FRAMES)));
    let warning = (is_watched && ledger.open_here()?.is_some()).then(|| {
        format!(
            "{} lies in the worktree of an open delegation. Unless git ignores it, move it out, or into {FRAMES}/, \
             before the write gate takes it for a change.",
            file.display()
        )
    });
    Ok((Delivery::Output(file.display().to_string()), warning))
}
