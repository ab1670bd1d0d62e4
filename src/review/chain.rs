//! The approvals of a change that is known by its fingerprint: its own, and those that add up to it.
//!
//! | A review of | also covers | provided that |
//! |---|---|---|
//! | the later commits of a branch | that whole branch | its earlier commits are approved |
//! | how a change differs from an earlier version | the change | that version is approved |
//! | a stack of branches | its upper part | the lower has landed |

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{
    Approval, Requirements, Review,
    approval::{self, Judged},
    fingerprint::{self, ReviewedCommits},
    history::Records,
};
use crate::{
    base::{Change, Digest, Oid, RepoPath, Result},
    git::Repo,
    kernel::{Coverage, Follows, StoredChange},
    parse::{
        balance::Balance,
        fingerprint::{FileFingerprint, Fingerprint},
    },
    policy::PathRules,
};

/// The part of a change that a reviewer was not shown, and those who had approved it.
pub struct EarlierPart {
    pub balance: Balance,
    pub paths: BTreeSet<RepoPath>,
    pub approvals: Vec<(Coverage, Rc<Approval>)>,
    /// The paths of the part that the reviewer was shown.
    pub shown: BTreeSet<RepoPath>,
}

/// A change that is looked for.
pub struct Wanted<'a> {
    pub fingerprint: &'a Fingerprint,
    pub balance: Balance,
    /// The commits that make it here.
    pub commits: &'a [Oid],
    /// The commit that they begin at, and the one that they end with.
    pub ends: Option<(Oid, Oid)>,
}

/// What is on record for one change.
#[derive(Default, Clone)]
pub struct Found {
    pub approvals: Vec<(Coverage, Rc<Approval>)>,
    /// Why the latest review that does not count does not.
    pub doubt: Option<String>,
}

impl Found {
    pub fn add(&mut self, coverage: Coverage, judged: Judged) {
        match judged {
            Judged::Counts(approval) => {
                let of_earlier =
                    approval.earlier.as_ref().and_then(|it| it.approvals.iter().map(|(how, _)| *how).min());
                self.approvals.push((coverage.max(of_earlier.unwrap_or(coverage)), approval.into()));
            }
            Judged::Void(why) => drop(self.doubt.get_or_insert(why)),
        }
    }
}

/// Judges reviews together with those that they rest on.
pub struct Chains<'a> {
    pub records: Records<'a>,
    pub required: &'a Requirements,
    pub rules: PathRules,
    /// By the digest of a stored fingerprint.
    known: BTreeMap<Digest, Found>,
}

impl<'a> Chains<'a> {
    pub fn new(records: Records<'a>, required: &'a Requirements) -> Result<Self> {
        Ok(Self { records, required, rules: PathRules::of(required.policy.as_ref())?, known: BTreeMap::new() })
    }

    /// Judges a review for its own change, which `copies` make too.
    pub fn judge(&mut self, review: &Review, copies: &[Oid]) -> Result<Judged> {
        let mut judged = approval::judge(&mut self.records, review, copies, self.required)?;
        if let Some(Follows { whole, .. }) = &review.change.follows {
            judged = self.unless_rejected_since(judged, whole)?;
        }
        match (&review.change.builds_on, judged) {
            (Some(version), Judged::Counts(approval)) => {
                let mut judged = self.resting_on(*approval, &version.change, version.differs.clone())?;
                // They saw their part on another base, whatever its files are now.
                if let Judged::Counts(approval) = &mut judged {
                    approval
                        .earlier
                        .iter_mut()
                        .flat_map(|it| &mut it.approvals)
                        .for_each(|it| it.0 = Coverage::SameChange);
                }
                Ok(judged)
            }
            (_, judged) => Ok(judged),
        }
    }

