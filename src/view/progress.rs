//! How far a plan run has come.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::{
    base::{
        Tier,
        text::{self, count, or_unknown},
    },
    kernel::{Delegation, Finding},
    protocol::plan::{Run, TaskStatus},
};

/// A plan run's tasks and open findings.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    tasks: Vec<TaskRow>,
    open_findings: Vec<Finding>,
}

/// A task, and how many fix rounds it has taken.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TaskRow {
    id: String,
    title: String,
    implementer_tier: Option<Tier>,
    status: TaskStatus,
    fix_rounds: u32,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    review_skipped: bool,
}

impl Progress {
    pub fn of(run: &Run, delegation: &Delegation) -> Self {
        let current = run.task().map(|task| &task.id);
        let rows = run.stored_plan.tasks.iter().map(|task| TaskRow {
            id: task.id.clone(),
            title: task.title.clone(),
            implementer_tier: task.tier,
            status: task.status,
            review_skipped: task.unreviewed,
            fix_rounds: if current == Some(&task.id) { run.progress.fix_round } else { task.fix_rounds },
        });
        Self { tasks: rows.collect(), open_findings: delegation.open_findings().cloned().collect() }
    }

    pub fn headline(&self) -> String {
        let with = |status| self.tasks.iter().filter(|task| task.status == status).count();
        let (complete, pending) = (with(TaskStatus::Complete), with(TaskStatus::Pending));
        format!(
            "{complete} of {} complete, {}.",
            count(complete + pending, "task"),
            count(self.open_findings.len(), "open finding")
        )
    }
}

impl Display for Progress {
    /// A long plan shows only the tasks around the one in hand.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 20;
        writeln!(f, "{}", self.headline())?;
        let current = self.tasks.iter().position(|task| task.status == TaskStatus::Pending).unwrap_or(self.tasks.len());
        let first = current.saturating_sub(SHOWN / 2).min(self.tasks.len().saturating_sub(SHOWN));
        for (at, task) in self.tasks.iter().enumerate().skip(first).take(SHOWN) {
            let rounds = match task.fix_rounds {
                0 if task.review_skipped => " (review skipped by the policy)".into(),
                0 => String::new(),
                rounds => format!(" ({})", count(rounds as usize, "fix round")),
            };
            let mark = if at == current { '>' } else { ' ' };
            let (status, tier) = (task.status.to_string(), or_unknown(task.implementer_tier));
            writeln!(f, "{mark} {:<6} {status:<9} {tier:<9} {}{rounds}", task.id, task.title)?;
        }
        for finding in &self.open_findings {
            writeln!(f, "  {}", text::one_line(&finding.to_string(), 160))?;
        }
        Ok(())
    }
}
