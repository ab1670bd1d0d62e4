//! One role's turn: dispatched, attested, then published, lost or closed by a ruling.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Artifact, Coverage, Identity, MemberName, Name, Role, Tier, ViolationId, plan::Report};
use crate::{
    base::{Digest, Oid, RepoPath, Snapshot, Timestamp},
    formats::balance::Balance,
};

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct TurnRef {
    /// From 1, across all roles of the delegation.
    pub number: u32,
    pub role: Role,
    pub access: Access,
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

#[derive(Clone, Copy, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    #[default]
    ReadOnly,
    Write,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    #[serde(rename = "turn")]
    pub id: TurnRef,
    pub attempt: u32,
    pub opened_at: Timestamp,
    /// What the write gate compares with, and what a revert goes back to.
    pub start: Snapshot,
    /// None if the role was never dispatched, so that the author of a change is only inferred.
    pub brief: Option<Artifact>,
    pub intent: Box<Intent>,
    pub identity: Option<Identity>,
    pub has_witnessed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub carry: Option<Box<Carry>>,
    pub phase: Phase,
}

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
    },
    Closed,
}

impl Turn {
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
            // A crew's members record no range, and only an isolated one has HEAD to itself.
            Some(Publication { snapshot, .. }) if self.intent.isolated && snapshot.head != self.start.head => {
                vec![snapshot.head]
            }
            _ => Vec::new(),
        }
    }

    /// The publication, while it still counts.
    pub fn standing(&self) -> Option<&Publication> {
        self.publication().filter(|_| matches!(self.phase, Phase::Published { coverage: Some(_), .. }))
    }
}

/// What a dispatch asked the host for.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Intent {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<MemberName>,
    /// The turn has a worktree of its own, so its snapshots are not the delegation's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub isolated: bool,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paper: Option<RepoPath>,
}

/// All that the rules still need of a turn whose task is complete, so that the state stays small.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Settled(pub Role, pub Option<Name>, pub Option<Oid>);

impl From<&Turn> for Settled {
    /// Its role, its session and its first commit.
    fn from(turn: &Turn) -> Self {
        let commit = turn.publication().and_then(|publication| publication.range.as_ref()?.commits.first().copied());
        Self(turn.id.role, turn.identity.as_ref().map(|identity| identity.session_id.clone()), commit)
    }
}

/// What a writer takes over from earlier attempts at the same work.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Carry {
    /// The first attempt's baseline.
    pub origin: Snapshot,
    /// Paths that a ruling has accepted meanwhile.
    pub waived: BTreeSet<RepoPath>,
    /// Commits that a ruling has taken in meanwhile, and that belong to no role.
    pub foreign: BTreeSet<Oid>,
}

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

/// A turn that passed.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Publication {
    pub report: Artifact,
    /// A crew's member has none.
    pub manifest: Option<Artifact>,
    /// The other files in the role's folder. They may hold code or logs, so only their digests are kept.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub attachments: BTreeMap<String, Digest>,
    pub snapshot: Snapshot,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// The fields of a plan role's report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub says: Option<Report>,
    /// What a writer committed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<Range>,
    /// What a reviewer judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub late: bool,
}

impl Publication {
    /// The review, with the commit that it is of and that commit's tree.
    pub fn reviewed(&self) -> Option<(&Review, (Oid, Oid))> {
        let review = self.review.as_ref()?;
        Some((review, review.of.unwrap_or((self.snapshot.head, self.snapshot.head_tree))))
    }

    pub fn of(report: Artifact, snapshot: Snapshot) -> Self {
        Self {
            report,
            snapshot,
            manifest: None,
            attachments: BTreeMap::new(),
            verdict: None,
            says: None,
            range: None,
            review: None,
            late: false,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Merge,
    Repair,
    Resize,
    Hold,
    Escalate,
    Approved,
    ChangesRequested,
}

impl Verdict {
    pub fn approves(self) -> bool {
        matches!(self, Self::Merge | Self::Approved)
    }

    pub const RECOMMENDATIONS: [Self; 5] = [Self::Merge, Self::Repair, Self::Resize, Self::Hold, Self::Escalate];
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Range {
    pub from: Oid,
    /// The writer's own, oldest first. What came in from the base is left out.
    pub commits: Vec<Oid>,
    pub merge_base: Oid,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub redelivers: Vec<Redelivery>,
    /// Those of `commits` that `validate` made for a sandboxed writer, with no hook run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub made_by_validate: Vec<Oid>,
}

/// Parts of a violation that a writer has since delivered properly.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Redelivery {
    pub violation: ViolationId,
    pub traces: BTreeSet<String>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    /// The review covers this commit to the snapshot's HEAD.
    pub merge_base: Oid,
    pub fingerprint: Artifact,
    pub balance: Balance,
    /// The commit that was reviewed, and its tree, where that is not the snapshot's HEAD.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub of: Option<(Oid, Oid)>,
}
