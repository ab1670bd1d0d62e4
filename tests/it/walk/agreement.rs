//! `status`, `report` and `verify` give one account of a branch.

use super::state::{Walk, passed};
use crate::support::Json;

/// It reads an ignored file, so that it can both pass and fail on one tree.
pub const CHECK: &str = "test ! -e .env";

/// A witnessed run of the check.
pub struct CheckRun {
    delegation: String,
    tree: String,

    passed: bool,
}

impl CheckRun {
    pub fn of(witnessed: &Json) -> Self {
        let (delegation, tree) = (witnessed.text("delegationId").into(), witnessed.text("tree").into());
        Self { delegation, tree, passed: witnessed["exitCode"] == 0 }
    }
}

impl Walk {
    /// With an empty `ticket`, the run belongs to the open turn, if there is one.
    pub fn witness_check(&mut self, ticket: &str, passes: bool) {
        if !passes {
            self.sh("touch .env");
        }
        self.delta(&format!("witness {ticket} -- {CHECK}"));
        if !passes {
            self.sh("rm .env");
        }
    }

    pub fn check_agreement(&mut self) {
        let (status, report) = (self.ok("status"), self.ok("report"));
        for key in ["delegationId", "status", "revision", "branch", "head", "reviewed", "checksPassed"] {
            assert!(!status[key].is_null(), "`status` lacks {key}");
            assert_eq!(status[key], report[key], "`status` and `report` disagree on {key}");
        }
        let branch = status.text("branch");
        let verified = self.delta(&format!("verify main..{branch} --require-review"));
        let is_reviewed = finds_all_reviewed(&verified);
        assert_eq!(status["reviewed"], is_reviewed, "`status` and `verify` disagree on reviewed: {}", verified.0);
        self.meet(format!("reviewed: {is_reviewed}"));

        if self.requires_check {
            let checks_passed = status["checksPassed"].as_bool().unwrap();
            let tree = self.tree_of(branch);
            let final_tree = self.final_tree(&tree);
            self.hold_against_the_runs(checks_passed, &final_tree);
            if final_tree == tree && is_reviewed && passed(&verified) {
                self.hold_against_verify(checks_passed, branch, &tree);
            }
            self.meet(format!("checksPassed: {checks_passed}"));
        }
    }

    /// Uncommitted files that the delegation has taken in belong to the final tree, while the commits under them stay.
    fn final_tree(&self, tree: &str) -> String {
        let state = self.repo.sh(&format!(
            "git show refs/delta/ledger:$(git ls-tree -r --name-only refs/delta/ledger | grep {}/state.json)",
            self.delegation
        ));
        let baseline = &serde_json::from_str::<serde_json::Value>(&state).unwrap()["baseline"];
        if baseline["headTree"] == tree { baseline["tree"].as_str().unwrap() } else { tree }.into()
    }

    /// The latest run on the tree decides. A pass in an earlier delegation may count, and need not.
    fn hold_against_the_runs(&self, checks_passed: bool, tree: &str) {
        match self.check_runs.iter().rfind(|run| run.tree == tree) {
            Some(run) if run.passed && run.delegation != self.delegation => {}
            latest => {
                let has_passed = latest.is_some_and(|run| run.passed);
                assert_eq!(checks_passed, has_passed, "checksPassed is not what was witnessed on tree {tree}");
            }
        }
    }

    /// `verify` asks about each reviewed tree and `status` about the tip's, so they meet where those are one.
    fn hold_against_verify(&mut self, checks_passed: bool, branch: &str, tree: &str) {
        let verified = self.delta(&format!("verify main..{branch} --require-check '{CHECK}'"));
        let commits = verified["commits"].as_array().unwrap();
        let mut reviewed_on_this_tree = 0;
        for commit in commits {
            let is_ours = commit["delegationId"] == *self.delegation && commit["dirty"] == false;
            if is_ours && self.tree_of(commit["reviewedCommit"].as_str().unwrap()) == tree {
                reviewed_on_this_tree += 1;
            }
        }
        if passed(&verified) && reviewed_on_this_tree > 0 {
            assert!(checks_passed, "`verify` finds the check passed on the tip's tree, and `status` does not");
        }
        if checks_passed && reviewed_on_this_tree == commits.len() {
            assert!(passed(&verified), "`status` finds the check passed, and `verify` does not: {}", verified.0);
        }
    }

    fn tree_of(&self, commit: &str) -> String {
        self.repo.sh(&format!("git rev-parse {commit}^{{tree}}"))
    }
}

/// A violation in the range fails `verify` whatever the reviews say, so then only its rows tell.
fn finds_all_reviewed(verified: &Json) -> bool {
    let commits = verified["commits"].as_array().unwrap_or_else(|| panic!("`verify` lists nothing: {}", verified.0));
    let all_covered = commits.iter().all(|commit| commit["coverage"] != "none");
    if verified["error"] != "role_write_violation" {
        assert_eq!(passed(verified), all_covered, "`verify` contradicts its own rows: {}", verified.0);
    }
    all_covered && !commits.is_empty()
}
