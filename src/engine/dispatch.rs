//! Opening a turn. The intent is recorded before any child exists.

use std::path::PathBuf;

use super::{Context, Gated, activity, blocks, checkout, frame, reviewers, test_question::TestQuestion, writes};
use crate::{
    base::{Error, RepoPath, Result, Snapshot, Timestamp, Token, text},
    gate::Drift,
    input,
    kernel::{Assignment, CheckoutId, Fact, Finding, Input, Panel, Permission, Phase, ReviewOf, ReviewPackage, Turn},
    ledger::{Draft, Frame},
    review::rejections::{self, Unanswered},
};

/// A turn that is about to be recorded, for whoever writes its brief.
pub struct NewTurn<'a> {
    pub turn: &'a Turn,
    pub assignment: &'a Assignment,
    pub package: Option<ReviewPackage>,
    pub question: TestQuestion,
    /// Those of its intent, in full.
    pub findings: Vec<Finding>,
}

/// An open turn that needs a child.
pub struct Issued {
    pub turn: Turn,
    /// It was open already, and nothing was recorded.
    pub again: bool,
}

/// The supervisor's answer to the last child's question.
pub struct Answer {
    pub file: PathBuf,
    pub bytes: Vec<u8>,
}

/// Opens the turn of `assignment` on the checkout as `start` has it. Every turn of every protocol begins here.
pub fn open_turn(
    context: &Context,
    draft: &mut Draft,
    mut turn: Turn,
    assignment: &Assignment,
    start: Snapshot,
    brief: impl FnOnce(NewTurn<'_>) -> Result<String>,
) -> Result<Turn> {
    (turn.start, *turn.intent) = (start.clone(), assignment.recorded_intent());
    let package = frame::write_package(context, &turn, assignment)?;
    if let Permission::Review(ReviewOf::Commits(_, head)) = assignment.permission {
        draft.pins.commit(head);
    }
    draft.pins.snapshot(&start);
    let question = TestQuestion::laid_out(context, &turn, assignment)?;
    let mut carried = give_rejections(context, &mut turn, assignment)?;
    let known = context.state.findings.iter().chain(&carried);
    let findings = known.filter(|finding| turn.intent.findings.contains(&finding.id)).cloned().collect();
    // Of several turns that open at once, the first brings them in.
    if draft.facts().iter().any(|fact| matches!(fact, Fact::Dispatched { .. })) {
        carried.clear();
    }
    let brief = brief(NewTurn { turn: &turn, assignment, package, question, findings })?;
    let brief = draft.attach(turn.id.file(Frame::BRIEF), brief.into());
    draft.record(Fact::Dispatched {
        turn: turn.id,
        brief,
        snapshot: Box::new(start),
        intent: turn.intent.clone(),
        carried,
    });
    Ok(turn)
}

/// Asks a reviewer to answer the earlier rejections of its change. Returns the findings that are new here.
fn give_rejections(context: &Context, turn: &mut Turn, assignment: &Assignment) -> Result<Vec<Finding>> {
    let Some(subject) = assignment.verdict_on() else { return Ok(Vec::new()) };
    let (base, head) = frame::judged_commits(context, turn, subject)?;
    let Unanswered { mut asked, carried } = rejections::unanswered(context.ledger()?, &context.state, base, head)?;
    asked.retain(|id| !turn.intent.findings.contains(id));
    turn.intent.findings.extend(asked);
    Ok(carried)
}

/// Where a new turn in this checkout begins.
pub fn starting_point(context: &Context, draft: &mut Draft, id: &CheckoutId, exempt: &[RepoPath]) -> Gated<Snapshot> {
    // The supervisor may bring a member's branch up to date between turns. What reaches the main checkout is gated there.
    if context.state.is_shared() && !id.is_main() {
        return Ok(checkout::fresh_snapshot(context, &*checkout::open(context, id)?)?);
    }
    writes::check_writes(context, draft, id, exempt)
}

/// Opens the turns that are due in the main checkout or a lane, or issues again those that no child has taken up.
/// There is at least one.
pub fn next_due(
    context: &Context,
    draft: &mut Draft,
    id: &CheckoutId,
    answer: Option<&Answer>,
    brief: impl Fn(NewTurn<'_>) -> Result<String>,
) -> Gated<Vec<Issued>> {
    let state = &context.state;
    blocks::require_unblocked(context, id)?;
    if !state.sitting_panel().is_empty() {
        check_answer(false, answer)?;
        return complete_panel(context, draft, brief);
    }
    let open = state.exclusive_turn(id);
    if let Some(turn) = open {
        refuse_if_started(context, turn)?;
        if turn.phase == Phase::Open && turn.brief.is_some() {
            return Ok(vec![Issued { turn: turn.clone(), again: true }]);
        }
    }
    let waiting = || state.waiting_slots().into_iter().find(|slot| slot.lane.as_ref() == id.name());
    let Some(slot) = open.map(Turn::slot).or_else(waiting) else {
        // A change since the review would make a role due again, once it is ruled on.
        if state.final_review().is_some() {
            writes::check_writes(context, draft, &CheckoutId::Main, &[])?;
        }
        return Err(Error::new(Token::StageOutOfOrder, "no role is due").into());
    };

    let mut assignment = state.protocol.assignment(state, &slot);
    check_answer(assignment.needs_context, answer)?;
    // The answer's own file is no change to the project.
    if let Some(answer) = answer {
        assignment.intent.context_file = input::inside(&*checkout::open(context, id)?, &answer.file).map(RepoPath::new);
    }
    let start = starting_point(context, draft, &assignment.checkout, assignment.intent.context_file.as_slice())?;
    let mut turn = match open {
        Some(turn) if turn.phase == Phase::Open => turn.clone(),
        _ => state.new_turn(&assignment, Timestamp::now()),
    };
    if let Some(answer) = answer {
        let stored = draft.attach(turn.id.file("context.md"), answer.bytes.clone());
        assignment.inputs.push(Input::stored("answer to the last child's question", &stored));
        assignment.intent.context = Some(stored);
    }

    turn.start = start.clone();
    let seats = reviewers::at_once(context, &turn, &assignment)?;
    assignment.intent.panel = (seats > 1).then_some(Panel { first: turn.id.number, seats });
    let mut issued = Vec::new();
    for seat in 0..seats {
        let turn = open_turn(context, draft, turn.beside(seat.into(), seat), &assignment, start.clone(), &brief)?;
        issued.push(Issued { turn, again: false });
        // The first turn has stored the answer, and the others have it as an input.
        assignment.intent.context = None;
    }
    Ok(issued)
}

fn check_answer(is_needed: bool, answer: Option<&Answer>) -> Result<()> {
    let detail = match (is_needed, answer) {
        (true, None) => "the role's question needs an answer: give --context FILE",
        (false, Some(_)) => "no role has asked for context",
        _ => return Ok(()),
    };
    Err(Error::new(Token::StageOutOfOrder, detail))
}

/// Opens a turn in each seat that is empty, and issues again each that no child has taken up.
fn complete_panel(
    context: &Context,
    draft: &mut Draft,
    brief: impl Fn(NewTurn<'_>) -> Result<String>,
) -> Gated<Vec<Issued>> {
    let (state, mut issued) = (&context.state, Vec::new());
    let empty_seats = state.empty_seats();
    if !empty_seats.is_empty() {
        let main = &CheckoutId::Main;
        let start = writes::check_writes_of(context, draft, main, state.exclusive_turn(main), &[])?;
        for (slot, place) in empty_seats.iter().zip(0..) {
            let mut assignment = state.protocol.assignment(state, slot);
            assignment.intent.panel = state.turns.last().and_then(|turn| turn.intent.panel);
            let turn = state.new_turn(&assignment, Timestamp::now()).beside(place, slot.seat);
            issued.push(Issued {
                turn: open_turn(context, draft, turn, &assignment, start.clone(), &brief)?,
                again: false,
            });
        }
    }

    let mut refusal = None;
    for turn in state.open_turns() {
        match refuse_if_started(context, turn) {
            Ok(()) => issued.push(Issued { turn: turn.clone(), again: true }),
            Err(started) if started.token == Token::TurnOpen => refusal = refusal.or(Some(started)),
            Err(error) => return Err(error.into()),
        }
    }
    match refusal {
        Some(started) if issued.is_empty() => Err(started.into()),
        _ => Ok(issued),
    }
}

/// A second child must never start beside the first.
fn refuse_if_started(context: &Context, turn: &Turn) -> Result<()> {
    let state = &context.state;
    let has_child = activity::observe(context).turns.get(&turn.id.number).is_some_and(|seen| seen.has_child);
    // One of several reviewers cannot be dispatched afresh by itself.
    if turn.phase == Phase::Excused && turn.intent.panel.is_none() || !has_child {
        let id = turn.checkout();
        let (baseline, now) = checkout::observe(context, &id, &state.checkout(&id)?.baseline)?;
        if Drift::between(&*checkout::open(context, &id)?, &state.policy.free, &baseline, &now)?.is_none() {
            return Ok(());
        }
        // `next` takes no snapshot, so it needs the sign that this one has found.
        context.frame()?.write(&Frame::marker(turn.id), b"")?;
    }
    let (role, ticket, age) = (turn.id.role, state.ticket(turn.id), text::age(Timestamp::now().since(turn.opened_at)));
    let token = if turn.id.writes() { Token::BuilderLeaseConflict } else { Token::TurnOpen };
    Err(Error::new(token, format!("the {role}'s turn {ticket} began {age} ago, and its child has started"))
        .with("role", role)
        .with("ticket", ticket))
}
