//! One commit's standing, as [`coverage`](super::coverage()) has found it.

use std::{
    collections::{BTreeSet, HashSet},
    rc::Rc,
};

use serde::Serialize;

use super::{Approval, chain::Support, unreviewed::Excuse};
use crate::{
    base::{Oid, RepoPath, text},
    kernel::Coverage,
};

/// Why a commit passes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Basis {
    /// It is wholly on paths that need no reviewer, or exempt.
    Policy,
    Generated,
    Revert,
    Person,
    Review,
}

/// One commit, and all that speaks for it.
pub struct Covered {
    pub commit: Oid,
    /// Every approval that counts, and how it relates to the commit.
    pub approvals: Vec<(Coverage, Rc<Approval>)>,
    /// The best of them.
    pub cover: Option<(Coverage, Rc<Approval>)>,
    /// None unless it has all the reviewers that it needs, or needs none. It may still lack a check or a person.
    pub basis: Option<Basis>,
    /// Why it needs no review.
    pub excuse: Option<String>,
    /// Why a review of this very change does not count, or is not enough.
    pub doubt: Option<String>,
    /// How many more reviewers it needs.
    pub lacks_reviewers: usize,
    /// The changed tests for which alone it needs a review.
    pub unreviewed_tests: BTreeSet<RepoPath>,
    /// It is a merge that adds nothing of its own.
    pub is_clean_merge: bool,
}

impl Covered {
    pub fn by_nothing(commit: Oid) -> Self {
        Self {
            commit,
            approvals: Vec::new(),
            cover: None,
            basis: None,
            excuse: None,
            doubt: None,
            lacks_reviewers: 1,
            unreviewed_tests: BTreeSet::new(),
            is_clean_merge: false,
        }
    }

    /// The approvals by people, each person once.
    pub fn people(&self) -> Vec<&Approval> {
        let mut people: Vec<&Approval> = Vec::new();
        for (_, approval) in self.approvals.iter().filter(|(_, approval)| approval.person.is_some()) {
            if people.iter().all(|known| known.approver() != approval.approver()) {
                people.push(approval);
            }
        }
        people
    }

    /// Its approvals, and those of the earlier parts that they rest on, each once and the earliest first.
    pub fn every_approval(&self) -> Vec<&Approval> {
        let mut waiting = Vec::from_iter(self.approvals.iter().chain(&self.cover));
        let mut all: Vec<&Approval> = Vec::new();
        let mut seen = HashSet::new();
        while let Some((_, approval)) = waiting.pop() {
            if seen.insert(Rc::as_ptr(approval)) {
                waiting.extend(approval.earlier.iter().flat_map(|part| &part.approvals));
                all.push(approval);
            }
        }
        all.sort_by_key(|approval| approval.review.order());
        all.dedup_by(|one, other| one.review.is(&other.review));
        all
    }

    pub fn has_person_for(&self, path: &RepoPath) -> bool {
        Support::of(&self.approvals, path).has_person
    }

    /// Why it has no basis, where there is more to say than that nobody has reviewed it.
    pub fn why_not(&self) -> Option<String> {
        if self.basis.is_some() {
            return None;
        }
        if !self.unreviewed_tests.is_empty() {
            return Some(format!(
                "it changes {}, and a changed test needs a review",
                text::list(&self.unreviewed_tests)
            ));
        }
        let too_few = format!("the policy asks for {} more", text::count(self.lacks_reviewers, "reviewer"));
        if self.cover.is_some() { Some(too_few) } else { self.doubt.clone() }
    }

    /// The approval that it passes on, if it passes on one.
    pub fn relied_on(&self) -> Option<&(Coverage, Rc<Approval>)> {
        self.cover.as_ref().filter(|_| self.basis >= Some(Basis::Person))
    }

    pub(super) fn excuse(&mut self, Excuse { basis, why }: Excuse) {
        (self.basis, self.excuse, self.lacks_reviewers) = (Some(basis), Some(why), 0);
        self.unreviewed_tests.clear();
    }
}
