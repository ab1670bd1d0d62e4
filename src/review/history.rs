//! The reviews on record, found through the ledger's indexes.

use std::{collections::BTreeMap, rc::Rc};

use super::fingerprint::{self, ReviewedCommits};
use crate::{
    base::{Digest, Error, Oid, Result, Timestamp, Token, Verdict},
    kernel::{Delegation, Disposition, Event, Fact, ReviewedChange, StoredChange, Turn, Witness},
    ledger::{Key, Ledger, Place},
    parse::balance::Balance,
};

/// A delegation, replayed from events that are all legal.
pub struct History {
    pub place: Place,
    pub events: Vec<Event>,
    /// With every turn in it.
    pub state: Delegation,
}

/// One verdict on the change from one commit to another.
#[derive(Clone)]
pub struct Review {
    pub history: Rc<History>,
    /// The event that published it.
    pub seq: u64,
    pub at: Timestamp,
    pub turn: Turn,
    pub verdict: Verdict,
    pub change: ReviewedChange,
    pub head: Oid,
    pub tree: Oid,
    /// The files that the reviewer had, where they were not just those of `head`.
    pub dirty_tree: Option<Oid>,
}

impl Review {
    pub fn is(&self, other: &Self) -> bool {
        self.history.place == other.history.place && self.seq == other.seq
    }

    /// Sorts reviews from the earliest to the latest.
    pub fn order(&self) -> (Timestamp, u64) {
        (self.at, self.seq)
    }

    /// Where its branch begins and all that the branch changes, of which it may have seen only the later commits.
    pub fn whole(&self) -> (Oid, StoredChange) {
        let own = (self.change.merge_base, self.change.own());
        self.change.follows.as_ref().map_or(own, |follows| (follows.base, follows.whole.clone()))
    }

    /// `the evaluator of US-7 (delegation …)`
    pub fn who(&self) -> String {
        if let Some(person) = self.history.state.persons_approval() {
            return format!("{} (approval {})", person.name, self.history.state.id);
        }
        format!("the {} of {} (delegation {})", self.turn.id.role, self.history.state.story, self.history.state.id)
    }
}

impl History {
    /// Within a delegation the order of events is certain, even if the clock went back.
    fn new(place: Place, (mut events, state): (Vec<Event>, Delegation)) -> Self {
        let mut latest = state.started_at;
        for event in &mut events {
            latest = latest.max(event.at);
            event.at = latest;
        }
        Self { place, events, state }
    }

    pub fn reviews(self: &Rc<Self>) -> impl Iterator<Item = Review> {
        self.events.iter().filter_map(|event| {
            let Fact::ArtifactPublished { turn, publication } = &event.fact else { return None };
            let ((change, (head, tree)), seen) = (publication.reviewed()?, &publication.snapshot);
            Some(Review {
                history: Rc::clone(self),
                seq: event.seq,
                at: event.at,
                verdict: publication.verdict?,
                turn: self.state.turn(turn.number)?.clone(),
                change: change.clone(),
                dirty_tree: (seen.head == head && seen.is_dirty()).then_some(seen.tree),
                head,
                tree,
            })
        })
    }

    pub fn runs(&self) -> impl Iterator<Item = (&Event, &Witness)> {
        self.events.iter().filter_map(|event| match &event.fact {
            Fact::Witnessed(run) => Some((event, &**run)),
            _ => None,
        })
    }

    /// The event by which the owner held the work or gave it to another delegation, if they did.
    pub fn stop_by_owner(&self) -> Option<(&Event, Disposition)> {
        let disposition = self.state.ending.as_ref()?.disposition.filter(|it| *it != Disposition::OwnerContinue)?;
        Some((self.events.iter().rfind(|event| matches!(event.fact, Fact::Terminal(_)))?, disposition))
    }
}

/// The delegations that the indexes lead to, each read once.
pub struct Records<'r> {
    pub ledger: Ledger<'r>,
    histories: BTreeMap<Place, Option<Rc<History>>>,
    reviewed: BTreeMap<Digest, Option<Rc<ReviewedCommits>>>,
    pub unreadable: Vec<Error>,
}

impl<'r> Records<'r> {
    pub fn new(ledger: Ledger<'r>) -> Self {
        Self { ledger, histories: BTreeMap::new(), reviewed: BTreeMap::new(), unreadable: Vec::new() }
    }

    /// None if it cannot be read.
    pub fn history(&mut self, place: &Place) -> Result<Option<Rc<History>>> {
        if !self.histories.contains_key(place) {
            let replayed = self.tolerate(self.ledger.checked_history(place))?;
            self.histories.insert(place.clone(), replayed.map(|it| Rc::new(History::new(place.clone(), it))));
        }
        Ok(self.histories[place].clone())
    }

    /// None for each delegation that cannot be read.
    pub fn histories(&mut self, key: Key<'_>) -> Result<Vec<Option<Rc<History>>>> {
        self.ledger.lookup(key)?.iter().map(|place| self.history(place)).collect()
    }

    /// One damaged delegation must not stop the others from counting.
    pub fn tolerate<T>(&mut self, read: Result<T>) -> Result<Option<T>> {
        match read {
            Err(error) if matches!(error.token, Token::LedgerCorrupt | Token::UpgradeRequired) => {
                if !self.unreadable.iter().any(|known| known.detail == error.detail) {
                    self.unreadable.push(error);
                }
                Ok(None)
            }
            read => read.map(Some),
        }
    }

    pub fn reviews(&mut self, key: Key<'_>) -> Result<Vec<Review>> {
        Ok(self.histories(key)?.iter().flatten().flat_map(History::reviews).collect())
    }

    /// What `review` saw. None if that cannot be read.
    pub fn reviewed(&mut self, review: &Review) -> Result<Option<Rc<ReviewedCommits>>> {
        self.stored(review, &review.change.own())
    }

    /// A change that is stored in the delegation of `review`. None if it cannot be read.
    pub fn stored(&mut self, review: &Review, change: &StoredChange) -> Result<Option<Rc<ReviewedCommits>>> {
        let digest = change.fingerprint.sha256;
        if self.reviewed.get(&digest).is_none_or(Option::is_none) {
            let loaded = self.tolerate(fingerprint::load(self.ledger, &review.history.place, &change.fingerprint))?;
            self.reviewed.insert(digest, loaded.map(Rc::new));
        }
        Ok(self.reviewed[&digest].clone())
    }

    /// The verdicts that may speak for a change with this balance, latest first.
    pub fn reviews_by_balance(&mut self, balance: Balance) -> Result<Vec<Review>> {
        let mut reviews = self.reviews(Key::Change(balance))?;
        reviews.extend(self.reviews(Key::Related(balance))?);
        reviews.retain(|it| it.change.balance == balance || it.change.related().any(|other| other.balance == balance));
        reviews.sort_by(|one, other| (other.order(), &other.history.place).cmp(&(one.order(), &one.history.place)));
        reviews.dedup_by(|one, other| one.is(other));
        Ok(reviews)
    }
}
