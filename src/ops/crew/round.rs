//! Briefing a member: what every round records, `crew next` and `crew correct`. These never spawn.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{changed, with_crew};
use crate::{
    base::{Error, Oid, PROGRAM, RepoPath, Result, Snapshot, Token},
    formats,
    ledger::Draft,
    ops::{
        Reply, Writing,
        host::{Spawn, SpawnCall},
        input::handed_in,
        now,
        selected::{Selected, sight},
    },
    protocol::{
        Access, Blocked, DelegationId, Fact, Input, Intent, MemberName, Name, Role, Ticket,
        crew::{Change, Isolation, Member, Mode, Post, ReportFile, Round},
    },
    view::brief::{self, crew::MemberBrief},
};

#[derive(clap::Args)]
pub struct Asking {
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
    asking: Asking,
}

#[derive(clap::Args)]
pub struct Correct {
    /// The member
    name: MemberName,
    /// What to change in its current brief
    #[arg(long, value_name = "FILE")]
    correct_file: PathBuf,
    #[command(flatten)]
    asking: Asking,
}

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

/// What the supervisor asks of a round.
pub(super) struct Order<'a> {
    pub words: Vec<u8>,
    /// The files that it came from.
    pub files: Vec<&'a Path>,
    pub asking: &'a Asking,
    pub schema: Option<Vec<u8>>,
    pub review: Option<(Oid, Oid)>,
}

impl Order<'_> {
    pub fn papers(&self, selected: &Selected) -> Vec<RepoPath> {
        selected.papers(self.files.iter().copied().chain(self.asking.report_file.as_deref()))
    }
}

pub(super) struct Briefing<'a> {
    pub post: &'a Post,
    /// None for its first round.
    pub member: Option<&'a Member>,
    pub order: &'a Order<'a>,
    pub report: ReportFile,
    pub papers: Vec<RepoPath>,
    pub routes: Option<Vec<u8>>,
    pub inputs: Vec<Input>,
    pub start: Snapshot,
}

const ROUTES: &str = "routes.md";

impl Briefing<'_> {
    pub fn record(mut self, selected: &Selected, draft: &mut Draft) -> Result<()> {
        let (state, post, order) = (&selected.state, self.post, self.order);
        let mut turn = state.new_turn(Role::Member, now()).id;
        turn.access = if post.writes() { Access::Write } else { Access::ReadOnly };
        let earlier = self.member.map(|member| &member.round);
        let routes = self.routes.map(|bytes| draft.attach(turn.file(ROUTES), bytes));
        let schema = order.schema.clone().map(|bytes| draft.attach(turn.file("schema.json"), bytes));
        let schema = schema.or_else(|| earlier?.schema.clone());
        self.inputs.extend(routes.iter().map(|file| Input::stored("team's routes", file)));
        self.inputs.extend(schema.iter().map(|file| Input::stored("schema of your report", file)));
        let inputs = self.inputs.iter().map(|input| input.artifact.clone()).collect();
        let replaced = post
            .replaces
            .as_ref()
            .filter(|_| self.member.is_none())
            .map(|name| selected.crew()?.member(name))
            .transpose()?;
        let same_worktree =
            self.member.or(replaced.filter(|old| old.post.isolation.is_none() && post.isolation.is_none()));
        let unfinished =
            same_worktree.map(|last| selected.unfinished(last, &self.start)).transpose()?.unwrap_or_default();
        let round = Round {
            unfinished,
            turn: turn.number,
            report: self.report,
            inputs,
            corrections: Vec::new(),
            schema,
            review: order.review,
        };

        let site = selected.site(post.isolation.as_ref())?;
        let page = MemberBrief {
            delegation: state,
            task: post.task.as_ref().map(|id| selected.crew()?.task(id)).transpose()?,
            is_first: self.member.is_none(),
            left_behind: replaced.map(|old| selected.left_behind(old)).transpose()?.flatten(),
            ticket: state.ticket(turn),
            words: &formats::decode(&order.words),
            worktree: site.repo().root()?,
            frame: &selected.frame()?.dir(),
            report: &selected.report_file(&round.report, turn)?,
            inputs: &self.inputs,
            package: order.review.map(|range| selected.package(turn, range)).transpose()?,
            round: &round,
            post,
        };
        let page = draft.attach(turn.file(brief::FILE_NAME), page.to_string().into());
        let asked = draft.attach(turn.file("asked.md"), order.words.clone());
        draft.pins.snapshot(&self.start);
        order.review.iter().for_each(|(_, head)| draft.pins.commit(*head));
        let (name, task) = (post.name.clone(), post.task.as_ref().map(Name::to_string));
        let intent = Intent {
            member: Some(name.clone()),
            isolated: post.isolation.is_some(),
            task,
            model_id: post.model.clone(),
            ..Intent::default()
        };
        draft.record(changed(Change::Briefed { name, round: Box::new(round), brief: asked, papers: self.papers }));
        draft.record(Fact::Dispatched { turn, brief: page, snapshot: Box::new(self.start), intent: Box::new(intent) });
        Ok(())
    }
}

pub fn next(Next { name, brief_file, asking }: &Next) -> Result<Reply<Sent>> {
    send(name, brief_file, asking, false)
}

pub fn correct(Correct { name, correct_file, asking }: &Correct) -> Result<Reply<Sent>> {
    send(name, correct_file, asking, true)
}

