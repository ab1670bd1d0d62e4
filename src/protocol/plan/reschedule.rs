//! What `rule defer`, `resume` and `drop` come to.

use super::{
    Phase, Run, Schedule, Task, TaskStatus,
    lanes::{NewStatus, Rescheduled},
};
use crate::{
    base::{Decision, Error, Result, Token, text},
    kernel::{Delegation, FindingChanges, FindingStatus, RulingRequest},
};

fn refusal(why: String) -> Error {
    Error::new(Token::NothingToRule, why)
}

impl NewStatus {
    fn of(task: &Task, status: TaskStatus, why: Option<String>) -> Self {
        Self { id: task.id.clone(), status, why }
    }
}

impl Run {
    /// The task that a ruling names, which must be unfinished.
    pub(super) fn task_to_rule_on(&self, id: &str) -> Result<&Task> {
        let Some(task) = self.task_named(id) else {
            let ids = text::list(self.stored_plan.tasks.iter().map(|task| &task.id));
            return Err(Error::usage(format!("the plan has no task `{}`, only {ids}", text::one_line(id, 40))));
        };
        match task.status {
            status if status.is_unfinished() => Ok(task),
            status => Err(refusal(format!("task {id} is {status} already"))),
        }
    }

    pub(super) fn rescheduled(&self, delegation: &Delegation, request: &RulingRequest) -> Result<Rescheduled> {
        let task = self.task_to_rule_on(request.task.as_deref().unwrap_or_default())?;
        if self.parallel.is_none() {
            return Err(refusal(
                "a serial run commits each task on the run's own branch, so it can set none aside".into(),
            )
            .hint(
                "`rule amend` takes a task out of the plan. `plan start --from ID --lanes 1` continues with lanes.",
            ));
        }
        let tasks = match request.decision {
            Decision::Resume => vec![self.resumed(task)?],
            Decision::Drop => self.dropped(task, &request.reason),
            _ if task.status == TaskStatus::Deferred => {
                return Err(refusal(format!("task {} is deferred already", task.id)));
            }
            _ => vec![NewStatus::of(task, TaskStatus::Deferred, Some(request.reason.clone()))],
        };
        require_idle_lane(delegation, task)?;
        let mut findings = FindingChanges::default();
        if request.decision == Decision::Drop {
            let is_its = |id: &String| *id == task.id;
            let own = delegation.open_findings().filter(|finding| finding.task.iter().any(is_its));
            findings.closed.extend(own.map(|finding| (finding.id, FindingStatus::Dropped)));
        }
        let lane = self.lane_with(&task.id).map(|lane| lane.name.clone());
        Ok(Rescheduled { tasks, lane, context: request.context.clone(), findings })
    }

    fn resumed(&self, task: &Task) -> Result<NewStatus> {
        let lane = self.lane_with(&task.id);
        let is_stuck = lane.is_some_and(|it| matches!(it.progress.phase, Phase::TaskBlocked | Phase::ContextRequired));
        let holder = Schedule::of(self).held_up().remove(task.id.as_str()).filter(|holder| holder.id != task.id);
        match holder {
            Some(holder) if task.status != TaskStatus::Deferred => {
                Err(refusal(format!("task {} waits for task {}, so rule on that", task.id, holder.id)))
            }
            _ if task.status != TaskStatus::Deferred && !is_stuck => {
                Err(refusal(format!("task {} is not deferred", task.id)))
            }
            _ => Ok(NewStatus::of(task, TaskStatus::Pending, None)),
        }
    }

    /// A task that says it needs this one waits for a ruling of its own. One that merely came later goes on.
    fn dropped(&self, task: &Task, reason: &str) -> Vec<NewStatus> {
        let mut changes = vec![NewStatus::of(task, TaskStatus::Dropped, Some(reason.into()))];
        let lane = self.lane_with(&task.id);
        for other in self.stored_plan.tasks.iter().filter(|it| it.status.is_unfinished() && it.id != task.id) {
            let relation = if lane.is_some_and(|lane| lane.tasks.contains(&other.id)) {
                "was to be integrated with"
            } else if other.needs.iter().flatten().any(|need| *need == task.id) {
                "needs"
            } else {
                continue;
            };
            let why = format!("it {relation} task {}, which was dropped", task.id);
            changes.push(NewStatus::of(other, TaskStatus::Deferred, Some(why)));
        }
        changes
    }
}

/// A worktree is not taken from under a child, and no ruling on a task is a way past the write gate.
fn require_idle_lane(delegation: &Delegation, task: &Task) -> Result<()> {
    let Some(lane) = delegation.lane_of(&task.id) else { return Ok(()) };
    let Some(turn) = delegation.open_turns_in(&lane.id).next() else { return Ok(()) };
    let (role, id) = (turn.id.role, &task.id);
    Err(Error::new(Token::TurnOpen, format!("the {role}'s turn is open in the lane of task {id}"))
        .then(delegation.lose(turn, "Stop its child and record it as lost, then repeat the ruling.".into())))
}
