//! What a turn is given, what it may do, and what it owes.

use serde::{Deserialize, Serialize};

use super::{CheckoutId, Intent, Slot, StoredChange};
use crate::base::{Access, Artifact, Digest, Oid, RepoPath};

/// Lists of pathspecs. A path is inside if any one list matches it, or if there is no list.
pub type Scope = Vec<Vec<String>>;

/// The terms of one turn.
pub struct Assignment {
    pub slot: Slot,
    pub checkout: CheckoutId,
    pub permission: Permission,
    pub inputs: Vec<Input>,
    pub report: ReportPlace,
    /// A JSON Schema that the report must satisfy.
    pub report_schema: Option<Artifact>,
    /// What the host is asked for.
    pub intent: Intent,
    /// A writer that makes no commit has not done its work.
    pub must_commit: bool,
    /// A writer may cite commits of the delegation that this one continues.
    pub inherits_commits: bool,
    /// The scope of the writer that it works for, which its writes must lie in too.
    pub parents_scope: Scope,
    /// Parts of its scope that other writers work in on its behalf.
    pub delegated: Scope,
    /// What a lost turn left in the worktree for this one.
    pub unfinished: Vec<RepoPath>,
    /// The last child asked a question, and this one needs the answer.
    pub needs_context: bool,
    /// The turn comes after the verdict. It is recorded if it is sound, and holds nothing up if not.
    pub late: bool,
    /// It is shown a change as a reviewer is, and gives no verdict.
    pub only_advises: bool,
    /// How many reviewers to dispatch at once, where the change has had some of those that the policy asks for.
    pub reviewers: Option<u8>,
    /// A reviewer is shown only how the branch differs from this commit, which makes that approved change on today's base.
    pub builds_on: Option<(Oid, StoredChange)>,
    /// No turn comes after it, so a reviewer that approves needs the runs that a writer would.
    pub owes_runs: bool,
    /// It writes tests before their code, so a required check must be seen to fail.
    pub expects_failure: bool,
    /// The commit that a writer must have merged.
    pub must_merge: Option<Oid>,
}

impl Assignment {
    /// A turn in its lane, or else in the main checkout, that is given nothing, and owes only its report.
    pub fn new(slot: Slot, permission: Permission) -> Self {
        Self {
            checkout: slot.lane.as_ref().into(),
            slot,
            permission,
            inputs: Vec::new(),
            report: ReportPlace::Folder,
            report_schema: None,
            intent: Intent::default(),
            must_commit: false,
            inherits_commits: false,
            parents_scope: Scope::new(),
            delegated: Scope::new(),
            unfinished: Vec::new(),
            needs_context: false,
            late: false,
            builds_on: None,
            owes_runs: false,
            expects_failure: false,
            must_merge: None,
            only_advises: false,
            reviewers: None,
        }
    }

    /// The change that its verdict will be recorded as a review of, if it gives one.
    pub fn verdict_on(&self) -> Option<ReviewOf> {
        match self.permission {
            Permission::Review(ReviewOf::Step { .. }) => None,
            Permission::Review(subject) if !self.only_advises => Some(subject),
            _ => None,
        }
    }

    /// What the first event of its turn records.
    pub fn recorded_intent(&self) -> Intent {
        let Slot { member, lane, .. } = self.slot.clone();
        Intent { isolated: member.is_some() && !self.checkout.is_main(), member, lane, ..self.intent.clone() }
    }
}

/// What a turn may do to the code. No turn both writes and reviews.
pub enum Permission {
    Read,
    Write(Scope),
    Review(ReviewOf),
}

impl Permission {
    pub fn access(&self) -> Access {
        if matches!(self, Self::Write(_)) { Access::Write } else { Access::ReadOnly }
    }
}

/// What a reviewer is shown, and what its verdict is recorded as a review of.
#[derive(Clone, Copy)]
pub enum ReviewOf {
    /// The whole change since the merge base. It is shown all of that, or only the commits in `shown`.
    Branch { shown: Option<(Oid, Oid)> },
    /// The commits from one to another, wherever HEAD is.
    Commits(Oid, Oid),
    /// One step on the way. The verdict steers the protocol, and covers no commit.
    Step { shown: Option<(Oid, Oid)> },
}

/// Where a turn hands its report in.
pub enum ReportPlace {
    /// Its folder in the frame, which may also hold a manifest and attachments.
    Folder,
    /// One file, which may lie anywhere.
    File(ReportFile),
}

/// A report's file, as the supervisor chose it.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
pub struct ReportFile {
    /// Relative to the main checkout where it lies inside it. None for the turn's place in the frame.
    pub path: Option<String>,
    /// The size and time of a file that was there before the turn, and so is not its report.
    pub earlier: Option<String>,
}

/// The file in the frame that shows a reviewer the commits and the diff of `base..head`.
pub struct ReviewPackage {
    pub path: String,
    pub base: Oid,
    pub head: Oid,
    pub sha256: Digest,
}

/// A stored artifact, and where a role finds it in the frame.
#[derive(Clone)]
pub struct Input {
    pub label: String,
    pub artifact: Artifact,
    pub frame_path: String,
}

impl Input {
    /// One that stands in the frame where it stands in the ledger.
    pub fn stored(label: impl Into<String>, artifact: &Artifact) -> Self {
        Self { label: label.into(), artifact: artifact.clone(), frame_path: artifact.path.to_string() }
    }
}
