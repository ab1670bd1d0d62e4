//! The verdict that stands in one delegation, and what an accepted change leaves of it.

use super::fingerprint::{self, ReviewedCommits};
use crate::{
    base::{Artifact, Oid, Result, Verdict},
    git::Capture,
    kernel::{Coverage, Delegation, Phase, ReviewedChange, Turn},
    ledger::{Ledger, Place},
};

/// What a delegation's reviewer last said. Whether that counts is for [`super::coverage`] to say.
pub struct LatestVerdict<'a> {
    pub turn: &'a Turn,
    pub report: &'a Artifact,
    pub verdict: Verdict,
    /// The last commit that it saw.
    pub commit: Oid,
    /// It is on the whole branch, and not only on commits that the reviewer was given.
    pub is_on_branch: bool,
    /// How it relates to the delegation's code now. None where that has moved on.
    pub coverage: Option<Coverage>,
    /// The reviewer saw files that the commit does not hold.
    pub is_dirty: bool,
}

impl<'a> LatestVerdict<'a> {
    pub fn of(delegation: &'a Delegation) -> Option<Self> {
        let on_commits = |turn: &'a Turn| {
            let report = turn.current_report()?;
            report.verdict.and(report.review.as_ref()?.of).map(|_| (turn, report))
        };
        let (turn, report) =
            delegation.final_review().or_else(|| delegation.turns.iter().rev().find_map(on_commits))?;
        let (change, (commit, _)) = report.reviewed()?;
        let Phase::Published { coverage, .. } = turn.phase else { return None };
        let is_on_branch = change.of.is_none();
        let coverage = if delegation.main.baseline.head == commit {
            coverage
        } else if turn.first_start.is_some() && turn.start.head_tree != report.snapshot.head_tree {
            // The owner has committed since.
            None
        } else if is_on_branch {
            coverage.max(Some(Coverage::SameTree))
        } else {
            None
        };
        let is_dirty = report.snapshot.head == commit && report.snapshot.is_dirty();
        Some(Self { turn, report: &report.report, verdict: report.verdict?, commit, is_on_branch, coverage, is_dirty })
    }
}

/// How a review of the branch `before` relates to the branch `after`, when it leaves its base at `merge_base`.
pub fn coverage_after(
    ledger: Ledger<'_>,
    place: &Place,
    change: &ReviewedChange,
    (before, after): (&Capture, &Capture),
    merge_base: Oid,
) -> Result<Option<Coverage>> {
    let (old, new) = (&before.snapshot, &after.snapshot);
    if !after.nested_changes(before).is_empty() {
        return Ok(None);
    }
    if old.tree == new.tree {
        return Ok(Some(if old.head == new.head { Coverage::Exact } else { Coverage::SameTree }));
    }
    let repo = ledger.repo;
    let is_rebased = change.merge_base != merge_base;
    if !is_rebased || repo.changes(old.head_tree, old.tree)? != repo.changes(new.head_tree, new.tree)? {
        return Ok(None);
    }
    let (then, now) =
        (ReviewedCommits::load(ledger, place, change)?, fingerprint::between(repo, merge_base, new.head)?);
    Ok(then.fingerprint.is_same_change(&now).then_some(Coverage::SameChange))
}
