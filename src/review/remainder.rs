//! The least that a reviewer must be shown for a range to be covered.

use std::collections::BTreeSet;

use super::{
    Covered, RangeCoverage, Requirements, Review,
    base::ExistingRange,
    chain::{Chains, Support},
    history::Records,
    unseen::Unseen,
};
use crate::{
    base::{Oid, RepoPath, Result},
    git::{DiffStyle, Repo},
    kernel::StoredChange,
    ledger::{Key, Ledger},
};

/// What is left to review. It always runs to the range's last commit, since checks and reviewers need that checked out.
pub struct Left {
    /// The review is recorded as one of the change since this commit.
    pub from: Oid,
    /// With this, the reviewer is shown only the difference from it.
    pub approved_version: Option<ApprovedVersion>,
    /// The paths in the diff that is shown.
    pub paths: BTreeSet<RepoPath>,
    pub reviewers: u8,
}

/// An earlier version of the branch that has all the approvals that it needs.
pub struct ApprovedVersion {
    /// The review in whose delegation `change` is stored.
    pub review: Review,
    pub change: StoredChange,
    /// A commit that makes that change on today's base, conflict markers and all.
    pub replayed: Oid,
}

impl ApprovedVersion {
    /// Whether each edit of the range is one of this version's, or in the diff from its replay.
    fn hides_nothing(&self, repo: &Repo, range: ExistingRange) -> Result<bool> {
        let seen = [(self.review.whole().0, self.review.head), (self.replayed, range.head)];
        Ok(Unseen::of(repo, (range.merge_base, range.head), &seen)?.is_empty())
    }
}

impl Covered {
    /// Whether an agent's review is what it lacks. A missing check alone needs only a run.
    pub fn needs_review(&self, required: &Requirements) -> bool {
        let Some((_, approval)) = self.relied_on() else { return self.basis.is_none() };
        approval.open_tests.keys().any(|path| required.changes.may_have_weakened(path) && !self.has_person_for(path))
    }
}

/// None if no commit needs a review. `former_tips` are commits that the branch may have had before, newest first.
pub fn left(
    ledger: Ledger<'_>,
    range: ExistingRange,
    (covered, required): (&RangeCoverage, &Requirements),
    former_tips: &[Oid],
) -> Result<Option<Left>> {
    let repo = ledger.repo;
    let Some(first) = covered.commits.iter().position(|commit| commit.needs_review(required)) else { return Ok(None) };
    let mut chains = Chains::new(Records::new(ledger), required)?;
    let from = start_of_the_rest(repo, &covered.commits[first..])?.unwrap_or(range.merge_base);
    let lacking = covered.commits[first..].iter().filter(|it| it.needs_review(required) && !it.is_clean_merge);
    let reviewers = lacking.map(|it| it.lacks_reviewers).max().unwrap_or(1).try_into().unwrap_or(u8::MAX).max(1);

    let size = |from| repo.diff(from, range.head, DiffStyle::Patch).map(|diff| diff.len());
    if let Some(version) = approved_version(&mut chains, range, former_tips)?
        && (1..size(from)?).contains(&size(version.replayed)?)
        && version.hides_nothing(repo, range)?
    {
        let paths = paths_between(repo, version.replayed, range.head)?;
        let reviewers = chains.rules.strictest(&paths).reviewers.clamp(1, reviewers);
        return Ok(Some(Left { from: range.merge_base, approved_version: Some(version), paths, reviewers }));
    }
    Ok(Some(Left { from, approved_version: None, paths: paths_between(repo, from, range.head)?, reviewers }))
}

/// The parent of `rest`, provided that they follow one another with no merge.
fn start_of_the_rest(repo: &Repo, rest: &[Covered]) -> Result<Option<Oid>> {
    let mut parents = Vec::new();
    for covered in rest {
        let [parent] = repo.header(covered.commit)?.parents[..] else { return Ok(None) };
        parents.push(parent);
    }
    Ok(parents.first().copied())
}

fn paths_between(repo: &Repo, from: Oid, to: Oid) -> Result<BTreeSet<RepoPath>> {
    Ok(repo.changes(repo.tree_of(from)?, repo.tree_of(to)?)?.into_iter().map(|change| change.path).collect())
}

/// The latest one whose commits this clone still has.
fn approved_version(
    chains: &mut Chains<'_>,
    range: ExistingRange,
    former_tips: &[Oid],
) -> Result<Option<ApprovedVersion>> {
    let (repo, mut reviews) = (chains.records.ledger.repo, Vec::new());
    for tip in BTreeSet::from_iter(former_tips) {
        reviews.extend(chains.records.reviews(Key::Commit(*tip))?.into_iter().filter(|review| review.head == *tip));
    }
    reviews.sort_by_key(|review| std::cmp::Reverse(review.order()));
    for review in reviews.into_iter().filter(|review| review.verdict.approves()) {
        let (base, change) = review.whole();
        if repo.has(base) && repo.has(review.head) && is_approved(chains, &review, &change)? {
            let replayed = repo.replay(base, review.head, range.merge_base)?;
            return Ok(Some(ApprovedVersion { review, change, replayed }));
        }
    }
    Ok(None)
}

fn is_approved(chains: &mut Chains<'_>, review: &Review, change: &StoredChange) -> Result<bool> {
    let Some((found, stored)) = chains.of_stored(review, change)? else { return Ok(false) };
    let mut has_enough =
        |path: &RepoPath| Support::of(&found.approvals, path).reviewers >= chains.rules.need(path).reviewers.into();
    Ok(!found.approvals.is_empty() && stored.paths().iter().all(&mut has_enough))
}
