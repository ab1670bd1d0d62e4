//! What a writer has done to tests, guard files and ignored files, and the run and the answer that this calls for.

use std::collections::BTreeSet;

use super::checks::Validation;
use crate::{
    base::{RepoPath, Result, Snapshot, Timestamp, Verdict, text},
    engine::{
        checkout,
        test_question::{self, TestQuestion},
    },
    gate::write::{self, Inspection, ScopeMatcher, Writes},
    git::{Pathspecs, Repo},
    kernel::{FromBase, NotableFiles, Permission, Scope, Witness},
    parse::{
        Fault,
        test_answer::{self, TestAnswer},
    },
    policy::TestFiles,
    review::RangeChanges,
};

/// A reviewer's report, with its answer on changed tests taken out.
#[derive(Default)]
pub struct Answered {
    /// The text for the protocol to read.
    pub text: String,
    pub answer: Option<TestAnswer>,
    /// What is wrong with the answer, if the report approves.
    fault: Option<Fault>,
}

impl Answered {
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

    fn ignored_files(
        &self,
        worktree: &Repo,
        scope: &Scope,
        inspection: &Inspection,
        changes: &RangeChanges,
    ) -> Result<BTreeSet<RepoPath>> {
        const MAX_PATHS: usize = 200;
        let (state, root) = (&self.context.state, worktree.root()?);
        let mut found = worktree.new_files_outside(&inspection.now, self.first_attempt_began().into())?;
        // `git rm --cached` and a new ignore rule leave a file on disk as it was.
        let deleted = changes.0.iter().filter(|change| change.new.is_none()).map(|change| &change.path);
        found.extend(deleted.filter(|path| path.under(root).is_file()).cloned());

        let mut unwatched = Pathspecs::new(&write::snapshot_options(&state.policy).scratch)?;
        let (needs, mut scope) = (state.policy.worktree_needs(), ScopeMatcher::new(scope)?);
        found.retain(|path| !unwatched.matches(path) && needs.paths().all(|given| given != path));
        // Where several write at once, a file is put down to the one in whose scope it lies.
        found.retain(|path| !state.is_shared() || scope.allows(path));
        Ok(found.into_iter().take(MAX_PATHS).collect())
    }

    fn first_attempt_began(&self) -> Timestamp {
        let (state, turn) = (&self.context.state, &self.turn);
        let slot = turn.slot();
        let earlier = state.turns_of(&slot).rev().filter(|it| it.id.number < turn.id.number);
        earlier.take_while(|it| it.is_unfinished()).last().unwrap_or(turn).opened_at
    }

    /// What the policy gives a checkout, such as `.env`, must stay out of every commit.
    pub(super) fn committed_ignored_files(&self, inspection: &Inspection) -> Result<Option<String>> {
        let (repo, needs) = (&self.context.repo, self.context.state.policy.worktree_needs());
        let mut tracked = BTreeSet::new();
        for path in needs.paths() {
            let mut trees = Vec::new();
            if inspection.changed.own.iter().any(|own| own.is_within(path)) {
                trees.push(inspection.now.snapshot.tree);
            }
            // A later commit that removes the file leaves it in the history.
            if let Writes::Wrote(work) = &inspection.writes {
                for commit in &work.commits {
                    trees.push(repo.tree_of(commit.id)?);
                }
            }
            let before = repo.entry(self.turn.origin().head_tree, path.as_bytes())?;
            for tree in trees {
                if repo.entry(tree, path.as_bytes())?.is_some_and(|entry| Some(entry) != before) {
                    tracked.insert(path);
                }
            }
        }
        let fault = format!("the policy keeps {} out of git; take that out of your commits", text::list(&tracked));
        Ok((!tracked.is_empty()).then_some(fault))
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
    pub(super) fn answer_on_tests(&self, text: String, runs: &[Witness]) -> Result<Answered> {
        let is_reviewer = matches!(self.assignment.permission, Permission::Review(_));
        if !is_reviewer || !self.context.state.policy.declares_tests() {
            return Ok(Answered { text, ..Answered::default() });
        }
        let question = TestQuestion::of(self.context, &self.turn, &self.assignment, runs)?;
        let (is_asked, test_answer::Split { answer, rest }) =
            (!question.failures.is_empty(), test_answer::split(&text));
        let fault = match &answer {
            Some(Ok(TestAnswer { justified: true, .. })) => None,
            Some(Ok(_)) => {
                Some(Fault::new("`Test changes: unjustified` goes with a rejection, and this report approves"))
            }
            Some(Err(fault)) if is_asked => Some(fault.clone()),
            None if is_asked => Some(Fault::new(format!(
                "the base's tests did not pass on this change, so an approval must say why they may change. Add the \
                 line `{}`",
                test_answer::TEMPLATE
            ))),
            Some(Err(_)) | None => None,
        };
        Ok(Answered { text: rest, answer: answer.and_then(Result::ok), fault })
    }
}
