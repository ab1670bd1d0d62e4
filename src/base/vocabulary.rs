//! The closed sets of words that events and the command line share.
//!
//! A release may add a word. An older one that meets it in the ledger asks for an upgrade.

use serde::{Deserialize, Serialize};

/// What a child is started as.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    Designer,
    Builder,
    Peer,
    Evaluator,
    Implementer,
    TaskReviewer,
    Fixer,
    ReReviewer,
    Integrator,
    #[value(alias = "final")]
    FinalReviewer,
    FinalFixer,
    FinalReReviewer,
    /// Any member of a crew. What it does is its own `role`.
    #[value(hide = true)]
    Member,
    /// Not a child: whoever ran `approve`.
    #[value(skip)]
    Person,
}

/// How capable a model is, ascending.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Tier {
    Economy,
    Fast,
    Standard,
    Advanced,
    Capable,
    Frontier,
}

impl Tier {
    /// Never above `frontier`.
    pub fn up(self, steps: u32) -> Self {
        let all = <Self as clap::ValueEnum>::value_variants();
        all.get(self as usize + steps as usize).copied().unwrap_or(Self::Frontier)
    }
}

/// Whether a turn may change the code.
#[derive(Clone, Copy, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    #[default]
    ReadOnly,
    Write,
}

/// A reviewer's word on a change.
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

/// What a ruling decides.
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
    /// Plan: set --task and its dependants aside, and keep its commits on a branch of their own
    Defer,
    /// Plan: take a deferred --task and its dependants up again
    Resume,
    /// Plan: leave --task out of the run
    Drop,
    /// Record a remark and change nothing
    Note,
}

impl Decision {
    pub fn needs_owner(self) -> bool {
        !matches!(
            self,
            Self::Revert
                | Self::Retry
                | Self::Defer
                | Self::Park
                | Self::Adopt
                | Self::Reissue
                | Self::SkipPeer
                | Self::Note
        )
    }
}
