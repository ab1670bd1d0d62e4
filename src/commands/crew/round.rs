//! `crew next` and `crew correct`, which never spawn, and what is sent to a member for any round.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{
    crew_of,
    new_round::{NewRound, ROUTES},
    reports, with_crew,
};
use crate::{
    base::{DelegationId, Error, MemberName, Name, PROGRAM, Result, Ticket, Token},
    engine::{self, Context, Gated, Writing, blocks, checkout, dispatch},
    hosts::{Spawn, SpawnCall},
    input::handed_in,
    kernel::{CheckoutId, Fact, Input, Turn},
    ledger::{Draft, Frame},
    protocol::crew::{Change, Member, Mode},
    view::{Reply, brief},
};

#[derive(clap::Args)]
pub struct RoundOptions {
    /// Where this round's report goes: a path, or `auto` for one in the frame
    #[arg(long, value_name = "PATH", value_parser = |path: &str| Ok::<_, String>(PathBuf::from(path)))]
    pub(super) report_file: Option<PathBuf>,
    /// The agents that the host lists now
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    live: Option<Vec<String>>,
    /// The supervisor's session now
    #[arg(long, value_name = "SESSION")]
    pub(super) supervisor: Option<Name>,
    #[command(flatten)]
    pub(super) writing: Writing,
}

#[derive(clap::Args)]
pub struct Next {
    /// The member
    name: MemberName,
    /// Its next brief; earlier ones are not sent again
    #[arg(long, value_name = "FILE")]
    brief_file: PathBuf,
    #[command(flatten)]
    options: RoundOptions,
}

#[derive(clap::Args)]
pub struct Correct {
    /// The member
    name: MemberName,
    /// What to change in its current brief
    #[arg(long, value_name = "FILE")]
    correct_file: PathBuf,
    #[command(flatten)]
    options: RoundOptions,
}

/// What to send to a member, and how.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sent {
    pub delegation_id: DelegationId,
    pub name: MemberName,
    pub agent_name: String,
    pub address: String,
    pub role: Name,
    pub mode: Mode,
    pub round: u32,
    /// The host starts a new child. Otherwise it sends the message to `address`.
    pub spawn: bool,
    /// With `spawn`, for each host that is set up here.
    pub spawn_calls: Vec<SpawnCall>,
    pub reminder: bool,
    pub cross_session: bool,
    pub ticket: Ticket,
    pub prompt: String,
    pub message: String,
    pub brief_path: String,
    pub report_path: String,
    pub routes_path: Option<String>,
    pub worktree: String,
    pub branch: Option<String>,
    pub model_id: Option<Name>,
    pub revision: u64,
}

pub fn next(Next { name, brief_file, options }: &Next) -> Result<Reply<Sent>> {
    send(name, brief_file, options, false)
}

pub fn correct(Correct { name, correct_file, options }: &Correct) -> Result<Reply<Sent>> {
    send(name, correct_file, options, true)
}

fn send(name: &MemberName, file: &Path, options: &RoundOptions, is_correction: bool) -> Result<Reply<Sent>> {
    let words = handed_in(file, Token::InputUnreadable)?;
    with_crew(&options.writing.target, |context| {
        let before = crew_of(context)?.member(name)?.round.clone();
        engine::record(context, &options.writing, |context, draft| {
            blocks::require_unblocked(context, &CheckoutId::Main)?;
            let member = crew_of(context)?.member(name)?.require_active()?;
            member.require_live(&context.state, options.live.as_deref())?;
            let report = reports::choose(context, options.report_file.as_deref(), name)?;
            let exempt_files = reports::exempt(context, [file].into_iter().chain(options.report_file.as_deref()));
            let new = NewRound { words: words.clone(), report, exempt_files, ..NewRound::default() };
            match member.open_turn(&context.state) {
                Some(turn) if is_correction => correct_open_round(draft, member, turn, new),
                Some(_) => Err(Error::new(Token::TurnOpen, format!("{name}'s round is not collected yet"))
                    .hint("Collect it first, or amend its brief with `crew correct`."))?,
                None => open_next_round(context, draft, member, new, is_correction)?,
            }
            Ok(())
        })?;
        let round = &crew_of(context)?.member(name)?.round;
        let reminder = (round.turn, &round.report) == (before.turn, &before.report);
        Ok(Sent { reminder, ..Sent::of(context, name, options)? })
    })
}

