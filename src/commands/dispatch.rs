//! Records the intent to start a child, before any exists.

use std::path::PathBuf;

use serde::Serialize;

use super::with_delegation;
use crate::{
    base::{Action, DelegationId, Error, Name, RepoPath, Result, Role, StoryId, Ticket, Tier, Token},
    engine::{
        self, Context, Target, Writing,
        dispatch::{Answer, Issued, NewTurn, next_due},
        frame,
    },
    git::DiffStyle,
    hosts::{Spawn, SpawnCall},
    input,
    kernel::Turn,
    ledger::Frame,
    parse::{self, plan::Plan},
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
    pub(super) fn of(context: &Context, turn: &Turn, reissued: bool) -> Result<Self> {
        let (state, frame, role) = (&context.state, context.frame()?, turn.id.role);
        let (ticket, worktree) = (state.ticket(turn.id), context.repo.root()?.display().to_string());
        let prompt = brief::prompt(&ticket, role, &worktree);
        Ok(Self {
            role,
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
    run(&Request { context: None, writing: Writing { target, expect_revision: None } })
}

pub fn run(Request { context: answer_file, writing }: &Request) -> Result<Reply<Dispatched>> {
    let mut answer = None;
    if let Some(file) = answer_file {
        answer = Some(Answer { file: file.clone(), bytes: input::handed_in(file, Token::InputUnreadable)? });
    }
    let mut after = None;
    let mut reply = with_delegation(&writing.target, None, |context| {
        if context.state.crew().is_some() {
            return Err(Error::new(Token::StageOutOfOrder, Crew::HOW_ROUNDS_BEGIN));
        }
        let issued = engine::record(context, writing, |context, draft| {
            next_due(context, draft, answer.as_ref(), |new| write_brief(context, new))
        })?;
        frame::restore_tampered(context)?;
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
        let session = if dispatch.spawn_calls.iter().any(|call| call.host.has_fired(&context.repo)) {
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

fn write_brief(
    context: &Context,
    NewTurn { turn, assignment, package, question, findings }: NewTurn<'_>,
) -> Result<String> {
    let (state, repo, origin) = (&context.state, &context.repo, turn.origin());
    let mut subject = brief::Subject::default();
    if let Some(run) = state.plan() {
        let text = parse::decode(&context.read(&run.stored_plan.file)?);
        subject = brief::plan::subject(run, state, &Plan::as_stored(&text), turn, &context.frame()?.dir());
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
        worktree: repo.root()?,
        frame: &context.frame()?.dir(),
        report: &state.report_path(turn.id),
        inputs: &assignment.inputs,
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
