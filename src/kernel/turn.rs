//! One role's turn: dispatched, attested, then published, lost or closed by a ruling.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{CheckoutId, Coverage, Identity, LaneName, Model, Panel, Publication};
use crate::base::{Access, Artifact, FindingId, MemberName, Name, Oid, RepoPath, Role, Snapshot, Tier, Timestamp};

/// How an event names a turn.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct TurnRef {
    /// From 1, across all roles of the delegation.
    pub number: u32,
    pub role: Role,
    pub access: Access,
    /// From 0, among the reviewers of a [`Panel`].
    #[serde(default, skip_serializing_if = "is_first_seat")]
    pub seat: u8,
}

fn is_first_seat(seat: &u8) -> bool {
    *seat == 0
}

impl TurnRef {
    pub fn writes(&self) -> bool {
        self.access == Access::Write
    }

    /// `3-evaluator`
    pub fn label(&self) -> String {
        format!("{}-{}", self.number, self.role)
    }

    /// The place of one of this turn's files in the delegation's folder.
    pub fn file(&self, name: &str) -> String {
        format!("turns/{}/{name}", self.label())
    }
}

/// One child's work, from its dispatch to its report.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    #[serde(rename = "turn")]
    pub id: TurnRef,
    pub attempt: u32,
    pub opened_at: Timestamp,
    /// What the write gate compares with, and what a revert goes back to.
    pub start: Snapshot,
    /// A read-only turn's first `start`, where a ruling has moved that past a change of the owner's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_start: Option<Box<Snapshot>>,
    /// None if the role was never dispatched, so that the author of a change is only inferred.
    pub brief: Option<Artifact>,
    pub intent: Box<Intent>,
    pub identity: Option<Identity>,
    pub has_witnessed: bool,
    #[serde(rename = "carry", default, skip_serializing_if = "Option::is_none")]
    pub earlier_work: Option<Box<EarlierWork>>,
    pub phase: Phase,
}

/// How far a turn has come.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Phase {
    Open,
    /// A ruling has cleared its violation. It may be validated as it is, or dispatched afresh.
    Excused,
    Published {
        publication: Box<Publication>,
        /// How it covers the delegation's code today. None once it is stale or under repair.
        coverage: Option<Coverage>,
    },
    Lost {
        cause: LostCause,
        left: Box<Snapshot>,
        /// See [`Publication::wrote`].
        wrote: Option<Artifact>,
    },
    Closed,
}

impl Turn {
    pub fn slot(&self) -> Slot {
        Slot {
            role: self.id.role,
            member: self.intent.member.clone(),
            lane: self.intent.lane.clone(),
            seat: self.id.seat,
        }
    }

    pub fn checkout(&self) -> CheckoutId {
        match &self.intent.member {
            Some(member) if self.intent.isolated => CheckoutId::Linked(member.clone()),
            _ => self.intent.lane.as_ref().into(),
        }
    }

    /// A member is one child from one turn to the next, and its host may know it only by name. A role gets a fresh child.
    pub fn is_members_round(&self) -> bool {
        self.intent.member.is_some()
    }

    pub fn is_same_member(&self, other: &Self) -> bool {
        self.intent.member.is_some() && self.intent.member == other.intent.member
    }

    pub fn session(&self) -> Option<&Name> {
        self.identity.as_ref().map(|identity| &identity.session_id)
    }

    /// Unknown until its child is attested.
    pub fn model(&self) -> Model {
        self.identity.as_ref().map(|identity| identity.model(Some(self))).unwrap_or_default()
    }

    /// The fingerprint of what it changed, once it has ended.
    pub fn wrote(&self) -> Option<&Artifact> {
        match &self.phase {
            Phase::Published { publication, .. } => publication.wrote.as_ref(),
            Phase::Lost { wrote, .. } => wrote.as_ref(),
            _ => None,
        }
    }

    /// The worktree before the first attempt at this work.
    pub fn origin(&self) -> &Snapshot {
        self.earlier_work.as_ref().map_or(&self.start, |earlier| &earlier.origin)
    }

    /// The worktree that a read-only turn's report is about.
    pub fn subject(&self) -> &Snapshot {
        self.first_start.as_deref().unwrap_or(&self.start)
    }

