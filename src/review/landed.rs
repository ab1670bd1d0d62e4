//! Whether a delegation's change has landed on its base: merged, rebased or squashed, alone or with other work.
//!
//! It informs a reader, and guards nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{
    base,
    fingerprint::{self, ReviewedCommits},
};
use crate::{
    base::{Change, DelegationId, Oid, RepoPath, Result},
    git::Repo,
    kernel::{Base, Delegation, ReviewedChange, StoredChange},
    ledger::{Ledger, Place},
    parse::{
        balance::Balance,
        fingerprint::{FileFingerprint, Fingerprint},
    },
};

/// What a delegation has left to be merged.
pub struct Work {
    place: Place,
    base: Option<String>,
    merge_base: Oid,
    head: Oid,
    /// The change that its last verdict is on.
    reviewed: Option<ReviewedChange>,
}

impl Work {
    pub fn of(state: &Delegation) -> Self {
        let reviewed = state.turns.iter().rev().find_map(|turn| turn.publication()?.review.clone());
        Self {
            place: Place::of(state),
            base: if let Base::Ref(name) = &state.binding.base { Some(name.clone()) } else { None },
            merge_base: reviewed.as_ref().map_or(state.binding.merge_base, |change| change.merge_base),
            head: state.main.baseline.head,
            reviewed,
        }
    }

    /// Where its branch leaves the base.
    fn start(&self) -> Oid {
        self.reviewed.as_ref().and_then(|it| it.follows.as_ref()).map_or(self.merge_base, |follows| follows.base)
    }
}

/// The delegations whose work their base holds, or else the default branch.
pub fn landed(ledger: Ledger<'_>, all: &[Work]) -> Result<BTreeSet<DelegationId>> {
    let repo = ledger.repo;
    let default = base::default_branches(repo, "")?.into_iter().next();
    let (mut tips, mut bases) = (BTreeMap::new(), BTreeMap::new());
    for name in BTreeSet::from_iter(all.iter().map(|work| &work.base).chain([&default]).flatten()) {
        let Some(tip) = base::latest_tip(repo, name)? else { continue };
        tips.insert(name, tip);
        bases.insert(tip, BaseHistory::of(repo, tip)?);
    }

    let (mut landed, mut parts) = (BTreeSet::new(), Parts::default());
    for work in all {
        let name = work.base.iter().chain(&default).find(|name| tips.contains_key(name));
        let Some(base) = name.and_then(|name| bases.get_mut(&tips[name])) else { continue };
        if base.holds(ledger, work)? {
            landed.insert(work.place.id.clone());
            parts.add(ledger, work);
        }
    }
    // A follow-up may have rewritten the lines of the work before it, which then lands only as a part of it.
    loop {
        let mut waiting = all.iter().filter(|work| !landed.contains(&work.place.id));
        let Some(work) = waiting.find(|work| parts.hold(work)) else { return Ok(landed) };
        landed.insert(work.place.id.clone());
        parts.add(ledger, work);
    }
}

/// The commits and the earlier versions that landed work is made of.
#[derive(Default)]
struct Parts {
    commits: BTreeSet<Oid>,
    balances: Vec<Balance>,
}

impl Parts {
    fn add(&mut self, ledger: Ledger<'_>, work: &Work) {
        let Some(reviewed) = &work.reviewed else { return };
        for part in reviewed.earlier_parts().chain(reviewed.stacked_on.iter().map(|stack| &stack.lower)) {
            self.balances.push(part.balance);
            self.commits.extend(load(ledger, work, part).into_iter().flat_map(|stored| stored.commits));
        }
    }

    fn hold(&self, work: &Work) -> bool {
        let Some(reviewed) = &work.reviewed else { return self.commits.contains(&work.head) };
        let mut balances = reviewed.follows.iter().map(|it| it.whole.balance).chain([reviewed.balance]);
        self.commits.contains(&work.head) || balances.any(|balance| self.balances.contains(&balance))
    }
}

/// A damaged record is named where the delegation is read, and here shows nothing.
fn load(ledger: Ledger<'_>, work: &Work, change: &StoredChange) -> Option<ReviewedCommits> {
    fingerprint::load(ledger, &work.place, &change.fingerprint).ok()
}

/// The latest commits of a base branch, and as many of their changes as have been asked for.
pub(super) struct BaseHistory<'r> {
    repo: &'r Repo,
    /// Newest first. A commit's place here is its age.
    commits: Vec<Oid>,
    ages: HashMap<Oid, usize>,
    /// Those of the newest `diffed` commits, by path and then by age.
    changes: BTreeMap<RepoPath, BTreeMap<usize, Change>>,
    diffed: usize,
}

impl<'r> BaseHistory<'r> {
    pub fn of(repo: &'r Repo, tip: Oid) -> Result<Self> {
        const COMMITS: usize = 50_000;
        let commits = repo.latest_commits(tip, COMMITS)?;
        let ages = commits.iter().copied().zip(0..).collect();
        Ok(Self { repo, commits, ages, changes: BTreeMap::new(), diffed: 0 })
    }

    pub fn holds(&mut self, ledger: Ledger<'_>, work: &Work) -> Result<bool> {
        if self.ages.contains_key(&work.head) {
            return Ok(work.head != work.merge_base);
        }
        let Some(reviewed) = &work.reviewed else {
            let change = fingerprint::between(self.repo, work.merge_base, work.head).ok();
            return change.map_or(Ok(false), |change| self.has_made(&change, work.start()));
        };
        for change in reviewed.follows.iter().map(|it| it.whole.clone()).chain([reviewed.own()]) {
            if let Some(stored) = load(ledger, work, &change)
                && self.has_made(&stored.fingerprint, work.start())?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the commits after `start` have made each edit of `change`.
    pub fn has_made(&mut self, change: &Fingerprint, start: Oid) -> Result<bool> {
        const DIFFED: usize = 2_000;
        let age = self.ages.get(&start).copied().unwrap_or(self.commits.len()).min(DIFFED);
        if age > self.diffed {
            for commit in self.repo.commits(&self.commits[self.diffed..age])? {
                let Some(&age) = self.ages.get(&commit.id) else { continue };
                for change in commit.changes {
                    self.changes.entry(change.path.clone()).or_default().insert(age, change);
                }
            }
            self.diffed = age;
        }
        Ok(!change.files.is_empty() && change.files.iter().all(|file| self.has_changed(file, age)))
    }

    /// Whether a commit younger than `age` left the file just so, or some of the first in a row made the same edits.
    fn has_changed(&self, file: &FileFingerprint, age: usize) -> bool {
        const COMPARED: usize = 8;
        let changes = self.changes.get(&file.path).into_iter().flat_map(|all| all.range(..age).rev());
        let changes = Vec::from_iter(changes.map(|(_, change)| change));
        if changes.iter().any(|change| change.new == file.new) {
            return true;
        }
        let first_few = &changes[..changes.len().min(COMPARED)];
        for (at, first) in first_few.iter().enumerate() {
            for last in &first_few[at..] {
                let change = Change { path: file.path.clone(), old: first.old, new: last.new };
                // A partial clone may lack the blobs.
                if fingerprint::file_fingerprint(self.repo, change).is_ok_and(|made| made.is_same_change(file)) {
                    return true;
                }
            }
        }
        false
    }
}
