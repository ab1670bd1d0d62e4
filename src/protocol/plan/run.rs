//! A plan run's state, and how recorded facts change it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Concern, Phase, Report, SHORTENED};
use crate::{
    base::{Artifact, DelegationId, Name, Oid, Role, Tier, text},
    kernel::{
        BadEvent, Delegation, Fact, Finding, FindingChanges, FindingStatus, KernelEffect, ProtocolEvent, TurnRef,
    },
    parse::plan::{
        Dialect,
        needs::{Needs, Node},
    },
};

pub const MAX_FIX_ROUNDS: u32 = 5;
pub const MAX_CONTEXT_ATTEMPTS: u32 = 3;

/// A plan run: its tasks, and where it stands.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    #[serde(flatten)]
    pub stored_plan: StoredPlan,
    /// The preset's host and models. A host that dispatches by tier needs neither.
    pub host_id: Option<Name>,
    pub models: BTreeMap<Tier, Name>,
    pub predecessor: Option<DelegationId>,
    /// Why the worktree needed a decision at the start.
    pub preflight: Option<String>,
    #[serde(flatten)]
    pub progress: RunProgress,
    /// Those of the run that this one continues, as they were when it began.
    #[serde(rename = "findings")]
    pub inherited_findings: Vec<Finding>,
    /// What concerns only the task in hand, or the final review.
    #[serde(rename = "bench")]
    pub current: CurrentTask,
}

/// The plan as the run keeps it, whatever happens to its file.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredPlan {
    #[serde(rename = "plan")]
    pub file: Artifact,
    pub dialect: Dialect,
    pub tasks: Vec<Task>,
}

impl StoredPlan {
    /// What each task waits for, by its place in `tasks`.
    pub fn needs(&self) -> Needs {
        Needs::of(self.tasks.iter().map(|task| Node {
            id: &task.id,
            needs: task.needs.as_deref(),
            is_done: matches!(task.status, TaskStatus::Complete | TaskStatus::Skipped),
        }))
    }
}

/// One task of the plan.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: String,
    pub title: String,
    pub tier: Option<Tier>,
    pub digest: String,
    pub status: TaskStatus,
    #[serde(default)]
    pub fix_rounds: u32,
    /// What its implementer said, for later tasks' briefs.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub note: String,
    /// Its implementer's report, where the note is only a part of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<Artifact>,
    /// It is complete with no review of its own, since the policy asks for none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unreviewed: bool,
    /// None for a task that says nothing, and so needs every earlier one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs: Option<Vec<String>>,
    /// The files that it lists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// It writes tests that should fail.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub expect_red: bool,
    /// It is a check that the owner makes, and no work for an implementer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub for_owner: bool,
}

impl Task {
    pub const UNREVIEWED: &str = "its review is skipped, since the policy asks for none on its paths";
}

/// How far a task has come.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskStatus {
    Pending,
    Complete,
    /// Ticked before the run began.
    Skipped,
}

/// Where the run stands between turns.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunProgress {
    pub phase: Phase,
    /// Whose turn comes next, or would if the run went on.
    pub due: Role,
    pub context_attempts: u32,
    /// In the final stage, the wave.
    pub fix_round: u32,
}

impl RunProgress {
    /// With every counter at zero.
    pub fn starting(phase: Phase, due: Role) -> Self {
        Self { phase, due, context_attempts: 0, fix_round: 0 }
    }
}

/// What has been done on the task in hand, or in the final stage.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CurrentTask {
    /// The task's commits, and the latest fix's.
    pub work: Option<(Oid, Oid)>,
    pub fix: Option<(Oid, Oid)>,
    pub context: Vec<Artifact>,
    pub history: Vec<Attempt>,
    pub concerns: Vec<Concern>,
}

/// An earlier report on the work in hand.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub role: Role,
    pub report: Artifact,
    pub summary: String,
}

/// What a report or a ruling means for the run, spelled out so that replaying it needs no rule.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decided {
    /// The task that it is about.
    pub task: Option<String>,
    #[serde(flatten)]
    pub progress: RunProgress,
    #[serde(flatten)]
    pub findings: FindingChanges,
    /// The task is complete, with this note for later ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub completes: Option<String>,
    /// See [`Task::unreviewed`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unreviewed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub amends: Option<StoredPlan>,
}

