//! What a reviewer is told of changed tests, and what it must answer.

use super::{Context, frame};
use crate::{
    base::{RepoPath, Result},
    git::DiffStyle,
    kernel::{Assignment, NotableFiles, Permission, Turn, Witness},
    ledger::{Frame, Place},
    policy::TestFiles,
    review::{BaseRun, BaseRuns, RangeChanges},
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
}

impl TestQuestion {
    /// Empty for a turn that reviews nothing. `runs` are those that the turn may know of.
    pub fn of(context: &Context, turn: &Turn, assignment: &Assignment, runs: &[Witness]) -> Result<Self> {
        let Permission::Review(subject) = assignment.permission else { return Ok(Self::default()) };
        let (repo, state) = (&context.repo, &context.state);
        let (base, head) = frame::judged_commits(context, turn, subject)?;
        let (tree, mut tests) = (repo.tree_of(head)?, TestFiles::of(&state.policy)?);
        let changes = RangeChanges(repo.changes(repo.tree_of(base)?, tree)?);

        let mut question =
            Self { notable: changes.notable(&mut tests, state.policy.signers_file())?, ..Self::default() };
        question.notable.ignored_files = state.notable.ignored_files.clone();
        // One writer may have changed a test that another added, which the change as a whole does not show.
        for earlier in state.turns.iter().filter_map(Turn::publication).filter(|_| !state.is_shared()) {
            question.notable.extend(&earlier.notable);
        }
        if state.notable.tests_changed.is_empty() && question.notable.tests_changed.is_empty() {
            return Ok(question);
        }

        let reviewed = [tree, if turn.start.head == head { turn.start.tree } else { tree }];
        let commits = repo.walk(&[head], &[base])?;
        let base_runs = BaseRuns::for_reviewer(context.ledger()?, &context.place, &commits, &reviewed, runs)?;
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
        if question.notable.tests_changed.is_empty() {
            return Ok(question);
        }
        let (base, head) = frame::judged_commits(context, turn, *subject)?;
        let (before, mut tests) = (repo.tree_of(base)?, TestFiles::of(&context.state.policy)?);
        let mut edits = Vec::new();
        for change in repo.changes(before, repo.tree_of(head)?)?.into_iter().filter(|it| tests.holds(&it.path)) {
            edits.push((change.path.as_bytes().to_vec(), change.new));
        }
        let file = question.diff.insert(turn.id.file("tests.diff"));
        context.frame()?.write(file, &repo.diff(before, repo.edit_tree(before, &edits)?, DiffStyle::Patch)?)?;
        Ok(question)
    }
}

/// A run of an earlier delegation has its log in that one's frame, if this worktree has it.
fn log_of(context: &Context, run: &BaseRun) -> Result<String> {
    let Place { id, .. } = run.event.as_ref().map_or(&context.place, |(place, ..)| place);
    Ok(Frame::new(context.root()?, id).path(run.witness.log_path()).display().to_string())
}
