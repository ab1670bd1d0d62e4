//! A delegation's branch as it is now: which commits it has, and how they are reviewed and checked.

use std::collections::BTreeSet;

use super::{Covered, Overruled, RangeChanges, RangeCoverage, Requirements, base};
use crate::{
    base::{Error, Oid, Result, Token, text},
    git::Repo,
    kernel::{Base, Delegation},
    ledger::{Key, Ledger, Place},
    policy::Policy,
};

/// `from..to`
#[derive(Clone, Copy)]
pub struct CommitRange {
    pub from: Oid,
    pub to: Oid,
}

impl CommitRange {
    pub fn given(repo: &Repo, range: &str) -> Result<Self> {
        let (from, to) = base::ends(repo, range, "--range")?;
        Ok(Self { from: repo.merge_base(from, to)?.unwrap_or(from), to })
    }

    /// The branch as it is now, since a commit that was added after the review is what a reader must hear of.
    pub fn of_branch(ledger: Ledger<'_>, state: &Delegation) -> Result<Self> {
        let (repo, worktree) = (ledger.repo, &state.binding.worktree_id);
        let is_latest = ledger.latest_in(worktree)?.is_some_and(|latest| latest.id == state.id);
        let tip = match (&state.main.baseline.branch, &state.binding.base) {
            // Work on the default branch has no end of its own once another delegation has followed it.
            (Some(_), Base::Commit(_)) if !is_latest => None,
            (Some(branch), _) => repo.branch_tips(branch).next(),
            (None, _) if is_latest && repo.worktree_id().as_ref() == Some(worktree) => repo.tip("HEAD")?,
            (None, _) => None,
        };
        Self::up_to(repo, state, tip.unwrap_or(state.main.baseline.head))
    }

    /// From where `to` leaves the base now, or where it did if it has been merged.
    fn up_to(repo: &Repo, state: &Delegation, to: Oid) -> Result<Self> {
        let base = match &state.binding.base {
            Base::Ref(name) if repo.has(to) => repo.branch_tips(name).collect(),
            _ => Vec::new(),
        };
        let mut from = None;
        for tip in base {
            // Of a local base and its remote copy, either may lag.
            let Some(fork) = repo.merge_base(tip, to)?.filter(|fork| *fork != to) else { continue };
            if from.map_or(Ok(true), |from| repo.is_ancestor(from, fork))? {
                from = Some(fork);
            }
        }
        Ok(Self { from: from.unwrap_or(state.binding.merge_base), to })
    }

    /// The delegation that wrote or reviewed the newest of these commits, however they were squashed or rebased.
    pub fn delegation(self, ledger: Ledger<'_>) -> Result<Option<Place>> {
        let commits = ledger.repo.walk(&[self.to], &[self.from])?;
        if let Some((_, state)) = newest_on_record(ledger, commits.iter().rev())? {
            return Ok(Some(Place::of(&state)));
        }
        let covers = super::coverage(ledger, &commits, &Requirements::default())?.commits.into_iter().rev();
        let by_agent = covers.filter_map(|it| it.cover).find(|(_, approval)| approval.person.is_none());
        Ok(by_agent.map(|(_, approval)| approval.review.history.place.clone()))
    }

    /// The delegation whose work is checked out, for a clone that never held it.
    pub fn at_head(ledger: Ledger<'_>) -> Result<Option<(Place, Self)>> {
        const RECENT: usize = 100;
        let repo = ledger.repo;
        let Some(head) = repo.tip("HEAD")? else { return Ok(None) };
        let Some((commit, state)) = newest_on_record(ledger, &repo.latest_commits(head, RECENT)?)? else {
            return Ok(None);
        };
        let range = Self::up_to(repo, &state, head)?;
        // A branch that merely began after some delegation's work was merged is not that delegation's.
        Ok((!repo.is_ancestor(commit, range.from)?).then(|| (Place::of(&state), range)))
    }

    fn coverage(
        self,
        ledger: Ledger<'_>,
        required: impl FnOnce() -> Result<Requirements>,
    ) -> Result<(RangeCoverage, Requirements)> {
        let (repo, lack) = (ledger.repo, |what: String| Err(Error::new(Token::HistoryIncomplete, what)));
        let missing: Vec<_> = BTreeSet::from([self.from, self.to]).into_iter().filter(|id| !repo.has(*id)).collect();
        if !missing.is_empty() {
            return lack(format!("commit {} is missing from this clone", text::list(missing.iter().map(Oid::short))));
        }
        let commits = repo.walk(&[self.to], &[self.from])?;
        if let Some(cut) = commits.iter().find(|commit| repo.is_cut_at(**commit)) {
            return lack(format!("the history before {} is missing from this shallow clone", cut.short()));
        }
        let required = required()?;
        Ok((super::coverage(ledger, &commits, &required)?, required))
    }
}

