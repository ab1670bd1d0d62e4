//! A written plan, one task at a time: implement, review, fix, then a final review.

mod concerns;
mod decide;
mod report;
mod rules;
mod run;
mod stop;
pub mod table;
#[cfg(test)]
mod tests;

use serde::Serialize;

use crate::{
    base::{Decision, Error, Role, Tier, Token},
    kernel::{Delegation, Outcome},
};

pub use report::{Concern, ConcernKind, Report, SHORTENED, WorkStatus};
pub use run::{
    CurrentTask, Decided, MAX_CONTEXT_ATTEMPTS, MAX_FIX_ROUNDS, Run, RunProgress, StoredPlan, Task, TaskStatus,
};
pub use table::{Move, Phase};

fn writes(role: Role) -> bool {
    matches!(role, Role::Implementer | Role::Fixer | Role::FinalFixer)
}

/// None for a role that is not a plan's.
pub fn tier_for(role: Role, implementer: Tier, fix_round: u32) -> Option<Tier> {
    match role {
        Role::Implementer => Some(implementer),
        Role::TaskReviewer | Role::ReReviewer => Some(implementer.up(1).max(Tier::Standard)),
        Role::Fixer => Some(implementer.up(fix_round.saturating_sub(3))),
        Role::FinalReviewer | Role::FinalFixer | Role::FinalReReviewer => Some(Tier::Frontier),
        _ => None,
    }
}

/// What `status` and every write say of a run.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Position {
    pub phase: Phase,
    pub task: Option<String>,
    pub context_attempts: u32,
    pub fix_round: u32,
}

impl std::fmt::Display for Position {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { phase, task, context_attempts, fix_round } = self;
        let task = task.as_ref().map_or("final stage".into(), |task| format!("task {task}"));
        write!(f, "{phase} ({task}, fix round {fix_round}, context attempts {context_attempts})")
    }
}

impl Run {
    pub fn phase(&self, delegation: &Delegation) -> Phase {
        let block = delegation.block_needing_ruling().map(|block| block.cause.reason);
        match (delegation.ending.as_ref().map(|ending| ending.outcome), block, delegation.open_turns().last()) {
            (Some(Outcome::Abandoned), ..) => Phase::Abandoned,
            (Some(_), ..) if self.progress.phase.is_terminal() => self.progress.phase,
            (Some(_), ..) => self.blocked_phase(),
            (_, Some(Token::DispatchAmbiguous), _) => Phase::DispatchAmbiguous,
            (_, Some(_), _) => Phase::RulingRequired,
            (_, _, Some(turn)) if turn.identity.is_some() => Phase::running(turn.id.role),
            _ => self.progress.phase,
        }
    }

    pub fn position(&self, delegation: &Delegation) -> Position {
        let RunProgress { context_attempts, fix_round, .. } = self.progress;
        let task = self.task().map(|task| task.id.clone());
        Position { phase: self.phase(delegation), task, context_attempts, fix_round }
    }

    /// Whether a move that the phase allows has anything to act on.
    fn is_applicable(&self, delegation: &Delegation, by: Move) -> bool {
        match by {
            Move::Attest | Move::Validate | Move::Lost => delegation.open_turns().next().is_some(),
            Move::Rule(Decision::Accept | Decision::Revert) => {
                !delegation.blocks.is_empty() && delegation.ruling_target().is_ok()
            }
            Move::Rule(Decision::Retry) => delegation.retry().is_ok(),
            Move::Rule(Decision::Widen) => !delegation.policy.scope.is_empty(),
            Move::Rule(Decision::Park) => delegation.open_findings().any(|finding| !finding.is_blocking()),
            Move::Rule(Decision::ExtraWave) => self.progress.phase == Phase::RulingRequired,
            _ => true,
        }
    }

    /// Gives a refusal that is about the order of moves the plan's own token, and the legal moves.
    pub fn explain(&self, delegation: &Delegation, error: Error) -> Error {
        let about_order = [
            Token::IllegalTransition,
            Token::StageOutOfOrder,
            Token::NothingToRule,
            Token::NoOpenTurn,
            Token::DispatchAmbiguous,
        ];
        if !about_order.contains(&error.token) {
            return error;
        }
        let phase = self.phase(delegation);
        let mut legal = table::legal_moves(phase);
        legal.retain(|by| self.is_applicable(delegation, *by));
        let legal: Vec<_> = legal.iter().map(Move::to_string).collect();
        let detail =
            format!("{} (the phase is {phase}, where the legal moves are: {})", error.detail, legal.join(", "));
        error.reworded(Token::IllegalTransition, detail).with("legal", legal)
    }
}
