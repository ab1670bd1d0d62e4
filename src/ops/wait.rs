//! Blocks until there is something other than waiting to do.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::{Reply, Target, selected::Selected, settings};
use crate::{
    base::{Error, Result, Token, text},
    git::Repo,
    protocol::DelegationId,
};

#[derive(clap::Args)]
pub struct Request {
    /// Give up after this many seconds [default: when the turn is overdue]
    #[arg(long, value_name = "S", value_parser = settings::parse_duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    target: Target,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Woken {
    pub delegation_id: DelegationId,
    pub woke: Cause,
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
        Ok(Woken { delegation_id: selected.state.id.clone(), woke, revision: selected.state.revision })
    })
}

fn wait(selected: &mut Selected, timeout: Option<Duration>) -> Result<Cause> {
    let (began, revision) = (Instant::now(), selected.state.revision);
    let Some(turn) = selected.state.open_turns().next().filter(|_| selected.state.block_needing_ruling().is_none())
    else {
        return Ok(Cause::NothingRunning);
    };
    let role = turn.id.role;
    let report = selected.frame()?.path(selected.state.report_path(turn.id));
    let patience = settings::turn_timeout(&selected.repo)?;
    let size = || report.symlink_metadata().ok().map(|found| found.len());
    // Looking for activity can take a snapshot, so it is done seldom.
    let (interval, mut next_look) = ((patience / 20).max(PAUSE), Duration::ZERO);
    let (mut tip, mut last_size) = (None, size());
    loop {
        let ledger = selected.ledger()?;
        if ledger.tip != tip {
            (tip, selected.state) = (ledger.tip, ledger.state(&selected.place)?);
        }
        // A report that is still growing is not there yet.
        if last_size.is_some() && size() == last_size {
            return Ok(Cause::Report);
        }
        if selected.state.revision != revision {
            return Ok(Cause::StateChanged);
        }
        if began.elapsed() >= next_look {
            let signs = selected.signs();
            if signs.overdue.is_some() || signs.worktree_gone || !signs.child && signs.age >= patience {
                return Ok(Cause::Overdue);
            }
            next_look = began.elapsed() + interval;
        }
        if let Some(timeout) = timeout.filter(|timeout| began.elapsed() >= *timeout) {
            let detail = format!("the {role} has not reported within {}", text::age(timeout));
            return Err(Error::new(Token::ReportPending, detail).with("role", role).with("timedOut", true));
        }
        last_size = size();
        std::thread::sleep(PAUSE);
    }
}
