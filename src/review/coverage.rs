//! Which review covers each commit of a range. It needs none of the commits that were reviewed.
//!
//! A review is of the change from one commit to another, so it covers a span of commits as a whole.
//! The first half of a reviewed branch is not covered.

use std::{
    collections::{HashMap, HashSet, hash_map::Entry},
    rc::Rc,
};

use super::{
    Approval, Requirements, Review,
    approval::{self, Judged},
    fingerprint,
    graph::Graph,
    history::Records,
};
use crate::{
    base::{Error, Oid, Result},
    kernel::Coverage,
    ledger::{Key, Ledger},
    parse::balance::Balance,
};

/// One commit, and the best approval of it.
pub struct Covered {
    pub commit: Oid,
    pub cover: Option<(Coverage, Rc<Approval>)>,
    /// Why a review of this very change does not count.
    pub doubt: Option<String>,
    /// Each person's approval of it, the best one or not.
    pub people: Vec<Rc<Approval>>,
    /// It is a merge that adds nothing of its own.
    pub is_clean_merge: bool,
}

impl Covered {
    pub fn by_nothing(commit: Oid) -> Self {
        Self { commit, cover: None, doubt: None, people: Vec::new(), is_clean_merge: false }
    }
}

/// How each commit of a range is covered.
#[derive(Default)]
pub struct RangeCoverage {
    pub commits: Vec<Covered>,
    /// Delegations that may have had something to say.
    pub unreadable: Vec<Error>,
}

/// `commits` are a whole range, parents first. Of several approvals, the one that lacks least of what is `required` is preferred.
pub fn coverage(ledger: Ledger<'_>, commits: &[Oid], required: &Requirements) -> Result<RangeCoverage> {
    let covered = commits.iter().copied().map(Covered::by_nothing).collect();
    let mut search =
        Search { records: Records::new(ledger), graph: Graph::of(ledger.repo, commits)?, covered, required };
    // Every verdict on a change has an entry there.
    if ledger.has(Key::CHANGES)? {
        search.by_commit()?;
        if search.is_wanting() {
            search.by_change()?;
        }
        search.clean_merges()?;
    }
    Ok(RangeCoverage { commits: search.covered, unreadable: search.records.unreadable })
}

/// The search for reviews, and what it has found so far.
struct Search<'a> {
    records: Records<'a>,
    graph: Graph,
    covered: Vec<Covered>,
    required: &'a Requirements,
}

/// The lower, the better.
fn rank((coverage, approval): &(Coverage, Rc<Approval>)) -> (usize, Coverage, bool) {
    (approval.shortfall(), *coverage, approval.person.is_none())
}

