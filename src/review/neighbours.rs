//! Recording where a reviewed change stands among other branches, while their commits are at hand.
//!
//! A clone that sees only a squash, or only the upper branch of a stack, cannot work that out later.

use super::{base, fingerprint::ReviewedCommits, history::Records, unseen::Unseen};
use crate::{
    base::{Oid, Result},
    git::Repo,
    kernel::{Follows, ReviewedChange, StackedOn, TurnRef},
    ledger::{Draft, Key, Ledger, Place},
};

/// A longer run of commits is no pull request, but a branch that lives long.
const MAX_EARLIER_COMMITS: usize = 250;
const MAX_LOWER_BRANCHES: usize = 4;

/// A review that is about to be recorded.
pub struct NewReview<'a> {
    pub ledger: Ledger<'a>,
    pub place: &'a Place,
    pub turn: TurnRef,
    /// The short name of the branch that is checked out.
    pub branch: &'a str,
}

impl NewReview<'_> {
    /// Stores what a review of `merge_base..head` needs with the draft's next fact.
    pub fn attach(&self, draft: &mut Draft, merge_base: Oid, head: Oid) -> Result<ReviewedChange> {
        let (repo, mut records) = (self.ledger.repo, Records::new(self.ledger));
        let mut change = ReviewedCommits::attach(repo, draft, self.turn, merge_base, head)?;
        let mut store =
            |name: &str, from, to| ReviewedCommits::store(repo, draft, &self.turn.file(&format!("{name}/")), from, to);

        if let Some(base) = self.start_of_branch(&mut records, merge_base)? {
            change.follows =
                Some(Follows { base, before: store("before", base, merge_base)?, whole: store("whole", base, head)? });
        }
        for (n, tip) in (1..).zip(self.lower_branches(&mut records, merge_base, head)?) {
            // On its own, such an upper part would add a line that this reviewer was not shown.
            if Unseen::of(repo, (tip, head), &[(merge_base, head)])?.adds_a_line() {
                continue;
            }
            let (lower, upper) =
                (store(&format!("lower-{n}"), merge_base, tip)?, store(&format!("upper-{n}"), tip, head)?);
            change.stacked_on.push(StackedOn { lower, upper });
        }
        Ok(change)
    }

    /// Where the commits before `first` begin, if the default branch lacks them.
    fn start_of_branch(&self, records: &mut Records<'_>, first: Oid) -> Result<Option<Oid>> {
        let repo = self.ledger.repo;
        let Some(mut start) = latest_fork(repo, self.branch, first)?.filter(|fork| *fork != first) else {
            return Ok(None);
        };
        // A pull request may be for another branch than the default one. Its earlier reviews know.
        let mut earlier = records.reviews(Key::Commit(first))?;
        earlier.retain(|review| review.head == first && review.verdict.approves());
        if let Some(review) = earlier.iter().max_by_key(|review| review.order()) {
            let theirs = review.change.follows.as_ref().map_or(review.change.merge_base, |follows| follows.base);
            if repo.is_ancestor(start, theirs)? {
                start = theirs;
            }
        }
        Ok((repo.walk(&[first], &[start])?.len() <= MAX_EARLIER_COMMITS).then_some(start))
    }

    /// The commits inside `base..head` at which another delegation's approved change ends, latest first.
    fn lower_branches(&self, records: &mut Records<'_>, base: Oid, head: Oid) -> Result<Vec<Oid>> {
        let mut tips = Vec::new();
        for commit in self.ledger.repo.walk(&[head], &[base])?.into_iter().rev().filter(|commit| *commit != head) {
            for place in self.ledger.lookup(Key::Commit(commit))?.iter().filter(|place| *place != self.place) {
                let mut reviews = records.history(place)?.into_iter().flat_map(|it| it.reviews().collect::<Vec<_>>());
                if reviews.any(|it| it.head == commit && it.verdict.approves())
                    && self.ledger.repo.is_ancestor(base, commit)?
                {
                    tips.push(commit);
                    break;
                }
            }
            if tips.len() == MAX_LOWER_BRANCHES {
                break;
            }
        }
        Ok(tips)
    }
}

/// Where `commit` leaves the default branch. Of that branch and its remote copy, either may lag.
fn latest_fork(repo: &Repo, own: &str, commit: Oid) -> Result<Option<Oid>> {
    let mut latest = None;
    for name in base::default_branches(repo, own)? {
        let Some(fork) = repo.tip(&name)?.map(|tip| repo.merge_base(tip, commit)).transpose()?.flatten() else {
            continue;
        };
        if latest.map_or(Ok(true), |known| repo.is_ancestor(known, fork))? {
            latest = Some(fork);
        }
    }
    Ok(latest)
}
