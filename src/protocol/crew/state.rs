//! A crew's members, tasks and decisions, and how recorded facts change them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Mode, Task};
use crate::{
    base::{Artifact, MemberName, Name, Oid, RepoPath, Timestamp, text},
    kernel::{Delegation, Event, Fact, KernelEffect, LinkedWorktree, ProtocolEvent, ReportFile, Scope},
    parse::envelope::Status,
};

/// A crew: its members, its tasks and its decisions.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Crew {
    pub goal: String,
    /// A file that is read afresh at each spawn.
    pub routes: Option<String>,
    /// The models that may be asked for; any, if there is none.
    pub models: Vec<Name>,
    pub max_attempts: u32,
    /// `core.ignoreCase` was set when it opened, so `src` and `SRC` are one folder.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ignores_case: bool,
    pub members: Vec<Member>,
    pub tasks: Vec<Task>,
    pub decisions: Vec<DecisionNote>,
    /// Brief and report files in the worktree, which are not changes.
    #[serde(rename = "papers")]
    pub exempt_files: BTreeSet<RepoPath>,
}

/// What a member is spawned as.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MemberSpec {
    pub name: MemberName,
    pub role: Name,
    pub model: Option<Name>,
    /// It may change what any of these lists matches. With none it is read-only, unless it is isolated.
    pub scope: Scope,
    pub isolation: Option<LinkedWorktree>,
    pub task: Option<Name>,
    pub parent: Option<MemberName>,
    pub replaces: Option<MemberName>,
    pub mode: Mode,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub supervisor: Option<Name>,
}

/// A named child, over all its rounds.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    #[serde(rename = "post")]
    pub spec: MemberSpec,
    pub spawned_at: Timestamp,
    pub session: Option<Name>,
    pub dismissed: bool,
    pub rounds: u32,
    pub failures: u32,
    pub round: Round,
    /// Its briefs, corrections and reports, oldest first.
    pub files: Vec<Artifact>,
    pub last: Option<RoundResult>,
}

/// What one brief asks for.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Round {
    pub turn: u32,
    pub report: ReportFile,
    /// Stored files that the brief points to.
    pub inputs: Vec<Artifact>,
    pub corrections: Vec<Artifact>,
    /// What a round that gave no report left in the worktree for this one.
    pub unfinished: Vec<RepoPath>,
    pub schema: Option<Artifact>,
    pub review: Option<(Oid, Oid)>,
}

/// What a collected round came to.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RoundResult {
    pub status: Status,
    /// As git saw it.
    pub changed: Vec<RepoPath>,
    pub verified: Vec<Verification>,
    pub decision: Vec<String>,
    pub remaining: Vec<String>,
}

impl RoundResult {
    /// None for a round that is done.
    pub fn stop_reason(&self) -> Option<String> {
        let said = if self.remaining.is_empty() { &self.decision } else { &self.remaining };
        let said = if said.is_empty() { "its envelope gives no reason".into() } else { said.join("; ") };
        (self.status != Status::Done).then(|| text::one_line(&said, 200))
    }
}

/// A command that a member says it ran.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Verification {
    pub command: String,
    pub evidence: Evidence,
}

/// How much is known of a run.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Evidence {
    Witnessed,
    /// Witnessed in a sandbox, and known only from the file that the run left.
    Receipt,
    Claimed,
}

/// A decision, known as `D-<its place>`.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct DecisionNote {
    pub title: String,
    pub rationale: String,
    pub rejected: Vec<String>,
    /// None for the supervisor's own.
    pub by: Option<MemberName>,
}

/// The crew's own events.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum Change {
    TaskAdded {
        task: Task,
    },
    TaskDone {
        id: Name,
    },
    Decided {
        decision: DecisionNote,
    },
    Spawned {
        member: Box<MemberSpec>,
    },
    Briefed {
        name: MemberName,
        round: Box<Round>,
        brief: Artifact,
        #[serde(rename = "papers")]
        exempt_files: Vec<RepoPath>,
    },
    Corrected {
        name: MemberName,
        correction: Artifact,
        report: ReportFile,
        #[serde(rename = "papers")]
        exempt_files: Vec<RepoPath>,
    },
    Collected {
        name: MemberName,
        outcome: RoundResult,
    },
    Widened {
        name: MemberName,
        allow: Vec<String>,
    },
    Dismissed {
        name: MemberName,
    },
    Summarized {
        summary: Artifact,
    },
}

#[typetag::serde(name = "delta:crew_changed")]
impl ProtocolEvent for Change {
    fn describe(&self) -> String {
        match self {
            Self::TaskAdded { task } => format!("task {} added: {}", task.id, text::one_line(&task.title, 80)),
            Self::TaskDone { id } => format!("task {id} is done"),
            Self::Decided { decision } => format!("decided: {}", text::one_line(&decision.title, 80)),
            Self::Spawned { member } => format!("{} spawned as {}", member.name, member.role),
            Self::Briefed { name, .. } => format!("{name} briefed"),
            Self::Corrected { name, .. } => format!("{name} corrected"),
            Self::Collected { name, outcome } => {
                let why =
                    outcome.stop_reason().map(|why| format!(": {}", text::one_line(&why, 120))).unwrap_or_default();
                let changed = text::count(outcome.changed.len(), "file");
                format!("{name} reports {}, and changed {changed}{why}", outcome.status)
            }
            Self::Widened { name, allow } => format!("{name} may also change {}", text::list(allow)),
            Self::Dismissed { name } => format!("{name} dismissed"),
            Self::Summarized { .. } => "summary stored".into(),
        }
    }