impl Search<'_> {
    fn is_wanting(&self) -> bool {
        self.covered.iter().any(|it| {
            let Some((_, approval)) = &it.cover else { return true };
            let may_need_person = self.required.looks_for_people || !approval.failed_tests.is_empty();
            approval.shortfall() > 0 || may_need_person && it.people.is_empty()
        })
    }

    /// Puts a review down for the commits of `span`, which make the change that it judged.
    fn credit(&mut self, review: &Review, coverage: Coverage, span: &[usize]) -> Result<()> {
        let span: Vec<usize> = span.iter().copied().filter(|node| !self.graph.is_boundary(*node)).collect();
        let commits: Vec<Oid> = span.iter().map(|node| self.graph.ids[*node]).collect();
        match approval::judge(&mut self.records, review, &commits, self.required)? {
            Judged::Counts(approval) => {
                let new = (coverage, Rc::<Approval>::from(approval));
                for node in span {
                    let Covered { cover, people, .. } = &mut self.covered[node];
                    if new.1.person.is_some() && people.iter().all(|known| known.person != new.1.person) {
                        people.push(Rc::clone(&new.1));
                    }
                    if cover.as_ref().is_none_or(|old| rank(&new) < rank(old)) {
                        *cover = Some(new.clone());
                    }
                }
            }
            Judged::Void(why) => {
                for node in span {
                    self.covered[node].doubt.get_or_insert_with(|| why.clone());
                }
            }
        }
        Ok(())
    }

    fn latest_first(&mut self, key: Key<'_>) -> Result<Vec<Review>> {
        let mut reviews = self.records.reviews(key)?;
        reviews.sort_by_key(|review| std::cmp::Reverse(review.order()));
        Ok(reviews)
    }

    /// Finds the reviews of these very commits.
    fn by_commit(&mut self) -> Result<()> {
        for end in (0..self.covered.len()).rev() {
            let head = self.graph.ids[end];
            for review in self.latest_first(Key::Commit(head))?.iter().filter(|review| review.head == head) {
                let span = self.graph.span(self.graph.place(review.change.merge_base), end);
                self.credit(review, Coverage::Exact, &span)?;
            }
        }
        Ok(())
    }

    /// Finds the reviews of commits that were since squashed or rebased.
    ///
    /// Every span's balance is the difference of two levels, so all can be looked up with one diff for each commit.
    fn by_change(&mut self) -> Result<()> {
        let (ledger, count) = (self.records.ledger, self.covered.len());
        let ids = self.graph.ids.clone();
        let origin = ids.get(count).unwrap_or(&ids[0]);
        let mut levels = vec![Balance::default(); ids.len()];
        for node in (count..ids.len()).chain(0..count) {
            let parent = self.graph.parents.get(node).and_then(|parents| parents.first());
            let (from, level) = parent.map_or((*origin, Balance::default()), |parent| (ids[*parent], levels[*parent]));
            levels[node] = level + fingerprint::balance(ledger.repo, from, ids[node])?;
        }

        let mut buckets = HashMap::<u8, HashSet<Balance>>::new();
        for end in (0..count).rev() {
            for start in self.graph.ancestry(end).into_iter().skip(1) {
                let balance = levels[end] - levels[start];
                let bucket = match buckets.entry(balance.bucket()) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(slot) => slot.insert(ledger.reviewed_balances(balance.bucket())?),
                };
                if bucket.contains(&balance) {
                    self.try_span(start, end, balance)?;
                }
            }
        }
        Ok(())
    }

    fn try_span(&mut self, start: usize, end: usize, balance: Balance) -> Result<()> {
        let (repo, span) = (self.records.ledger.repo, self.graph.span(Some(start), end));
        let (from, to) = (self.graph.ids[start], self.graph.ids[end]);
        // A span that takes in newer commits of the base and still makes just the reviewed change has undone them.
        for outside in span.iter().filter(|node| self.graph.is_boundary(**node)) {
            if !repo.is_ancestor(self.graph.ids[*outside], from)? {
                return Ok(());
            }
        }
        let (now, tree) = (fingerprint::between(repo, from, to)?, repo.tree_of(to)?);
        for review in self.latest_first(Key::Change(balance))?.iter().filter(|it| it.change.balance == balance) {
            let Some(then) = self.records.reviewed(review)?.filter(|then| then.fingerprint.is_same_change(&now)) else {
                continue;
            };
            let coverage = if review.tree != tree || then.fingerprint != now {
                Coverage::SameChange
            } else if review.head == to && review.change.merge_base == from {
                Coverage::Exact
            } else {
                Coverage::SameTree
            };
            self.credit(review, coverage, &span)?;
        }
        Ok(())
    }

    /// A merge that adds nothing of its own is as covered as what it merges, and at best `same-change`.
    fn clean_merges(&mut self) -> Result<()> {
        let repo = self.records.ledger.repo;
        for node in 0..self.covered.len() {
            let [one, other] = self.graph.parents[node][..] else { continue };
            let [ours, theirs, merge] = [one, other, node].map(|node| self.graph.ids[node]);
            let Some(base) = repo.merge_base(ours, theirs)? else { continue };
            if !fingerprint::is_same_change(repo, (ours, merge), (base, theirs))? {
                continue;
            }
            let inside = [one, other].into_iter().filter_map(|parent| self.covered.get(parent));
            let covers: Option<Vec<_>> = inside.map(|parent| parent.cover.clone()).collect();
            let weakest = covers.and_then(|covers| covers.into_iter().max_by_key(rank));
            let Covered { cover, is_clean_merge, .. } = &mut self.covered[node];
            *is_clean_merge = true;
            if cover.is_none() {
                *cover = weakest.map(|(_, approval)| (Coverage::SameChange, approval));
            }
        }
        Ok(())
    }
}
