//! Events, as the ledger stores them. Their JSON is the storage format.

use std::any::Any;

use serde::{Deserialize, Serialize};
use strum::VariantNames;

use super::{
    Blocked, Conflict, Ending, Finding, Identity, Intent, LaneName, LostCause, OpenedLane, Outcome, ProtocolEvent,
    Publication, ResolvedRole, Ruling, Start, TurnRef, Violation, ViolationDetails, Witness,
};
use crate::base::{Artifact, DelegationId, Result, Role, Snapshot, Timestamp};

/// One line of a delegation's record.
#[derive(Clone, Debug)]
pub struct Event {
    /// See [`Fact::version`].
    pub v: u32,
    /// From 1. The revision of the state that this event leads to.
    pub seq: u64,
    pub at: Timestamp,
    pub fact: Fact,
    /// What the command had seen around the worktree. No gate reads them.
    pub warnings: Vec<String>,
}

/// An event as JSON. `F` is a fact of the kernel, or a protocol's own event.
#[derive(Serialize, Deserialize)]
struct Line<F> {
    v: u32,
    seq: u64,
    at: Timestamp,
    #[serde(flatten)]
    fact: F,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl Serialize for Event {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (&Self { v, seq, at, .. }, warnings) = (self, self.warnings.clone());
        match &self.fact {
            Fact::Protocol(fact) => Line { v, seq, at, fact, warnings }.serialize(to),
            fact => Line { v, seq, at, fact, warnings }.serialize(to),
        }
    }
}

/// Why a stored event cannot be taken.
#[derive(Debug, strum::Display)]
pub enum BadEvent {
    /// It holds a word or a version that a later release may have added.
    #[strum(to_string = "{0}")]
    Unknown(String),
    /// No release wrote it like that.
    #[strum(to_string = "{0}")]
    Corrupt(String),
}

impl From<serde_json::Error> for BadEvent {
    fn from(cause: serde_json::Error) -> Self {
        // Serde tells the kinds of error apart only by their words.
        let why = cause.to_string();
        if why.starts_with("unknown variant") { Self::Unknown(why) } else { Self::Corrupt(why) }
    }
}

impl Event {
    pub fn new(seq: u64, at: Timestamp, fact: Fact) -> Self {
        Self { v: fact.version(), seq, at, fact, warnings: Vec::new() }
    }

