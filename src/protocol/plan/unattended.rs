//! The rulings that `step` makes in a run that nobody attends. None of them lets anything past a gate.

use super::{InHand, Phase};
use crate::{
    base::{Decision, Token, text},
    kernel::{Authority, Block, Delegation, RulingRequest},
};

/// How often a task is dispatched afresh after a violation, and how often after a lost child.
const MAX_SECOND_CHANCES: usize = 2;

impl InHand<'_> {
    pub(super) fn provisional_ruling(self, delegation: &Delegation) -> Option<RulingRequest> {
        let (decision, reason) = self.decide_alone(delegation)?;
        let mut request = RulingRequest::new(decision, Authority::Supervisor, reason);
        (request.provisional, request.task) = (true, self.task_to_name().cloned());
        if decision == Decision::Park {
            request.findings = delegation.open_findings().map(|finding| finding.id).collect();
        }
        Some(request)
    }

    fn decide_alone(self, delegation: &Delegation) -> Option<(Decision, String)> {
        let id = self.checkout();
        if delegation.awaits_ruling(&id) {
            return self.answer_block(delegation, delegation.block_in(&id)?);
        }
        if delegation.open_turns_in(&id).next().is_some() {
            return None;
        }
        let reverts = self.times_ruled(delegation, Decision::Revert);
        match self.progress.phase {
            _ if self.lane.is_some() && reverts > MAX_SECOND_CHANCES => {
                Some((Decision::Defer, format!("{reverts} changes that no role was allowed to make were reverted")))
            }
            Phase::TaskBlocked | Phase::ContextRequired if self.lane.is_some() => {
                Some((Decision::Defer, text::or_unknown(self.why_stopped(delegation))))
            }
            Phase::ConcernDecisionRequired => {
                Some((Decision::Proceed, format!("the {}; that is put to the reviewer", self.concern())))
            }
            _ if self.lane.is_none() && self.run.awaits_parking(delegation) => {
                let left = Vec::from_iter(delegation.open_findings().map(|finding| finding.id));
                (!left.is_empty())
                    .then(|| (Decision::Park, format!("only Minor findings are left: {}", text::list(left))))
            }
            _ => None,
        }
    }

    /// In the final stage there is no task to defer, and a change in the main checkout may be the owner's.
    fn answer_block(self, delegation: &Delegation, block: &Block) -> Option<(Decision, String)> {
        let (detail, is_lane) = (text::one_line(&block.cause.detail, 300), self.lane.is_some());
        let has_chance = |decision| self.times_ruled(delegation, decision) < MAX_SECOND_CHANCES;
        match block.cause.reason {
            Token::RoleWriteViolation | Token::UnattributedChange if is_lane => Some((Decision::Revert, detail)),
            Token::RoleWriteViolation if has_chance(Decision::Revert) && !delegation.ruling_for(block)?.needs_owner => {
                Some((Decision::Revert, detail))
            }
            Token::ChildLost | Token::HostSpawnFailed if has_chance(Decision::Retry) => Some((Decision::Retry, detail)),
            Token::ChildLost | Token::HostSpawnFailed if is_lane => {
                Some((Decision::Defer, format!("{detail}, after {MAX_SECOND_CHANCES} retries")))
            }
            _ => None,
        }
    }

    /// Since the task was last deferred.
    fn times_ruled(self, delegation: &Delegation, decision: Decision) -> usize {
        let own = delegation.provisional.iter().rev().filter(|ruling| ruling.task.as_ref() == self.task_to_name());
        own.take_while(|ruling| ruling.decision != Decision::Defer).filter(|ruling| ruling.decision == decision).count()
    }
}
