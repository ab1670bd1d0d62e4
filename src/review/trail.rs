//! Every delegation behind a range of commits: those that wrote it, approved it, or rejected it on the way.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{
    Approval, Assessment, Review, fingerprint,
    history::{History, Records},
    landed::{BaseHistory, Work},
};
use crate::{
    base::{Error, Oid, Result},
    ledger::{Key, Ledger, Place},
    parse::balance::Balance,
};

/// The delegations behind a range.
pub struct Trail {
    /// In the order in which they began. A person's approval is none.
    pub places: Vec<Place>,
    /// Those that may belong here too.
    pub unreadable: Vec<Error>,
}

impl Trail {
    /// `named` is among them in any case.
    pub fn of(ledger: Ledger<'_>, assessment: &Assessment, named: Option<&Place>) -> Result<Self> {
        let (records, from) = (Records::new(ledger), assessment.range.from);
        let mut search = Search { records, from, base: None, found: BTreeMap::new(), followed: BTreeSet::new() };
        if let Some(place) = named {
            search.found.extend(search.records.history(place)?.map(|history| (place.clone(), history)));
        }
        if ledger.tip.is_some() && assessment.gap.is_none() {
            for covered in &assessment.coverage.commits {
                search.add_commit(covered.commit)?;
                for approval in covered.every_approval() {
                    search.add_approval(approval)?;
                }
            }
            search.add_rejections(assessment)?;
            search.add_predecessors()?;
            search.add_those_between()?;
        }
        let mut found = Vec::from_iter(search.found.into_values());
        found.sort_by_key(|history| history.state.started_at);
        let places = found.iter().map(|history| history.place.clone()).collect();
        Ok(Self { places, unreadable: search.records.unreadable })
    }
}

/// The search for them, and what it has found so far.
struct Search<'r> {
    records: Records<'r>,
    /// The commit that the range begins after, and its history once that is needed.
    from: Oid,
    base: Option<BaseHistory<'r>>,
    found: BTreeMap<Place, Rc<History>>,
    /// The reviews whose commits have been looked up.
    followed: BTreeSet<(Place, u64)>,
}

impl<'r> Search<'r> {
    fn add(&mut self, place: &Place) -> Result<()> {
        let history = self.records.history(place)?.filter(|history| !history.state.is_standalone());
        self.found.extend(history.map(|history| (place.clone(), history)));
        Ok(())
    }

    fn add_commit(&mut self, commit: Oid) -> Result<()> {
        for key in [Key::Commit(commit), Key::ViolatingCommit(commit)] {
            for place in self.records.ledger.lookup(key)? {
                self.add(&place)?;
            }
        }
        Ok(())
    }

    fn add_approval(&mut self, approval: &Approval) -> Result<()> {
        for rejection in &approval.overruled {
            if let Some(place) = self.records.ledger.find(&rejection.delegation_id)? {
                self.add(&place)?;
            }
        }
        self.add_review(&approval.review)
    }

    /// With those behind the commits that it saw, which a squash or a rebase has since replaced.
    fn add_review(&mut self, review: &Review) -> Result<()> {
        if !self.followed.insert((review.history.place.clone(), review.seq)) {
            return Ok(());
        }
        self.add(&review.history.place)?;
        let mut commits = BTreeSet::from_iter(self.records.reviewed(review)?.iter().flat_map(|it| it.commits.clone()));
        // The lower branch of a stack was another pull request.
        for stack in &review.change.stacked_on {
            if let Some(lower) = self.records.stored(review, &stack.lower)?
                && self.base()?.has_made(&lower.fingerprint, review.change.merge_base)?
            {
                commits.retain(|commit| !lower.commits.contains(commit));
            }
        }
        commits.into_iter().try_for_each(|commit| self.add_commit(commit))
    }

    /// No approval need lead to the rejection of a change that was rebased or squashed since.
    fn add_rejections(&mut self, assessment: &Assessment) -> Result<()> {
        let repo = self.records.ledger.repo;
        if assessment.uncovered().next().is_none() {
            return Ok(());
        }
        let mut so_far = Balance::default();
        for covered in &assessment.coverage.commits {
            let [parent] = repo.header(covered.commit)?.parents[..] else { continue };
            let own = fingerprint::balance(repo, parent, covered.commit)?;
            so_far = so_far + own;
            for balance in [own, so_far].into_iter().filter(|it| covered.basis.is_none() && *it != Balance::default()) {
                for review in self.records.reviews_by_balance(balance)?.iter().filter(|it| !it.verdict.approves()) {
                    self.add_review(review)?;
                }
            }
        }
        Ok(())
    }

    /// A delivery that was rewritten beyond recognition is still what its follow-up follows.
    fn add_predecessors(&mut self) -> Result<()> {
        let ledger = self.records.ledger;
        let mut waiting = Vec::from_iter(self.found.values().cloned());
        while let Some(history) = waiting.pop() {
            let Some(predecessor) = history.state.predecessor() else { continue };
            let place = ledger.find(predecessor)?.filter(|place| !self.found.contains_key(place));
            if let Some(earlier) = place.map(|place| self.records.history(&place)).transpose()?.flatten()
                && !self.base()?.holds(ledger, &Work::of(&earlier.state))?
            {
                self.add(&earlier.place)?;
                waiting.push(earlier);
            }
        }
        Ok(())
    }

    /// A rejected commit that was then amended is gone, but its story and its branch are still those of the others.
    fn add_those_between(&mut self) -> Result<()> {
        let mut stories = BTreeMap::<_, Vec<_>>::new();
        for history in self.found.values() {
            let key = (history.place.story_key.clone(), history.state.main.baseline.branch.clone());
            stories.entry(key).or_default().push(Rc::clone(history));
        }
        for ((_, branch), known) in stories.into_iter().filter(|(_, known)| known.len() > 1) {
            for place in self.records.ledger.of_story(&known[0].state.story)? {
                let Some(other) = self.records.history(&place)? else { continue };
                let is_between = known.iter().any(|it| it.state.started_at < other.state.started_at)
                    && known.iter().any(|it| it.state.started_at > other.state.started_at);
                if is_between && other.state.main.baseline.branch == branch {
                    self.add(&place)?;
                }
            }
        }
        Ok(())
    }

    fn base(&mut self) -> Result<&mut BaseHistory<'r>> {
        let base = self.base.take().map_or_else(|| BaseHistory::of(self.records.ledger.repo, self.from), Ok)?;
        Ok(self.base.insert(base))
    }
}
