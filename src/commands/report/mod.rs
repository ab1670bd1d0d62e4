//! A report on a pull request, or a board of all. It needs only the code and the two published refs.

mod attachments;
mod spots;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{period::Period, respond};
use crate::{
    base::{Action, CommandLine, Error, IoContext, Oid, Result, Timestamp, Token},
    engine::{Context, Target},
    git::{FRAMES, Repo},
    kernel::{Delegation, Status},
    ledger::{Ledger, Place},
    os::RealPath,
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
        report::{ReportData, Source},
        sarif,
        timeline::Timeline,
    },
};

#[derive(clap::Args)]
#[command(mut_arg("since", |since| since.requires("all")), mut_arg("until", |until| until.requires("all")))]
pub struct Request {
    /// What to write [default: html or sarif for an --output that ends so, else markdown]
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
    /// The findings that are not closed, for a forge's annotations
    Sarif,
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

/// Of a pull request, of all delegations, or of a person's approval.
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
    let implied = match request.output.as_deref().and_then(Path::extension).and_then(|kind| kind.to_str()) {
        Some("html" | "htm") => Format::Html,
        Some("sarif") => Format::Sarif,
        _ => Format::Markdown,
    };
    let (repo, format) = (Repo::discover()?, request.format.unwrap_or(implied));
    let watch = Watch { now: Timestamp::now(), timeout: policy::turn_timeout(&repo)? };
    if request.all { of_all(&repo, request, format, watch) } else { of_one(repo, request, format, watch) }
}

/// The commits that `--range` names, and the tip of their base.
#[derive(Clone, Copy)]
struct Given {
    range: CommitRange,
    base_tip: Oid,
}

/// The delegation that is named or that made the newest of the given commits, if any did.
fn choose_for_range(ledger: Ledger<'_>, target: &Target, Given { range, base_tip }: Given) -> Result<Option<Place>> {
    if target.delegation.is_some() || target.story.is_some() {
        return target.locate(ledger);
    }
    if let Some(place) = range.delegation(ledger)? {
        return Ok(Some(place));
    }
    // This worktree's may have had no turn yet.
    if let Some(place) = ledger.latest_here()? {
        let head = ledger.state(&place)?.main.baseline.head;
        if head == range.to || ledger.repo.walk(&[range.to], &[range.from])?.contains(&head) {
            return Ok(Some(place));
        }
    }
    Ok(Trail::of(ledger, &Assessment::of_range(ledger, None, range, base_tip)?, None)?.places.pop())
}

/// The delegation, and its commits if HEAD says which they are.
fn choose(ledger: Ledger<'_>, target: &Target) -> Result<(Place, Option<CommitRange>)> {
    if let Some(place) = target.locate(ledger)? {
        return Ok((place, None));
    }
    if let Some((place, range)) = CommitRange::at_head(ledger)? {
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

/// The chosen delegation, if there is one, and how the report's commits stand.
fn assess(ledger: Ledger<'_>, request: &Request) -> Result<(Option<Delegation>, Assessment)> {
    let replay = |place: Place| ledger.checked_history(&place).map(|(_, state)| state);
    let Some(range) = &request.range else {
        let (place, range) = choose(ledger, &request.target)?;
        let state = replay(place)?;
        let range = range.map_or_else(|| CommitRange::of_branch(ledger, &state), Ok)?;
        return Assessment::of(ledger, &state, range).map(|assessment| (Some(state), assessment));
    };
    let (base_tip, _) = base::ends(ledger.repo, range, "--range")?;
    let given = Given { range: CommitRange::given(ledger.repo, range)?, base_tip };
    let state = choose_for_range(ledger, &request.target, given)?.map(replay).transpose()?;
    Assessment::of_range(ledger, state.as_ref(), given.range, base_tip).map(|assessment| (state, assessment))
}

fn of_one(repo: Repo, request: &Request, format: Format, watch: Watch) -> Result<Reply<Report>> {
    let ledger = Ledger::open(&repo)?;
    let (chosen, assessment) = assess(ledger, request)?;
    if let Some(approval) = chosen.as_ref().map(|state| ApprovalSummary::of(ledger, state)).transpose()?.flatten() {
        return of_approval(ledger, request, approval, format, watch.now);
    }
    let trail = Trail::of(ledger, &assessment, chosen.as_ref().map(Place::of).as_ref())?;
    let replay =
        |place: &Place| Timeline::replay(ledger.checked_history(place)?.0).map_err(|why| place.unreadable(why));
    let sources = Source::all(trail.places.iter().map(replay).collect::<Result<_>>()?);
    let report = ReportData::of(ledger, &sources, chosen.as_ref().map(|state| &state.id), &assessment, watch)?;
    let content = match format {
        Format::Markdown => markdown::report(&report),
        Format::Html => html::report(&report, &attachments::gather(ledger, &sources, &report)),
        Format::Sarif => sarif::log(&report.pull_request.findings, |row| spots::spot(ledger, assessment.range, row)),
    };
    let (delivery, warning) = deliver(ledger, request, content)?;

    let unreadable =
        BTreeSet::from_iter(assessment.coverage.unreadable.iter().chain(&trail.unreadable).map(Error::to_string));
    let absence = ledger.absence()?.filter(|_| !assessment.is_reviewed());
    let warnings = Vec::from_iter(unreadable.into_iter().chain(warning).chain(absence));
    let report = Report { facts: Facts::One(Box::new(report)), format, delivery };
    let Some(state) = chosen else { return Ok(Reply { warnings, ..Reply::plain(report) }) };
    respond(Context::new(repo, state), |context| {
        context.warn_of(warnings);
        Ok(report)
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
        Format::Sarif => sarif::log(&[], |_| None),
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
        Format::Sarif => return Err(Error::usage("SARIF is of one range's findings, so it cannot go with --all")),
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
    let (file, root) = (file.real_path().unwrap_or(file.into()), ledger.repo.root().ok());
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
