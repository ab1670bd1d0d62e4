//! The indexes, which let a command find delegations without a search. All follow from the events.

use super::Place;
use crate::{
    base::{Artifact, DelegationId, Digest, Name, Oid, RepoPath, Result, ViolationId},
    kernel::{Delegation, Fact},
    parse::{balance::Balance, fingerprint::Fingerprint},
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
    /// Delegations in which this session was a writer. Format 1 had no such entries, so an audit requires none.
    Writer(&'a Name),
    /// Delegations with a verdict that may also speak for a change with this balance. An audit requires none.
    Related(Balance),
    /// Delegations with a run that made this tree, and runs outside any delegation that left it. An audit requires none.
    Run(Oid),
    /// People's approvals of a range that holds this commit. An audit requires none.
    Approved(Oid),
}

impl Key<'_> {
    pub const VIOLATIONS: &'static str = "index/violations";
    pub(super) const WORKTREES: &'static str = "index/worktrees/";
    pub const CHANGES: &'static str = "index/changes";
    pub(super) const RELATED: &'static str = "index/related";
    /// The kinds whose entries the events call for.
    const AUDITED: [&'static str; 7] =
        ["ids", "worktrees", "commits", "changes", "violations/commits", "violations/paths", "redeliveries"];

    pub fn folder(&self) -> String {
        let hashed = |bytes: &[u8]| Digest::of(bytes).prefix(16);
        let (kind, key) = match self {
            Self::Id(start) => ("ids", (*start).to_owned()),
            Self::Worktree(id) => ("worktrees", hashed(id.as_bytes())),
            Self::Commit(id) => ("commits", id.to_string()),
            Self::Change(balance) => ("changes", balance.to_string()),
            Self::ViolatingCommit(id) => ("violations/commits", id.to_string()),
            Self::ViolatedPath(path) => ("violations/paths", hashed(path.as_bytes())),
            Self::Redelivered(id) => ("redeliveries", id.to_string()),
            Self::Related(balance) => ("related", balance.to_string()),
            Self::Approved(commit) => ("approved", commit.to_string()),
            Self::Run(tree) => ("runs", tree.to_string()),
            Self::Writer(session) => ("writers", hashed(session.as_ref().as_bytes())),
        };
        format!("index/{kind}/{}/{}", &key[..2], &key[2..])
    }

    pub fn entry(&self, id: &DelegationId) -> String {
        format!("{}/{id}", self.folder())
    }

    /// An entry of any other kind is kept as it is, since a later release may add kinds.
    pub(super) fn is_audited(entry: &str) -> bool {
        let rest = entry.strip_prefix("index/").unwrap_or_default();
        Self::AUDITED.iter().any(|kind| rest.strip_prefix(kind).is_some_and(|rest| rest.starts_with('/')))
    }
}

/// The entries that `fact` calls for. `state` has it applied, and `read` gives the bytes of a file that it names.
pub fn entries(state: &Delegation, fact: &Fact, read: impl Fn(&Artifact) -> Result<Vec<u8>>) -> Result<Vec<String>> {
    let violated;
    let mut keys = Vec::new();
    match fact {
        Fact::Prepared(start) => keys.extend([Key::Id(state.id.start()), Key::Worktree(&start.binding.worktree_id)]),
        fact if let Some((details, _)) = fact.violation() => {
            let fingerprint = serde_json::from_slice::<Fingerprint>(&read(&details.fingerprint)?);
            violated = fingerprint.map(|it| it.files).unwrap_or_default();
            keys.extend(violated.iter().map(|print| Key::ViolatedPath(&print.path)));
            keys.extend(details.commits.iter().copied().map(Key::ViolatingCommit));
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

/// The entries that `fact` calls for, and that no audit requires.
pub fn optional_entries(state: &Delegation, fact: &Fact) -> Vec<String> {
    let mut keys = Vec::new();
    match fact {
        Fact::ArtifactPublished { publication, .. } => {
            keys.extend(publication.review.iter().flat_map(|it| it.related()).map(|it| Key::Related(it.balance)));
        }
        Fact::Prepared(_) => {
            keys.extend(state.persons_approval().iter().flat_map(|it| &it.commits).copied().map(Key::Approved));
        }
        Fact::Witnessed(run) if run.tree_after.is_some() || state.is_standalone() => {
            keys.push(Key::Run(run.tree_after.unwrap_or(run.tree)));
        }
        _ => {}
    }
    keys.iter().map(|key| key.entry(&state.id)).chain(writer_entry(state, fact)).collect()
}

/// The entry that leads from a writer's session to its delegation, once `fact` has made both known.
fn writer_entry(state: &Delegation, fact: &Fact) -> Option<String> {
    let turn = state.turn(fact.turn()?.number)?;
    let is_news = match fact {
        Fact::RoleStarted { .. } => turn.is_members_round() && turn.id.writes(),
        _ => turn.wrote().is_some(),
    };
    Some(Key::Writer(state.session_of(turn).filter(|_| is_news)?).entry(&state.id))
}

/// What each of a delegation's entries holds.
pub fn pointer(place: &Place) -> Vec<u8> {
    format!("{}\n", place.story_key).into()
}