fn correct_open_round(draft: &mut Draft, member: &Member, turn: &Turn, new: NewRound) {
    let round = &member.round;
    let correction = draft.attach(turn.id.file(&format!("correction-{}.md", round.corrections.len() + 1)), new.words);
    // A file that the member has written already is still this round's report.
    let report = if new.report.path == round.report.path { round.report.clone() } else { new.report };
    let name = member.spec.name.clone();
    draft.record(Fact::of(Change::Corrected { name, correction, report, exempt_files: new.exempt_files }));
}

fn open_next_round(
    context: &Context,
    draft: &mut Draft,
    member: &Member,
    mut new: NewRound,
    is_correction: bool,
) -> Gated<()> {
    let (state, crew) = (&context.state, crew_of(context)?);
    crew.check_attempts(member)?;
    crew.check_scope_is_free(state, &member.spec)?;
    // A correction that comes after the report asks for the same work again.
    if is_correction {
        new.review = member.round.review;
        let amended = state.turn(member.round.turn).and_then(|turn| turn.brief.as_ref());
        if let Some(file) = amended {
            new.inputs.push(Input::stored("brief that this one amends", file));
        }
    }
    if new.review.is_some() {
        member.require_read_only()?;
    }
    let start = dispatch::starting_point(context, draft, &member.spec.checkout(), &new.exempt_files)?;
    Ok(new.open(context, draft, &member.spec, start)?)
}

impl Sent {
    /// What to send to a member whose round or correction has just been recorded.
    pub(super) fn of(context: &Context, name: &MemberName, options: &RoundOptions) -> Result<Self> {
        let (state, frame, member) = (&context.state, context.frame()?, crew_of(context)?.member(name)?);
        let Member { spec, round, .. } = member;
        let turn = member
            .open_turn(state)
            .ok_or_else(|| Error::new(Token::NoOpenTurn, format!("{name} has no open round")))?;
        let ticket = state.ticket(turn.id);
        let worktree = checkout::open(context, &spec.checkout())?.root()?.display().to_string();
        let spawn = member.rounds == 1 && round.corrections.is_empty();
        let prompt = if spawn {
            brief::prompt(&ticket, format_args!("crew member {name}"), &worktree)
        } else if round.corrections.is_empty() {
            format!("You have a new brief. Run `{PROGRAM} brief {ticket}` and do what it says.")
        } else {
            format!("Your brief has a correction at its end. Run `{PROGRAM} brief {ticket}` again and do what it says.")
        };
        let cross_session =
            !spawn && matches!((&options.supervisor, &spec.supervisor), (Some(now), Some(then)) if now != then);
        if cross_session {
            context.warn(format!(
                "This message crosses sessions: another supervisor spawned {name}, and its old id may no longer resume."
            ));
        }
        let in_frame = |file: &str| frame.path(file).display().to_string();
        let brief_file = round.corrections.last().map_or(turn.id.file(Frame::BRIEF), |file| file.path.to_string());
        let routes = round.inputs.iter().find(|file| file.path.file_name() == ROUTES);
        Ok(Self {
            delegation_id: state.id.clone(),
            name: name.clone(),
            agent_name: spec.agent_name(state),
            address: member.address(state),
            role: spec.role.clone(),
            mode: spec.mode,
            round: member.rounds,
            spawn_calls: if spawn { Spawn { context, turn, prompt: &prompt }.calls() } else { Vec::new() },
            reminder: false,
            message: prompt.clone(),
            brief_path: in_frame(&brief_file),
            report_path: reports::file_of(context, round, turn.id)?.display().to_string(),
            routes_path: routes.map(|file| in_frame(file.path.as_ref())),
            branch: spec.isolation.as_ref().map(|linked| linked.branch.clone()),
            model_id: spec.model.clone(),
            revision: state.revision,
            spawn,
            cross_session,
            ticket,
            prompt,
            worktree,
        })
    }
}
