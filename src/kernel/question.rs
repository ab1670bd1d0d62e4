//! What can go on by itself, and what waits for somebody's decision.

use serde::Serialize;

use super::{Activity, Block, CheckoutId, Delegation, Slot, Step, Turn};
use crate::base::{Action, Decision, Next, Token};

/// Something that `step` may not decide.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    /// None where it is about the whole delegation.
    pub task: Option<String>,
    pub why: String,
    /// Each answers it in another way. The first is the usual one.
    pub commands: Vec<String>,
    /// If not, the supervisor may decide it.
    pub needs_owner: bool,
    #[serde(skip)]
    action: Action,
}

impl Question {
    pub fn new(task: Option<&String>, Next { action, command, why, needs_owner }: Next) -> Self {
        Self { task: task.cloned(), why, commands: Vec::from_iter(command), needs_owner, action }
    }

    /// Adds another way to answer it.
    pub fn or(mut self, answer: Next) -> Self {
        self.commands.extend(answer.command);
        self
    }

    /// Asks it in the words of `next`. Its other answers stay only if the usual one does.
    pub fn put_as(&mut self, next: Next) {
        let answers = std::mem::take(&mut self.commands);
        *self = Self::new(self.task.as_ref(), next);
        if answers.first() == self.commands.first() {
            self.commands = answers;
        }
    }

    pub fn as_next(&self) -> Next {
        let command = self.commands.first().cloned();
        Next { action: self.action, command, why: self.why.clone(), needs_owner: self.needs_owner }
    }
}

impl Delegation {
    /// Everything that holds up some work until it is answered.
    pub fn questions(&self) -> Vec<Question> {
        if self.ending.is_some() {
            return Vec::new();
        }
        let checkouts = std::iter::once(&self.main).chain(self.open_lanes());
        let blocks = checkouts.filter_map(|checkout| self.block_in(&checkout.id));
        let mut questions = Vec::from_iter(blocks.filter_map(|block| self.question_on(block)));
        for slot in self.waiting_slots().iter().filter(|slot| self.protocol.assignment(self, slot).needs_context) {
            let lane = CheckoutId::from(slot.lane.as_ref());
            if !self.awaits_ruling(&lane) {
                questions.push(Question::new(self.task_in(&lane), self.give_context(slot)));
            }
        }
        questions.extend(self.protocol.questions(self));
        questions
    }

    fn question_on(&self, block: &Block) -> Option<Question> {
        let task = self.task_in(&block.checkout);
        let mut question = Question::new(task, self.ruling_for(block)?);
        let answers: &[(Decision, &str)] = match block.cause.reason {
            Token::RoleWriteViolation | Token::UnattributedChange | Token::EvaluationStale => {
                &[(Decision::Revert, "the change is not wanted"), (Decision::Accept, "the owner stands behind it")]
            }
            Token::ChildLost | Token::HostSpawnFailed if task.is_some() => &[(Decision::Defer, "its child was lost")],
            _ => &[],
        };
        for (decision, reason) in answers {
            if !question.commands.iter().any(|line| line.contains(&format!(" rule {decision} "))) {
                question = question.or(self.ruling_on(task, *decision, reason, String::new()));
            }
        }
        Some(question)
    }

    pub fn awaits_ruling(&self, id: &CheckoutId) -> bool {
        self.block_in(id).is_some_and(|block| self.ruling_for(block).is_some())
    }

    /// The open turns that no block has stopped.
    pub fn turns_at_work(&self) -> impl Iterator<Item = &Turn> {
        self.open_turns().filter(|turn| self.block_stopping(turn).is_none())
    }

    /// The slots that are due, and need neither a ruling nor an answer first. A change between turns may have been undone.
    pub fn slots_to_dispatch(&self) -> Vec<Slot> {
        let mut slots = self.waiting_slots();
        slots.retain(|slot| {
            self.block_on_everybody(&slot.lane.as_ref().into()).is_none()
                && !self.protocol.assignment(self, slot).needs_context
        });
        slots
    }

    /// One lane's question must not keep the supervisor from the others, so the owner is asked last.
    pub(super) fn next_in_lanes(&self, activity: &Activity) -> Option<Next> {
        let most_urgent = self.turns_at_work().min_by_key(|turn| self.step_for(turn, activity.of(turn)));
        let step = most_urgent.map(|turn| self.step_for(turn, activity.of(turn)));
        let can_validate = |turn: &Turn| step == Some(Step::Validate) && self.knows_child(turn, activity.of(turn));
        if most_urgent.is_some_and(can_validate) || self.has_mechanical_work() {
            let why = "There is work that needs no decision. Start each child that this prints.";
            return Some(self.command(Action::Step).because(why));
        }
        let questions = self.questions();
        let supervisors =
            questions.iter().find(|question| !question.needs_owner && step.is_none_or(|it| it == Step::Wait));
        let of_turn = || most_urgent.map(|turn| self.next_for(turn, activity.of(turn)));
        supervisors.map(Question::as_next).or_else(of_turn).or_else(|| questions.first().map(Question::as_next))
    }

    fn has_mechanical_work(&self) -> bool {
        let is_free = |lane: Option<&_>| !self.awaits_ruling(&lane.into());
        let can_integrate = is_free(None) && self.protocol.to_integrate(self).iter().any(|lane| is_free(Some(lane)));
        can_integrate
            || self.slots_to_dispatch().iter().any(|slot| is_free(slot.lane.as_ref()))
            || self.protocol.lane_to_open(self).is_some()
            || !self.protocol.provisional_rulings(self).is_empty()
    }
}
