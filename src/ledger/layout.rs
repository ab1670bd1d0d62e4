//! Where things stand in the ledger's tree.

use crate::{
    base::{Digest, Oid, RepoPath},
    protocol::{Delegation, DelegationId, ViolationId},
};

pub const LEDGER_REF: &str = "refs/delta/ledger";
pub const NOTES_REF: &str = "refs/notes/delta";
pub const LOCAL_REFS: &str = "refs/delta/local/";

pub const FORMAT_FILE: &str = "format";
pub const FORMAT: u32 = 1;
pub const STATE: &str = "state.json";
pub const PROGRESS: &str = "progress.md";
pub const EVENTS: &str = "events";
const EVENTS_PER_FILE: u64 = 256;

pub fn events_file(seq: u64) -> String {
    format!("{EVENTS}/{:06}.jsonl", (seq - 1) / EVENTS_PER_FILE)
}

/// Where one delegation stands.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Place {
    pub story_key: String,
    pub id: DelegationId,
}

/// The folder of all delegations of a story. Its key ends in twelve hex digits, and two of them fan out.
pub fn story_folder(key: &str) -> String {
    let hash = key.rsplit('-').next().unwrap_or_default();
    format!("stories/{}/{key}", hash.get(..2).unwrap_or_default())
}

impl Place {
    pub fn of(delegation: &Delegation) -> Self {
        Self { story_key: delegation.story.key(), id: delegation.id.clone() }
    }

    pub fn folder(&self) -> String {
        format!("{}/{}", story_folder(&self.story_key), self.id)
    }

    pub fn file(&self, name: impl AsRef<str>) -> String {
        format!("{}/{}", self.folder(), name.as_ref())
    }

    pub fn lease(&self) -> String {
        format!("leases/{}/{}", self.story_key, self.id)
    }
}

/// Something to look delegations up by. Each entry is a file of its own, named for its delegation,
/// so that two ledgers' indexes unite without conflict.
pub enum Key<'a> {
    /// The start of a delegation's id, which is also the start of its tickets.
    Id(&'a str),
    /// The latest delegation of a worktree.
    Worktree(&'a str),
    /// Delegations with a violation that holds this commit.
    ViolatingCommit(Oid),
    /// Delegations with a violation on this path.
    ViolatedPath(&'a RepoPath),
    /// Delegations whose writer has delivered some of this violation properly.
    Redelivered(&'a ViolationId),
}

impl Key<'_> {
    pub const VIOLATIONS: &'static str = "index/violations";

    pub fn folder(&self) -> String {
        let hashed = |bytes: &[u8]| Digest::of(bytes).prefix(16);
        let (kind, key) = match self {
            Self::Id(start) => ("ids", (*start).to_owned()),
            Self::Worktree(id) => ("worktrees", hashed(id.as_bytes())),
            Self::ViolatingCommit(id) => ("violations/commits", id.to_string()),
            Self::ViolatedPath(path) => ("violations/paths", hashed(path.as_bytes())),
            Self::Redelivered(id) => ("redeliveries", id.to_string()),
        };
        format!("index/{kind}/{}/{}", &key[..2], &key[2..])
    }

    pub fn entry(&self, id: &DelegationId) -> String {
        format!("{}/{id}", self.folder())
    }
}