    pub fn find(&mut self, wanted: &Wanted<'_>) -> Result<Found> {
        let (repo, mut found) = (self.records.ledger.repo, Found::default());
        for review in &self.records.reviews_by_balance(wanted.balance)? {
            if let Some(coverage) = self.matches(review, &review.change.own(), wanted)? {
                let is_exact =
                    coverage == Coverage::SameTree && wanted.ends == Some((review.change.merge_base, review.head));
                found.add(if is_exact { Coverage::Exact } else { coverage }, self.judge(review, wanted.commits)?);
            }
            if let Some(follows) = &review.change.follows
                && let Some(coverage) = self.matches(review, &follows.whole, wanted)?
            {
                found.add(coverage, self.judge_as_last_part(review, &follows.before)?);
            }
            for stack in &review.change.stacked_on {
                if let (Some(coverage), Some((from, _))) = (self.matches(review, &stack.upper, wanted)?, wanted.ends)
                    && let Some(lower) = self.records.stored(review, &stack.lower)?
                    && has_landed(repo, &lower.fingerprint, from)?
                {
                    let judged = self.judge(review, wanted.commits)?;
                    found.add(coverage, self.unless_rejected_since(judged, &stack.upper)?);
                }
            }
        }
        Ok(found)
    }

    /// How `stored` relates to the wanted change, if it makes the same edits.
    fn matches(&mut self, review: &Review, stored: &StoredChange, wanted: &Wanted<'_>) -> Result<Option<Coverage>> {
        if stored.balance != wanted.balance {
            return Ok(None);
        }
        let then = self.records.stored(review, stored)?;
        let Some(then) = then.filter(|then| then.fingerprint.is_same_change(wanted.fingerprint)) else {
            return Ok(None);
        };
        if wanted.fingerprint.repeats(&then.fingerprint) && review.verdict.approves() {
            return Ok(None);
        }
        let tree = wanted.ends.map(|(_, to)| self.records.ledger.repo.tree_of(to)).transpose()?;
        let is_same_tree = tree.is_none_or(|tree| tree == review.tree) && then.fingerprint == *wanted.fingerprint;
        Ok(Some(if is_same_tree { Coverage::SameTree } else { Coverage::SameChange }))
    }

    fn judge_as_last_part(&mut self, review: &Review, before: &StoredChange) -> Result<Judged> {
        let approval = match self.judge(review, &[])? {
            Judged::Counts(approval) if approval.earlier.is_none() => approval,
            Judged::Counts(_) => return Ok(Judged::Void(format!("{} saw only a part of this change", review.who()))),
            void => return Ok(void),
        };
        let shown = self.records.reviewed(review)?.map(|it| it.paths()).unwrap_or_default();
        let mut judged = self.resting_on(*approval, before, shown)?;
        if let Judged::Counts(approval) = &mut judged {
            approval.take_over_tests();
        }
        Ok(judged)
    }

    /// Voids an approval if `change`, which is stored with it, has since been rejected as a whole or in its last part.
    fn unless_rejected_since(&mut self, judged: Judged, change: &StoredChange) -> Result<Judged> {
        let Judged::Counts(approval) = &judged else { return Ok(judged) };
        let mut rejections = self.records.reviews_by_balance(change.balance)?;
        rejections.retain(|other| !other.verdict.approves() && other.order() > approval.review.order());
        for other in &rejections {
            for theirs in [other.change.own(), other.whole().1].iter().filter(|it| it.balance == change.balance) {
                let both = self.records.stored(&approval.review, change)?.zip(self.records.stored(other, theirs)?);
                // A fingerprint that cannot be read may well be of the same change.
                if both.is_none_or(|(ours, theirs)| ours.fingerprint.is_same_change(&theirs.fingerprint)) {
                    return Ok(Judged::Void(format!("{} says {}", other.who(), other.verdict)));
                }
            }
        }
        Ok(judged)
    }

    /// The approvals of a change that is stored with `review`, and that change.
    pub fn of_stored(
        &mut self,
        review: &Review,
        change: &StoredChange,
    ) -> Result<Option<(Found, Rc<ReviewedCommits>)>> {
        let Some(stored) = self.records.stored(review, change)? else { return Ok(None) };
        let digest = change.fingerprint.sha256;
        if !self.known.contains_key(&digest) {
            // Until the answer is there it is "none", so that reviews which rest on each other prove nothing.
            self.known.insert(digest, Found::default());
            let wanted = Wanted {
                fingerprint: &stored.fingerprint,
                balance: change.balance,
                commits: &stored.commits,
                ends: None,
            };
            let found = self.find(&wanted)?;
            self.known.insert(digest, found);
        }
        Ok(Some((self.known[&digest].clone(), stored)))
    }

    fn needs_a_review(&mut self, change: &ReviewedCommits) -> Result<bool> {
        let mut tests = self.required.tests_under_checks()?;
        let weakens = tests.as_mut().is_some_and(|tests| change.changes().any(|it| tests.may_weaken(&it)));
        Ok(weakens || self.rules.strictest(&change.paths()).reviewers > 0)
    }

