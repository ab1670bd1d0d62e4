//! What a host's hook has seen, in no host's words, and the answer to it.

use std::path::PathBuf;

use serde::Serialize;

use super::{Child, approve, child::open_delegations, guard, stop};
use crate::{
    base::{PROGRAM, Result, Ticket, Timestamp, text},
    engine::{self, Context, Target},
    git::Repo,
    kernel::Turn,
    setup::host::{Agent, Host, plugin},
    view::{brief, resume},
};

/// Something that a host is about to do, or has done.
#[derive(Debug)]
pub enum Event {
    /// A session has begun, or its context was compacted. With no child it is the main one.
    Start(Option<Child>),
    /// The supervisor is about to give a child its whole chat.
    Fork(Agent),
    /// A child takes up the turn that has this ticket.
    Brief(Child, Ticket),
    /// A child is about to write these files.
    Write(Child, Vec<PathBuf>),
    /// A child is about to call a tool that is the supervisor's.
    Supervise(Child),
    /// Any agent is about to run `approve`.
    Approve,
    /// The main session seems about to run any other command of ours.
    Use,
    Stop {
        child: Child,
        /// Where the host shows a child only once it has ended.
        ticket: Option<Ticket>,
        message: String,
        may_go_on: bool,
    },
}

/// What the hook tells the host, if it tells it anything. Our own extensions read it as it is.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    Context(String),
    Deny(String),
    /// The child is to go on, and do this.
    GoOn(String),
}

/// Where the host found the hook.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Own,
    /// In another host's settings.
    Borrowed,
    Plugin,
}

pub fn answer(host: Host, source: Source, event: &Event) -> Result<Option<Answer>> {
    let no_approval = || Answer::Deny(approve::REFUSAL.into());
    let Ok(here) = Repo::discover() else {
        // With `-C` or `cd`, a command reaches a repository from anywhere.
        return Ok(matches!(event, Event::Approve).then(no_approval));
    };
    // The project's own hook gets the same event, and a child's one stop must not count as two.
    if source != Source::Own && here.root().is_ok_and(|root| host.has_hooks_in(root)) {
        return Ok(None);
    }
    match source {
        // It fires in every repository of the user's, and leaves no trace in those that do not use us.
        Source::Plugin if host == plugin::HOST && matches!(event, Event::Use) => {
            plugin::marker(&here).set();
            host.firing(&here).set();
        }
        Source::Plugin => {}
        Source::Own | Source::Borrowed => host.firing(&here).set(),
    }
    match event {
        Event::Use => Ok(None),
        Event::Approve => Ok(Some(no_approval())),
        Event::Start(None) => remind_supervisor(here),
        Event::Start(Some(child)) => remind_child(here, child),
        Event::Fork(agent) => {
            if *agent == Agent::Member || open_delegations(here)?.is_empty() {
                return Ok(None);
            }
            let why =
                format!("A {agent} must not inherit this chat. Spawn it with the arguments that `dispatch` printed.");
            Ok(Some(Answer::Deny(why)))
        }
        Event::Brief(child, ticket) => {
            // `brief` itself refuses a ticket that is unknown or spent, and says why.
            let Ok(mut context) = Context::open(here, &Target::default(), Some(ticket)) else {
                return Ok(None);
            };
            let Ok(turn) = context.state.pick_open(Some(ticket), Timestamp::now()) else { return Ok(None) };
            Ok(child.attest(host, &mut context, &turn)?.map(Answer::Deny))
        }
        Event::Write(child, files) => guard::answer(host, here, child, files),
        Event::Supervise(child) => Ok(child.find_turn(here)?.map(|(_, turn)| {
            Answer::Deny(format!("That tool is your supervisor's. As the {}, use `brief` and `check`.", turn.id.role))
        })),
        Event::Stop { child, ticket, message, may_go_on } => {
            let found = match ticket {
                None => child.find_turn(here)?.filter(|(_, turn)| child.is_known_to_have(turn)),
                Some(ticket) => turn_with(here, ticket),
            };
            let Some((mut context, turn)) = found.filter(|(_, turn)| turn.is_open()) else {
                return Ok(None);
            };
            child.attest(host, &mut context, &turn)?;
            stop::answer(&context, &turn, child, message, *may_go_on)
        }
    }
}

fn turn_with(here: Repo, ticket: &Ticket) -> Option<(Context, Turn)> {
    let context = Context::open(here, &Target::default(), Some(ticket)).ok()?;
    let turn = context.state.turn_with(ticket)?.clone();
    Some((context, turn))
}

fn remind_child(here: Repo, child: &Child) -> Result<Option<Answer>> {
    let found = child.find_turn(here)?.filter(|(_, turn)| child.is_known_to_have(turn));
    let Some((context, turn)) = found.filter(|(_, turn)| turn.is_open()) else { return Ok(None) };
    let worktree = context.repo.root().map(|root| root.display().to_string()).unwrap_or_default();
    Ok(Some(Answer::Context(brief::prompt(&context.state.ticket(turn.id), turn.id.role, &worktree))))
}

fn remind_supervisor(here: Repo) -> Result<Option<Answer>> {
    /// Each takes up to 2 KiB, and hosts cut context at about 10,000 characters.
    const SHOWN: usize = 3;
    let open = open_delegations(here)?;
    if open.is_empty() {
        return Ok(None);
    }
    let mut words = "git delta has work open in this repository. If you are supervising it, or are asked to carry \
                       on with it, use the delta-team skill and start from here.\n"
        .to_owned();
    for context in open.iter().take(SHOWN) {
        let next = engine::next(context);
        let summary = resume::summary(&context.state, context.repo.root().ok(), &next, Timestamp::now());
        let step = if next.needs_owner { "Next, once the owner agrees" } else { "Next" };
        words += &format!("\n{summary}{step}: {}\n{}\n", next.command.as_deref().unwrap_or("nothing"), next.why);
    }
    if open.len() > SHOWN {
        words += &format!("\n`{PROGRAM} status --all` lists {}.\n", text::count(open.len() - SHOWN, "other"));
    }
    Ok(Some(Answer::Context(text::printable(&words))))
}
