//! Blocks until there is something other than waiting to do.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use serde::Serialize;

use super::with_delegation;
use crate::{
    base::{DelegationId, Error, MemberName, Result, Token, text},
    engine::{Context, Target, activity, frame},
    kernel::{CheckoutId, Delegation, Turn, TurnActivity},
    ledger::Stops,
    policy,
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// Give up after this many seconds [default: when the turn is overdue]
    #[arg(long, value_name = "S", value_parser = crate::base::parse_duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    target: Target,
}

/// Why the wait ended, and whose reports are there.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Woken {
    pub delegation_id: DelegationId,
    pub woke: Cause,
    /// The members of a crew, or the role, whose reports are there.
    pub ready: Vec<String>,
    pub revision: u64,
}

/// What ends a wait.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Report,
    StateChanged,
    Overdue,
    NothingRunning,
}

const PAUSE: Duration = Duration::from_millis(50);

/// Lets another thread end a wait, as if its time had run out.
#[derive(Default)]
pub struct Interrupt(AtomicBool);

impl Interrupt {
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub fn run(request: &Request) -> Result<Reply<Woken>> {
    run_until(request, &Interrupt::default())
}

pub fn run_until(request: &Request, interrupt: &Interrupt) -> Result<Reply<Woken>> {
    with_delegation(&request.target, None, |context| {
        let woke = wait(context, request.timeout, interrupt)?;
        let ready = reports(context).into_iter().map(|report| report.author).collect();
        Ok(Woken { delegation_id: context.state.id.clone(), woke, ready, revision: context.state.revision })
    })
}

/// An open turn's report file, as it is now.
#[derive(Clone, PartialEq)]
struct ReportOnDisk {
    author: String,
    /// Changes whenever the file does.
    stamp: String,
    /// A report that was refused as it is must not hide the others' from `wait`.
    was_refused: bool,
}

fn reports(context: &Context) -> Vec<ReportOnDisk> {
    let state = &context.state;
    let report = |turn: &Turn| {
        let author = turn.intent.member.as_ref().map_or(turn.id.role.to_string(), MemberName::to_string);
        let is_one_of_several = state.is_shared() || state.has_lanes() || state.open_turns().count() > 1;
        let was_refused = is_one_of_several && state.block_on(turn).is_some();
        Some(ReportOnDisk { author, stamp: frame::report_stamp(context, turn)?, was_refused })
    };
    // A lane that waits for a ruling must not end the wait for the others.
    let is_awaited = |turn: &&Turn| !state.has_lanes() || state.block_stopping(turn).is_none();
    state.open_turns().filter(is_awaited).filter_map(report).collect()
}

fn awaited_turns(state: &Delegation) -> Vec<u32> {
    state.turns_at_work().map(|turn| turn.id.number).collect()
}

fn wait(context: &mut Context, timeout: Option<Duration>, interrupt: &Interrupt) -> Result<Cause> {
    let (began, revision) = (Instant::now(), context.state.revision);
    let (state, awaited) = (&context.state, awaited_turns(&context.state));
    if awaited.is_empty() || !state.has_lanes() && state.blocks_in(&CheckoutId::Main).needing_ruling().is_some() {
        return Ok(Cause::NothingRunning);
    }
    context.frame()?;
    let turn_timeout = policy::turn_timeout(&context.repo)?;
    // Looking for activity can take a snapshot, so it is done seldom.
    let (interval, mut next_look) = ((turn_timeout / 20).max(PAUSE), Duration::ZERO);
    let (mut tip, at_first) = (None, reports(context));
    let mut before = at_first.clone();
    loop {
        let ledger = context.ledger()?;
        if ledger.tip != tip {
            (tip, context.state) = (ledger.tip, ledger.state(&context.place)?);
        }
        // A report that is still growing is not there yet.
        let now = reports(context);
        if now.iter().any(|report| before.contains(report) && !(report.was_refused && at_first.contains(report))) {
            return Ok(Cause::Report);
        }
        // In lanes, some child attests or witnesses all the time, and each wake costs the supervisor a turn.
        if context.state.revision != revision
            && !(context.state.has_lanes() && awaited_turns(&context.state) == awaited)
        {
            return Ok(Cause::StateChanged);
        }
        let has_ended =
            |turn: &Turn| context.frame().is_ok_and(|it| it.modified(&Stops::of(turn.id).ended()).is_some());
        let has_left_nothing = |turn: &Turn| has_ended(turn) && frame::report_stamp(context, turn).is_none();
        if !context.state.is_shared() && context.state.turns_at_work().any(has_left_nothing) {
            return Ok(Cause::NothingRunning);
        }
        if began.elapsed() >= next_look {
            let seen = activity::observe(context);
            let is_stuck = |turn: TurnActivity| {
                turn.overdue.is_some() || turn.worktree_gone || !turn.has_child && turn.age >= turn_timeout
            };
            if seen.worktree_gone || context.state.turns_at_work().map(|turn| seen.of(turn)).any(is_stuck) {
                return Ok(Cause::Overdue);
            }
            next_look = began.elapsed() + interval;
        }
        if let Some(timeout) = if interrupt.is_raised() { Some(began.elapsed()) } else { timeout }
            && began.elapsed() >= timeout
        {
            let detail = format!("no report has come within {}", text::age(timeout));
            return Err(Error::new(Token::ReportPending, detail).with("timedOut", true));
        }
        before = now;
        std::thread::sleep(PAUSE);
    }
}
