//! What a delegation is started with. None of it comes from a role.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Protocol, Scope};
use crate::base::{DelegationId, Name, Oid, RepoPath, Snapshot, StoryId};

/// The first event.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub binding: Binding,
    pub policy: PinnedPolicy,
    pub snapshot: Snapshot,
    #[serde(flatten)]
    pub protocol: Box<dyn Protocol>,
}

/// Where a delegation lives, and what its work will be merged into.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Binding {
    pub clone_id: String,
    pub worktree_id: String,
    pub base: Base,
    pub merge_base: Oid,
}

/// What the work will be merged into.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Base {
    /// A full ref name. It may move during the delegation.
    Ref(String),
    Commit(Oid),
}

impl std::fmt::Display for Base {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Ref(name) => {
                f.write_str(name.strip_prefix("refs/heads/").or(name.strip_prefix("refs/remotes/")).unwrap_or(name))
            }
            Self::Commit(id) => f.write_str(&id.short()),
        }
    }
}

/// The settings that gates depend on, pinned so that a role cannot change them.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PinnedPolicy {
    /// What a writer may change.
    pub scope: Scope,
    pub checks: Vec<String>,
    /// The declared test files. With any, a change to them must be tried and answered for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Scope,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<PinnedFile>,
    pub scratch: Vec<String>,
    /// Paths that anybody may also stage and commit, such as the file that the work was started from.
    #[serde(default)]
    pub free: Vec<String>,
    pub hash_all: bool,
    /// Roles cannot write to git, so `validate` commits for a writer, and a witness may be a receipt.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sandboxed: bool,
    pub supervisor: Option<Name>,
    /// Sessions that worked in the delegations that this one continues.
    pub spent_sessions: BTreeSet<Name>,
    /// What their last writer left uncommitted, which is the first writer's to finish.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unfinished: BTreeSet<RepoPath>,
}

/// What a delegation keeps of its base's policy file, beside the checks and the tests.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct PinnedFile {
    /// The commit that it was read from.
    pub commit: Oid,
    pub signers: Option<RepoPath>,
    pub worktree: WorktreeNeeds,
}

/// What a checkout that the tool makes needs beside its tracked files.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
pub struct WorktreeNeeds {
    pub copy: Vec<RepoPath>,
    pub link: Vec<RepoPath>,
    pub setup: Option<String>,
}

impl WorktreeNeeds {
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.copy.iter().chain(&self.link)
    }
}

impl PinnedPolicy {
    pub fn declares_tests(&self) -> bool {
        !self.tests.is_empty()
    }

    pub fn worktree_needs(&self) -> WorktreeNeeds {
        self.file.as_ref().map(|file| file.worktree.clone()).unwrap_or_default()
    }

    pub fn signers_file(&self) -> Option<&RepoPath> {
        self.file.as_ref()?.signers.as_ref()
    }
}
