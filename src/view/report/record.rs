//! What happened on the way: who took part, the tasks, the violations and the rulings.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::{
    base::{Name, Oid, RepoPath, Timestamp, ViolationId, text},
    kernel::{Authority, Delegation, Fact, Model, ViolationStatus},
    protocol::plan::TaskStatus,
    view::{
        progress::Progress,
        timeline::{Timeline, TurnSummary},
        tone::Tone,
    },
};

/// The turns that one model played in one role.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RoleRow {
    pub role: String,
    pub writes: bool,
    #[serde(flatten)]
    pub model: Model,
    pub sessions: BTreeSet<Name>,
    pub turns: usize,
    /// Unknown if that of any of them is.
    pub duration_ms: Option<u64>,
}

impl RoleRow {
    pub(super) fn all<'a>(turns: impl IntoIterator<Item = &'a TurnSummary>) -> Vec<Self> {
        let mut rows = Vec::<Self>::new();
        for turn in turns {
            let (role, model, writes) = (turn.who(), turn.model.clone(), turn.writes());
            let at = rows.iter().position(|known| known.role == role && known.model == model);
            let at = at.unwrap_or_else(|| {
                rows.push(Self { role, writes, model, sessions: BTreeSet::new(), turns: 0, duration_ms: Some(0) });
                rows.len() - 1
            });
            let row = &mut rows[at];
            row.sessions.extend(turn.session_id.clone());
            row.turns += 1;
            row.duration_ms = row.duration_ms.zip(turn.duration_ms).map(|(sum, one)| sum.saturating_add(one));
        }
        rows
    }

    /// `title`, which says "host-attested" only if that holds for the model of each row.
    pub fn heading(title: &str, rows: &[Self]) -> String {
        let is_attested = rows.iter().all(|row| row.model.may_be_called_attested());
        if is_attested { format!("{title} (host-attested)") } else { title.into() }
    }

    pub fn only_session(&self) -> Option<&Name> {
        self.sessions.first().filter(|_| self.sessions.len() == 1)
    }

    pub fn session_count(&self) -> String {
        match self.sessions.len() {
            0 => "?".into(),
            count => text::count(count, "session"),
        }
    }
}

/// Of a plan or of a crew.
#[derive(Clone, Serialize)]
pub struct TaskRow {
    pub id: String,
    pub title: String,
    pub status: TaskStatus,
}

impl TaskRow {
    pub(super) fn all(state: &Delegation) -> Vec<Self> {
        let planned = state.plan().into_iter().flat_map(|run| Progress::of(run, state).tasks);
        let planned = planned.map(|task| Self { id: task.id, title: task.title, status: task.status });
        let added = state.crew().into_iter().flat_map(|crew| &crew.tasks).map(|task| Self {
            id: task.id.to_string(),
            title: task.title.clone(),
            status: if task.done { TaskStatus::Complete } else { TaskStatus::Pending },
        });
        planned.chain(added).collect()
    }

    pub fn tone(&self) -> Tone {
        match self.status {
            TaskStatus::Complete => Tone::Good,
            TaskStatus::Deferred | TaskStatus::Dropped => Tone::Wary,
            TaskStatus::Pending | TaskStatus::Skipped => Tone::Quiet,
        }
    }
}

/// A violation, and who made it.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ViolationRow {
    pub violation_id: ViolationId,
    pub turn: u32,
    pub by: String,
    pub status: ViolationStatus,
    pub detail: String,
    pub paths: Vec<RepoPath>,
    pub commits: Vec<Oid>,
}

impl ViolationRow {
    pub(super) fn all(timeline: &Timeline) -> Vec<Self> {
        let row = |fact: &Fact| {
            let (details, detail) = fact.violation()?;
            let violation = timeline.state.violation(&details.id)?;
            // A violation that outlived a sync is of a turn that this record does not have.
            let (who, paths) = match fact {
                Fact::Blocked(blocked) => (timeline.turn(violation.turn.number)?.who(), blocked.paths.clone()),
                _ => (violation.turn.role.to_string(), Vec::new()),
            };
            Some(Self {
                violation_id: details.id.clone(),
                turn: violation.turn.number,
                by: match details.members.len() {
                    2.. => format!("one of {}", text::list(&details.members)),
                    _ if details.inferred => format!("{who} (inferred)"),
                    _ => who,
                },
                status: violation.status,
                detail: detail.into(),
                paths,
                commits: details.commits.clone(),
            })
        };
        timeline.events.iter().filter_map(|event| row(&event.fact)).collect()
    }
}

/// A ruling, or the owner's word at the end.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RulingRow {
    pub at: Timestamp,
    pub decision: String,
    /// Unknown for `recover`.
    pub by: Option<Authority>,
    pub reason: String,
    /// The decision is the owner's to make, and somebody else is recorded.
    pub lacks_owner: bool,
    /// `step` made it in an unattended run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub provisional: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
}

impl RulingRow {
    pub(super) fn all(timeline: &Timeline) -> Vec<Self> {
        let mut rows = Vec::new();
        for event in &timeline.events {
            let (decision, ruling, reason) = match &event.fact {
                Fact::Ruled(ruling) => (ruling.decision.to_string(), Some(ruling), &ruling.reason),
                Fact::Recovered { reason } => ("recover".into(), None, reason),
                _ => continue,
            };
            rows.push(Self {
                at: event.at,
                decision,
                by: ruling.map(|it| it.by),
                reason: reason.clone(),
                lacks_owner: ruling
                    .is_some_and(|it| it.decision.needs_owner() && it.by != Authority::Owner && !it.provisional),
                provisional: ruling.is_some_and(|it| it.provisional),
                task: ruling.and_then(|it| it.task.clone()),
            });
        }
        rows
    }

    pub fn who(&self) -> String {
        let remark = match self {
            Self { provisional: true, .. } => ", provisionally",
            Self { lacks_owner: true, .. } => ", not the owner",
            _ => "",
        };
        let task = self.task.as_ref().map(|task| format!(" (task {task})")).unwrap_or_default();
        text::or_unknown(self.by) + remark + &task
    }
}