    fn resting_on(
        &mut self,
        mut approval: Approval,
        earlier: &StoredChange,
        shown: BTreeSet<RepoPath>,
    ) -> Result<Judged> {
        let who = approval.review.who();
        let Some((Found { approvals, doubt }, stored)) = self.of_stored(&approval.review, earlier)? else {
            return Ok(Judged::Void(format!("what {who} built on is unreadable")));
        };
        let paths = stored.paths();
        if approvals.is_empty() && self.needs_a_review(&stored)? {
            let why = doubt.unwrap_or("no review covers the rest".into());
            return Ok(Judged::Void(format!("{who} approves a part of this change, but {why}")));
        }
        for (place, seq) in approvals.iter().flat_map(|(_, earlier)| &earlier.evidence) {
            let last = approval.evidence.entry(place.clone()).or_default();
            *last = *seq.max(last);
        }
        approval.earlier = Some(EarlierPart { balance: earlier.balance, paths, approvals, shown });
        Ok(Judged::Counts(Box::new(approval)))
    }
}

/// Whether the history of `tip` has made each edit of `change`.
fn has_landed(repo: &Repo, change: &Fingerprint, tip: Oid) -> Result<bool> {
    for file in &change.files {
        if repo.entry(repo.tree_of(tip)?, file.path.as_bytes())? != file.new && !has_made(repo, file, tip)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether some of the latest commits to the file, one after another, have made this change to it.
pub fn has_made(repo: &Repo, file: &FileFingerprint, tip: Oid) -> Result<bool> {
    const RECENT: usize = 12;
    let (commits, path) = (repo.commits_changing(tip, &file.path, RECENT)?, &file.path);
    for (index, last) in commits.iter().enumerate() {
        for first in &commits[index..] {
            let (old, new) = (
                repo.entry(repo.tree_before(*first)?, path.as_bytes())?,
                repo.entry(repo.tree_of(*last)?, path.as_bytes())?,
            );
            if fingerprint::file_fingerprint(repo, Change { path: path.clone(), old, new })?.is_same_change(file) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Who stands behind the change to one path.
#[derive(Clone, Copy, Default)]
pub struct Support {
    pub reviewers: usize,
    pub has_person: bool,
}

impl Support {
    /// A change in several parts has as much as its weakest part that touches `path`.
    pub fn of(approvals: &[(Coverage, Rc<Approval>)], path: &RepoPath) -> Self {
        Self::beside(approvals, path, &[])
    }

    /// `others` have each approved all of the change.
    fn beside(approvals: &[(Coverage, Rc<Approval>)], path: &RepoPath, others: &[&Approval]) -> Self {
        let (of_all, mut of_parts): (Vec<&Approval>, Vec<&Approval>) =
            approvals.iter().map(|(_, approval)| &**approval).partition(|approval| approval.earlier.is_none());
        let of_all = [others, &of_all].concat();
        let mut best = Self::count(&of_all);
        while let Some(part) = of_parts.first().copied().and_then(|approval| approval.earlier.as_ref()) {
            let saw_the_same = |it: &mut &Approval| {
                it.earlier.as_ref().is_some_and(|it| (it.balance, &it.shown) == (part.balance, &part.shown))
            };
            let of_the_rest =
                Self::count(&of_parts.extract_if(.., saw_the_same).chain(of_all.clone()).collect::<Vec<_>>());
            let both = match (part.paths.contains(path), part.shown.contains(path)) {
                (true, true) => of_the_rest.weaker(Self::beside(&part.approvals, path, &of_all)),
                (true, false) => Self::beside(&part.approvals, path, &of_all),
                (false, _) => of_the_rest,
            };
            best =
                Self { reviewers: best.reviewers.max(both.reviewers), has_person: best.has_person || both.has_person };
        }
        best
    }

    fn count(approvals: &[&Approval]) -> Self {
        let names = BTreeSet::from_iter(approvals.iter().map(|approval| approval.approver()));
        Self { reviewers: names.len(), has_person: approvals.iter().any(|approval| approval.person.is_some()) }
    }

    fn weaker(self, other: Self) -> Self {
        Self { reviewers: self.reviewers.min(other.reviewers), has_person: self.has_person && other.has_person }
    }
}
