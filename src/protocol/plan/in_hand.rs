//! The work of one checkout: the task that a serial run or a lane is at, or else the final stage.

use super::{CurrentTask, Lane, MAX_FIX_ROUNDS, Phase, Run, RunProgress, Task, run::Attempt};
use crate::{
    base::Token,
    kernel::{CheckoutId, Delegation, Finding, LaneName, Turn},
};

/// Every rule about a task is written for this, so a lane and a serial run follow the same ones.
#[derive(Clone, Copy)]
pub struct InHand<'a> {
    pub run: &'a Run,
    pub lane: Option<&'a Lane>,
    /// None in the final stage.
    pub task: Option<&'a Task>,
    pub progress: RunProgress,
    pub current: &'a CurrentTask,
}

impl Run {
    pub fn in_main(&self) -> InHand<'_> {
        InHand { run: self, lane: None, task: self.task(), progress: self.progress, current: &self.current }
    }

    /// Once all its tasks have passed, a lane stays at the last.
    pub fn in_lane<'a>(&'a self, lane: &'a Lane) -> InHand<'a> {
        let tasks = || lane.tasks.iter().filter_map(|id| self.task_named(id));
        let task = tasks().find(|task| !lane.passed.contains(&task.id)).or_else(|| tasks().next_back());
        InHand { run: self, lane: Some(lane), task, progress: lane.progress, current: &lane.current }
    }

    pub fn in_hand(&self, lane: Option<&LaneName>) -> InHand<'_> {
        lane.and_then(|name| self.lane(name)).map_or_else(|| self.in_main(), |lane| self.in_lane(lane))
    }

    /// The work of each checkout in which turns are taken now.
    pub fn at_work(&self) -> Vec<InHand<'_>> {
        if self.runs_in_lanes() {
            self.lanes.iter().filter(|lane| lane.is_open).map(|lane| self.in_lane(lane)).collect()
        } else {
            vec![self.in_main()]
        }
    }
}

impl<'a> InHand<'a> {
    pub fn lane_name(self) -> Option<&'a LaneName> {
        self.lane.map(|lane| &lane.name)
    }

    pub fn checkout(self) -> CheckoutId {
        self.lane_name().into()
    }

    /// The task that a command must name to be about this work.
    pub fn task_to_name(self) -> Option<&'a String> {
        self.lane.and(self.task).map(|task| &task.id)
    }

    pub fn phase(self, delegation: &Delegation) -> Phase {
        let id = self.checkout();
        let block = delegation.blocks_in(&id).needing_ruling().map(|block| block.cause.reason);
        match (block, delegation.open_turns_in(&id).last()) {
            (Some(Token::DispatchAmbiguous), _) => Phase::DispatchAmbiguous,
            (Some(_), _) => Phase::RulingRequired,
            (_, Some(turn)) if turn.identity.is_some() => Phase::running(turn.id.role),
            _ => self.progress.phase,
        }
    }

    /// Whether a role is due, or at work.
    pub fn wants_turn(self) -> bool {
        let phase = self.progress.phase;
        let awaits_owner =
            matches!(phase, Phase::PreflightDecisionRequired | Phase::ConcernDecisionRequired | Phase::RulingRequired);
        !(awaits_owner || phase.is_terminal() || self.is_owners_task() || self.has_passed())
    }

    pub fn is_owners_task(self) -> bool {
        self.task.is_some_and(|task| task.for_owner) && self.progress.phase != Phase::PreflightDecisionRequired
    }

    /// All that a lane still needs is to be merged.
    pub fn has_passed(self) -> bool {
        self.lane.is_some_and(|lane| lane.conflict.is_none() && lane.passed.len() == lane.tasks.len())
    }

    /// The open findings of the task, or all of them in the final stage.
    pub fn current_findings(self, delegation: &'a Delegation) -> impl Iterator<Item = &'a Finding> {
        let task = self.task.map(|task| &task.id);
        delegation.open_findings().filter(move |finding| task.is_none() || finding.task.as_ref() == task)
    }

    /// What a fixer must fix and a re-reviewer must judge: the blocking findings, or else the minor
    /// ones for which a review failed.
    pub fn given_findings(self, delegation: &'a Delegation) -> Vec<&'a Finding> {
        let has_blocking = self.current_findings(delegation).any(Finding::is_blocking);
        self.current_findings(delegation).filter(|finding| finding.is_blocking() || !has_blocking).collect()
    }

    /// The latest reports on the work, less those of reviewers who are at work beside each other.
    pub fn earlier_reports(self, delegation: &Delegation) -> Vec<&'a Attempt> {
        const MAX_REPORTS: usize = 4 * MAX_FIX_ROUNDS as usize;
        let withheld =
            Vec::from_iter(delegation.sitting_panel().into_iter().filter_map(Turn::publication).map(|it| &it.report));
        let mut reports =
            Vec::from_iter(self.current.history.iter().filter(|attempt| !withheld.contains(&&attempt.report)));
        reports.split_off(reports.len().saturating_sub(MAX_REPORTS))
    }
}
