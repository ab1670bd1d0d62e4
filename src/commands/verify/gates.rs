//! What a range must pass, gravest first. Each refusal names the cheapest way through.

use std::collections::{BTreeMap, BTreeSet};

use super::{BasePolicy, CommitRange, Request, Verified, require_ledger, trust};
use crate::{
    base::{Error, Next, PROGRAM, RepoPath, Result, Token, text},
    gate::push::{self, Violations},
    kernel::{Coverage, FromBase, Witness},
    ledger::Ledger,
    parse::fault_list,
    policy::{Policy, Weakened},
    review::{Approval, Covered, RangeChanges, RangeCoverage, Review, person},
};

/// All that is known of the range.
pub struct Gates<'a> {
    pub request: &'a Request,
    pub ledger: Ledger<'a>,
    pub range: &'a CommitRange,
    pub policy: &'a BasePolicy,
    pub changes: &'a RangeChanges,
    pub covered: &'a RangeCoverage,
    pub verified: &'a Verified,
}

impl Gates<'_> {
    pub fn pass(&self, violations: &Violations) -> Result<()> {
        push::refusal(Token::RoleWriteViolation, &violations.objections)?;
        let has_policy = !matches!(self.policy, BasePolicy::Absent);
        if !(has_policy || self.request.require_review || self.request.tightens()) || self.range.commits.is_empty() {
            return Ok(());
        }
        if let BasePolicy::UnderRepair(fault) = self.policy {
            self.require_approved_repair(fault)?;
        }
        if has_policy && self.changes.touch_the_policy() {
            Policy::at(self.ledger.repo, self.range.to)?;
        }
        require_ledger(self.ledger, self.range)?;

        let approvals = match (self.require_people().and_then(|()| self.approvals()), self.covered.unreadable.first()) {
            // The review may be in the very record that cannot be read.
            (Err(_), Some(unread)) => return Err(Error::new(unread.token, &unread.detail).hint("Run `fsck`.")),
            (approvals, _) => approvals?,
        };
        require_checks(&approvals)?;
        self.require_answered_tests(&approvals)?;
        if self.request.require_signed {
            let people = self.covered.commits.iter().flat_map(|it| &it.people).map(|approval| &**approval);
            let relied_on: Vec<&Approval> = approvals.into_iter().chain(people).collect();
            trust::require_signed(self.ledger, self.range, &relied_on, violations.excuses.clone())?;
        }
        Ok(())
    }

    /// `approve` is a person's to run, so it is put as a question and never as a command.
    fn ask_the_owner(&self, of_what: &str) -> Next {
        let is_signed = self.policy.valid().is_some_and(|policy| policy.signers_file().is_some());
        let signed = if is_signed { ", signed with a key of the policy's signers" } else { "" };
        Next::none(format!(
            "Ask the owner: do you approve {of_what}? A person records that with the `approve` command{signed}. No agent may."
        ))
    }

    fn require_approved_repair(&self, fault: &Error) -> Result<()> {
        if self.covered.commits.iter().all(|it| !it.people.is_empty() || it.is_clean_merge) {
            return Ok(());
        }
        let detail = format!("{fault}\nthis range repairs it, and no person has approved all of the range");
        Err(Error::new(Token::PolicyInvalid, detail).then(self.ask_the_owner("this repair of the policy")))
    }

    fn unapproved(&self, paths: &BTreeSet<RepoPath>) -> Result<BTreeSet<RepoPath>> {
        person::unapproved_paths(self.ledger.repo, &self.covered.commits, paths)
    }

    fn require_people(&self) -> Result<()> {
        let Some(policy) = self.policy.valid() else { return Ok(()) };
        self.require_person(&self.changes.needing_a_person(policy)?, "the policy asks for a person's approval")
    }

    fn require_person(&self, paths: &BTreeSet<RepoPath>, why: &str) -> Result<()> {
        let paths = self.unapproved(paths)?;
        if paths.is_empty() {
            return Ok(());
        }
        let listed = text::list(&paths);
        let doubts = BTreeSet::from_iter(self.covered.commits.iter().filter_map(|it| it.doubt.clone()));
        let faults = [format!("{listed} changed, and {why}")].into_iter().chain(doubts);
        let question = self.ask_the_owner(&format!("the change to {listed}"));
        Err(Error::new(Token::ApprovalMissing, fault_list(faults)).with("paths", &paths).then(question))
    }

    /// Each approval once, provided that every commit has one that is strong enough.
    fn approvals(&self) -> Result<Vec<&Approval>> {
        let least = self.request.min_coverage.unwrap_or(Coverage::SameChange);
        let (mut approvals, mut faults) = (BTreeMap::new(), Vec::new());
        for (Covered { cover, .. }, row) in self.covered.commits.iter().zip(&self.verified.commits) {
            let what = format!("commit {} ({})", row.commit.short(), row.subject);
            match cover {
                Some((coverage, _)) if *coverage > least => {
                    faults.push(format!("{what} is covered only as {coverage}"))
                }
                Some((_, approval)) => {
                    approvals.insert((&approval.review.history.place, approval.review.seq), &**approval);
                }
                None => faults.push(format!("{what}: {}", row.why.as_deref().unwrap_or("no review covers it"))),
            }
        }
        if faults.is_empty() {
            return Ok(approvals.into_values().collect());
        }
        Err(Error::new(Token::ReviewMissing, fault_list(faults)).hint(format!(
            "If it was reviewed, run `{PROGRAM} sync` in that clone and fetch the ledger again. If not, `{PROGRAM} prepare \
             STORY --review {}` has it reviewed.",
            text::shell_word(&self.request.range)
        )))
    }

    /// A test that the range as a whole leaves as it was, or only adds, raises nothing.
    fn require_answered_tests(&self, approvals: &[&Approval]) -> Result<()> {
        let changed = &self.verified.notable.tests_changed;
        let mut open: BTreeMap<&RepoPath, &String> = approvals.iter().flat_map(|it| &it.open_tests).collect();
        let unanswered = self.unapproved(&changed.iter().filter(|path| open.contains_key(path)).cloned().collect())?;
        open.retain(|path, _| unanswered.contains(path));
        if !open.is_empty() {
            let faults = open.iter().map(|(path, why)| format!("{path} changed: {why}"));
            return Err(Error::new(Token::TestsChanged, fault_list(faults)).with("paths", &unanswered).hint(format!(
                "`{PROGRAM} prepare STORY --review {}` has a reviewer run each check with `witness --with {}`, and \
                 answer. Or ask the owner whether they approve the change to these tests.",
                text::shell_word(&self.request.range),
                FromBase::Tests
            )));
        }
        if self.policy.valid().is_some_and(|policy| policy.file.checks.weakened == Weakened::Person) {
            let failed = approvals.iter().flat_map(|it| &it.failed_tests).filter(|path| changed.contains(path));
            let why = "the base's tests did not pass, for which the policy asks a person's approval";
            self.require_person(&failed.cloned().collect(), why)?;
        }
        Ok(())
    }
}

fn require_checks(approvals: &[&Approval]) -> Result<()> {
    let unmet = || {
        approvals.iter().flat_map(|approval| approval.unmet_checks.iter().map(move |check| (&approval.review, check)))
    };
    let Some((_, first)) = unmet().next() else { return Ok(()) };
    let faults = unmet().map(|(Review { history, head, .. }, check)| {
        let (head, story, id) = (head.short(), &history.state.story, &history.state.id);
        format!("`{check}` has no passing witness on the reviewed tree of {head} ({story}, delegation {id})")
    });
    Err(Error::new(Token::EvidenceMissing, fault_list(faults)).hint(format!(
        "While a delegation is open on that tree, run `{PROGRAM} witness -- {}`, then sync. `prepare STORY --review \
         RANGE` opens one.",
        text::shell_words(&Witness::command_for(first))
    )))
}
