//! Records the intent to start a child, before any exists.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{
    Reply, Writing,
    host::{Spawn, SpawnCall},
    input, now,
    selected::Selected,
};
use crate::{
    base::{Action, Error, RepoPath, Result, Token, text},
    formats::{self, plan::Plan},
    git::Repo,
    ledger::{Draft, Frame},
    protocol::{
        Assignment, Blocked, DelegationId, Fact, Input, Intent, Name, Phase, Role, StoryId, Ticket, Tier, Turn,
    },
    view::brief::{self, Brief},
};

#[derive(clap::Args)]
pub struct Request {
    /// Plan: the answer to a role that reported NEEDS_CONTEXT
    #[arg(long, value_name = "FILE")]
    context: Option<PathBuf>,
    #[command(flatten)]
    writing: Writing,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Dispatched {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    #[serde(flatten)]
    pub summons: Summons,
    pub revision: u64,
}

/// All that the host needs to start a turn's child.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summons {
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

impl Summons {
    pub(super) fn of(selected: &Selected, turn: &Turn, reissued: bool) -> Result<Self> {
        let (state, frame, role) = (&selected.state, selected.frame()?, turn.id.role);
        let (ticket, worktree) = (state.ticket(turn.id), selected.repo.root()?.display().to_string());
        let prompt = brief::prompt(&ticket, role, &worktree);
        Ok(Self {
            role,
            attempt: turn.attempt,
            spawn_calls: Spawn { selected, turn, prompt: &prompt }.calls(),
            prompt,
            brief_path: frame.path(turn.id.file(brief::FILE_NAME)).display().to_string(),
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

enum Decided {
    Issued { turn: Box<Turn>, reissued: bool },
    Blocked(Box<Blocked>),
}

pub fn run(Request { context, writing }: &Request) -> Result<Reply<Dispatched>> {
    let answer = context.as_deref().map(|file| input::handed_in(file, Token::InputUnreadable)).transpose()?;
    let context = context.as_deref().zip(answer.as_deref());
    let mut after = None;
    let mut reply = Selected::open(Repo::discover()?, &writing.target, None)?.run(|selected| {
        let (turn, reissued) = match selected.write(writing, |selected| decide(selected, context))? {
            Decided::Issued { turn, reissued } => (turn, reissued),
            Decided::Blocked(blocked) => return Err(selected.refusal(&blocked)),
        };
        selected.untamper()?;
        let (state, summons) = (&selected.state, Summons::of(selected, &turn, reissued)?);
        let ticket = &summons.ticket;
        let session = match summons.spawn_calls.iter().any(|call| call.host.has_fired(&selected.repo)) {
            true => "The host's hooks record its id. When it has ended, run `next`.".into(),
            false => format!(
                "`attest {ticket} --session ID` records the host's id for it, or pass that to `validate` when it has \
                 ended."
            ),
        };
        let why = format!("First start a fresh child, with no chat history, and give it only the prompt. {session}");
        after = Some(state.command(Action::Wait).because(why));
        Ok(Dispatched {
            delegation_id: state.id.clone(),
            story_id: state.story.clone(),
            summons,
            revision: state.revision,
        })
    })?;
    reply.next = after;
    Ok(reply)
}

fn decide(selected: &Selected, context: Option<(&Path, &[u8])>) -> Result<(Draft, Decided)> {
    let state = &selected.state;
    if state.crew().is_some() {
        return Err(Error::new(Token::StageOutOfOrder, "a crew's rounds begin with `crew spawn` or `crew next`"));
    }
    selected.require_unblocked()?;
    let open = state.open_turns().next();
    if let Some(turn) = open {
        refuse_if_live(selected, turn)?;
    }
    let mut turn = match open.filter(|turn| turn.phase == Phase::Open) {
        Some(turn) if turn.brief.is_some() => {
            return Ok((Draft::default(), Decided::Issued { turn: Box::new(turn.clone()), reissued: true }));
        }
        Some(turn) => turn.clone(),
        None => {
            let due = state.protocol().due(state);
            match (due, state.review()) {
                (Some(role), _) => state.new_turn(role, now()),
                (None, review) => {
                    let mut draft = Draft::default();
                    let stale =
                        review.map(|_| selected.look_between_turns(None)).transpose()?.and_then(|(_, blocked)| blocked);
                    let stale = stale.ok_or_else(|| Error::new(Token::StageOutOfOrder, "no role is due"))?;
                    selected.block(&mut draft, &stale);
                    return Ok((draft, Decided::Blocked(Box::new(stale))));
                }
            }
        }
    };

    let mut draft = Draft::default();
    let mut assignment = state.protocol().assignment(state, turn.id.role);
    if assignment.needs_context != context.is_some() {
        let detail = if context.is_some() {
            "no role has asked for context"
        } else {
            "the role's question needs an answer: give --context FILE"
        };
        return Err(Error::new(Token::StageOutOfOrder, detail));
    }
    // The answer's own file is no change to the project.
    let paper = context.and_then(|(file, _)| input::inside(&selected.repo, file)).map(RepoPath::new);
    let (now, blocked) = selected.look_between_turns(paper.as_ref())?;
    if let Some(blocked) = blocked {
        selected.block(&mut draft, &blocked);
        return Ok((draft, Decided::Blocked(Box::new(blocked))));
    }
    turn.start = now.snapshot;
    *turn.intent = Intent { paper, ..assignment.intent.clone() };
    let mut intent = turn.intent.clone();
    intent.context = context.map(|(_, bytes)| draft.attach(turn.id.file("context.md"), bytes.into()));
    assignment
        .inputs
        .extend(intent.context.iter().map(|file| Input::stored("answer to the last child's question", file)));
    let brief = draft.attach(turn.id.file(brief::FILE_NAME), render(selected, &turn, &assignment)?.into());
    draft.pins.snapshot(&turn.start);
    draft.record(Fact::Dispatched { turn: turn.id, brief, snapshot: Box::new(turn.start.clone()), intent });
    Ok((draft, Decided::Issued { turn: Box::new(turn), reissued: false }))
}

/// A second child must never start beside the first.
fn refuse_if_live(selected: &Selected, turn: &Turn) -> Result<()> {
    if turn.phase == Phase::Excused || !selected.signs().child {
        let (baseline, now) = selected.observe(&selected.state.baseline)?;
        if selected.drift(&baseline, &now)?.is_none() {
            return Ok(());
        }
        // `next` takes no snapshot, so it needs the sign that this one has found.
        selected.frame()?.write(&Frame::marker(turn.id), b"")?;
    }
    let (role, ticket, age) = (turn.id.role, selected.state.ticket(turn.id), text::age(now().since(turn.opened_at)));
    let token = if turn.id.writes() { Token::BuilderLeaseConflict } else { Token::TurnOpen };
    Err(Error::new(token, format!("the {role}'s turn {ticket} began {age} ago, and its child has started"))
        .with("role", role)
        .with("ticket", ticket))
}

fn render(selected: &Selected, turn: &Turn, assignment: &Assignment) -> Result<String> {
    let (state, repo, frame) = (&selected.state, &selected.repo, selected.frame()?);
    let mut subject = brief::Subject::default();
    if let Some(run) = state.plan() {
        let text = formats::decode(&selected.ledger()?.artifact(&selected.place, &run.edition.plan)?);
        subject = brief::plan::subject(run, &Plan::as_stored(&text), turn.id.role);
    }
    let origin = turn.carry.as_ref().map_or(&turn.start, |carry| &carry.origin);
    let paths = |old, new| Ok::<Vec<_>, Error>(repo.changes(old, new)?.into_iter().map(|change| change.path).collect());
    let brief = Brief {
        delegation: state,
        turn,
        worktree: repo.root()?,
        frame: &frame.dir(),
        report: &state.report_path(turn.id),
        inputs: &assignment.inputs,
        package: selected.write_package(turn)?,
        subject,
        earlier_dirt: paths(origin.head_tree, origin.tree)?
            .into_iter()
            .filter(|path| !state.policy.unfinished.contains(path))
            .collect(),
        unfinished: paths(origin.tree, turn.start.tree)?
            .into_iter()
            .filter(|path| turn.intent.paper.as_ref() != Some(path))
            .collect(),
    };
    Ok(brief.to_string())
}
