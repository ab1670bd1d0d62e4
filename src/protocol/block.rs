//! What stops a delegation, and the violations that outlive it.

use serde::{Deserialize, Serialize};

use super::{Artifact, MemberName, TurnRef, ViolationId};
use crate::base::{Digest, Oid, RepoPath, Snapshot, Token};

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Blocked {
    /// None for a change between turns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<TurnRef>,
    pub reason: Token,
    pub detail: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<RepoPath>,
    /// The worktree as it was found, where that is the cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<Snapshot>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub violation: Option<Charge>,
    /// Digests of what looks like a credential, so that a ruling can accept exactly those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub credentials: Vec<Digest>,
}

impl Blocked {
    pub fn new(turn: Option<TurnRef>, reason: Token, detail: impl Into<String>) -> Self {
        Self {
            turn,
            reason,
            detail: detail.into(),
            paths: Vec::new(),
            snapshot: None,
            violation: None,
            credentials: Vec::new(),
        }
    }

    pub fn concerns(&self, number: u32) -> bool {
        self.turn.is_some_and(|turn| turn.number == number)
    }
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Charge {
    pub id: ViolationId,
    /// No dispatch marks the turn's start, so somebody else may have made the change.
    pub inferred: bool,
    /// A writer only went outside its scope, so a wider scope can mend it.
    pub scope_only: bool,
    /// In a crew: everybody who was at work there, any of whom may have made the change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<MemberName>,
    pub commits: Vec<Oid>,
    pub fingerprint: Artifact,
}

/// A block that has not been cleared.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Block {
    /// The event that raised it.
    pub seq: u64,
    pub cause: Blocked,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Violation {
    pub charge: Charge,
    pub turn: TurnRef,
    pub from: Snapshot,
    pub to: Snapshot,
    pub standing: Standing,
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Standing {
    Open,
    /// Out of the worktree, and still refused at the push gate.
    Reverted,
    Accepted,
}