    /// Reads an event of any release up to this one.
    pub fn parse(line: &[u8]) -> Result<Self, BadEvent> {
        /// What every event of every version has.
        #[derive(Deserialize)]
        struct Head {
            v: u64,
            r#type: String,
        }
        let newer = |kind: &str, v: u64| BadEvent::Unknown(format!("the event {kind} (version {v})"));
        let Head { v, r#type } = serde_json::from_slice(line)?;
        let read = match Fact::VARIANTS.contains(&r#type.as_str()) {
            true => Self::parse_kernel_event(line),
            false => Self::parse_protocol_event(line, &r#type),
        };
        let event = read.map_err(|bad| if v > 1 { newer(&r#type, v) } else { bad })?;
        match event.v {
            0 => Err(BadEvent::Corrupt("no event has version 0".into())),
            // It was written at the lowest version that holds it, so it has a key that this release passed over.
            v if v > event.fact.version() => Err(newer(event.fact.name(), v.into())),
            _ => Ok(event),
        }
    }

    fn parse_kernel_event(line: &[u8]) -> Result<Self, BadEvent> {
        let Line { v, seq, at, fact, warnings } = serde_json::from_slice(line)?;
        Ok(Self { v, seq, at, fact, warnings })
    }

    fn parse_protocol_event(line: &[u8], kind: &str) -> Result<Self, BadEvent> {
        /// Its type alone, so that an unknown one is named whatever else the line lacks.
        fn is_known(kind: &str) -> bool {
            let bare = serde_json::from_value::<Box<dyn ProtocolEvent>>(serde_json::json!({ "type": kind }));
            !matches!(bare.map_err(BadEvent::from), Err(BadEvent::Unknown(_)))
        }
        match serde_json::from_slice(line) {
            Ok(Line { v, seq, at, fact, warnings }) => Ok(Self { v, seq, at, fact: Fact::Protocol(fact), warnings }),
            Err(cause) if is_known(kind) => Err(cause.into()),
            Err(_) => Err(BadEvent::Unknown(format!("the event {kind} (version 1)"))),
        }
    }
}

/// What an event records. The first fact that names a turn opens it.
#[derive(Clone, Debug, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
#[serde(tag = "type")]
#[strum(serialize_all = "snake_case", prefix = "delta:")]
pub enum Fact {
    #[serde(rename = "delta:prepared")]
    Prepared(Box<Start>),
    #[serde(rename = "delta:role_resolved")]
    RoleResolved(ResolvedRole),
    #[serde(rename = "delta:dispatched")]
    Dispatched {
        turn: TurnRef,
        brief: Artifact,
        snapshot: Box<Snapshot>,
        #[serde(flatten)]
        intent: Box<Intent>,
        /// The findings that earlier rejections of the change bring into this delegation.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        carried: Vec<Finding>,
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
    RoleLost {
        turn: TurnRef,
        cause: LostCause,
        snapshot: Box<Snapshot>,
        /// See [`Publication::wrote`].
        #[serde(default, skip_serializing_if = "Option::is_none")]
        wrote: Option<Artifact>,
    },
    #[serde(rename = "delta:role_skipped")]
    RoleSkipped { role: Role, reason: String },
    #[serde(rename = "delta:ruled")]
    Ruled(Box<Ruling>),
    #[serde(rename = "delta:lane_opened")]
    LaneOpened(Box<OpenedLane>),
    /// The lane's work was not merged.
    #[serde(rename = "delta:lane_conflicted")]
    LaneConflicted {
        lane: LaneName,
        #[serde(flatten)]
        conflict: Conflict,
    },
    /// `snapshot` is the main checkout with the lane's work merged.
    #[serde(rename = "delta:lane_integrated")]
    LaneIntegrated { lane: LaneName, snapshot: Box<Snapshot> },
    /// A violation from events that a sync has superseded. It blocks no turn, and still stops a push.
    #[serde(rename = "delta:violation_kept")]
    ViolationKept { violation: Box<Violation>, detail: String },
    /// Another clone's lease on the story was published first.
    #[serde(rename = "delta:lease_contested")]
    LeaseContested { holder: DelegationId },
    #[serde(rename = "delta:terminal")]
    Terminal(Box<Ending>),
    #[serde(rename = "delta:recovered")]
    Recovered { reason: String },
    /// It is stored under a type of its own.
    #[serde(skip)]
    Protocol(Box<dyn ProtocolEvent>),
}

impl Fact {
    /// The lowest version of the format that holds it, which is the one that it is written in.
    ///
    /// A release passes over keys that it does not know, so a key that changes a gate's answer needs a new version.
    pub fn version(&self) -> u32 {
        match self {
            // Beside a range, `wrote` adds little: version 1 already knows that work by its commits.
            Self::ArtifactPublished { publication, .. }
                if publication.wrote.is_some() && publication.range.is_none() =>
            {
                2
            }
            Self::ArtifactPublished { publication, .. }
                if publication.review.iter().any(|it| it.builds_on.is_some()) =>
            {
                2
            }
            Self::LaneOpened(_) | Self::LaneConflicted { .. } | Self::LaneIntegrated { .. } => 2,
            Self::Dispatched { intent, .. } if intent.lane.is_some() => 2,
            Self::Ruled(ruling) if !ruling.effects.checkout.is_main() => 2,
            Self::RoleLost { wrote: Some(_), .. } | Self::ViolationKept { .. } => 2,
            Self::Ruled(ruling) if !ruling.effects.keeps.is_empty() => 2,
            Self::Blocked(blocked) if blocked.checkout.is_some() => 2,
            fact if fact.violation().is_some_and(|(details, _)| !details.other_turns.is_empty()) => 2,
            Self::Prepared(start) if start.policy.declares_tests() || start.policy.file.is_some() => 2,
            Self::Prepared(start) => start.protocol.version(),
            Self::Witnessed(run) if run.scratch.is_some() => 2,
            Self::Dispatched { intent, carried, .. } if intent.panel.is_some() || !carried.is_empty() => 2,
            fact if fact.turn().is_some_and(|turn| turn.seat > 0) => 2,
            Self::ArtifactPublished { publication, .. } => publication.findings.version(),
            Self::Protocol(event) => event.version(),
            _ => 1,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Protocol(event) => event.typetag_name(),
            fact => fact.into(),
        }
    }

    pub fn of(event: impl ProtocolEvent) -> Self {
        Self::Protocol(Box::new(event))
    }

    /// The protocol's own event, if this is an `E`.
    pub fn protocol_event<E: ProtocolEvent>(&self) -> Option<&E> {
        let Self::Protocol(event) = self else { return None };
        (&**event as &dyn Any).downcast_ref()
    }

    /// The violation that it puts on record, and what is said of it.
    pub fn violation(&self) -> Option<(&ViolationDetails, &str)> {
        match self {
            Self::Blocked(blocked) => Some((blocked.violation.as_ref()?, &blocked.detail)),
            Self::ViolationKept { violation, detail } => Some((&violation.details, detail)),
            _ => None,
        }
    }

    /// The stored files that it names.
    pub fn artifacts(&self) -> Vec<&Artifact> {
        match self {
            Self::Prepared(start) => start.protocol.stored_files(),
            Self::Dispatched { brief, intent, .. } => intent.context.iter().chain([brief]).collect(),
            Self::ArtifactPublished { publication, .. } => {
                let mut files = vec![&publication.report];
                files.extend(&publication.manifest);
                files.extend(&publication.wrote);
                files.extend(publication.review.iter().flat_map(|change| change.artifacts()));
                files
            }
            Self::RoleLost { wrote, .. } => wrote.iter().collect(),
            Self::Protocol(event) => event.artifacts(),
            fact => Vec::from_iter(fact.violation().map(|(details, _)| &details.fingerprint)),
        }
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
            Self::RoleResolved(ResolvedRole { role, .. }) | Self::RoleSkipped { role, .. } => Some(*role),
            _ => self.turn().map(|turn| turn.role),
        }
    }
}