fn send(name: &MemberName, file: &Path, asking: &Asking, is_correction: bool) -> Result<Reply<Sent>> {
    let order = Order {
        words: handed_in(file, Token::InputUnreadable)?,
        files: vec![file],
        asking,
        schema: None,
        review: None,
    };
    with_crew(&asking.writing.target, |selected| {
        let before = selected.crew()?.member(name)?.round.clone();
        let blocked = selected.write(&asking.writing, |selected| decide(selected, name, &order, is_correction))?;
        let round = &selected.crew()?.member(name)?.round;
        let reminder = (round.turn, &round.report) == (before.turn, &before.report);
        Ok(Sent { reminder, ..selected.sent(name, blocked, asking)? })
    })
}

fn decide(
    selected: &Selected,
    name: &MemberName,
    order: &Order<'_>,
    is_correction: bool,
) -> Result<(Draft, Option<Box<Blocked>>)> {
    let (state, crew) = (&selected.state, selected.crew()?);
    selected.require_no_violation()?;
    let member = crew.member(name)?.require_active()?;
    member.require_live(state, order.asking.live.as_deref())?;
    let report = selected.assign_report(order.asking.report_file.as_deref(), name)?;
    let (mut draft, papers) = (Draft::default(), order.papers(selected));
    match member.open_turn(state) {
        Some(turn) if is_correction => {
            let file = turn.id.file(&format!("correction-{}.md", member.round.corrections.len() + 1));
            let correction = draft.attach(file, order.words.clone());
            let report = if report.path == member.round.report.path { member.round.report.clone() } else { report };
            draft.record(changed(Change::Corrected { name: name.clone(), correction, report, papers }));
            return Ok((draft, None));
        }
        Some(_) => {
            return Err(Error::new(Token::TurnOpen, format!("{name}'s round is not collected yet"))
                .hint("Collect it first, or amend its brief with `crew correct`."));
        }
        None => crew.check_attempts(member).and(crew.check_scope_is_free(state, &member.post))?,
    }
    let start = match &member.post.isolation {
        Some(isolation) => selected.look_at(isolation)?,
        None => match selected.survey(None, &papers, &mut draft)? {
            Ok(now) => now.snapshot,
            Err(blocked) => return Ok((draft, Some(blocked))),
        },
    };
    // A correction that comes after the report asks for the same work again.
    let amended = state.turn(member.round.turn).and_then(|turn| turn.brief.as_ref()).filter(|_| is_correction);
    let inputs = Vec::from_iter(amended.map(|file| Input::stored("brief that this one amends", file)));
    let order = Order {
        words: order.words.clone(),
        files: Vec::new(),
        schema: None,
        review: member.round.review.filter(|_| is_correction),
        ..*order
    };
    Briefing { post: &member.post, member: Some(member), order: &order, report, papers, routes: None, inputs, start }
        .record(selected, &mut draft)?;
    Ok((draft, None))
}

impl Selected {
    pub(super) fn look_at(&self, isolation: &Isolation) -> Result<Snapshot> {
        Ok(self.site(Some(isolation))?.repo().capture(&sight(&self.state.policy), None)?.snapshot)
    }

    /// What to send to a member whose round or correction has just been recorded.
    pub(super) fn sent(&self, name: &MemberName, blocked: Option<Box<Blocked>>, asking: &Asking) -> Result<Sent> {
        blocked.map_or(Ok(()), |blocked| Err(self.refusal(&blocked)))?;
        let (state, frame, member) = (&self.state, self.frame()?, self.crew()?.member(name)?);
        let (post, round) = (&member.post, &member.round);
        let open = member
            .open_turn(state)
            .ok_or_else(|| Error::new(Token::NoOpenTurn, format!("{name} has no open round")))?;
        let turn = open.id;
        let (ticket, worktree) =
            (state.ticket(turn), self.site(post.isolation.as_ref())?.repo().root()?.display().to_string());
        let spawn = member.rounds == 1 && round.corrections.is_empty();
        let prompt = match round.corrections.last() {
            _ if spawn => brief::prompt(&ticket, format_args!("crew member {name}"), &worktree),
            None => format!("You have a new brief. Run `{PROGRAM} brief {ticket}` and do what it says."),
            Some(_) => format!(
                "Your brief has a correction at its end. Run `{PROGRAM} brief {ticket}` again and do what it says."
            ),
        };
        let cross_session =
            !spawn && asking.supervisor.as_ref().zip(post.supervisor.as_ref()).is_some_and(|(now, then)| now != then);
        self.warn(cross_session.then(|| {
            format!(
                "This message crosses sessions: another supervisor spawned {name}, and its old id may no longer \
                 resume."
            )
        }));
        let in_frame = |file: &str| frame.path(file).display().to_string();
        Ok(Sent {
            delegation_id: state.id.clone(),
            name: name.clone(),
            agent_name: post.agent_name(state),
            address: member.address(state),
            role: post.role.clone(),
            mode: post.mode,
            round: member.rounds,
            spawn_calls: if spawn { Spawn { selected: self, turn: open, prompt: &prompt }.calls() } else { Vec::new() },
            reminder: false,
            message: prompt.clone(),
            brief_path: in_frame(
                &round.corrections.last().map_or(turn.file(brief::FILE_NAME), |file| file.path.to_string()),
            ),
            report_path: self.report_file(&round.report, turn)?.display().to_string(),
            routes_path: round
                .inputs
                .iter()
                .find(|file| file.path.file_name() == ROUTES)
                .map(|file| in_frame(file.path.as_ref())),
            branch: post.isolation.as_ref().map(|isolation| isolation.branch.clone()),
            model_id: post.model.clone(),
            revision: state.revision,
            spawn,
            cross_session,
            ticket,
            prompt,
            worktree,
        })
    }
}
