//! What a range must pass, gravest first. Each refusal names the cheapest way through.

use std::collections::{BTreeMap, BTreeSet};

use super::{BasePolicy, CommitRange, Request, Verified, require_ledger, trust};
use crate::{
    base::{Action, CommandLine, Error, Next, PROGRAM, RepoPath, Result, Token, text},
    gate::push::{self, Violations},
    kernel::{Coverage, Witness},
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
        if self.covered.commits.iter().any(|it| it.basis.is_none()) {
            require_ledger(self.ledger, self.range)?;
        }

        let approvals = match (self.require_people().and_then(|()| self.approvals()), self.covered.unreadable.first()) {
            // The review may be in the very record that cannot be read.
            (Err(_), Some(unread)) => return Err(Error::new(unread.token, &unread.detail).hint("Run `fsck`.")),
            (approvals, _) => approvals?,
        };
        require_checks(&approvals, self.policy.valid())?;
        self.require_answered_tests(&approvals)?;
        if self.request.require_signed && self.ledger.tip.is_some() {
            let people = self.covered.commits.iter().flat_map(Covered::people);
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

    fn review(&self, why: String) -> Next {
        CommandLine::new(Action::Review).arg(&self.request.range).because(why)
    }

    fn require_approved_repair(&self, fault: &Error) -> Result<()> {
        let each_has_one = self.covered.commits.iter().all(|it| !it.people().is_empty() || it.is_clean_merge);
        // A person may have approved only the last part of a squash.
        if each_has_one && self.unapproved(&self.changes.0.iter().map(|it| it.path.clone()).collect())?.is_empty() {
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
        for (covered, row) in self.covered.commits.iter().zip(&self.verified.commits) {
            let what = format!("commit {} ({})", row.commit.short(), row.subject);
            match covered.relied_on() {
                Some((coverage, _)) if *coverage > least => {
                    faults.push(format!("{what} is covered only as {coverage}"))
                }
                Some((_, approval)) => {
                    approvals.insert((&approval.review.history.place, approval.review.seq), &**approval);
                }
                None if covered.basis.is_some() => {}
                None => faults.push(format!("{what}: {}", row.why.as_deref().unwrap_or("no review covers it"))),
            }
        }
        if faults.is_empty() {
            return Ok(approvals.into_values().collect());
        }
        let mut uncovered =
            self.covered.commits.iter().filter(|it| it.basis.is_none() && !it.is_clean_merge).peekable();
        let is_only_tests = uncovered.peek().is_some() && uncovered.all(|it| !it.unreviewed_tests.is_empty());
        let token = if is_only_tests { Token::TestsChanged } else { Token::ReviewMissing };
        let generators = self.policy.valid().map(Policy::generators).unwrap_or_default();
        let generated = generators.first().map(|it| {
            format!(" A generator's output needs none, if it is made with `{}`.", Witness::line(None, None, it))
        });
        Err(Error::new(token, fault_list(faults)).then(self.review(format!(
            "This has one agent review only what is not yet covered. If that was done, run `{PROGRAM} sync` in that clone \
             and fetch the ledger again. Or ask the owner whether they approve it themselves.{}",
            generated.unwrap_or_default()
        ))))
    }

    /// A test that the range as a whole leaves as it was, or only adds, raises nothing.
    fn require_answered_tests(&self, approvals: &[&Approval]) -> Result<()> {
        let changed = &self.verified.notable.tests_changed;
        let mut open: BTreeMap<&RepoPath, &String> = approvals.iter().flat_map(|it| &it.open_tests).collect();
        let unanswered = self.unapproved(&changed.iter().filter(|path| open.contains_key(path)).cloned().collect())?;
        open.retain(|path, _| unanswered.contains(path));
        if !open.is_empty() {
            let faults = open.iter().map(|(path, why)| format!("{path} changed: {why}"));
            return Err(Error::new(Token::TestsChanged, fault_list(faults)).with("paths", &unanswered).then(self.review(
                "This has a reviewer run the base's tests, and answer. Or ask the owner whether they approve the change to these tests.".into(),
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

fn require_checks(approvals: &[&Approval], policy: Option<&Policy>) -> Result<()> {
    let unmet = || {
        approvals.iter().flat_map(|approval| approval.unmet_checks.iter().map(move |check| (&approval.review, check)))
    };
    let Some((_, first)) = unmet().next() else { return Ok(()) };
    let faults = unmet().map(|(Review { history, head, .. }, check)| {
        let (head, story, id) = (head.short(), &history.state.story, &history.state.id);
        format!("`{check}` has no passing witness on the reviewed tree of {head} ({story}, delegation {id})")
    });
    let line = Witness::line(None, None, first);
    let advice = match policy.filter(|policy| policy.commands().contains(first)) {
        Some(_) => format!("With that commit checked out, run `{line}`, then sync."),
        None => format!(
            "While a delegation is open on that tree, run `{line}`, then sync. `prepare STORY --review RANGE` opens one."
        ),
    };
    Err(Error::new(Token::EvidenceMissing, fault_list(faults)).hint(advice))
}
