//! What shows, outside the ledger, that a child has started, is at work or has reported; and the next step that follows.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use super::{Context, checkout, end, failures, frame, obstacles, reviewers, whose};
use crate::{
    base::{Action, Next, Result, Timestamp, text},
    gate::{manifest, write},
    git::Repo,
    kernel::{Activity, CheckoutId, Turn, TurnActivity, Witness},
    ledger::{Frame, Stops},
    parse::MAX_ARTIFACTS,
    policy,
};

/// The supervisor's one next step.
pub fn next(context: &Context) -> Next {
    let state = &context.state;
    warn_of_clock_lag(context);
    let due = match state.pending_step(&observe(context)) {
        Some(next) => with_last_words(context, next),
        None => end::step_before_hand_off(context).unwrap_or_else(|| when_idle(context)),
    };
    in_view_of_checkout(context, due)
}

/// The ledger alone cannot tell that a step is bound to fail, or that it may undo the owner's work.
pub fn in_view_of_checkout(context: &Context, due: Next) -> Next {
    failures::ask_if_repeated(context, obstacles::first_step(context, whose::ask_first(context, due)))
}

/// In a shared checkout the supervisor decides who reviews, so it is told what the policy asks for.
fn when_idle(context: &Context) -> Next {
    let mut next = context.state.protocol.when_idle(&context.state);
    if context.state.is_shared()
        && let Ok(Some(shortfall)) = reviewers::shortfall(context)
    {
        next.why += &format!(" {shortfall}");
    }
    if context.state.final_review().is_some_and(|(turn, _)| turn.subject().tree != turn.start.tree) {
        next.why += " The change that the owner made meanwhile is not yet reviewed.";
    }
    next
}

/// Takes no snapshot while the turns are within their time, so that `next` stays fast.
pub fn observe(context: &Context) -> Activity {
    let (state, mut activity) = (&context.state, Activity::default());
    if state.ending.is_some() {
        return activity;
    }
    let Some(frame) = context.frame().ok().filter(|_| context.repo.has(state.main.baseline.id)) else {
        return Activity { worktree_gone: true, ..activity };
    };
    if let Some(slot) = state.waiting_slots().first().filter(|_| !state.has_lanes()) {
        let due = state.new_turn(&state.protocol.assignment(state, slot), Timestamp::now());
        let files = [state.report_path(due.id), manifest::path(state, due.id)];
        activity.undispatched_report = files.iter().all(|file| frame.modified(file).is_some())
            && reviewers::require_only_one(context, &due).is_ok();
    }
    let mut last_edits = BTreeMap::new();
    for turn in state.open_turns() {
        let mut seen = at_a_glance(context, frame, turn);
        if seen.has_child && !seen.has_report {
            seen.overdue = overdue(context, frame, turn, &mut last_edits);
        }
        activity.turns.insert(turn.id.number, seen);
    }
    activity
}

fn at_a_glance(context: &Context, frame: &Frame, turn: &Turn) -> TurnActivity {
    let (has_report, age) = (frame::report_stamp(context, turn).is_some(), Timestamp::now().since(turn.opened_at));
    // Opening a linked worktree is slow, so this is asked only when the answer matters.
    let worktree_gone = has_report && checkout::open(context, &turn.checkout()).is_err();
    let seen = TurnActivity { has_report, age, worktree_gone, ..TurnActivity::default() };
    // A child that keeps its session is never started twice, and may be sent back to work after it has stopped.
    if turn.is_members_round() {
        return TurnActivity { has_child: true, ..seen };
    }
    TurnActivity {
        has_child: turn.identity.is_some() || turn.has_witnessed || last_touch(context, frame, turn).is_some(),
        has_manifest: frame.modified(&manifest::path(&context.state, turn.id)).is_some(),
        has_ended: !has_report && frame.modified(&Stops::of(turn.id).ended()).is_some(),
        ..seen
    }
}

