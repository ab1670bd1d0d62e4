//! A recorded judgement, and what each one may be about.

use serde::{Deserialize, Serialize};

use super::{Block, CheckoutId, Coverage, Delegation, Fact, Scope, Turn, Violation};
use crate::base::{
    Artifact, Decision, Digest, Error, FindingId, MemberName, Name, Oid, RepoPath, Result, Snapshot, Token, ViolationId,
};

/// A ruling that is asked for.
#[derive(Clone)]
pub struct RulingRequest {
    pub decision: Decision,
    pub by: Authority,
    pub reason: String,
    pub violation: Option<ViolationId>,
    /// For `widen`: the pathspecs to add, and whose scope they join.
    pub allow: Vec<String>,
    pub member: Option<MemberName>,
    /// For `adopt`: the child.
    pub session: Option<Name>,
    pub findings: Vec<FindingId>,
    /// Where tasks run in lanes, the one that it is about.
    pub task: Option<String>,
    /// For `resume`: the owner's answer.
    pub context: Option<Artifact>,
    /// See [`Ruling::provisional`].
    pub provisional: bool,
}

impl RulingRequest {
    pub fn new(decision: Decision, by: Authority, reason: String) -> Self {
        Self {
            decision,
            by,
            reason,
            violation: None,
            allow: Vec::new(),
            member: None,
            session: None,
            findings: Vec::new(),
            task: None,
            context: None,
            provisional: false,
        }
    }

    /// The ruling as it is recorded.
    pub fn with_effects(&self, effects: Effects) -> Ruling {
        let &Self { decision, by, provisional, .. } = self;
        Ruling { decision, by, reason: self.reason.clone(), task: self.task.clone(), provisional, effects }
    }
}

/// What a ruling comes to: its effects on the kernel's state, and the facts that are recorded after it.
#[derive(Default)]
pub struct RulingResult {
    pub effects: Effects,
    pub facts: Vec<Fact>,
}

impl From<Effects> for RulingResult {
    fn from(effects: Effects) -> Self {
        Self { effects, facts: Vec::new() }
    }
}

impl From<Fact> for RulingResult {
    fn from(fact: Fact) -> Self {
        Self { effects: Effects::default(), facts: vec![fact] }
    }
}

/// A scope after `rule widen`, and how that is recorded.
pub struct Widening {
    /// None where it is every writer's.
    pub member: Option<MemberName>,
    pub scope: Scope,
    pub result: RulingResult,
}

impl Widening {
    pub fn for_every_writer(delegation: &Delegation, allow: &[String]) -> Result<Self> {
        let mut scope = delegation.policy.scope.clone();
        if scope.is_empty() {
            return Err(Error::new(Token::NothingToRule, "the scope is the whole worktree already"));
        }
        scope.push(allow.to_vec());
        Ok(Self { member: None, scope, result: Effects { allow: allow.to_vec(), ..Effects::default() }.into() })
    }
}

/// Who is said to have decided.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Authority {
    Supervisor,
    Owner,
}

/// A decision, who made it and why, and what it did.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Ruling {
    pub decision: Decision,
    pub by: Authority,
    pub reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// `step` made it by the protocol's rule, with nobody there to ask.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub provisional: bool,
    #[serde(flatten)]
    pub effects: Effects,
}

/// A ruling that the owner has yet to hear of.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct ProvisionalRuling {
    pub task: Option<String>,
    pub decision: Decision,
    pub reason: String,
}

impl ProvisionalRuling {
    pub(super) fn of(Ruling { task, decision, reason, provisional, .. }: &Ruling) -> Option<Self> {
        provisional.then(|| Self { task: task.clone(), decision: *decision, reason: reason.clone() })
    }
}

impl std::fmt::Display for ProvisionalRuling {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let task = self.task.as_ref().map(|task| format!(" in task {task}")).unwrap_or_default();
        write!(f, "{}{task}: {}", self.decision, self.reason)
    }
}

/// What a ruling did, spelled out so that replaying it needs no rule.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Effects {
    /// The event whose block is cleared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clears: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub violation: Option<ViolationId>,
    /// Turns that end, or whose reports no longer count.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub closes: Vec<u32>,
    /// A turn that stays open although it had a violation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excuses: Option<u32>,
    /// Turns whose reports are kept, since the change that stopped them is the owner's. They go on from `baseline`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keeps: Vec<u32>,
    /// A turn that begins again, with the same brief and no child.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reissues: Option<u32>,
    /// Reviews that still count on the new baseline.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub carries: Vec<(u32, Coverage)>,
    /// The lane that `baseline`, `paths` and `commits` are of, if not the main checkout.
    #[serde(skip_serializing_if = "CheckoutId::is_main")]
    pub checkout: CheckoutId,
    /// That checkout's new baseline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Snapshot>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merge_base: Option<Oid>,
    /// Paths and commits that were accepted while a writer's work is unfinished.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<RepoPath>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<Oid>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    /// Pathspecs that anybody may change from now on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub free: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub credentials: Vec<Digest>,
    /// A contested lease now stands.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub takes_lease: bool,
}

impl Effects {
    pub fn clearing(block: &Block) -> Self {
        Self { clears: Some(block.seq), ..Self::default() }
    }
}

/// What `revert` or `accept` would be about.
pub enum RulingTarget<'a> {
    Violation(&'a Block, &'a Violation),
    /// An open turn is blocked for another reason.
    Turn(&'a Block, &'a Turn),
    /// A change that belongs to no turn. It need not have been noticed yet.
    BetweenTurns(Option<&'a Block>),
}

impl Delegation {
    pub fn ruling_target(&self, id: &CheckoutId) -> Result<RulingTarget<'_>> {
        if let Some(block) = self.block_in(id) {
            let cause = &block.cause;
            if let Some(violation) = cause.violation.as_ref().and_then(|details| self.violation(&details.id)) {
                return Ok(RulingTarget::Violation(block, violation));
            }
            if cause.reason == Token::DispatchAmbiguous {
                return Err(Error::new(cause.reason, &cause.detail));
            }
            if let Some(turn) = self.open_turns().find(|turn| cause.concerns(turn.id.number)) {
                return Ok(RulingTarget::Turn(block, turn));
            }
        }
        if let Some(turn) = self.exclusive_turn(id) {
            let role = turn.id.role;
            let detail =
                format!("the {role}'s turn is open and not blocked; `validate` or `lost` looks at what it changed");
            return Err(Error::new(Token::NothingToRule, detail));
        }
        Ok(RulingTarget::BetweenTurns(self.blocks_in(id).between_turns()))
    }

    /// The turn of which nobody knows whether a child is running.
    pub fn ambiguity(&self, id: &CheckoutId) -> Result<(&Block, &Turn)> {
        if let Some(block) = self.block_in(id)
            && block.cause.reason == Token::DispatchAmbiguous
            && let Some(turn) = block.cause.turn.and_then(|turn| self.turn(turn.number))
        {
            return Ok((block, turn));
        }
        Err(Error::new(Token::NothingToRule, "no dispatch is ambiguous"))
    }

    pub fn retry(&self, id: &CheckoutId) -> Result<Effects> {
        match self.blocks_in(id).needing_ruling() {
            Some(block) if matches!(block.cause.reason, Token::ChildLost | Token::HostSpawnFailed) => {
                Ok(Effects::clearing(block))
            }
            Some(block) => Err(Error::new(block.cause.reason, &block.cause.detail)),
            None => Err(Error::new(Token::NothingToRule, "no child is recorded as lost; `lost` records one")),
        }
    }
}
