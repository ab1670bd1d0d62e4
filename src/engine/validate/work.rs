//! The checks on what a writer has committed, and on the runs that it owes.

use super::checks::Validation;
use crate::{
    base::{Oid, Result, Snapshot, text},
    engine::test_question::TestQuestion,
    gate::write::Work,
    kernel::{FromBase, Witness},
    parse::{Citation, Fault},
    review,
};

impl Validation<'_> {
    pub(super) fn work_faults(&self, work: &Work, disputes_all: bool) -> Vec<String> {
        let (role, branch) = (self.turn.id.role, self.turn.start.branch_name());
        let mut faults = Vec::new();
        if !work.uncommitted.is_empty() {
            if self.will_commit() {
                return faults;
            }
            faults.push(format!(
                "the {role} left work uncommitted: {}; commit it or remove it",
                text::list(&work.uncommitted)
            ));
        }
        if work.commits.is_empty() && !work.is_rebased && self.assignment.must_commit && !disputes_all {
            let mut fault = format!("the {role} made no commit on {branch}");
            if !work.moved_branches.is_empty() {
                fault += &format!("; meanwhile {} moved, so its work may be there", text::list(&work.moved_branches));
            }
            faults.push(fault);
        }
        faults
    }

    pub(super) fn merge_fault(&self, head: Oid) -> Result<Option<String>> {
        let Some(wanted) = self.assignment.must_merge else { return Ok(None) };
        let fault =
            format!("HEAD lacks {}; run `git merge {wanted}`, resolve the conflicts, and commit", wanted.short());
        Ok((!self.context.repo.is_ancestor(wanted, head)?).then_some(fault))
    }

    /// A report may name only the turn's own commits.
    pub(super) fn citation_fault(&self, citation: &Citation, work: &Work, end: &Snapshot) -> Result<Option<Fault>> {
        let (repo, Citation { line, hex, leads }) = (&self.context.repo, citation);
        if work.commits.iter().any(|commit| commit.id.to_string().starts_with(hex)) {
            return Ok(None);
        }
        let inherits = work.is_rebased || self.assignment.inherits_commits;
        let merge_base = self.context.state.binding.merge_base;
        let what = match repo.commit_by_prefix(hex) {
            None if *leads => "is no commit in this repository",
            None => return Ok(None),
            Some(id) if inherits && repo.is_ancestor(id, end.head)? && !repo.is_ancestor(id, merge_base)? => {
                return Ok(None);
            }
            Some(_) => "is not one of this turn's commits",
        };
        let own = if work.commits.is_empty() {
            "none".into()
        } else {
            text::list(work.commits.iter().map(|it| it.id.short()))
        };
        Ok(Some(Fault::at(*line, format!("{hex} {what}; list only your own ({own})"))))
    }

    /// The required checks, and each of them with the base's tests where those have changed.
    pub(super) fn runs_owed_by_reviewer(&self, tree: Oid, runs: &[Witness]) -> Result<Vec<String>> {
        let (mut faults, ticket) = (self.unmet_checks(tree, runs), self.context.state.ticket(self.turn.id));
        for check in TestQuestion::of(self.context, &self.turn, &self.assignment, runs)?.untried {
            let line = Witness::line(Some(&ticket), Some(FromBase::Tests), &check);
            faults.push(format!(
                "tests have changed, and `{check}` has not run with the base's. It may pass or fail. Run `{line}`"
            ));
        }
        Ok(faults)
    }

    /// A fault for each required check that has not passed on `tree`. Where a failure is expected, each must have run
    /// on it, and one must have failed.
    pub(super) fn unmet_checks(&self, tree: Oid, runs: &[Witness]) -> Vec<String> {
        let (state, expects_failure) = (&self.context.state, self.assignment.expects_failure);
        let (mut faults, mut has_failed) = (Vec::new(), false);
        for check in &state.policy.checks {
            let result = review::check_status(check, tree, runs);
            let why = match result.run {
                _ if result.passed() => continue,
                None => "it was never witnessed".into(),
                Some(run) if run.changed_tree => "its last run changed the tree".into(),
                Some(run) if run.tree != tree => "it was last witnessed on an earlier tree".into(),
                Some(run) if expects_failure && review::ran_and_failed(run) => {
                    has_failed = true;
                    continue;
                }
                Some(run) => format!("its last run exited {}", run.exit_code),
            };
            let line = Witness::line(Some(&state.ticket(self.turn.id)), None, check);
            let verb = if expects_failure { "run to its end" } else { "passed" };
            faults.push(format!("`{check}` has not {verb} on the final tree: {why}. Run `{line}`"));
        }
        if expects_failure && !has_failed && faults.is_empty() && !state.policy.checks.is_empty() {
            faults.push(
                "this task's tests must fail until a later task writes their code, and every check passes".into(),
            );
        }
        faults
    }
}
