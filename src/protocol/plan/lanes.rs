//! The lanes of a run, and how recorded facts change them.

use serde::{Deserialize, Serialize};

use super::{CurrentTask, Decided, MAX_FIX_ROUNDS, Phase, Run, RunProgress, Task, TaskStatus};
use crate::{
    base::{Artifact, Oid, Role, text},
    kernel::{Conflict, FindingChanges, KernelEffect, LaneName, OpenedLane, ProtocolEvent},
};

/// How a run that is not strictly serial was asked to go.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct Parallel {
    /// How many may be at work at once.
    pub lanes: u8,
    /// `step` makes provisional rulings.
    pub unattended: bool,
}

/// A lane whose work is not yet integrated.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Lane {
    pub name: LaneName,
    /// One task, after any red ones that it turns green.
    pub tasks: Vec<String>,
    /// Those of them that have passed their review.
    pub passed: Vec<String>,
    /// If not, its work waits on its branch.
    pub is_open: bool,
    /// The commit of the run's branch that it builds on.
    pub base: Oid,
    #[serde(flatten)]
    pub progress: RunProgress,
    pub current: CurrentTask,
    /// The number of its latest turn, or 0.
    pub turn: u32,
    /// What is being resolved or reviewed, after all its tasks have passed.
    pub conflict: Option<Conflict>,
}

impl Lane {
    /// `task` is the one that the decision is about.
    pub(super) fn apply_decision(&mut self, task: Option<&mut Task>, decided: &Decided) {
        if let (Some(task), Some(_)) = (task, &decided.completes) {
            // What passes after a conflict is its resolution.
            if self.conflict.take().is_none() {
                task.note_result(decided, &self.current, self.progress.fix_round);
                self.passed.push(task.id.clone());
            }
            self.current = CurrentTask::default();
        }
        self.progress = decided.progress;
    }
}

/// A task that is set aside, taken up again or left out, spelled out so that replaying it needs no rule.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rescheduled {
    /// The first is the task that was ruled on.
    pub tasks: Vec<NewStatus>,
    /// The lane that is closed, or that may be opened again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lane: Option<LaneName>,
    /// The owner's answer, for the task that is taken up again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<Artifact>,
    #[serde(flatten)]
    pub findings: FindingChanges,
}

/// One task's part in a [`Rescheduled`].
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct NewStatus {
    pub id: String,
    pub status: TaskStatus,
    pub why: Option<String>,
}

impl Rescheduled {
    fn status(&self) -> Option<TaskStatus> {
        self.tasks.first().map(|task| task.status)
    }

    fn is_resumed(&self) -> bool {
        self.status() == Some(TaskStatus::Pending)
    }
}

#[typetag::serde(name = "delta:plan_rescheduled")]
impl ProtocolEvent for Rescheduled {
    fn describe(&self) -> String {
        text::list(self.tasks.iter().map(|task| format!("task {} is {}", task.id, task.status)))
    }

    fn artifacts(&self) -> Vec<&Artifact> {
        self.context.iter().collect()
    }

    fn effect(&self) -> Option<KernelEffect<'_>> {
        self.lane.as_ref().filter(|_| !self.is_resumed()).map(KernelEffect::Dismiss)
    }

    fn findings(&self) -> Option<&FindingChanges> {
        Some(&self.findings)
    }

    fn version(&self) -> u32 {
        2
    }
}

impl Run {
    /// Whether tasks are left, and get lanes. The final stage is always in the main checkout.
    pub fn runs_in_lanes(&self) -> bool {
        self.parallel.is_some() && self.task().is_some() && self.progress.phase != Phase::PreflightDecisionRequired
    }

    pub fn lane(&self, name: &LaneName) -> Option<&Lane> {
        self.lanes.iter().find(|lane| lane.name == *name)
    }

    pub fn lane_with(&self, task: &str) -> Option<&Lane> {
        self.lanes.iter().find(|lane| lane.tasks.iter().any(|id| id == task))
    }

    pub(super) fn lane_mut(&mut self, name: &LaneName) -> Option<&mut Lane> {
        self.lanes.iter_mut().find(|lane| lane.name == *name)
    }

    pub(super) fn open_lane(&mut self, OpenedLane { lane: new, worktree, snapshot }: &OpenedLane) {
        let (base, head) = (worktree.start, snapshot.head);
        let Some(lane) = self.lane_mut(&new.name) else {
            let progress = RunProgress::starting(Phase::WorkspaceReady, Role::Implementer);
            let (name, tasks, current) = (new.name.clone(), new.tasks.clone(), CurrentTask::default());
            return self.lanes.push(Lane {
                name,
                tasks,
                passed: Vec::new(),
                is_open: true,
                base,
                progress,
                current,
                turn: 0,
                conflict: None,
            });
        };
        // What the lane has taken in from the run's branch is not for its reviewer to judge.
        let from = lane.current.work.map(|(from, _)| from);
        let from = if lane.base == base || lane.conflict.is_some() { from } else { Some(base) };
        (lane.is_open, lane.base, lane.current.work) = (true, base, from.map(|from| (from, head)));
    }

    pub(super) fn note_conflict(&mut self, name: &LaneName, conflict: &Conflict) {
        let Some(lane) = self.lane_mut(name) else { return };
        lane.progress = RunProgress::starting(Phase::intent(Role::Integrator), Role::Integrator);
        lane.current = CurrentTask { work: Some((conflict.attempt, conflict.attempt)), ..CurrentTask::default() };
        lane.conflict = Some(conflict.clone());
    }

    pub(super) fn integrate(&mut self, name: &LaneName) {
        for lane in Vec::from_iter(self.lanes.extract_if(.., |lane| lane.name == *name)) {
            for task in self.stored_plan.tasks.iter_mut().filter(|task| lane.tasks.contains(&task.id)) {
                task.status = TaskStatus::Complete;
            }
        }
    }

    pub(super) fn reschedule(&mut self, change: &Rescheduled) {
        let mut context = change.context.clone();
        for new in &change.tasks {
            if let Some(task) = self.stored_plan.tasks.iter_mut().find(|task| task.id == new.id) {
                (task.status, task.why) = (new.status, new.why.clone());
                task.context.extend(context.take());
            }
        }
        let Some(name) = &change.lane else { return };
        if change.status() == Some(TaskStatus::Dropped) {
            return self.lanes.retain(|lane| lane.name != *name);
        }
        let Some(lane) = self.lane_mut(name) else { return };
        let RunProgress { phase, due, fix_round, .. } = lane.progress;
        if !change.is_resumed() {
            lane.is_open = false;
        } else if matches!(phase, Phase::TaskBlocked | Phase::ContextRequired) {
            let fix_round = if fix_round >= MAX_FIX_ROUNDS { 1 } else { fix_round };
            lane.progress = RunProgress { fix_round, ..RunProgress::starting(Phase::intent(due), due) };
        }
    }
}
