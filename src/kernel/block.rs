//! What stops a delegation, and the violations that outlive it.

use serde::{Deserialize, Serialize};

use super::{CheckoutId, Delegation, Turn, TurnRef};
use crate::base::{Artifact, Digest, MemberName, Oid, RepoPath, Snapshot, Token, ViolationId};

/// Why a delegation cannot go on.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Blocked {
    /// None for a change between turns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<TurnRef>,
    /// For a change between turns: the checkout, if it is not the main one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkout: Option<CheckoutId>,
    pub reason: Token,
    pub detail: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<RepoPath>,
    /// The worktree as it was found, where that is the cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<Snapshot>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub violation: Option<ViolationDetails>,
    /// Digests of what looks like a credential, so that a ruling can accept exactly those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub credentials: Vec<Digest>,
}

impl Blocked {
    pub fn new(turn: Option<TurnRef>, reason: Token, detail: impl Into<String>) -> Self {
        Self {
            turn,
            checkout: None,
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

/// What the write gate found when it recorded a violation.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ViolationDetails {
    pub id: ViolationId,
    /// No dispatch marks the turn's start, so somebody else may have made the change.
    pub inferred: bool,
    /// A writer only went outside its scope, so a wider scope can mend it.
    pub scope_only: bool,
    /// In a shared checkout: everybody who was at work there, any of whom may have made the change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<MemberName>,
    /// The other reviewers that were at work at once, any of whom may have made it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_turns: Vec<u32>,
    pub commits: Vec<Oid>,
    pub fingerprint: Artifact,
}

/// A block that has not been cleared.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Block {
    /// The event that raised it.
    pub seq: u64,
    pub checkout: CheckoutId,
    pub cause: Blocked,
}

/// A change that nobody at work was allowed to make.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Violation {
    #[serde(rename = "charge")]
    pub details: ViolationDetails,
    pub turn: TurnRef,
    pub from: Snapshot,
    pub to: Snapshot,
    #[serde(rename = "standing")]
    pub status: ViolationStatus,
}

/// What a ruling has made of a violation.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ViolationStatus {
    Open,
    /// Out of the worktree, and still refused at the push gate.
    Reverted,
    Accepted,
}

impl Block {
    pub fn is_violation(&self) -> bool {
        self.cause.violation.is_some()
    }

    /// Trying again cannot clear it.
    fn needs_ruling(&self) -> bool {
        use Token::{ChildLost, DispatchAmbiguous, HostSpawnFailed, RoleWriteViolation};
        matches!(self.cause.reason, RoleWriteViolation | HostSpawnFailed | ChildLost | DispatchAmbiguous)
    }
}

/// Some blocks, oldest first.
pub struct Blocks<'a>(Vec<&'a Block>);

impl<'a> Blocks<'a> {
    fn first(&self) -> Option<&'a Block> {
        self.violation().or(self.between_turns()).or(self.needing_ruling()).or(self.0.last().copied())
    }

    pub fn violation(&self) -> Option<&'a Block> {
        self.0.iter().copied().find(|block| block.is_violation())
    }

    pub fn between_turns(&self) -> Option<&'a Block> {
        self.0.iter().copied().find(|block| block.cause.turn.is_none())
    }

    /// The gravest that only a ruling can clear.
    pub fn needing_ruling(&self) -> Option<&'a Block> {
        self.violation().or(self.0.iter().copied().rfind(|block| block.needs_ruling()))
    }
}

impl Delegation {
    /// The block to deal with first.
    pub fn block(&self) -> Option<&Block> {
        Blocks(self.blocks.iter().collect()).first()
    }

    /// The block to deal with first, of those that stop this checkout.
    pub fn block_in(&self, id: &CheckoutId) -> Option<&Block> {
        self.blocks_in(id).first()
    }

    /// The blocks that may stop a turn in this checkout. Only lanes go their own ways.
    pub fn blocks_in(&self, id: &CheckoutId) -> Blocks<'_> {
        Blocks(self.blocks.iter().filter(|block| block.checkout == *id || !self.has_lanes()).collect())
    }

    /// The first violation that is open, in any checkout.
    pub fn violation_block(&self) -> Option<&Block> {
        self.blocks.iter().find(|block| block.is_violation())
    }

    /// The block that stops every turn in a checkout. In a shared one, one lost child does not stop the others.
    pub fn block_on_everybody(&self, id: &CheckoutId) -> Option<&Block> {
        if self.is_shared() { self.violation_block() } else { self.blocks_in(id).needing_ruling() }
    }

    /// The block that stops `turn`. One of several reviewers is not stopped by the loss of another.
    pub fn block_stopping(&self, turn: &Turn) -> Option<&Block> {
        match turn.intent.panel {
            Some(_) => self.violation_block().or(self.block_on(turn).filter(|block| block.needs_ruling())),
            None => self.block_on_everybody(&turn.checkout()),
        }
    }

    pub fn block_on(&self, turn: &Turn) -> Option<&Block> {
        self.blocks.iter().find(|block| block.cause.concerns(turn.id.number))
    }

    pub fn violation(&self, id: &ViolationId) -> Option<&Violation> {
        self.violations.iter().find(|violation| violation.details.id == *id)
    }
}
