//! What a writer has done to tests, guard files and ignored files, and the run and the answer that this calls for.

use super::checks::Validation;
use crate::{
    base::{Result, Snapshot, Verdict, text},
    engine::{
        checkout,
        test_question::{self, TestQuestion},
    },
    gate::write::{self, Inspection},
    kernel::{FromBase, NotableFiles, Permission, Witness},
    parse::{
        Fault,
        test_answer::{self, TestAnswer},
    },
    policy::TestFiles,
    review::RangeChanges,
};

/// A reviewer's report, with its answer on changed tests taken out.
#[derive(Default)]
pub struct SplitReport {
    /// The text for the protocol to read.
    pub text: String,
    pub answer: Option<TestAnswer>,
    /// What is wrong with the answer, if the report approves.
    fault: Option<Fault>,
}

impl SplitReport {
    pub fn fault(&mut self, verdict: Option<Verdict>) -> Option<Fault> {
        self.fault.take().filter(|_| verdict.is_some_and(Verdict::approves))
    }
}

impl Validation<'_> {
    /// Empty for a turn that does not write.
    pub(super) fn notable_files(&self, inspection: &Inspection) -> Result<NotableFiles> {
        let Permission::Write(scope) = &self.assignment.permission else { return Ok(NotableFiles::default()) };
        let (state, worktree) = (&self.context.state, checkout::open(self.context, &self.turn.checkout())?);
        let (_, before) = write::range_start(&worktree, state, &self.turn)?;
        let mut changes = RangeChanges(self.context.repo.changes(before, inspection.now.snapshot.tree)?);
        changes.0.retain(|change| inspection.changed.own.contains(&change.path));
        let mut notable = changes.notable(&mut TestFiles::of(&state.policy)?, state.policy.signers_file())?;
        notable.ignored_files = self.ignored_files(&worktree, scope, inspection, &changes)?;
        Ok(notable)
    }

    /// A fault for each required check that has not run on the files of `now` with the base's tests, where that is owed.
    pub(super) fn untried_checks(
        &self,
        notable: &NotableFiles,
        now: &Snapshot,
        runs: &[Witness],
    ) -> Result<Vec<String>> {
        let state = &self.context.state;
        if notable.tests_changed.is_empty() || !state.policy.declares_tests() {
            return Ok(Vec::new());
        }
        let (base, _) = test_question::writers_base(&self.context.repo, state, &self.turn, now.head)?;
        let mut tried = Vec::new();
        for run in runs.iter().filter(|run| !state.is_shared() || run.turn == Some(self.turn.id)) {
            if run.under_base_tests().is_some_and(|it| it.base == base) && self.has_same_files(run.tree, now.tree)? {
                tried.push(&run.command);
            }
        }
        let mut faults = Vec::new();
        for check in state.policy.checks.iter().filter(|check| !tried.iter().any(|it| Witness::is_command(it, check))) {
            let line = Witness::line(Some(&state.ticket(self.turn.id)), Some(FromBase::Tests), check);
            let changed = text::list(&notable.tests_changed);
            faults.push(format!(
                "tests have changed ({changed}), and `{check}` has not run on the final tree with the base's tests. It \
                 may pass or fail. Run `{line}`"
            ));
        }
        Ok(faults)
    }

    /// Where tests are declared, a reviewer that approves must say why base tests that failed may change.
    pub(super) fn answer_on_tests(&self, text: String, runs: &[Witness]) -> Result<SplitReport> {
        let is_reviewer = matches!(self.assignment.permission, Permission::Review(_));
        if !is_reviewer || !self.context.state.policy.declares_tests() {
            return Ok(SplitReport { text, ..SplitReport::default() });
        }
        let question = TestQuestion::of(self.context, &self.turn, &self.assignment, runs)?;
        let must_answer = !question.failures.is_empty();
        let test_answer::Split { answer, rest } = test_answer::split(&text);
        let fault = match &answer {
            Some(Ok(TestAnswer { justified: true, .. })) => None,
            Some(Ok(_)) => {
                Some(Fault::new("`Test changes: unjustified` goes with a rejection, and this report approves"))
            }
            Some(Err(fault)) if must_answer => Some(fault.clone()),
            None if must_answer => Some(Fault::new(format!(
                "the base's tests did not pass on this change, so an approval must say why they may change. Add the \
                 line `{}`",
                test_answer::TEMPLATE
            ))),
            Some(Err(_)) | None => None,
        };
        Ok(SplitReport { text: rest, answer: answer.and_then(Result::ok), fault })
    }
}
