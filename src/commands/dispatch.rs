//! Records the intent to start a child, before any exists.

use std::path::PathBuf;

use serde::Serialize;

use super::with_delegation;
use crate::{
    base::{Action, DelegationId, Error, Name, RepoPath, Result, Role, StoryId, Ticket, Tier, Token},
    engine::{
        self, Context, Target, Writing, activity, checkout,
        dispatch::{Answer, Issued, NewTurn, next_due},
        frame, integrate,
        lanes::Lanes,
    },
    git::DiffStyle,
    hosts::{Spawn, SpawnCall},
    input,
    kernel::{CheckoutId, Turn},
    ledger::Frame,
    parse,
    protocol::{crew::Crew, team::Remainder},
    view::{
        Reply,
        brief::{self, Brief},
    },
};

#[derive(clap::Args)]
pub struct Request {
    /// Plan: the answer to a role that reported NEEDS_CONTEXT
    #[arg(long, value_name = "FILE")]
    context: Option<PathBuf>,
    /// Plan with lanes: the task whose turn is meant [default: the first that is due]
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    #[command(flatten)]
    writing: Writing,
}

/// The turns that are now open.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Dispatched {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    #[serde(flatten)]
    pub dispatch: Dispatch,
    /// Where several reviewers work at once: each that needs a child, the first included.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dispatches: Vec<Dispatch>,
    pub revision: u64,
}

/// All that the host needs to start a turn's child.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Dispatch {
    pub ticket: Ticket,
    pub role: Role,
    /// A reply about a plan run has this key already.
    #[serde(skip)]
    pub task: Option<String>,
    pub attempt: u32,
    pub prompt: String,
    pub brief_path: String,
    pub report_path: String,
    pub worktree: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_id: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
    /// The same for every issue of one intent, to find its child by.
    pub dispatch_key: String,
    pub reissued: bool,
    /// For each host that is set up here.
    pub spawn_calls: Vec<SpawnCall>,
}

impl Dispatch {
    pub(super) fn is_attested_by_hook(&self, context: &Context) -> bool {
        self.spawn_calls.iter().any(|call| call.host.has_fired(&context.repo))
    }

    pub(super) fn of(context: &Context, turn: &Turn, reissued: bool) -> Result<Self> {
        let (state, frame, role) = (&context.state, context.frame()?, turn.id.role);
        let (ticket, worktree) = (state.ticket(turn.id), checkout::root_of(context, turn)?.display().to_string());
        let prompt = brief::prompt(&ticket, role, &worktree);
        Ok(Self {
            role,
            task: turn.intent.task.clone(),
            attempt: turn.attempt,
            spawn_calls: Spawn { context, turn, prompt: &prompt }.calls(),
            prompt,
            brief_path: frame.path(turn.id.file(Frame::BRIEF)).display().to_string(),
            report_path: frame.path(state.report_path(turn.id)).display().to_string(),
            model_id: turn.intent.model_id.clone(),
            tier: turn.intent.tier,
            dispatch_key: format!("{}-{}", state.id, turn.id.number),
            ticket,
            worktree,
            reissued,
        })
    }
}

/// For a command that has just started the delegation.
pub(super) fn next_turn(target: Target) -> Result<Reply<Dispatched>> {
    run(&Request { context: None, task: None, writing: Writing { target, expect_revision: None } })
}

pub fn run(Request { context: answer_file, task, writing }: &Request) -> Result<Reply<Dispatched>> {
    let mut answer = None;
    if let Some(file) = answer_file {
        answer = Some(Answer { file: file.clone(), bytes: input::handed_in(file, Token::InputUnreadable)? });
    }
    let mut after = None;
    let mut reply = with_delegation(&writing.target, None, |context| {
        if context.state.crew().is_some() {
            return Err(Error::new(Token::StageOutOfOrder, Crew::HOW_ROUNDS_BEGIN));
        }
        let id = checkout_meant(context, task.as_deref(), answer.is_some())?;
        context.lane = id.name().cloned();
        let issued = issue(context, writing, &id, answer.as_ref())?;
        issued.iter().for_each(|issued| frame::note_handed_out(context, issued.turn.id));
        let of = |Issued { turn, again }: &Issued| Dispatch::of(context, turn, *again);
        let (state, dispatch) = (&context.state, of(&issued[0])?);
        let dispatches: Vec<_> =
            issued.iter().filter(|it| it.turn.intent.panel.is_some()).map(of).collect::<Result<_>>()?;
        let (ticket, start) = match dispatches.len() {
            0 | 1 => (dispatch.ticket.to_string(), "a fresh child, with no chat history, and give it only the prompt"),
            _ => (
                "TICKET".into(),
                "a fresh child for each prompt, all at once. Each gets no chat history, and only its prompt",
            ),
        };
        let session = if dispatch.is_attested_by_hook(context) {
            "The host's hooks record its id. When it has ended, run `next`.".into()
        } else {
            format!(
                "`attest {ticket} --session ID` records the host's id for it, or pass that to `validate` when it has \
                 ended."
            )
        };
        let why = format!("First start {start}. {session}");
        after = Some(state.command(Action::Wait).because(why));
        let (delegation_id, story_id) = (state.id.clone(), state.story.clone());
        Ok(Dispatched { delegation_id, story_id, dispatch, dispatches, revision: state.revision })
    })?;
    reply.next = after;
    Ok(reply)
}

