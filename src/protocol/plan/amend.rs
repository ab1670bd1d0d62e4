//! Taking in a corrected plan, and keeping what the run has done.

use super::{Decided, Phase, Run, RunProgress, StoredPlan, Task, TaskStatus};
use crate::{
    base::{Error, Result, Role, Token},
    kernel::{CheckoutId, Delegation},
};

impl Run {
    /// `stored_plan` with the status of this run's tasks. The finished ones and those `in_hand` come first.
    pub fn keep_progress(&self, stored_plan: &StoredPlan, in_hand: &[&String]) -> Result<StoredPlan> {
        let mut rest = stored_plan.tasks.clone();
        let (mut tasks, mut faults) = (Vec::new(), Vec::new());
        for old in &self.stored_plan.tasks {
            let (id, is_finished) = (&old.id, old.status == TaskStatus::Complete);
            if !is_finished && !in_hand.contains(&id) {
                continue;
            }
            match rest.iter().position(|new| new.id == *id).map(|index| rest.remove(index)) {
                None if is_finished => faults.push(format!("task {id} is finished, so the plan must keep it")),
                None => faults.push(format!("task {id} is in hand, so the plan must keep it")),
                Some(new) if !is_finished => tasks.push(old.reworded_as(new)),
                Some(new) if new.digest == old.digest => tasks.push(old.clone()),
                Some(_) => faults
                    .push(format!("task {id} is finished, so its text must stay as it was; add a new task instead")),
            }
        }
        // Ticking a box during a run finishes nothing.
        for new in &mut rest {
            if let Some(old) = self.task_named(&new.id).filter(|old| old.status != TaskStatus::Skipped) {
                *new = old.reworded_as(new.clone());
            }
        }
        if !faults.is_empty() {
            return Err(Error::new(Token::PlanInvalid, faults.join("\n")));
        }
        tasks.extend(rest);
        // In lanes, a task that names no needs waits for those before it, so the plan's own order must stay.
        if self.parallel.is_some() {
            tasks.sort_by_cached_key(|task| stored_plan.tasks.iter().position(|new| new.id == task.id));
        }
        Ok(StoredPlan { tasks, ..stored_plan.clone() })
    }

    /// What `rule amend` comes to.
    pub fn amended(&self, delegation: &Delegation, stored_plan: &StoredPlan) -> Result<Decided> {
        let is_busy =
            delegation.open_turns().next().is_some() || delegation.block_on_everybody(&CheckoutId::Main).is_some();
        let is_started = is_busy
            || !self.current.history.is_empty()
            || delegation.turns.last().is_some_and(|turn| turn.is_unfinished());
        let in_hand = match self.parallel {
            Some(_) => Vec::from_iter(self.lanes.iter().flat_map(|lane| &lane.tasks)),
            None => Vec::from_iter(self.task().filter(|_| is_started).map(|task| &task.id)),
        };
        let stored_plan = self.keep_progress(stored_plan, &in_hand)?;
        if self.parallel.is_some() {
            stored_plan.needs().require_sound()?;
        }
        let is_rewritten = |id: &String| {
            let old = self.task_named(id).map(|old| &old.digest);
            stored_plan.tasks.iter().any(|new| new.id == *id && Some(&new.digest) != old)
        };
        let mut reviewed = delegation.open_turns().filter(|turn| !turn.id.writes()).flat_map(|turn| &turn.intent.task);
        if reviewed.any(is_rewritten) {
            let detail = "the task in hand is under review as it was; end that turn with `lost`, then amend";
            return Err(Error::new(Token::IllegalTransition, detail));
        }
        if let Some(id) = self.lanes.iter().flat_map(|lane| &lane.passed).find(|id| is_rewritten(id)) {
            let detail =
                format!("task {id} has passed its review, so its text must stay as it was; add a new task instead");
            return Err(Error::new(Token::PlanInvalid, detail));
        }
        let has_tasks = stored_plan.tasks.iter().any(|task| task.status.is_unfinished());
        let mut decided = Decided { amends: Some(stored_plan), ..self.in_main().unchanged() };
        if has_tasks != self.task().is_some() {
            if is_busy {
                let detail = "tasks cannot be added while a turn of the final stage is open";
                return Err(Error::new(Token::IllegalTransition, detail));
            }
            let due = if has_tasks { Role::Implementer } else { Role::FinalReviewer };
            let phase = if self.progress.phase == Phase::PreflightDecisionRequired {
                self.progress.phase
            } else {
                Phase::intent(due)
            };
            decided.progress = RunProgress::starting(phase, due);
        }
        Ok(decided)
    }
}

impl Task {
    /// The `new` words of a task that is not finished, with what the run knows of it.
    fn reworded_as(&self, new: Self) -> Self {
        let Self { status, fix_rounds, note, report, unreviewed, why, context, .. } = self.clone();
        Self { status, fix_rounds, note, report, unreviewed, why, context, tier: new.tier.or(self.tier), ..new }
    }
}