    fn artifacts(&self) -> Vec<&Artifact> {
        match self {
            Self::Briefed { round, brief, .. } => round.inputs.iter().chain(&round.schema).chain([brief]).collect(),
            Self::Corrected { correction: file, .. } | Self::Summarized { summary: file } => vec![file],
            _ => Vec::new(),
        }
    }

    fn effect(&self) -> Option<KernelEffect<'_>> {
        match self {
            Self::Dismissed { name } => Some(KernelEffect::Dismiss(name)),
            _ => None,
        }
    }
}

impl Crew {
    pub(super) fn record(&mut self, Event { fact, at, .. }: &Event) {
        if let Some(change) = fact.protocol_event::<Change>() {
            return self.change(change.clone(), *at);
        }
        let number = fact.turn().map(|turn| turn.number);
        let Some(member) = self.members.iter_mut().find(|member| Some(member.round.turn) == number) else { return };
        match fact {
            Fact::RoleStarted { identity, .. } => member.session = Some(identity.session_id.clone()),
            Fact::ArtifactPublished { publication, .. } => member.files.push(publication.report.clone()),
            Fact::RoleLost { cause, .. } => {
                let name = member.spec.name.clone();
                self.fail(&name, format!("was lost ({cause})"));
            }
            _ => {}
        }
    }

    fn change(&mut self, change: Change, at: Timestamp) {
        match change {
            Change::TaskAdded { task } => self.tasks.push(task),
            Change::TaskDone { id } => {
                if let Some(task) = self.tasks.iter_mut().find(|task| task.id == id) {
                    task.done = true;
                }
            }
            Change::Decided { decision } => self.decisions.push(decision),
            Change::Spawned { member } => self.members.push(Member::new(*member, at)),
            Change::Briefed { name, round, brief, exempt_files } => {
                self.exempt_files.extend(exempt_files);
                self.update(&name, |member| {
                    (member.round, member.rounds) = (*round, member.rounds + 1);
                    member.files.push(brief);
                });
            }
            Change::Corrected { name, correction, report, exempt_files } => {
                self.exempt_files.extend(exempt_files);
                self.update(&name, |member| {
                    member.round.report = report;
                    member.round.corrections.push(correction.clone());
                    member.files.push(correction);
                });
            }
            Change::Collected { name, outcome } => {
                if outcome.status == Status::Done {
                    self.update(&name, |member| member.failures = 0);
                } else {
                    let said = [&outcome.remaining[..], &outcome.decision].concat().join("; ");
                    self.fail(&name, format!("reported {}: {said}", outcome.status));
                }
                self.update(&name, |member| member.last = Some(outcome));
            }
            Change::Widened { name, allow } => self.update(&name, |member| member.spec.scope.push(allow)),
            Change::Dismissed { name } => self.update(&name, |member| member.dismissed = true),
            Change::Summarized { .. } => {}
        }
    }

    fn update(&mut self, name: &MemberName, change: impl FnOnce(&mut Member)) {
        if let Some(member) = self.members.iter_mut().find(|member| member.spec.name == *name) {
            change(member);
        }
    }

    fn fail(&mut self, name: &MemberName, how: String) {
        self.update(name, |member| member.failures += 1);
        let id = self.member(name).ok().and_then(|member| member.spec.task.clone());
        if let Some(task) = self.tasks.iter_mut().find(|task| Some(&task.id) == id.as_ref()) {
            task.failures.push(text::one_line(&format!("{name} {how}"), 300));
        }
    }
}

impl Member {
    /// `blocked: its reason`, until it is briefed again or dismissed.
    pub fn why_stopped(&self, delegation: &Delegation) -> Option<String> {
        delegation.turn(self.round.turn).filter(|_| !self.dismissed)?.publication()?;
        let last = self.last.as_ref()?;
        Some(format!("{}: {}", last.status, last.stop_reason()?))
    }

    fn new(spec: MemberSpec, spawned_at: Timestamp) -> Self {
        let round = Round::default();
        Self {
            spec,
            spawned_at,
            round,
            session: None,
            dismissed: false,
            rounds: 0,
            failures: 0,
            files: Vec::new(),
            last: None,
        }
    }
}

impl DecisionNote {
    /// From a member's `title @RATIONALE why @REJECTED what`.
    pub fn parse(words: &str, by: &MemberName) -> Self {
        let clean = |part: &str| text::one_line(part.trim_matches([':', ',', ';', ' ']), 600);
        let mut parts = words.split("@REJECTED");
        let head = parts.next().unwrap_or_default();
        let (title, rationale) = head.split_once("@RATIONALE").unwrap_or((head, ""));
        let title = text::one_line(&clean(if title.trim().is_empty() { rationale } else { title }), 120);
        Self { title, rationale: clean(rationale), rejected: parts.map(clean).collect(), by: Some(by.clone()) }
    }
}

impl std::fmt::Display for DecisionNote {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.title)?;
        if let Some(member) = &self.by {
            write!(f, " (by {member})")?;
        }
        if !self.rationale.is_empty() && self.rationale != self.title {
            write!(f, ". Why: {}", self.rationale)?;
        }
        self.rejected.iter().try_for_each(|what| write!(f, ". Rejected: {what}"))
    }
}
