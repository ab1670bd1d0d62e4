//! What happened on the way: who took part, the tasks, the findings, the violations and the rulings.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{
    base::{Decision, Name, Oid, RepoPath, Timestamp, ViolationId, text},
    kernel::{Authority, Delegation, Fact, ViolationStatus},
    protocol::plan::{Decided, Finding, FindingStatus, Recheck, Report, TaskStatus},
    view::{history::History, words::Tone},
};

/// The turns that one model played in one role.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Casting {
    pub role: String,
    pub writes: bool,
    pub model_id: Option<Name>,
    pub sessions: BTreeSet<Name>,
    pub turns: usize,
    /// Unknown if that of any of them is.
    pub duration_ms: Option<u64>,
}

impl Casting {
    pub(super) fn all(history: &History) -> Vec<Self> {
        let mut cast = Vec::<Self>::new();
        for stint in &history.stints {
            let (role, model_id, writes) = (stint.who(), stint.model_id.clone(), stint.writes());
            let at = cast.iter().position(|known| known.role == role && known.model_id == model_id);
            let at = at.unwrap_or_else(|| {
                cast.push(Self { role, writes, model_id, sessions: BTreeSet::new(), turns: 0, duration_ms: Some(0) });
                cast.len() - 1
            });
            let casting = &mut cast[at];
            casting.sessions.extend(stint.session_id.clone());
            casting.turns += 1;
            casting.duration_ms = casting.duration_ms.zip(stint.duration_ms).map(|(sum, one)| sum.saturating_add(one));
        }
        cast
    }

    pub fn only_session(&self) -> Option<&Name> {
        self.sessions.first().filter(|_| self.sessions.len() == 1)
    }

    pub fn session_count(&self) -> String {
        text::or_unknown(Some(self.sessions.len()).filter(|n| *n > 0).map(|n| text::count(n, "session")))
    }
}

/// Of a plan or of a crew.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskRow {
    pub id: String,
    pub title: String,
    pub status: TaskStatus,
}

impl TaskRow {
    pub(super) fn all(state: &Delegation) -> Vec<Self> {
        let planned = state.plan().into_iter().flat_map(|run| &run.stored_plan.tasks);
        let planned = planned.map(|task| Self { id: task.id.clone(), title: task.title.clone(), status: task.status });
        let added = state.crew().into_iter().flat_map(|crew| &crew.tasks).map(|task| Self {
            id: task.id.to_string(),
            title: task.title.clone(),
            status: if task.done { TaskStatus::Complete } else { TaskStatus::Pending },
        });
        planned.chain(added).collect()
    }

    pub fn tone(&self) -> Tone {
        if self.status == TaskStatus::Complete { Tone::Good } else { Tone::Quiet }
    }
}

/// A finding, and what each later round made of it.
#[derive(Serialize)]
pub struct Trail {
    #[serde(flatten)]
    pub finding: Finding,
    pub steps: Vec<Step>,
}

#[derive(Serialize)]
pub struct Step {
    pub what: String,
    /// None for a ruling.
    pub turn: Option<u32>,
    pub by: String,
    pub note: String,
    #[serde(skip)]
    pub tone: Tone,
}

impl Trail {
    /// Open ones first, then parked, then resolved.
    pub(super) fn all(history: &History) -> Vec<Self> {
        let mut steps = BTreeMap::<_, Vec<_>>::new();
        // A decision follows at once on the report or the ruling that it comes from.
        let (mut turn, mut by, mut reason) = (None, String::new(), String::new());
        for event in &history.events {
            match &event.fact {
                Fact::ArtifactPublished { turn: id, .. } => {
                    (turn, by, reason) = (Some(id.number), id.role.to_string(), String::new());
                }
                Fact::Ruled(ruling) => (turn, by, reason) = (None, ruling.by.to_string(), ruling.reason.clone()),
                _ => {}
            }
            let mut note = |id, what: String, note: &String, tone| {
                steps.entry(id).or_default().push(Step { what, turn, by: by.clone(), note: note.clone(), tone });
            };
            match &event.fact {
                Fact::ArtifactPublished { publication, .. }
                    if let Some(Report::Review { verdicts, .. }) = &Report::of(publication) =>
                {
                    for judged in verdicts {
                        let tone = if judged.verdict == Recheck::Resolved { Tone::Good } else { Tone::Bad };
                        let what = judged.verdict.to_string().to_lowercase().replace('_', " ");
                        note(judged.id, what, &judged.evidence, tone);
                    }
                }
                fact if let Some(decided) = fact.protocol_event::<Decided>() => {
                    decided.raised.iter().for_each(|finding| note(finding.id, "raised".into(), &reason, Tone::Quiet));
                    for (id, parked) in decided.closed.iter().filter(|(_, status)| *status == FindingStatus::Parked) {
                        note(*id, parked.to_string(), &reason, Tone::Wary);
                    }
                }
                _ => {}
            }
        }
        let findings = history.state.plan().into_iter().flat_map(|run| run.findings.iter().cloned());
        let mut trails: Vec<_> =
            findings.map(|finding| Self { steps: steps.remove(&finding.id).unwrap_or_default(), finding }).collect();
        trails.sort_by_key(|trail| std::cmp::Reverse(Tone::from(trail.finding.status)));
        trails
    }
}

/// A violation.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Incident {
    pub violation_id: ViolationId,
    pub turn: u32,
    pub by: String,
    pub status: ViolationStatus,
    pub detail: String,
    pub paths: Vec<RepoPath>,
    pub commits: Vec<Oid>,
}

impl Incident {
    pub(super) fn all(history: &History) -> Vec<Self> {
        let incident = |fact: &Fact| {
            let (details, detail) = fact.violation()?;
            let violation = history.state.violation(&details.id)?;
            // A violation that outlived a sync is of a turn that this record does not have.
            let (who, paths) = match fact {
                Fact::Blocked(blocked) => (history.stint(violation.turn.number)?.who(), blocked.paths.clone()),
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
        history.events.iter().filter_map(|event| incident(&event.fact)).collect()
    }
}

/// A ruling, or the owner's word at the end.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ruled {
    pub at: Timestamp,
    pub decision: String,
    /// Unknown for `recover`.
    pub by: Option<Authority>,
    pub reason: String,
    /// The decision is the owner's to make, and somebody else is recorded.
    pub lacks_owner: bool,
}

impl Ruled {
    pub(super) fn all(history: &History) -> Vec<Self> {
        let lacks_owner = |decision: Decision, by| decision.needs_owner() && by != Authority::Owner;
        let ruled = history.events.iter().filter_map(|event| match &event.fact {
            Fact::Ruled(ruling) => Some(Self {
                at: event.at,
                decision: ruling.decision.to_string(),
                by: Some(ruling.by),
                reason: ruling.reason.clone(),
                lacks_owner: lacks_owner(ruling.decision, ruling.by),
            }),
            Fact::Recovered { reason } => Some(Self {
                at: event.at,
                decision: "recover".into(),
                by: None,
                reason: reason.clone(),
                lacks_owner: false,
            }),
            _ => None,
        });
        ruled.collect()
    }

    pub fn who(&self) -> String {
        text::or_unknown(self.by) + if self.lacks_owner { ", not the owner" } else { "" }
    }
}