    /// Lets the turn go on from `accepted`, with its report as it is. A writer's work still begins where it did.
    pub(super) fn keep(&mut self, accepted: Snapshot) {
        if self.id.writes() {
            self.earlier_work = Some(EarlierWork::after(self));
        } else {
            self.first_start = Some(Box::new(self.subject().clone()));
        }
        (self.start, self.phase) = (accepted, Phase::Excused);
    }

    /// Whether a ruling has accepted `path` since the first attempt.
    pub fn is_waived(&self, path: &RepoPath) -> bool {
        self.earlier_work.as_ref().is_some_and(|earlier| earlier.waived.contains(path))
    }

    pub fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Open | Phase::Excused)
    }

    pub fn publication(&self) -> Option<&Publication> {
        match &self.phase {
            Phase::Published { publication, .. } => Some(publication),
            _ => None,
        }
    }

    /// A writer's turn that has ended with no range recorded, so the next attempt takes over its work.
    pub fn is_unfinished(&self) -> bool {
        self.id.writes()
            && self.intent.member.is_none()
            && self.publication().is_none_or(|publication| publication.range.is_none())
    }

    /// The commits that a writer has published as its own.
    pub fn commits(&self) -> Vec<Oid> {
        match self.publication() {
            Some(Publication { range: Some(range), .. }) => range.commits.clone(),
            // A turn in a shared checkout records no range, and only in a linked one is HEAD its own.
            Some(Publication { snapshot, .. }) if self.intent.isolated && snapshot.head != self.start.head => {
                vec![snapshot.head]
            }
            _ => Vec::new(),
        }
    }

    /// The publication, while it still counts.
    pub fn current_report(&self) -> Option<&Publication> {
        self.publication().filter(|_| matches!(self.phase, Phase::Published { coverage: Some(_), .. }))
    }
}

/// A role, one seat of a role, a role in one lane, or one named member. It has at most one open turn.
#[derive(Clone, PartialEq, Debug)]
pub struct Slot {
    pub role: Role,
    pub member: Option<MemberName>,
    pub lane: Option<LaneName>,
    pub seat: u8,
}

impl From<Role> for Slot {
    fn from(role: Role) -> Self {
        Self { role, member: None, lane: None, seat: 0 }
    }
}

/// All that the rules still need of a turn whose task is complete, so that the state stays small.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SettledTurn {
    pub role: Role,
    pub session: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_commit: Option<Oid>,
}

impl From<&Turn> for SettledTurn {
    fn from(turn: &Turn) -> Self {
        let range = turn.publication().and_then(|publication| publication.range.as_ref());
        let first_commit = range.and_then(|range| range.commits.first().copied());
        Self { role: turn.id.role, session: turn.session().cloned(), first_commit }
    }
}

/// What a dispatch asked the host for.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Intent {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<MemberName>,
    /// The member has a linked checkout.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub isolated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lane: Option<LaneName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_id: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_id: Option<Name>,
    /// The supervisor's answer to the last child's question.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Artifact>,
    /// Where that answer's file lies in the worktree. It is not the writer's to commit.
    #[serde(rename = "paper", skip_serializing_if = "Option::is_none")]
    pub context_file: Option<RepoPath>,
    /// The findings that its brief gives it to mend or to judge.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<FindingId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub panel: Option<Panel>,
}

/// What a writer takes over from earlier attempts at the same work.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct EarlierWork {
    /// The first attempt's baseline.
    pub origin: Snapshot,
    /// Paths that a ruling has accepted meanwhile.
    pub waived: BTreeSet<RepoPath>,
    /// Commits that a ruling has taken in meanwhile, and that belong to no role.
    pub foreign: BTreeSet<Oid>,
}

/// Why a turn ended with no report.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LostCause {
    /// The child never started
    SpawnFailed,
    /// The child ended, or was stopped, without a usable report
    NoReport,
    /// Nobody knows the child's session id
    UnknownSession,
}

impl EarlierWork {
    /// What the attempt after `turn` takes over.
    pub(super) fn after(turn: &Turn) -> Box<Self> {
        turn.earlier_work.clone().unwrap_or_else(|| Self::since(&turn.start, BTreeSet::new()))
    }

    pub(super) fn since(origin: &Snapshot, waived: BTreeSet<RepoPath>) -> Box<Self> {
        Box::new(Self { origin: origin.clone(), waived, foreign: BTreeSet::new() })
    }
}
