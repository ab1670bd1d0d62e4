//! Does every mechanical thing that is due, in any protocol, and says what is left for the supervisor and the owner.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{
    dispatch::{self, Dispatch},
    rule,
    validate::Validation,
    with_delegation,
};
use crate::{
    base::{Action, DelegationId, Error, MemberName, Next, Result, Role, StoryId, Ticket, Token, text},
    engine::{
        self, Context, Target, Writing, activity,
        attest::WhichTurn,
        frame,
        integrate::{self, Integration},
        lanes::Lanes,
        validate,
    },
    kernel::{CheckoutId, Phase, ProvisionalRuling, Question, Step, Turn, TurnActivity},
    ledger::Frame,
    policy,
    view::{Reply, words::capitalised},
};

/// What one `step` has done, and what is left.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stepped {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    #[serde(flatten)]
    pub results: Results,
    /// The children to start now.
    pub spawn: Vec<OfTask<Dispatch>>,
    /// The other turns that are open.
    pub running: Vec<Running>,
    pub questions: Vec<Question>,
    /// No turn can go on, and none can begin, until a question is answered.
    pub done: bool,
    pub revision: u64,
}

/// What a single command prints, and the task that it is about.
#[derive(Serialize)]
pub struct OfTask<T> {
    pub task: Option<String>,
    #[serde(flatten)]
    pub reply: T,
}

impl From<Dispatch> for OfTask<Dispatch> {
    fn from(reply: Dispatch) -> Self {
        Self { task: reply.task.clone(), reply }
    }
}

/// What came of the things that were due.
#[derive(Default, Serialize)]
pub struct Results {
    pub validated: Vec<OfTask<Validation>>,
    pub refused: Vec<Refused>,
    pub ruled: Vec<ProvisionalRuling>,
    pub integrated: Vec<Integration>,
}

/// A report that did not pass. Its turn stays open.
#[derive(Serialize)]
pub struct Refused {
    pub ticket: Option<Ticket>,
    pub role: Role,
    pub task: Option<String>,
    pub error: Token,
    pub detail: String,
}

/// A turn whose prompt has been given out.
#[derive(Serialize)]
pub struct Running {
    pub ticket: Ticket,
    pub role: Role,
    pub task: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<MemberName>,
    /// There is a sign of its child.
    pub started: bool,
    /// With no such sign: what starts the child, for a supervisor that never did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dispatch: Option<OfTask<Dispatch>>,
    /// What it needs of the supervisor, other than waiting.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<Next>,
}

pub fn run(target: &Target) -> Result<Reply<Stepped>> {
    let mut next = None;
    let mut reply = with_delegation(target, None, |context| {
        let mut stepper = Stepper::default();
        if context.state.ending.is_none() && context.state.contested.is_none() && context.frame().is_ok() {
            stepper.do_what_is_due(context)?;
        }
        let stepped = stepper.sum_up(context)?;
        next = stepped.next(context);
        Ok(stepped)
    })?;
    reply.next = next.or(reply.next);
    Ok(reply)
}

/// One run of `step`. Trouble with one turn or lane is noted, and the others go on.
#[derive(Default)]
struct Stepper {
    results: Results,
    /// Things that should have been mechanical, and failed.
    failures: Vec<Question>,
    /// Where something has failed, nothing more is tried until the next `step`.
    given_up: BTreeSet<CheckoutId>,
}

impl Stepper {
    fn do_what_is_due(&mut self, context: &mut Context) -> Result<()> {
        self.validate_reports(context)?;
        let lanes = context.state.has_lanes().then(|| Lanes::of(context)).transpose()?;
        loop {
            let revision = context.state.revision;
            self.make_rulings(context)?;
            self.integrate(context)?;
            if let Some(lanes) = &lanes {
                lanes.remove_closed(context)?;
                while self.attempt(context, &CheckoutId::Main, |context| lanes.open_next(context))?.flatten().is_some()
                {
                }
            }
            self.dispatch(context)?;
            if context.state.revision == revision {
                return Ok(());
            }
        }
    }

