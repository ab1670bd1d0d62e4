//! Blocks until there is something other than waiting to do.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::{Reply, Target, selected::Selected, settings};
use crate::{
    base::{Error, Result, Token, text},
    git::Repo,
    ledger::Stops,
    protocol::{DelegationId, Signs, Turn},
};

#[derive(clap::Args)]
pub struct Request {
    /// Give up after this many seconds [default: when the turn is overdue]
    #[arg(long, value_name = "S", value_parser = crate::base::parse_duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    target: Target,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Woken {
    pub delegation_id: DelegationId,
    pub woke: Cause,
    /// The members of a crew, or the role, whose reports are there.
    pub ready: Vec<String>,
    pub revision: u64,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Report,
    StateChanged,
    Overdue,
    NothingRunning,
}

const PAUSE: Duration = Duration::from_millis(50);

pub fn run(request: &Request) -> Result<Reply<Woken>> {
    Selected::open(Repo::discover()?, &request.target, None)?.run(|selected| {
        let woke = wait(selected, request.timeout)?;
        let ready = reports(selected).into_iter().map(|report| report.author).collect();
        Ok(Woken { delegation_id: selected.state.id.clone(), woke, ready, revision: selected.state.revision })
    })
}

#[derive(Clone, PartialEq)]
struct Report {
    author: String,
    /// Changes whenever the file does.
    stamp: String,
    /// A member's report that was refused as it is must not hide the others' from `wait`.
    was_refused: bool,
}

fn reports(selected: &Selected) -> Vec<Report> {
    let state = &selected.state;
    let report = |turn: &Turn| match state.crew().and_then(|crew| crew.member_of(turn)) {
        Some(member) => {
            let was_refused = state.blocks.iter().any(|block| block.cause.concerns(turn.id.number));
            Some(Report { author: member.post.name.to_string(), stamp: selected.report_stamp(member)?, was_refused })
        }
        None => {
            let stamp = format!("{:?}", selected.frame().ok()?.modified(&state.report_path(turn.id))?);
            Some(Report { author: turn.id.role.to_string(), stamp, was_refused: false })
        }
    };
    state.open_turns().filter_map(report).collect()
}

fn wait(selected: &mut Selected, timeout: Option<Duration>) -> Result<Cause> {
    let (began, revision) = (Instant::now(), selected.state.revision);
    if selected.state.open_turns().next().is_none() || selected.state.block_needing_ruling().is_some() {
        return Ok(Cause::NothingRunning);
    }
    selected.frame()?;
    let patience = settings::turn_timeout(&selected.repo)?;
    // Looking for activity can take a snapshot, so it is done seldom.
    let (interval, mut next_look) = ((patience / 20).max(PAUSE), Duration::ZERO);
    let (mut tip, at_first) = (None, reports(selected));
    let mut before = at_first.clone();
    loop {
        let ledger = selected.ledger()?;
        if ledger.tip != tip {
            (tip, selected.state) = (ledger.tip, ledger.state(&selected.place)?);
        }
        // A report that is still growing is not there yet.
        let now = reports(selected);
        if now.iter().any(|report| before.contains(report) && !(report.was_refused && at_first.contains(report))) {
            return Ok(Cause::Report);
        }
        if selected.state.revision != revision {
            return Ok(Cause::StateChanged);
        }
        let has_ended =
            |turn: &Turn| selected.frame().is_ok_and(|it| it.modified(&Stops::of(turn.id).ended()).is_some());
        if now.is_empty() && selected.state.crew().is_none() && selected.state.open_turns().any(has_ended) {
            return Ok(Cause::NothingRunning);
        }
        if began.elapsed() >= next_look {
            let mut all = selected.members_signs().into_iter().map(|(_, signs)| signs).chain([selected.signs()]);
            let is_stuck =
                |signs: Signs| signs.overdue.is_some() || signs.worktree_gone || !signs.child && signs.age >= patience;
            if all.any(is_stuck) {
                return Ok(Cause::Overdue);
            }
            next_look = began.elapsed() + interval;
        }
        if let Some(timeout) = timeout.filter(|timeout| began.elapsed() >= *timeout) {
            let detail = format!("no report has come within {}", text::age(timeout));
            return Err(Error::new(Token::ReportPending, detail).with("timedOut", true));
        }
        before = now;
        std::thread::sleep(PAUSE);
    }
}
