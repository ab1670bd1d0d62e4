//! The ledger's commits, newest first. Only a question about signatures or about all of history needs them.

use std::{
    collections::{BTreeMap, BinaryHeap, HashSet},
    ops::ControlFlow,
};

use super::{Ledger, Place, describe};
use crate::{
    base::{Oid, Result},
    git::Header,
};

/// Commits, by the delegation and the number of their event.
pub type CommitsByEvent = BTreeMap<(Place, u64), Vec<Oid>>;

impl Ledger<'_> {
    /// Shows `visit` each commit until it says to stop. Returns false if a shallow fetch has cut history short.
    pub fn walk_commits(&self, mut visit: impl FnMut(Oid, &Header) -> Result<ControlFlow<()>>) -> Result<bool> {
        let (mut seen, mut is_whole) = (HashSet::new(), true);
        let mut queue = BinaryHeap::from_iter(self.tip.map(|tip| (i64::MAX, tip)));
        while let Some((_, id)) = queue.pop() {
            if self.repo.is_shallow() && !self.repo.has(id) {
                is_whole = false;
                continue;
            }
            let header = self.repo.header(id)?;
            if visit(id, &header)?.is_break() {
                break;
            }
            for &parent in &header.parents {
                if seen.insert(parent) {
                    queue.push((header.seconds, parent));
                }
            }
        }
        Ok(is_whole)
    }

    /// For each of these delegations' first so many events, the commits that claim to have recorded it as it is now.
    /// None if history is cut short.
    pub fn recording_commits(&self, wanted: &BTreeMap<Place, u64>) -> Result<Option<CommitsByEvent>> {
        let mut pending = BTreeMap::new();
        for place in wanted.keys() {
            pending.insert(place.id.clone(), (place, self.event_lines(place)?));
        }
        let mut found = BTreeMap::<_, Vec<_>>::new();
        let total: u64 = wanted.values().sum();
        let is_whole = self.walk_commits(|commit, header| {
            if let Some((place, lines)) = describe::delegation_of(&header.message).and_then(|id| pending.get(&id)) {
                // A commit vouches only for its own event, or anybody's next one would launder a forged one.
                let then = Ledger::unchecked(self.repo, Some(commit))?.event_lines(place).unwrap_or_default();
                if (1..=wanted[*place]).contains(&(then.len() as u64)) && lines.starts_with(&then) {
                    found.entry(((*place).clone(), then.len() as u64)).or_default().push(commit);
                }
            }
            Ok(if found.len() as u64 == total { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        Ok(is_whole.then_some(found))
    }
}
