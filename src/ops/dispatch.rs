//! Records the intent to start a child, before any exists.

use serde::Serialize;

use super::{Reply, Writing, now, projection::package_path, selected::Selected};
use crate::{
    base::{Action, Error, Result, Token, text},
    gate::{Drift, submission::report_path},
    git::Repo,
    ledger::{Draft, Frame},
    protocol::{Blocked, DelegationId, Fact, Name, Phase, Role, StoryId, Ticket, Turn},
    view::brief::{self, Brief, Package},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Dispatched {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub ticket: Ticket,
    pub role: Role,
    pub attempt: u32,
    pub prompt: String,
    pub brief_path: String,
    pub report_path: String,
    pub worktree: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_id: Option<Name>,
    pub reissued: bool,
    pub revision: u64,
}

enum Decided {
    Issued { turn: Turn, reissued: bool },
    Blocked(Blocked),
}

pub fn run(writing: &Writing) -> Result<Reply<Dispatched>> {
    let mut after = None;
    let mut reply = Selected::open(Repo::discover()?, &writing.target, None)?.run(|selected| {
        let (turn, reissued) = match selected.write(writing, decide)? {
            Decided::Issued { turn, reissued } => (turn, reissued),
            Decided::Blocked(blocked) => return Err(selected.refusal(&blocked)),
        };
        selected.untamper()?;
        let (state, frame, role) = (&selected.state, selected.frame()?, turn.id.role);
        let (ticket, worktree) = (state.ticket(turn.id), selected.repo.root()?.display().to_string());
        after = Some(state.command(Action::Wait).because(format!(
            "First start a fresh child, with no chat history, and give it only the prompt. \
             `attest {ticket} --session ID` records the host's id for it, or pass that to `validate` when it has ended."
        )));
        Ok(Dispatched {
            delegation_id: state.id.clone(),
            story_id: state.story.clone(),
            role,
            attempt: turn.attempt,
            prompt: brief::prompt(&ticket, role, &worktree),
            brief_path: frame.path(turn.id.file(brief::FILE_NAME)).display().to_string(),
            report_path: frame.path(report_path(state, role)).display().to_string(),
            model_id: state.seat(role).and_then(|seat| seat.model_id.clone()),
            revision: state.revision,
            ticket,
            worktree,
            reissued,
        })
    })?;
    reply.next = after;
    Ok(reply)
}

fn decide(selected: &Selected) -> Result<(Draft, Decided)> {
    let state = &selected.state;
    selected.require_unblocked()?;
    let open = state.open_turns().next();
    if let Some(turn) = open {
        refuse_if_live(selected, turn)?;
    }
    let mut turn = match open.filter(|turn| turn.phase == Phase::Open) {
        Some(turn) if turn.brief.is_some() => {
            return Ok((Draft::default(), Decided::Issued { turn: turn.clone(), reissued: true }));
        }
        Some(turn) => turn.clone(),
        None => {
            let due = state.protocol().due(state);
            match (due, state.review()) {
                (Some(role), _) => state.new_turn(role, now()),
                (None, review) => {
                    let mut draft = Draft::default();
                    let stale =
                        review.map(|_| selected.look_between_turns()).transpose()?.and_then(|(_, blocked)| blocked);
                    let stale = stale
                        .ok_or_else(|| Error::new(Token::StageOutOfOrder, "no role is due: every stage has passed"))?;
                    selected.block(&mut draft, &stale);
                    return Ok((draft, Decided::Blocked(stale)));
                }
            }
        }
    };

    let mut draft = Draft::default();
    let (now, blocked) = selected.look_between_turns()?;
    if let Some(blocked) = blocked {
        selected.block(&mut draft, &blocked);
        return Ok((draft, Decided::Blocked(blocked)));
    }
    turn.start = now.snapshot;
    let brief = draft.attach(turn.id.file(brief::FILE_NAME), render(selected, &turn)?.into());
    draft.pins.snapshot(&turn.start);
    draft.record(Fact::Dispatched { turn: turn.id, brief, snapshot: Box::new(turn.start.clone()) });
    Ok((draft, Decided::Issued { turn, reissued: false }))
}

/// A second child must never start beside the first.
fn refuse_if_live(selected: &Selected, turn: &Turn) -> Result<()> {
    if turn.phase == Phase::Excused || !selected.signs().child {
        let (baseline, now) = selected.observe(&selected.state.baseline)?;
        if Drift::between(&selected.repo, &baseline, &now)?.is_none() {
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

fn render(selected: &Selected, turn: &Turn) -> Result<String> {
    let (state, repo, frame) = (&selected.state, &selected.repo, selected.frame()?);
    let assignment = state.protocol().assignment(state, turn.id.role);
    let package = assignment.reviews.then(|| selected.write_package(turn)).transpose()?;
    let origin = turn.carry.as_ref().map_or(&turn.start, |carry| &carry.origin);
    let paths = |old, new| Ok::<Vec<_>, Error>(repo.changes(old, new)?.into_iter().map(|change| change.path).collect());
    let brief = Brief {
        delegation: state,
        turn,
        worktree: repo.root()?,
        frame: &frame.dir(),
        report: &report_path(state, turn.id.role),
        inputs: &assignment.inputs,
        package: package.map(|(base, sha256)| Package { path: package_path(turn.id), base, sha256 }),
        earlier_dirt: paths(origin.head_tree, origin.tree)?,
        unfinished: paths(origin.tree, turn.start.tree)?,
    };
    Ok(brief.to_string())
}
