//! A plan run's state, and how recorded facts change it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Concern, Lane, Parallel, Phase, Report, SHORTENED};
use crate::{
    base::{Artifact, DelegationId, Name, Oid, Role, Tier, text},
    kernel::{
        BadEvent, Delegation, Fact, Finding, FindingChanges, FindingStatus, KernelEffect, LaneName, ProtocolEvent,
        Publication, TurnRef,
    },
    parse::plan::{
        Dialect, Plan,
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
    /// None for a run that is strictly serial, in the main checkout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parallel: Option<Parallel>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lanes: Vec<Lane>,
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
    /// `text` is that of its file.
    pub fn read<'a>(&self, text: &'a str) -> Plan<'a> {
        Plan::as_stored(text, &self.dialect, &Vec::from_iter(self.tasks.iter().map(|task| task.id.as_str())))
    }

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
    /// Why it is deferred or dropped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// The answers that came with `rule resume`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub context: Vec<Artifact>,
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

    /// A release that passed over these keys would hold the task to other rules.
    pub(super) fn needs_format_2(&self) -> bool {
        self.expect_red || self.for_owner
    }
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
    /// Set aside until the owner rules on it.
    Deferred,
    /// Left out by a ruling.
    Dropped,
}

impl TaskStatus {
    pub fn is_done(self) -> bool {
        matches!(self, Self::Complete | Self::Skipped)
    }

    pub fn is_unfinished(self) -> bool {
        matches!(self, Self::Pending | Self::Deferred)
    }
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lane: Option<LaneName>,
    #[serde(flatten)]
    pub progress: RunProgress,
    #[serde(flatten)]
    pub findings: FindingChanges,
    /// The task has passed, with this note for later ones.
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
        (self.completes.is_some() && self.lane.is_none()).then_some(KernelEffect::SettleTurns)
    }

    fn findings(&self) -> Option<&FindingChanges> {
        Some(&self.findings)
    }

    fn version(&self) -> u32 {
        let withdraws = self.findings.closed.iter().any(|(_, status)| *status == FindingStatus::Withdrawn);
        let has_new_tasks = self.amends.iter().flat_map(|plan| &plan.tasks).any(Task::needs_format_2);
        if withdraws || has_new_tasks || self.lane.is_some() { 2 } else { 1 }
    }
}

impl Run {
    /// The first that is unfinished. None in the final stage.
    pub fn task(&self) -> Option<&Task> {
        self.stored_plan.tasks.iter().find(|task| task.status.is_unfinished())
    }

    pub fn task_named(&self, id: &str) -> Option<&Task> {
        self.stored_plan.tasks.iter().find(|task| task.id == id)
    }

    /// The task that a turn was dispatched for.
    pub fn task_of(&self, delegation: &Delegation, turn: TurnRef) -> Option<&Task> {
        self.task_named(delegation.turn(turn.number)?.intent.task.as_ref()?)
    }

    pub(super) fn record(&mut self, fact: &Fact) -> Result<(), BadEvent> {
        match fact {
            Fact::Dispatched { turn, intent, .. } => {
                if let Some(lane) = intent.lane.as_ref().and_then(|name| self.lane_mut(name)) {
                    lane.turn = turn.number;
                }
                let (progress, current) = self.work_of(*turn);
                (progress.phase, progress.due) = (Phase::intent(turn.role), turn.role);
                current.context.extend(intent.context.clone());
            }
            Fact::ArtifactPublished { turn, publication } => self.work_of(*turn).1.add_report(*turn, publication)?,
            Fact::LaneOpened(opened) => self.open_lane(opened),
            Fact::LaneConflicted { lane, conflict } => self.note_conflict(lane, conflict),
            Fact::LaneIntegrated { lane, .. } => self.integrate(lane),
            fact if let Some(decided) = fact.protocol_event() => self.apply_decision(decided),
            fact if let Some(change) = fact.protocol_event() => self.reschedule(change),
            _ => {}
        }
        // With lanes, no decision in the main checkout ends the last task.
        if self.parallel.is_some() && self.task().is_none() && self.progress.due == Role::Implementer {
            let is_waiting =
                self.progress.phase == Phase::PreflightDecisionRequired || self.progress.phase.is_terminal();
            let phase = if is_waiting { self.progress.phase } else { Phase::TaskComplete };
            self.progress = RunProgress::starting(phase, Role::FinalReviewer);
        }
        Ok(())
    }

    fn work_of(&mut self, turn: TurnRef) -> (&mut RunProgress, &mut CurrentTask) {
        match self.lanes.iter_mut().find(|lane| lane.turn == turn.number) {
            Some(lane) => (&mut lane.progress, &mut lane.current),
            None => (&mut self.progress, &mut self.current),
        }
    }

    fn apply_decision(&mut self, decided: &Decided) {
        let task = self.stored_plan.tasks.iter_mut().find(|task| Some(&task.id) == decided.task.as_ref());
        if let Some(lane) = self.lanes.iter_mut().find(|lane| Some(&lane.name) == decided.lane.as_ref()) {
            return lane.apply_decision(task, decided);
        }
        let mut is_over = false;
        if let (Some(task), Some(_)) = (task, &decided.completes) {
            task.note_result(decided, &self.current, self.progress.fix_round);
            (task.status, is_over) = (TaskStatus::Complete, true);
        }
        let before = self.task().map(|task| task.id.clone());
        if let Some(stored_plan) = &decided.amends {
            self.stored_plan = stored_plan.clone();
        }
        if is_over || before.as_ref() != self.task().map(|task| &task.id) {
            self.current = CurrentTask::default();
        }
        self.progress = decided.progress;
    }
}

impl Task {
    /// Keeps what later tasks should know of one that has passed.
    pub(super) fn note_result(&mut self, decided: &Decided, work: &CurrentTask, fix_rounds: u32) {
        let note = decided.completes.clone().unwrap_or_default();
        let attempt = work.history.iter().rfind(|attempt| attempt.role == Role::Implementer);
        self.report = attempt.filter(|_| note.contains(SHORTENED)).map(|attempt| attempt.report.clone());
        (self.fix_rounds, self.note, self.unreviewed) = (fix_rounds, note, decided.unreviewed);
    }
}

impl CurrentTask {
    fn add_report(&mut self, turn: TurnRef, publication: &Publication) -> Result<(), BadEvent> {
        let Some(says) = &publication.says else { return Ok(()) };
        let report = Report::deserialize(says)?;
        self.history.push(Attempt { role: turn.role, report: publication.report.clone(), summary: report.summary() });
        if let Some(range) = &publication.range {
            let (from, head) = (range.from, publication.snapshot.head);
            self.work = Some((self.work.map_or(from, |(first, _)| first), head));
            self.fix = matches!(turn.role, Role::Fixer | Role::FinalFixer).then_some((from, head));
            self.concerns = report.concerns().to_vec();
        }
        Ok(())
    }
}