/// When the child last asked for its brief, witnessed a run or wrote in its folder.
fn last_touch(context: &Context, frame: &Frame, turn: &Turn) -> Option<SystemTime> {
    let runs = context.state.witnesses.iter().filter(|run| run.turn == Some(turn.id)).map(Witness::log_path);
    let own = frame.files_in(&context.state.folder(turn.id), MAX_ARTIFACTS);
    let files = own.into_iter().chain(runs).chain([Frame::marker(turn.id)]);
    files.filter_map(|file| frame.modified(&file)).max()
}

/// How long the turn has been quiet, if that is too long. `last_edits` spares a second snapshot of a checkout.
fn overdue(
    context: &Context,
    frame: &Frame,
    turn: &Turn,
    last_edits: &mut BTreeMap<CheckoutId, Option<SystemTime>>,
) -> Option<Duration> {
    let (state, is_shared) = (&context.state, context.state.is_shared());
    let timeout = policy::turn_timeout(&context.repo).inspect_err(|invalid| context.warn(invalid.to_string())).ok()?;
    // Beside other turns, the latest event may be anybody's, and an edit any writer's.
    let last_event = if is_shared || turn.intent.lane.is_some() { turn.opened_at } else { state.updated_at };
    let too_long = |last: Option<SystemTime>| {
        let quiet = Timestamp::now().since(last.map_or(last_event, Timestamp::from).max(last_event));
        (quiet >= timeout).then_some(quiet)
    };
    too_long(None)?;
    let touched = last_touch(context, frame, turn);
    let quiet = too_long(touched)?;
    if is_shared && !turn.id.writes() {
        return Some(quiet);
    }
    let edited = last_edits.entry(turn.checkout()).or_insert_with(|| last_edit(context, turn).unwrap_or_default());
    too_long(touched.max(*edited))
}

/// When a file that differs from the checkout's baseline was last written, or a commit last made.
fn last_edit(context: &Context, turn: &Turn) -> Result<Option<SystemTime>> {
    let root = checkout::open(context, &turn.checkout())?.root()?.to_owned();
    let (repo, baseline) = (Repo::open(&root)?.dry_run(), &context.state.checkout(&turn.checkout())?.baseline);
    let now = write::observe(&repo, &context.state.policy, baseline)?.1.snapshot;
    let mut files: Vec<PathBuf> =
        repo.changes(baseline.tree, now.tree)?.iter().map(|it| it.path.under(&root)).collect();
    if now.head != baseline.head {
        files.push(repo.head_log());
    }
    Ok(files.iter().filter_map(|file| file.symlink_metadata().and_then(|found| found.modified()).ok()).max())
}

fn warn_of_clock_lag(context: &Context) {
    const NOTABLE: Duration = Duration::from_secs(300);
    let lag = context.state.updated_at.since(Timestamp::now());
    if lag > NOTABLE && context.state.open_turns().next().is_some() {
        context.warn(format!(
            "This clock is {} behind the last event, so no turn is overdue until it has caught up. If a child has \
             stopped with no report, run `lost`.",
            text::age(lag)
        ));
    }
}

/// A role that could not write its file may have given its report as its answer.
fn with_last_words(context: &Context, mut next: Next) -> Next {
    let state = &context.state;
    let is_named =
        |turn: &&Turn| next.command.as_ref().is_some_and(|line| line.contains(&state.ticket(turn.id).to_string()));
    let turn = state.open_turns().find(is_named).filter(|_| next.action == Action::Lost && !state.is_shared());
    let (Some(turn), Ok(frame)) = (turn, context.frame()) else { return next };
    let messages = frame.files_in(&Stops::of(turn.id).messages(), MAX_ARTIFACTS);
    if !messages.is_empty() {
        next.why += &format!(
            " First read what it said, in {}. If one of those is its whole report, pass that to `validate \
                 --report FILE` instead.",
            text::list(messages.iter().rev().take(2).map(|file| frame.path(file).display().to_string()))
        );
    }
    next
}
