//! A written plan, one task at a time or several in lanes: implement, review, fix, then a final review.

mod amend;
mod concerns;
mod decide;
mod in_hand;
mod lanes;
mod questions;
mod report;
mod reschedule;
mod rules;
mod run;
mod schedule;
mod stop;
pub mod table;
#[cfg(test)]
mod tests;
mod unattended;

use serde::Serialize;

use crate::{
    base::{Decision, Error, Role, Tier, Token},
    kernel::{Authority, Delegation, LaneName, Outcome, Protocol, RulingRequest},
};

pub use in_hand::InHand;
pub use lanes::{Lane, Parallel};
pub use report::{Concern, ConcernKind, Report, SHORTENED, WorkStatus};
pub use run::{
    CurrentTask, Decided, MAX_CONTEXT_ATTEMPTS, MAX_FIX_ROUNDS, Run, RunProgress, StoredPlan, Task, TaskStatus,
};
pub use schedule::Schedule;
pub use table::{Move, Phase};

fn writes(role: Role) -> bool {
    matches!(role, Role::Implementer | Role::Fixer | Role::Integrator | Role::FinalFixer)
}

/// None for a role that is not a plan's.
pub fn tier_for(role: Role, implementer: Tier, fix_round: u32) -> Option<Tier> {
    match role {
        Role::Implementer => Some(implementer),
        Role::TaskReviewer | Role::ReReviewer | Role::Integrator => Some(implementer.up(1).max(Tier::Standard)),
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

impl InHand<'_> {
    fn position(self, delegation: &Delegation) -> Position {
        let RunProgress { context_attempts, fix_round, .. } = self.progress;
        Position {
            phase: self.phase(delegation),
            task: self.task.map(|task| task.id.clone()),
            context_attempts,
            fix_round,
        }
    }
}

impl Run {
    pub fn phase(&self, delegation: &Delegation) -> Phase {
        self.position(delegation).phase
    }

    /// With lanes, that of the first that is at work. If none is or can be, the run waits for a ruling.
    pub fn position(&self, delegation: &Delegation) -> Position {
        let is_moving = |work: &InHand<'_>| !work.is_stuck() && !delegation.awaits_ruling(&work.checkout());
        let lane = self.at_work().into_iter().min_by_key(|work| !is_moving(work));
        let work = lane.filter(|_| delegation.ending.is_none()).unwrap_or_else(|| self.in_main());
        let phase = match delegation.ending.as_ref().map(|ending| ending.outcome) {
            Some(Outcome::Abandoned) => Phase::Abandoned,
            Some(_) if self.progress.phase.is_terminal() => self.progress.phase,
            Some(_) => work.blocked_phase(),
            None if !self.runs_in_lanes() || lane.as_ref().is_some_and(is_moving) => work.phase(delegation),
            None if self.lane_to_open(delegation).is_some() => Phase::WorkspaceReady,
            None if lane.is_none() || work.progress.phase == Phase::TaskBlocked => Phase::RulingRequired,
            None => work.phase(delegation),
        };
        Position { phase, ..work.position(delegation) }
    }

    /// That of one lane, while the run is still at it.
    pub fn position_in(&self, delegation: &Delegation, lane: Option<&LaneName>) -> Position {
        match lane.and_then(|name| self.lane(name)).filter(|_| delegation.ending.is_none()) {
            Some(lane) => self.in_lane(lane).position(delegation),
            None => self.position(delegation),
        }
    }

    /// Whether a move that the phase allows has anything to act on.
    fn is_applicable(&self, delegation: &Delegation, by: Move) -> bool {
        let proceed = RulingRequest::new(Decision::Proceed, Authority::Owner, String::new());
        match by {
            Move::Attest | Move::Validate | Move::Lost => delegation.open_turns().next().is_some(),
            Move::Rule(Decision::Accept | Decision::Revert) => {
                delegation.blocks.iter().any(|block| delegation.ruling_target(&block.checkout).is_ok())
            }
            Move::Rule(Decision::Retry) => delegation.checkouts().any(|it| delegation.retry(&it.id).is_ok()),
            Move::Rule(Decision::Defer | Decision::Resume | Decision::Drop) => self.runs_in_lanes(),
            Move::Rule(Decision::Proceed) => {
                self.work_to_rule_on(&proceed).is_ok_and(|work| work.ruling(delegation, &proceed).is_ok())
            }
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
