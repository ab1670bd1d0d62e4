//! Events, as the ledger stores them. Their JSON is the storage format.

use serde::{Deserialize, Serialize};

use super::{
    Artifact, Blocked, DelegationId, Ending, Identity, Intent, LostCause, Outcome, Publication, Role, Ruling, Seat,
    Start, TurnRef, Witness, crew::Change, plan::Decided,
};
use crate::base::{Snapshot, Timestamp};

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Event {
    pub v: u32,
    /// From 1. The revision of the state that this event leads to.
    pub seq: u64,
    pub at: Timestamp,
    #[serde(flatten)]
    pub fact: Fact,
}

impl Event {
    /// An event that older releases would misread must carry a higher one.
    pub const VERSION: u32 = 1;
}

/// The first fact that names a turn opens it, from the delegation's baseline.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
#[serde(tag = "type")]
#[strum(serialize_all = "snake_case", prefix = "delta:")]
pub enum Fact {
    #[serde(rename = "delta:prepared")]
    Prepared(Box<Start>),
    #[serde(rename = "delta:role_resolved")]
    RoleResolved(Seat),
    #[serde(rename = "delta:dispatched")]
    Dispatched {
        turn: TurnRef,
        brief: Artifact,
        snapshot: Box<Snapshot>,
        #[serde(flatten)]
        intent: Box<Intent>,
    },
    #[serde(rename = "delta:role_started")]
    RoleStarted {
        turn: TurnRef,
        #[serde(flatten)]
        identity: Identity,
    },
    #[serde(rename = "delta:witnessed")]
    Witnessed(Box<Witness>),
    #[serde(rename = "delta:artifact_published")]
    ArtifactPublished {
        turn: TurnRef,
        #[serde(flatten)]
        publication: Box<Publication>,
    },
    #[serde(rename = "delta:blocked")]
    Blocked(Box<Blocked>),
    #[serde(rename = "delta:role_lost")]
    RoleLost { turn: TurnRef, cause: LostCause, snapshot: Box<Snapshot> },
    #[serde(rename = "delta:role_skipped")]
    RoleSkipped { role: Role, reason: String },
    #[serde(rename = "delta:ruled")]
    Ruled(Box<Ruling>),
    #[serde(rename = "delta:plan_decided")]
    PlanDecided(Box<Decided>),
    #[serde(rename = "delta:crew_changed")]
    CrewChanged(Box<Change>),
    /// Another clone's lease on the story was published first.
    #[serde(rename = "delta:lease_contested")]
    LeaseContested { holder: DelegationId },
    #[serde(rename = "delta:terminal")]
    Terminal(Box<Ending>),
    #[serde(rename = "delta:recovered")]
    Recovered { reason: String },
}

impl Fact {
    pub fn name(&self) -> &'static str {
        self.into()
    }

    pub fn turn(&self) -> Option<TurnRef> {
        match self {
            Self::Dispatched { turn, .. }
            | Self::RoleStarted { turn, .. }
            | Self::ArtifactPublished { turn, .. }
            | Self::RoleLost { turn, .. } => Some(*turn),
            Self::Blocked(blocked) => blocked.turn,
            Self::Witnessed(witness) => witness.turn,
            _ => None,
        }
    }

    /// The worktree that this fact vouches for.
    pub fn accepted_snapshot(&self) -> Option<&Snapshot> {
        match self {
            Self::ArtifactPublished { publication, .. } => Some(&publication.snapshot),
            Self::Terminal(ending) => ending.snapshot.as_ref(),
            _ => None,
        }
    }

    pub fn is_hand_off(&self) -> bool {
        matches!(self, Self::Terminal(ending) if ending.outcome == Outcome::HandoffReady)
    }

    pub fn role(&self) -> Option<Role> {
        match self {
            Self::RoleResolved(Seat { role, .. }) | Self::RoleSkipped { role, .. } => Some(*role),
            _ => self.turn().map(|turn| turn.role),
        }
    }
}