    fn validate_reports(&mut self, context: &mut Context) -> Result<()> {
        let (state, seen) = (&context.state, activity::observe(context));
        let has_arrived = |turn: &&Turn| {
            matches!(state.step_for(turn, seen.of(turn)), Step::Validate | Step::Mend)
                && (turn.is_members_round() || state.knows_child(turn, seen.of(turn)))
        };
        let mut arrived = Vec::new();
        for turn in state.turns_at_work().filter(has_arrived) {
            arrived.push((WhichTurn::from(state.ticket(turn.id)), turn.id.role, turn.intent.clone()));
        }
        if let Some(slot) = state.waiting_slots().first().filter(|_| seen.undispatched_report) {
            arrived.push((WhichTurn { ticket: None, stage: Some(slot.role) }, slot.role, Box::default()));
        }
        for (turn, role, intent) in arrived {
            let (ticket, request) = (turn.ticket.clone(), validate::Request { turn, ..validate::Request::default() });
            let outcome = validate::validate(context, &Writing::default(), &request);
            match Validation::of(context, intent.member, outcome, true) {
                Ok(reply) => self.results.validated.push(OfTask { task: intent.task, reply }),
                Err(error) if stops_everything(&error) => return Err(error),
                Err(refusal) => {
                    let (error, detail) = (refusal.token, refusal.detail.clone());
                    self.results.refused.push(Refused { ticket, role, task: intent.task, error, detail });
                }
            }
        }
        Ok(())
    }

    fn make_rulings(&mut self, context: &mut Context) -> Result<()> {
        for ruling in context.state.protocol.provisional_rulings(&context.state) {
            let id = context.state.checkout_to_rule_on(ruling.task.as_deref())?;
            let make = |context: &mut Context| {
                // Another command may have answered it meanwhile.
                let writing = Writing { expect_revision: Some(context.state.revision), ..Writing::default() };
                match rule::make(context, &writing, &ruling, None) {
                    Err(moved) if moved.token == Token::RevisionMismatch => Ok(None),
                    made => made.map(|_| context.state.provisional.last().cloned()),
                }
            };
            let made = self.attempt(context, &id, make)?;
            self.results.ruled.extend(made.flatten());
        }
        Ok(())
    }

    fn integrate(&mut self, context: &mut Context) -> Result<()> {
        for name in integrate::due(context)? {
            let id = CheckoutId::from(Some(&name));
            let integration = self.attempt(context, &id, |context| integrate::integrate(context, &name))?;
            self.results.integrated.extend(integration.flatten());
        }
        Ok(())
    }

    fn dispatch(&mut self, context: &mut Context) -> Result<()> {
        let (state, seen) = (&context.state, activity::observe(context));
        // A ruling that is due comes first: it may defer the task.
        let ruled_on = Vec::from_iter(state.protocol.provisional_rulings(state).into_iter().map(|ruling| ruling.task));
        let mut due = BTreeSet::from_iter(state.slots_to_dispatch().iter().map(|slot| slot.lane.as_ref().into()));
        let is_excused = |turn: &&Turn| state.step_for(turn, seen.of(turn)) == Step::DispatchAfresh;
        due.extend(state.turns_at_work().filter(is_excused).map(Turn::checkout));
        due.retain(|id| state.ending.is_none() && !ruled_on.contains(&state.task_in(id).cloned()));
        for id in due {
            self.attempt(context, &id, |context| dispatch::issue(context, &Writing::default(), &id, None))?;
        }
        Ok(())
    }

    /// None if it has failed. A block that it has raised is a question, or the next ruling, by itself.
    fn attempt<T>(
        &mut self,
        context: &mut Context,
        id: &CheckoutId,
        work: impl FnOnce(&mut Context) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.given_up.contains(id) {
            return Ok(None);
        }
        let error = match work(context) {
            Ok(result) => return Ok(Some(result)),
            Err(error) if stops_everything(&error) => return Err(error),
            Err(error) => error,
        };
        let state = &context.state;
        let block = state.blocks.iter().find(|block| block.cause.detail == error.detail);
        // Files that keep changing would raise a new block each time round.
        if block.is_none() || state.protocol.provisional_rulings(state).is_empty() {
            self.given_up.insert(id.clone());
        }
        if block.is_none() {
            let advice = error.next.as_ref().map_or("Mend that, then take another step.", |next| &next.why);
            let why = format!("{} {advice}", text::sentence(&capitalised(&error.detail)));
            let next = match &error.next {
                Some(next) if next.command.is_some() => Next { why, ..next.clone() },
                _ => state.command(Action::Step).if_owner_agrees(why),
            };
            self.failures.push(Question::new(state.task_in(id), next));
        }
        Ok(None)
    }

