//! What a join comes to, and how that is committed.

use serde::Serialize;

use crate::{
    base::{DelegationId, Oid, Result, StoryId, Timestamp},
    kernel::Fact,
    ledger::{Draft, Ledger, Place, Transaction, describe, notes, write},
};

/// What a join has to report.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    /// Events that we lacked, and that they lack.
    pub received: usize,
    pub sent: usize,
    pub refused: Vec<Refusal>,
    pub superseded: Vec<Superseded>,
    /// Delegations with events of a later release.
    pub newer: Vec<DelegationId>,
}

/// Something that a join left out or corrected.
#[derive(Serialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Refusal {
    pub delegation_id: Option<DelegationId>,
    /// The fault is in our ledger, not in theirs.
    pub local: bool,
    pub detail: String,
    /// It is about a whole record, not about a lease or an index.
    #[serde(skip)]
    pub drops_events: bool,
}

/// Events that gave way to others which began from the same state.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Superseded {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub local: bool,
    pub events: Vec<String>,
}

/// The result of a join, not yet committed.
pub struct Joined {
    pub tree: Oid,
    pub findings: Findings,
    /// What must be recorded on top: a contested lease, a superseded violation, or a `recover` once more.
    pub follow_ups: Vec<(Place, Draft)>,
    /// Note lines of superseded events.
    pub retracted: notes::Lines,
}

impl Joined {
    /// The facts of `follow_ups`.
    pub fn follow_up_facts(&self) -> impl Iterator<Item = (&Place, &Fact)> {
        self.follow_ups.iter().flat_map(|(place, draft)| draft.facts().iter().map(move |fact| (place, fact)))
    }

    /// The commit that holds the tree and the events that follow up on it, and descends from both sides. `base` is their merge base.
    pub fn record(&self, [ours, theirs]: [Ledger<'_>; 2], base: Option<Oid>, at: Timestamp) -> Result<Oid> {
        let repo = ours.repo;
        // The published line comes first, so that `git log --first-parent` follows it.
        let newest: Vec<_> = [theirs, ours].into_iter().filter(|side| side.tip.is_some() && side.tip != base).collect();
        let mut tip = match newest[..] {
            [Ledger { tip: Some(tip), tree, .. }] if tree == self.tree => tip,
            _ => {
                let parents = Vec::from_iter(newest.iter().filter_map(|side| side.tip));
                write::commit(repo, self.tree, &parents, &describe::join_message(&self.findings, parents.len()), at)?
            }
        };
        for (place, draft) in &self.follow_ups {
            let mut transaction = Transaction::resume(Ledger::unchecked(repo, Some(tip))?, place)?;
            transaction.add(draft, at)?;
            tip = transaction.tip().unwrap_or(tip);
        }
        Ok(tip)
    }
}
