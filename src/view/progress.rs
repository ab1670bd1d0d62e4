//! How far a plan run has come: what is finished, what waits and why, and what was decided with nobody there.

use std::{
    collections::BTreeMap,
    fmt::{self, Display, Formatter},
};

use serde::Serialize;

use crate::{
    base::{
        Tier,
        text::{self, count, or_unknown},
    },
    kernel::{Delegation, Finding, ProvisionalRuling},
    protocol::plan::{Phase, Run, Schedule, Task, TaskStatus},
};

/// A plan run's tasks and open findings.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub tasks: Vec<TaskRow>,
    open_findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    provisional_rulings: Vec<ProvisionalRuling>,
    #[serde(skip)]
    has_lanes: bool,
}

/// A task, and where it stands.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskRow {
    pub id: String,
    pub title: String,
    implementer_tier: Option<Tier>,
    /// A task that waits for a deferred one is deferred too.
    pub status: TaskStatus,
    fix_rounds: u32,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    review_skipped: bool,
    /// Why it is deferred or dropped.
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<String>,
    /// The deferred task that it waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    waits_for: Option<String>,
    /// While a lane is at work on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<Phase>,
    /// Holds commits of it that the run's branch lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<String>,
    #[serde(skip)]
    is_in_hand: bool,
}

impl TaskRow {
    fn of(task: &Task, run: &Run, delegation: &Delegation, holder: Option<&Task>) -> Self {
        let work = run.at_work().into_iter().find(|work| work.task.is_some_and(|it| it.id == task.id));
        let waits_for = holder.map(|holder| holder.id.clone()).filter(|id| *id != task.id);
        let why = match &waits_for {
            Some(id) => Some(format!("it waits for task {id}")),
            None if holder.is_some() && task.for_owner => Some("it is the owner's own check".into()),
            None => task.why.clone(),
        };
        Self {
            id: task.id.clone(),
            title: task.title.clone(),
            implementer_tier: task.tier,
            status: if holder.is_some() { TaskStatus::Deferred } else { task.status },
            fix_rounds: work.map_or(task.fix_rounds, |work| work.progress.fix_round.max(task.fix_rounds)),
            review_skipped: task.unreviewed,
            phase: work.filter(|work| work.lane.is_some()).map(|work| work.phase(delegation)),
            branch: unmerged_branch(delegation, task),
            is_in_hand: work.is_some(),
            why,
            waits_for,
        }
    }
}

fn unmerged_branch(delegation: &Delegation, task: &Task) -> Option<String> {
    let lane = delegation.linked.iter().rfind(|lane| lane.tasks.contains(&task.id)).filter(|it| !it.is_integrated)?;
    let worktree = lane.linked_worktree.as_ref()?;
    (lane.baseline.head != worktree.start).then(|| worktree.branch.clone())
}

impl Progress {
    pub fn of(run: &Run, delegation: &Delegation) -> Self {
        let held_up = if run.runs_in_lanes() { Schedule::of(run).held_up() } else { BTreeMap::new() };
        let rows = run
            .stored_plan
            .tasks
            .iter()
            .map(|task| TaskRow::of(task, run, delegation, held_up.get(task.id.as_str()).copied()));
        Self {
            tasks: rows.collect(),
            open_findings: delegation.open_findings().cloned().collect(),
            provisional_rulings: delegation.provisional.clone(),
            has_lanes: run.parallel.is_some(),
        }
    }

    fn with(&self, status: TaskStatus) -> impl Iterator<Item = &TaskRow> {
        self.tasks.iter().filter(move |task| task.status == status)
    }

    pub fn headline(&self) -> String {
        let total = self.tasks.len() - self.with(TaskStatus::Skipped).count();
        let mut parts =
            vec![format!("{} of {} complete", self.with(TaskStatus::Complete).count(), count(total, "task"))];
        for status in [TaskStatus::Deferred, TaskStatus::Dropped] {
            parts.extend(Some(self.with(status).count()).filter(|n| *n > 0).map(|n| format!("{n} {status}")));
        }
        parts.push(count(self.open_findings.len(), "open finding"));
        parts.join(", ") + "."
    }

    /// What somebody who was away wants to know first, a line for each thing. Empty for a serial run.
    pub fn digest(&self) -> Vec<String> {
        if !self.has_lanes {
            return Vec::new();
        }
        let finished = Vec::from_iter(self.with(TaskStatus::Complete).map(|task| &task.id));
        let mut lines = vec![match finished.is_empty() {
            true => "Finished: no task yet.".into(),
            false => format!("Finished: {} ({}).", count(finished.len(), "task"), text::list(finished)),
        }];
        let set_aside = self.with(TaskStatus::Deferred).filter(|task| task.waits_for.is_none());
        lines.extend(set_aside.chain(self.with(TaskStatus::Dropped)).map(|task| self.why_not_finished(task)));
        // Why a task was deferred is said already.
        let is_said =
            |ruling: &ProvisionalRuling| self.tasks.iter().any(|task| task.why.as_ref() == Some(&ruling.reason));
        let decided = self.provisional_rulings.iter().filter(|ruling| !is_said(ruling));
        lines.extend(decided.map(|ruling| text::sentence(&format!("Decided provisionally, {ruling}"))));
        lines
    }

    fn why_not_finished(&self, task: &TaskRow) -> String {
        let heading = if task.status == TaskStatus::Dropped { "Dropped" } else { "Deferred" };
        let (title, why) = (text::one_line(&task.title, 60), or_unknown(task.why.as_ref()));
        let mut line = format!("{heading}: task {} ({title})", task.id);
        let waiting = Vec::from_iter(self.tasks.iter().filter(|other| other.waits_for.as_ref() == Some(&task.id)));
        if !waiting.is_empty() {
            line += &format!(", and with it {}", text::list(waiting.iter().map(|other| &other.id)));
        }
        let branch = task.branch.as_ref().map(|branch| format!(" Its commits are on {branch}.")).unwrap_or_default();
        format!("{line}: {}{branch}", text::sentence(&why))
    }
}

impl Display for Progress {
    /// A long plan shows only the tasks around the first in hand.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 20;
        writeln!(f, "{}", self.headline())?;
        let current = self.tasks.iter().position(|task| task.status.is_unfinished()).unwrap_or(self.tasks.len());
        let first = current.saturating_sub(SHOWN / 2).min(self.tasks.len().saturating_sub(SHOWN));
        let is_shown = |(at, task): &(usize, &TaskRow)| (first..first + SHOWN).contains(at) || task.is_in_hand;
        for (_, task) in self.tasks.iter().enumerate().filter(is_shown) {
            let rounds = match task.fix_rounds {
                0 if task.review_skipped => " (review skipped by the policy)".into(),
                0 => String::new(),
                rounds => format!(" ({})", count(rounds as usize, "fix round")),
            };
            let phase = task.phase.map(|phase| format!(" [{phase}]")).unwrap_or_default();
            let mark = if task.is_in_hand { '>' } else { ' ' };
            let (status, tier) = (task.status.to_string(), or_unknown(task.implementer_tier));
            writeln!(f, "{mark} {:<6} {status:<9} {tier:<9} {}{rounds}{phase}", task.id, task.title)?;
        }
        for finding in &self.open_findings {
            writeln!(f, "  {}", text::one_line(&finding.to_string(), 160))?;
        }
        Ok(())
    }
}
