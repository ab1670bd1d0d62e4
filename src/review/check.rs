//! Whether a check has passed.

use serde::Serialize;

use crate::{
    base::Oid,
    kernel::{Delegation, Witness},
};

/// How a check stands on one tree.
#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CheckStatus {
    Passed,
    Failed,
    /// It has run on other trees only.
    Stale,
    Missing,
}

/// A check's status, and the run that it rests on.
#[derive(Clone, Copy)]
pub struct CheckResult<'a> {
    pub status: CheckStatus,
    /// For a stale check, its latest run.
    pub run: Option<&'a Witness>,
}

impl CheckResult<'_> {
    pub fn passed(self) -> bool {
        self.status == CheckStatus::Passed
    }
}

/// A run that changed the tree proves nothing, and one in a scratch checkout ran on another.
pub fn run_passed(run: &Witness) -> bool {
    run.exit_code == 0 && !run.changed_tree && run.scratch.is_none()
}

/// A shell gives 126 and above for a program that it cannot start, or that a signal has ended. No test has failed then.
pub fn ran_and_failed(run: &Witness) -> bool {
    (1..126).contains(&run.exit_code)
}

/// The latest run of `check` on `tree` decides. `runs` are oldest first.
pub fn check_status<'a>(check: &str, tree: Oid, runs: impl IntoIterator<Item = &'a Witness>) -> CheckResult<'a> {
    let runs: Vec<&Witness> = runs.into_iter().filter(|run| run.runs(check)).collect();
    let on_tree = runs.iter().copied().rfind(|run| run.tree == tree);
    let status = match on_tree {
        Some(run) if run_passed(run) => CheckStatus::Passed,
        Some(_) => CheckStatus::Failed,
        None if runs.is_empty() => CheckStatus::Missing,
        None => CheckStatus::Stale,
    };
    CheckResult { status, run: on_tree.or(runs.last().copied()) }
}

/// The delegation's required checks that have not passed on `tree`.
pub fn unmet_checks(delegation: &Delegation, tree: Oid) -> impl Iterator<Item = &String> {
    delegation.policy.checks.iter().filter(move |check| !check_status(check, tree, &delegation.witnesses).passed())
}
