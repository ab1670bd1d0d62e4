//! What a reviewer is told of changed tests, and what it must answer.

use std::collections::{BTreeMap, BTreeSet};

use super::{Context, frame};
use crate::{
    base::{Oid, RepoPath, Result},
    gate::write,
    git::{DiffStyle, Repo},
    kernel::{Assignment, Delegation, NotableFiles, Permission, Turn, Witness},
    ledger::{Frame, Key, Place},
    policy::TestFiles,
    review::{BaseRun, BaseRuns, RangeChanges, base},
};

/// The notable files of the change under review, and how the base's tests have done on it.
#[derive(Default)]
pub struct TestQuestion {
    pub notable: NotableFiles,
    /// The diff of the tests alone, as a file in the frame.
    pub diff: Option<String>,
    /// The required checks that nobody has run with the base's tests.
    pub untried: Vec<String>,
    /// The runs that did not pass and that nobody has answered for, each with its log.
    pub failures: Vec<(Witness, String)>,
    /// The commit at which the change begins.
    pub base: Option<Oid>,
    /// The trees that the reviewer has: the last commit's, and the worktree's.
    pub reviewed: Vec<Oid>,
}

impl TestQuestion {
    /// Empty for a turn that reviews nothing. `runs` are those that the turn may know of.
    pub fn of(context: &Context, turn: &Turn, assignment: &Assignment, runs: &[Witness]) -> Result<Self> {
        let Permission::Review(subject) = assignment.permission else { return Ok(Self::default()) };
        let (repo, state) = (&context.repo, &context.state);
        let (base, head) = frame::judged_commits(context, turn, subject)?;
        let (tree, mut tests) = (repo.tree_of(head)?, TestFiles::of(&state.policy)?);
        let changes = RangeChanges(frame::shown_range(context, subject, base, head)?.changes(repo)?);

        let reviewed = [tree, if turn.subject().head == head { turn.subject().tree } else { tree }];
        let notable = changes.notable(&mut tests, state.policy.signers_file())?;
        let mut question = Self { notable, base: Some(base), reviewed: reviewed.into(), ..Self::default() };
        question.notable.ignored_files = state.notable.ignored_files.clone();
        // One writer may have changed a test that another added, which the change as a whole does not show.
        let alongside = state.turns.iter().filter(|other| !state.is_shared() && other.intent.lane == turn.intent.lane);
        for earlier in alongside.filter_map(Turn::publication) {
            question.notable.extend(&earlier.notable);
        }
        if state.notable.tests_changed.is_empty() && question.notable.tests_changed.is_empty() {
            return Ok(question);
        }

        let base_runs = BaseRuns::for_reviewer(context.ledger()?, &context.place, (base, head), &reviewed, runs)?;
        for check in state.policy.checks.iter().filter(|_| state.policy.declares_tests()) {
            if changes.0.iter().any(|change| tests.may_weaken(change) && !base_runs.have_tried(check, change)) {
                question.untried.push(check.clone());
            }
        }
        // A tree that cannot be read hides no failure.
        let now = |path: &RepoPath| Some(repo.entry(tree, path.as_bytes()).unwrap_or_default());
        for failure in base_runs.failures(now).into_iter().filter(|failure| !failure.is_answered()) {
            question.failures.push((failure.witness.clone(), log_of(context, failure)?));
        }
        Ok(question)
    }

    /// The same, with the tests' diff written for a turn that is about to begin.
    pub fn laid_out(context: &Context, turn: &Turn, assignment: &Assignment) -> Result<Self> {
        let mut question = Self::of(context, turn, assignment, &[])?;
        let (repo, Permission::Review(subject)) = (&context.repo, &assignment.permission) else { return Ok(question) };
        let (base, head) = frame::judged_commits(context, turn, *subject)?;
        question.notable.ignored_files.extend(ignored_files_behind(context, base, head)?);
        if question.notable.tests_changed.is_empty() && question.failures.is_empty() {
            return Ok(question);
        }
        let start = frame::shown_range(context, *subject, base, head)?.start(repo)?;
        let diff = question.diff_of_tests(context, repo.tree_of(start)?, repo.tree_of(head)?)?;
        context.frame()?.write(question.diff.insert(turn.id.file("tests.diff")), &diff)?;
        Ok(question)
    }

    /// Each test that failed is shown from the version that failed, which may not be in `before`.
    fn diff_of_tests(&self, context: &Context, before: Oid, after: Oid) -> Result<Vec<u8>> {
        let (repo, mut tests) = (&context.repo, TestFiles::of(&context.state.policy)?);
        let mut changes = repo.changes(before, after)?;
        changes.retain(|change| tests.holds(&change.path));
        let failed = self.failures.iter().rev().flat_map(|(run, _)| &run.scratch).flat_map(|it| &it.test_changes);
        changes.extend(failed.filter(|change| change.old.is_none_or(|old| repo.has(old.id))).cloned());
        let edits = BTreeMap::from_iter(changes.iter().map(|change| (change.path.as_bytes().to_vec(), change.old)));
        repo.diff(repo.edit_tree(after, &Vec::from_iter(edits))?, after, DiffStyle::Patch)
    }
}

/// The commit and the tree whose tests a writer is held to: where it began, or the newer base that it has taken in.
pub fn writers_base(worktree: &Repo, state: &Delegation, turn: &Turn, head: Oid) -> Result<(Oid, Oid)> {
    let (first, tree) = write::range_start(worktree, state, turn)?;
    if state.is_shared() {
        return Ok((first, tree));
    }
    let fork = base::merge_base(worktree, state, head, &[])?;
    let has_moved = fork != state.binding.merge_base && !worktree.is_ancestor(fork, first)?;
    Ok(if has_moved { (fork, worktree.tree_of(fork)?) } else { (first, tree) })
}

/// Those that the writers of `base..head` have left, in whichever delegation.
fn ignored_files_behind(context: &Context, base: Oid, head: Oid) -> Result<Vec<RepoPath>> {
    let (ledger, mut places) = (context.ledger()?, BTreeSet::new());
    for commit in context.repo.walk(&[head], &[base])? {
        places.extend(ledger.lookup(Key::Commit(commit))?);
    }
    let states = places.iter().filter_map(|place| ledger.state(place).ok());
    Ok(states.flat_map(|state| state.notable.ignored_files).collect())
}

/// A run of an earlier delegation has its log in that one's frame, if this worktree has it.
fn log_of(context: &Context, run: &BaseRun) -> Result<String> {
    let Place { id, .. } = run.event.as_ref().map_or(&context.place, |(place, ..)| place);
    Ok(Frame::new(context.root()?, id).path(run.witness.log_path()).display().to_string())
}