/// How a range of a delegation's commits stands. `status` and `report` both show this.
pub struct Assessment {
    pub range: CommitRange,
    pub coverage: RangeCoverage,
    pub required: Requirements,
    /// Why the coverage is unknown in this clone.
    pub gap: Option<String>,
    /// That is for want of commits, and not of a valid policy.
    pub lacks_history: bool,
    /// The files that a check must have passed on.
    pub final_tree: Oid,
    pub checks_passed: bool,
}

impl Assessment {
    pub fn of_branch(ledger: Ledger<'_>, state: &Delegation) -> Result<Self> {
        Self::of(ledger, state, CommitRange::of_branch(ledger, state)?)
    }

    pub fn of(ledger: Ledger<'_>, state: &Delegation, range: CommitRange) -> Result<Self> {
        Self::under(ledger, Some(state), range, || {
            Requirements::of_delegation(ledger.repo, state, range.from, range.to)
        })
    }

    /// For a range that a user gave, by the policy at the tip of its base, as `verify` has it.
    pub fn of_range(ledger: Ledger<'_>, state: Option<&Delegation>, range: CommitRange, base_tip: Oid) -> Result<Self> {
        let repo = ledger.repo;
        Self::under(ledger, state, range, || {
            Requirements::new(repo, Policy::at(repo, base_tip)?, RangeChanges::between(repo, range.from, range.to)?)
        })
    }

    fn under(
        ledger: Ledger<'_>,
        state: Option<&Delegation>,
        range: CommitRange,
        required: impl FnOnce() -> Result<Requirements>,
    ) -> Result<Self> {
        let ((coverage, required), gap) = match range.coverage(ledger, required) {
            Err(lack) if matches!(lack.token, Token::HistoryIncomplete | Token::PolicyInvalid) => {
                (Default::default(), Some(lack))
            }
            coverage => (coverage?, None),
        };
        let lacks_history = gap.as_ref().is_some_and(|lack| lack.token == Token::HistoryIncomplete);
        let gap = gap.map(|lack| lack.to_string());
        let Some(state) = state else {
            let final_tree = ledger.repo.tree_of(range.to)?;
            return Ok(Self { range, coverage, required, gap, lacks_history, final_tree, checks_passed: true });
        };
        // Uncommitted files belong to the work for as long as the commits under them are as they were.
        let baseline = &state.main.baseline;
        let moved_to = ledger.repo.tree_of(range.to).ok().filter(|tree| *tree != baseline.head_tree);
        let final_tree = moved_to.unwrap_or(baseline.tree);
        let checks_passed = super::unmet_checks(state, final_tree).next().is_none();
        Ok(Self { range, coverage, required, gap, lacks_history, final_tree, checks_passed })
    }

    /// Whether there is a commit, and each has the reviewers that it needs. Checks and people are asked about apart.
    pub fn is_reviewed(&self) -> bool {
        !self.coverage.commits.is_empty() && self.uncovered().next().is_none()
    }

    pub fn uncovered(&self) -> impl Iterator<Item = &Covered> {
        self.coverage.commits.iter().filter(|commit| commit.basis.is_none())
    }

    /// The rejections that the approvals have overruled, each once.
    pub fn overruled(&self) -> Vec<Overruled> {
        let approvals = self.coverage.commits.iter().flat_map(|commit| &commit.cover);
        let mut all = Vec::new();
        for rejection in approvals.flat_map(|(_, approval)| &approval.overruled) {
            if !all.contains(rejection) {
                all.push(rejection.clone());
            }
        }
        all
    }
}

/// The first of `commits` that a role wrote or reviewed, and the latest delegation in which one did.
fn newest_on_record<'a>(
    ledger: Ledger<'_>,
    commits: impl IntoIterator<Item = &'a Oid>,
) -> Result<Option<(Oid, Delegation)>> {
    for &commit in commits {
        let states: Result<Vec<_>> = ledger.lookup(Key::Commit(commit))?.iter().map(|it| ledger.state(it)).collect();
        let of_roles = states?.into_iter().filter(|state| !state.is_standalone());
        if let Some(state) = of_roles.max_by_key(|state| state.started_at) {
            return Ok(Some((commit, state)));
        }
    }
    Ok(None)
}
