//! What is recorded of a turn that passed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::FindingChanges;
use crate::{
    base::{Artifact, Digest, Oid, RepoPath, Snapshot, Verdict, ViolationId},
    parse::{balance::Balance, test_answer::TestAnswer},
};

/// A turn that passed.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Publication {
    pub report: Artifact,
    /// None for a report that is a lone file.
    pub manifest: Option<Artifact>,
    /// The other files in the role's folder. They may hold code or logs, so only their digests are kept.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub attachments: BTreeMap<String, Digest>,
    pub snapshot: Snapshot,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// The protocol's own fields of the report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub says: Option<Value>,
    /// What a writer committed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<Range>,
    /// The fingerprint of what a writer changed, committed or not, so that its session cannot review that later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wrote: Option<Artifact>,
    /// What a reviewer judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewedChange>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub late: bool,
    /// What a writer changed that a reader should look at first.
    #[serde(default, skip_serializing_if = "NotableFiles::is_empty")]
    pub notable: NotableFiles,
    /// A reviewer's answer on changed tests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_changes: Option<TestAnswer>,
    #[serde(default, skip_serializing_if = "FindingChanges::is_empty")]
    pub findings: FindingChanges,
    /// The policy asks for no reviewer of any path that a writer's commits touch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_no_reviewer: bool,
}

/// The files of a change that can make a check pass for the wrong reason. None of them is a violation.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NotableFiles {
    /// Test files that were modified or deleted, and runner configuration that was added, modified or deleted.
    pub tests_changed: BTreeSet<RepoPath>,
    /// The policy, CI jobs, hooks, hosts' settings and agents' instructions.
    pub guards_changed: BTreeSet<RepoPath>,
    /// Ignored files that appeared during a writer's turn. A check can read them, and no commit holds them.
    pub ignored_files: BTreeSet<RepoPath>,
}

impl NotableFiles {
    pub fn is_empty(&self) -> bool {
        self.lists().next().is_none()
    }

    pub fn extend(&mut self, other: &Self) {
        self.tests_changed.extend(other.tests_changed.iter().cloned());
        self.guards_changed.extend(other.guards_changed.iter().cloned());
        self.ignored_files.extend(other.ignored_files.iter().cloned());
    }

    /// Each list that is not empty, under the words that every view gives it.
    pub fn lists(&self) -> impl Iterator<Item = (&'static str, &BTreeSet<RepoPath>)> {
        let lists = [
            ("Tests changed", &self.tests_changed),
            ("Guard files changed", &self.guards_changed),
            ("New ignored files", &self.ignored_files),
        ];
        lists.into_iter().filter(|(_, paths)| !paths.is_empty())
    }
}

impl Publication {
    /// Whether a reviewer approved, and gave a reason why the tests may change.
    pub fn justifies_test_changes(&self) -> bool {
        self.verdict.is_some_and(Verdict::approves) && self.test_changes.as_ref().is_some_and(|it| it.justified)
    }

    /// The review, with the commit that it is of and that commit's tree.
    pub fn reviewed(&self) -> Option<(&ReviewedChange, (Oid, Oid))> {
        let review = self.review.as_ref()?;
        Some((review, review.of.unwrap_or((self.snapshot.head, self.snapshot.head_tree))))
    }
}

/// The commits that a writer published.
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

/// The change that a verdict is about.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReviewedChange {
    /// The review covers this commit to the snapshot's HEAD.
    pub merge_base: Oid,
    pub fingerprint: Artifact,
    pub balance: Balance,
    /// The commit that was reviewed, and its tree, where that is not the snapshot's HEAD.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub of: Option<(Oid, Oid)>,
    /// The reviewer was shown only how the change differs from this earlier version, which others had approved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub builds_on: Option<EarlierVersion>,
    /// The branch that the reviewed commits are the later part of, so that a squash of it can be recognised.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follows: Option<Follows>,
    /// Each branch that the reviewed commits begin with, so that the rest can be recognised once that has landed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stacked_on: Vec<StackedOn>,
}

/// A change, by its stored fingerprint.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct StoredChange {
    pub fingerprint: Artifact,
    pub balance: Balance,
}

/// A change as it was before a rebase or an amend.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct EarlierVersion {
    pub change: StoredChange,
    /// The paths in which today's version differs from it.
    pub differs: BTreeSet<RepoPath>,
}

/// A branch, and the part of it that comes before the reviewed commits.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Follows {
    /// Where both begin.
    pub base: Oid,
    pub before: StoredChange,
    pub whole: StoredChange,
}

/// The reviewed change, in two parts.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct StackedOn {
    pub lower: StoredChange,
    pub upper: StoredChange,
}

impl ReviewedChange {
    pub fn own(&self) -> StoredChange {
        StoredChange { fingerprint: self.fingerprint.clone(), balance: self.balance }
    }

    /// What its reviewer was not shown: the commits before, and the version before.
    pub fn earlier_parts(&self) -> impl Iterator<Item = &StoredChange> {
        self.follows.iter().map(|it| &it.before).chain(self.builds_on.iter().map(|it| &it.change))
    }

    /// The other changes that the verdict may speak for.
    pub fn related(&self) -> impl Iterator<Item = &StoredChange> {
        self.follows.iter().map(|it| &it.whole).chain(self.stacked_on.iter().map(|it| &it.upper))
    }

    /// The fingerprints that are stored with it.
    pub fn artifacts(&self) -> impl Iterator<Item = &Artifact> {
        let parts = self.follows.iter().map(|it| &it.before).chain(self.stacked_on.iter().map(|it| &it.lower));
        parts.chain(self.related()).map(|change| &change.fingerprint).chain([&self.fingerprint])
    }
}

/// How a review relates to some code, strongest first.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum,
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