#[typetag::serde(name = "delta:plan_decided")]
impl ProtocolEvent for Decided {
    fn describe(&self) -> String {
        let subject = self.task.as_ref().map_or("the run".into(), |task| format!("task {task}"));
        let mut parts = vec![format!("{subject} is at {}", self.progress.phase)];
        if self.unreviewed {
            parts.push(Task::UNREVIEWED.into());
        }
        if let Some(stored_plan) = &self.amends {
            parts.push(format!("the plan now has {}", text::count(stored_plan.tasks.len(), "task")));
        }
        if !self.findings.raised.is_empty() {
            let raised = self.findings.raised.iter().map(|it| format!("{} ({})", it.id, it.observation.severity));
            parts.push(format!("raised {}", text::list(raised)));
        }
        if !self.findings.closed.is_empty() {
            parts.push(text::list(self.findings.closed.iter().map(|(id, status)| format!("{id} {status}"))));
        }
        if self.progress.fix_round > 0 {
            parts.push(format!("fix round {}", self.progress.fix_round));
        }
        parts.join("; ")
    }

    fn artifacts(&self) -> Vec<&Artifact> {
        self.amends.iter().map(|stored_plan| &stored_plan.file).collect()
    }

    fn effect(&self) -> Option<KernelEffect<'_>> {
        self.completes.as_ref().map(|_| KernelEffect::SettleTurns)
    }

    fn findings(&self) -> Option<&FindingChanges> {
        Some(&self.findings)
    }

    fn version(&self) -> u32 {
        if self.findings.closed.iter().any(|(_, status)| *status == FindingStatus::Withdrawn) { 2 } else { 1 }
    }
}

impl Run {
    /// None in the final stage.
    pub fn task(&self) -> Option<&Task> {
        self.stored_plan.tasks.iter().find(|task| task.status == TaskStatus::Pending)
    }

    /// The task that a turn was dispatched for.
    pub fn task_of(&self, delegation: &Delegation, turn: TurnRef) -> Option<&Task> {
        let id = delegation.turn(turn.number)?.intent.task.as_ref()?;
        self.stored_plan.tasks.iter().find(|task| task.id == *id)
    }

    /// The open findings of the task in hand, or all of them in the final stage.
    pub fn current_findings<'a>(&'a self, delegation: &'a Delegation) -> impl Iterator<Item = &'a Finding> {
        let task = self.task().map(|task| &task.id);
        delegation.open_findings().filter(move |finding| task.is_none() || finding.task.as_ref() == task)
    }

    /// What a fixer must fix and a re-reviewer must judge: the blocking findings, or else the minor
    /// ones for which a review failed.
    pub fn given_findings<'a>(&'a self, delegation: &'a Delegation) -> Vec<&'a Finding> {
        let has_blocking = self.current_findings(delegation).any(Finding::is_blocking);
        self.current_findings(delegation).filter(|finding| finding.is_blocking() || !has_blocking).collect()
    }

    pub(super) fn record(&mut self, fact: &Fact) -> Result<(), BadEvent> {
        match fact {
            Fact::Dispatched { turn, intent, .. } => {
                (self.progress.phase, self.progress.due) = (Phase::intent(turn.role), turn.role);
                self.current.context.extend(intent.context.clone());
            }
            Fact::ArtifactPublished { turn, publication } => {
                let Some(says) = &publication.says else { return Ok(()) };
                let report = Report::deserialize(says)?;
                let current = &mut self.current;
                let summary = report.summary();
                current.history.push(Attempt { role: turn.role, report: publication.report.clone(), summary });
                if let Some(range) = &publication.range {
                    let (from, head) = (range.from, publication.snapshot.head);
                    current.work = Some((current.work.map_or(from, |(first, _)| first), head));
                    current.fix = (turn.role != Role::Implementer).then_some((from, head));
                    current.concerns = report.concerns().to_vec();
                }
            }
            fact if let Some(decided) = fact.protocol_event() => self.apply_decision(decided),
            _ => {}
        }
        Ok(())
    }

    fn apply_decision(&mut self, decided: &Decided) {
        let before = self.task().map(|task| task.id.clone());
        let finished = self.stored_plan.tasks.iter_mut().find(|task| Some(&task.id) == decided.task.as_ref());
        if let (Some(task), Some(note)) = (finished, &decided.completes) {
            (task.status, task.fix_rounds, task.note) = (TaskStatus::Complete, self.progress.fix_round, note.clone());
            let attempt = self.current.history.iter().rfind(|attempt| attempt.role == Role::Implementer);
            task.unreviewed = decided.unreviewed;
            task.report = attempt.filter(|_| note.contains(SHORTENED)).map(|attempt| attempt.report.clone());
        }
        if let Some(stored_plan) = &decided.amends {
            self.stored_plan = stored_plan.clone();
        }
        if before.as_ref() != self.task().map(|task| &task.id) {
            self.current = CurrentTask::default();
        }
        self.progress = decided.progress;
    }
}
