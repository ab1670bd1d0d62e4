//! The indexes, which let a command find delegations without a search. All follow from the events.

use super::Place;
use crate::{
    base::{Digest, Oid, RepoPath, Result},
    formats::{balance::Balance, fingerprint::Fingerprint},
    protocol::{Artifact, Delegation, DelegationId, Fact, ViolationId},
};

/// Something to look delegations up by. Each entry is a file of its own, named for its delegation,
/// so that two ledgers' indexes unite without conflict.
pub enum Key<'a> {
    /// The start of a delegation's id, which is also the start of its tickets.
    Id(&'a str),
    /// The latest delegation of a worktree.
    Worktree(&'a str),
    /// Delegations in which a role wrote this commit, or gave a verdict on the change that ends with it.
    Commit(Oid),
    /// Delegations with a verdict on a change that has this balance.
    Change(Balance),
    /// Delegations with a violation that holds this commit.
    ViolatingCommit(Oid),
    /// Delegations with a violation on this path.
    ViolatedPath(&'a RepoPath),
    /// Delegations whose writer has delivered some of this violation properly.
    Redelivered(&'a ViolationId),
}

impl Key<'_> {
    pub const VIOLATIONS: &'static str = "index/violations";
    pub(super) const WORKTREES: &'static str = "index/worktrees/";
    pub const CHANGES: &'static str = "index/changes";
    const KINDS: [&'static str; 7] =
        ["ids", "worktrees", "commits", "changes", "violations/commits", "violations/paths", "redeliveries"];

    pub fn folder(&self) -> String {
        let hashed = |bytes: &[u8]| Digest::of(bytes).prefix(16);
        let (kind, key) = match self {
            Self::Id(start) => (0, (*start).to_owned()),
            Self::Worktree(id) => (1, hashed(id.as_bytes())),
            Self::Commit(id) => (2, id.to_string()),
            Self::Change(balance) => (3, balance.to_string()),
            Self::ViolatingCommit(id) => (4, id.to_string()),
            Self::ViolatedPath(path) => (5, hashed(path.as_bytes())),
            Self::Redelivered(id) => (6, id.to_string()),
        };
        format!("index/{}/{}/{}", Self::KINDS[kind], &key[..2], &key[2..])
    }

    pub fn entry(&self, id: &DelegationId) -> String {
        format!("{}/{id}", self.folder())
    }

    /// A later release may add kinds.
    pub(super) fn is_of_known_kind(entry: &str) -> bool {
        let rest = entry.strip_prefix("index/").unwrap_or_default();
        Self::KINDS.iter().any(|kind| rest.strip_prefix(kind).is_some_and(|rest| rest.starts_with('/')))
    }
}

/// The entries that `fact` calls for. `state` has it applied, and `read` gives the bytes of a file that it names.
pub fn entries(state: &Delegation, fact: &Fact, read: impl Fn(&Artifact) -> Result<Vec<u8>>) -> Result<Vec<String>> {
    let violated;
    let mut keys = Vec::new();
    match fact {
        Fact::Prepared(start) => keys.extend([Key::Id(state.id.start()), Key::Worktree(&start.binding.worktree_id)]),
        Fact::Blocked(blocked) if let Some(charge) = &blocked.violation => {
            violated = serde_json::from_slice::<Fingerprint>(&read(&charge.fingerprint)?)
                .map(|it| it.files)
                .unwrap_or_default();
            keys.extend(violated.iter().map(|print| Key::ViolatedPath(&print.path)));
            keys.extend(charge.commits.iter().copied().map(Key::ViolatingCommit));
        }
        Fact::ArtifactPublished { turn, publication } => {
            keys.extend(state.turn(turn.number).into_iter().flat_map(|turn| turn.commits()).map(Key::Commit));
            let redelivered = publication.range.iter().flat_map(|range| &range.redelivers);
            keys.extend(redelivered.map(|part| Key::Redelivered(&part.violation)));
            if let Some((review, (head, _))) = publication.verdict.and(publication.reviewed()) {
                keys.extend([Key::Commit(head), Key::Change(review.balance)]);
            }
        }
        _ => {}
    }
    Ok(keys.iter().map(|key| key.entry(&state.id)).collect())
}

/// What each of a delegation's entries holds.
pub fn pointer(place: &Place) -> Vec<u8> {
    format!("{}\n", place.story_key).into()
}
