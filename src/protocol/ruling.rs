//! A recorded judgement, and what each one may be about.

use serde::{Deserialize, Serialize};

use super::{
    Block, Delegation, Turn, Violation, ViolationId,
    plan::{Edition, FindingId},
};
use crate::base::{Digest, Error, Oid, RepoPath, Result, Snapshot, Token};

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Decision {
    /// Put HEAD, the branch, the index and the files back to the baseline
    Revert,
    /// The owner stands behind a change, a violation or a false credential alarm
    Accept,
    /// Dispatch a lost role afresh, or take a contested lease whose holder has ended
    Retry,
    /// Add --allow paths to the writer's scope
    Widen,
    /// Give a fresh builder the evaluator's report
    Repair,
    /// Go on without the peer
    SkipPeer,
    /// Plan: go on despite uncommitted work, a concern, or a task with no commit
    Proceed,
    /// Plan: end the run
    Block,
    /// Plan: leave Minor findings for later
    Park,
    /// Plan: the child of an ambiguous dispatch is --session
    Adopt,
    /// Plan: no child came of an ambiguous dispatch, so send the same brief again
    Reissue,
    /// Plan: take in the corrected --plan
    Amend,
    /// Plan: run one more final fix wave
    ExtraWave,
    /// Record a remark and change nothing
    Note,
}

impl Decision {
    pub fn needs_owner(self) -> bool {
        !matches!(
            self,
            Self::Revert | Self::Retry | Self::Park | Self::Adopt | Self::Reissue | Self::SkipPeer | Self::Note
        )
    }
}

/// A ruling that is asked for.
pub struct Petition {
    pub decision: Decision,
    pub reason: String,
    pub findings: Vec<FindingId>,
    pub edition: Option<Edition>,
}

/// Who is said to have decided.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Authority {
    Supervisor,
    Owner,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Ruling {
    pub decision: Decision,
    pub by: Authority,
    pub reason: String,
    #[serde(flatten)]
    pub effects: Effects,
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
    /// A turn that begins again, with the same brief and no child.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reissues: Option<u32>,
    /// Reviews that still count on the new baseline.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub carries: Vec<(u32, Coverage)>,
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

/// How a review relates to some code, strongest first.
#[derive(
    Clone, Copy, PartialEq, PartialOrd, Eq, Ord, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Coverage {
    /// The reviewed commits themselves
    Exact,
    /// Other commits, from the same files to the same files
    SameTree,
    /// The same edits on another base
    SameChange,
}

/// What `revert` or `accept` would be about.
pub enum Matter<'a> {
    Violation(&'a Block, &'a Violation),
    /// An open turn is blocked for another reason.
    Turn(&'a Block, &'a Turn),
    /// No turn is open, so any change belongs to no role. It need not have been noticed yet.
    BetweenTurns(Option<&'a Block>),
}

impl Delegation {
    pub fn violation(&self, id: &ViolationId) -> Option<&Violation> {
        self.violations.iter().find(|violation| violation.charge.id == *id)
    }

    pub fn matter(&self) -> Result<Matter<'_>> {
        let block = self.block();
        let violation = block.and_then(|block| self.violation(&block.cause.violation.as_ref()?.id));
        match (block, violation, self.open_turns().next()) {
            (Some(block), Some(violation), _) => Ok(Matter::Violation(block, violation)),
            (Some(Block { cause, .. }), ..) if cause.reason == Token::DispatchAmbiguous => {
                Err(Error::new(cause.reason, &cause.detail))
            }
            (Some(block), None, Some(turn)) if block.cause.concerns(turn.id.number) => Ok(Matter::Turn(block, turn)),
            (_, _, Some(turn)) => Err(Error::new(
                Token::NothingToRule,
                format!(
                    "the {}'s turn is open and not blocked; `validate` or `lost` looks at what it changed",
                    turn.id.role
                ),
            )),
            (_, _, None) => Ok(Matter::BetweenTurns(self.blocks.iter().find(|block| block.cause.turn.is_none()))),
        }
    }

    /// The turn of which nobody knows whether a child is running.
    pub fn ambiguity(&self) -> Result<(&Block, &Turn)> {
        let block = self.block().filter(|block| block.cause.reason == Token::DispatchAmbiguous);
        block
            .and_then(|block| Some((block, self.turn(block.cause.turn?.number)?)))
            .ok_or_else(|| Error::new(Token::NothingToRule, "no dispatch is ambiguous"))
    }

    pub fn retry(&self) -> Result<Effects> {
        match self.block_needing_ruling() {
            Some(block) if matches!(block.cause.reason, Token::ChildLost | Token::HostSpawnFailed) => {
                Ok(Effects { clears: Some(block.seq), ..Effects::default() })
            }
            Some(block) => Err(Error::new(block.cause.reason, &block.cause.detail)),
            None => Err(Error::new(Token::NothingToRule, "no child is recorded as lost; `lost` records one")),
        }
    }
}