/// With lanes, those that have passed are merged and those that are ready opened first, as `step` would.
fn checkout_meant(context: &mut Context, task: Option<&str>, has_answer: bool) -> Result<CheckoutId> {
    if !context.state.has_lanes() {
        return Ok(CheckoutId::Main);
    }
    if task.is_none() && !has_answer && context.state.slots_to_dispatch().is_empty() {
        let lanes = Lanes::of(context)?;
        for name in integrate::due(context)? {
            integrate::integrate(context, &name)?;
        }
        lanes.remove_closed(context)?;
        lanes.open_next(context)?;
    }
    let state = &context.state;
    if task.is_some() {
        return state.checkout_to_rule_on(task);
    }
    let mut slots = if has_answer { state.waiting_slots() } else { state.slots_to_dispatch() };
    slots.retain(|slot| state.protocol.assignment(state, slot).needs_context == has_answer);
    if has_answer && slots.len() > 1 {
        return Err(Error::usage("several tasks need context, so name one with --task"));
    }
    let seen = activity::observe(context);
    let open = state.turns_at_work().min_by_key(|turn| seen.of(turn).has_child).map(Turn::checkout);
    Ok(slots.first().map(|slot| slot.lane.as_ref().into()).or(open).unwrap_or_default())
}

/// Opens the turns that are due in a checkout, each with its brief.
pub(super) fn issue(
    context: &mut Context,
    writing: &Writing,
    id: &CheckoutId,
    answer: Option<&Answer>,
) -> Result<Vec<Issued>> {
    let issued = engine::record(context, writing, |context, draft| {
        next_due(context, draft, id, answer, |new| write_brief(context, new))
    })?;
    frame::restore_tampered(context)?;
    Ok(issued)
}

fn write_brief(
    context: &Context,
    NewTurn { turn, assignment, package, question, findings }: NewTurn<'_>,
) -> Result<String> {
    let (state, repo, origin) = (&context.state, &context.repo, turn.origin());
    let mut subject = brief::Subject::default();
    if let Some(run) = state.plan() {
        let text = parse::decode(&context.read(&run.stored_plan.file)?);
        subject = brief::plan::subject(run, state, &run.stored_plan.read(&text), turn, &context.frame()?.dir());
    }
    if let Some(remainder) = state.team().and_then(|team| team.remainder.as_ref()) {
        subject = about_the_remainder(context, turn, remainder)?;
    }
    let changed =
        |old, new| -> Result<Vec<RepoPath>> { Ok(repo.changes(old, new)?.into_iter().map(|it| it.path).collect()) };
    let mut uncommitted = changed(origin.head_tree, origin.tree)?;
    let mut unfinished = changed(origin.tree, turn.start.tree)?;
    uncommitted.retain(|path| !state.policy.unfinished.contains(path));
    unfinished.retain(|path| turn.intent.context_file.as_ref() != Some(path));
    let brief = Brief {
        delegation: state,
        turn,
        assignment,
        worktree: &checkout::root_of(context, turn)?,
        frame: &context.frame()?.dir(),
        report: &state.report_path(turn.id),
        package,
        question,
        findings,
        subject,
        uncommitted,
        unfinished,
    };
    Ok(brief.to_string())
}

/// Also writes the diff of the whole pull request, where the reviewer is shown less.
fn about_the_remainder(context: &Context, turn: &Turn, remainder: &Remainder) -> Result<brief::Subject> {
    if remainder.builds_on.is_none() && remainder.whole_from == context.state.binding.merge_base {
        return Ok(brief::Subject::default());
    }
    let whole = context.repo.diff(remainder.whole_from, turn.start.head, DiffStyle::Patch)?;
    let file = context.frame()?.write(&turn.id.file("whole.diff"), &whole)?;
    Ok(brief::remainder::subject(&file, remainder.builds_on.is_some()))
}