    fn sum_up(self, context: &Context) -> Result<Stepped> {
        let (state, seen) = (&context.state, activity::observe(context));
        let (mut spawn, mut running, mut handed_out) = (Vec::new(), Vec::new(), Vec::new());
        for turn in state.open_turns() {
            match needs_child(context, turn, seen.of(turn)) {
                Some(again) if !seen.worktree_gone => {
                    spawn.push(Dispatch::of(context, turn, again)?.into());
                    handed_out.push(turn.id);
                }
                _ => running.push(Running::of(context, turn, seen.of(turn))),
            }
        }
        let done = seen.worktree_gone || state.contested.is_some() || state.turns_at_work().next().is_none();
        let mut questions = [state.questions(), self.failures].concat();
        for question in questions.iter_mut().filter(|it| it.task.as_ref() == state.task_in(&CheckoutId::Main)) {
            question.put_as(activity::in_view_of_checkout(context, question.as_next()));
        }
        if done && (questions.is_empty() || seen.worktree_gone || state.contested.is_some()) {
            questions =
                Vec::from_iter(Some(Question::new(None, engine::next(context))).filter(|it| !it.commands.is_empty()));
        }
        // This comes last, so that the next `step` gives the prompts out again if this one is killed.
        for turn in handed_out {
            frame::note_handed_out(context, turn);
        }
        let (delegation_id, story_id, results) = (state.id.clone(), state.story.clone(), self.results);
        Ok(Stepped { delegation_id, story_id, results, spawn, running, questions, done, revision: state.revision })
    }
}

/// Whether the turn's prompt is given out again. None where a child may be on its way.
fn needs_child(context: &Context, turn: &Turn, seen: TurnActivity) -> Option<bool> {
    let is_unstarted = turn.phase == Phase::Open && turn.brief.is_some() && !seen.has_child && !seen.has_report;
    if !is_unstarted || context.state.block_stopping(turn).is_some() {
        return None;
    }
    let Some(handed_out) = context.frame().ok()?.modified(&Frame::handed_out(turn.id)) else { return Some(false) };
    let timeout = policy::turn_timeout(&context.repo).ok()?;
    handed_out.elapsed().is_ok_and(|since| since >= timeout).then_some(true)
}

/// The ledger itself cannot be written or trusted.
fn stops_everything(error: &Error) -> bool {
    use Token::{GitReadOnly, LeaseContested, LedgerBusy, LedgerCorrupt};
    matches!(error.token, GitReadOnly | LeaseContested | LedgerBusy | LedgerCorrupt)
}

impl Running {
    fn of(context: &Context, turn: &Turn, seen: TurnActivity) -> Self {
        let state = &context.state;
        let is_waited_for = matches!(state.step_for(turn, seen), Step::Wait | Step::DispatchAgain);
        Self {
            ticket: state.ticket(turn.id),
            role: turn.id.role,
            task: turn.intent.task.clone(),
            member: turn.intent.member.clone(),
            started: seen.has_child,
            dispatch: (!seen.has_child).then(|| Dispatch::of(context, turn, true).ok().map(OfTask::from)).flatten(),
            next: (!is_waited_for && state.block_stopping(turn).is_none())
                .then(|| activity::in_view_of_checkout(context, state.next_for(turn, seen))),
        }
    }
}

impl Stepped {
    /// None where `next` says it better.
    fn next(&self, context: &Context) -> Option<Next> {
        let wait = |why: String| context.state.command(Action::Wait).because(why);
        if self.done {
            return self.questions.first().map(Question::as_next);
        }
        if let Some(first) = self.spawn.first() {
            let session = match first.reply.is_attested_by_hook(context) {
                true => "",
                false => " `attest TICKET --session ID` records the host's id for each.",
            };
            let start =
                "First start a fresh child for each prompt, all at once, with no chat history and only its prompt";
            return Some(wait(format!("{start}.{session} After the wait, `step` again.")));
        }
        let needed = self.running.iter().find_map(|turn| turn.next.clone());
        let ready = || context.state.protocol.ready_work(&context.state);
        Some(needed.or_else(ready).unwrap_or_else(|| wait("After the wait, `step` again.".into())))
    }
}
