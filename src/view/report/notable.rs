//! What could make a check pass for the wrong reason: the files to look at, the scratch runs, and the reviewers' answers.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Source;
use crate::{
    base::{DelegationId, Oid, RepoPath, Result, text},
    git::Repo,
    kernel::{Delegation, Fact, FromBase, NotableFiles, ScratchResult, Witness},
    ledger::Ledger,
    parse::test_answer::TestAnswer,
    policy::TestFiles,
    review::{Assessment, CommitRange, RangeChanges},
    view::tone::Tone,
};

/// What a reader of a report should look at first.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Notable {
    #[serde(flatten)]
    pub files: NotableFiles,
    /// The changed files for which the policy asks a person's approval, and which have none.
    pub approval_missing: BTreeSet<RepoPath>,
    /// Every one, with those that call for a look first.
    pub scratch_runs: Vec<ScratchRow>,
    pub test_changes: Vec<AnswerRow>,
}

/// One run with the base's tests or the base's code.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScratchRow {
    pub delegation_id: DelegationId,
    pub command: String,
    pub with: FromBase,
    pub result: ScratchResult,
    pub meaning: String,
    pub exit_code: i32,
    pub turn: Option<u32>,
    /// Who ran it.
    pub role: Option<String>,
    pub task: Option<String>,
    /// The work that it tried is the final tree's.
    pub on_final_tree: bool,
    pub receipt: bool,
    #[serde(skip)]
    mention: String,
}

/// A reviewer's `Test changes` line.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AnswerRow {
    pub delegation_id: DelegationId,
    pub turn: u32,
    pub role: String,
    pub task: Option<String>,
    #[serde(flatten)]
    pub answer: TestAnswer,
    #[serde(skip)]
    mention: String,
}

impl Notable {
    pub(super) fn of(ledger: Ledger<'_>, sources: &[Source], assessment: &Assessment) -> Result<Self> {
        let (mut files, mut scratch_runs, mut test_changes) = (NotableFiles::default(), Vec::new(), Vec::new());
        for source @ Source { timeline, mention, .. } in sources {
            files.extend(&notable_files(ledger.repo, &timeline.state, assessment)?);
            for event in &timeline.events {
                if let Fact::Witnessed(run) = &event.fact {
                    scratch_runs.extend(ScratchRow::of(run, source, assessment.final_tree));
                }
            }
            for (turn, summary) in timeline.state.turns.iter().zip(&timeline.turns) {
                if let Some(answer) = turn.publication().and_then(|publication| publication.test_changes.clone()) {
                    let (turn, role, task) = (summary.number, summary.who(), summary.task.clone());
                    let (delegation_id, mention) = (timeline.state.id.clone(), mention.clone());
                    test_changes.push(AnswerRow { delegation_id, turn, role, task, answer, mention });
                }
            }
        }
        scratch_runs.sort_by_key(|row| row.tone() == Tone::Good);

        let (CommitRange { from, to }, required) = (assessment.range, &assessment.required);
        if assessment.gap.is_none() {
            files.extend(&RangeChanges::between(ledger.repo, from, to)?.notable_under(required.policy.as_ref())?);
        }
        let approval_missing = required.lacking_a_person(ledger.repo, &assessment.coverage.commits)?;
        Ok(Self { files, approval_missing, scratch_runs, test_changes })
    }

    pub(super) fn person_wanted(&self) -> Option<String> {
        let paths = Some(&self.approval_missing).filter(|paths| !paths.is_empty()).map(text::list)?;
        Some(format!("The policy asks for a person to approve the change to {paths}, and nobody has."))
    }

    pub fn count(&self) -> usize {
        self.files.lists().count() + self.scratch_runs.len() + self.test_changes.len()
    }
}

/// Those of the delegation's writers, and those of the range itself, which may hold work that no turn did.
pub fn notable_files(repo: &Repo, state: &Delegation, assessment: &Assessment) -> Result<NotableFiles> {
    let mut files = state.notable.clone();
    if assessment.gap.is_none() {
        let (CommitRange { from, to }, pinned) = (assessment.range, &state.policy);
        let mut tests = TestFiles::new(&pinned.tests, &pinned.checks)?;
        files.extend(&RangeChanges::between(repo, from, to)?.notable(&mut tests, pinned.signers_file())?);
    }
    Ok(files)
}

impl ScratchRow {
    /// None for a plain run.
    fn of(run: &Witness, Source { timeline, mention, .. }: &Source, final_tree: Oid) -> Option<Self> {
        let (scratch, turn) = (run.scratch.as_ref()?, run.turn.and_then(|turn| timeline.turn(turn.number)));
        Some(Self {
            delegation_id: timeline.state.id.clone(),
            mention: mention.clone(),
            command: text::shell_words(&run.command),
            with: scratch.with,
            result: scratch.result,
            meaning: scratch.meaning(),
            exit_code: run.exit_code,
            turn: turn.map(|turn| turn.number),
            role: turn.map(|turn| turn.who()),
            task: turn.and_then(|turn| turn.task.clone()),
            on_final_tree: run.tree == final_tree,
            receipt: run.receipt.is_some(),
        })
    }

    /// The old code ought to fail the new tests.
    pub fn tone(&self) -> Tone {
        match (self.with, self.result) {
            (FromBase::Tests, ScratchResult::Passed) | (FromBase::Code, ScratchResult::Failed) => Tone::Good,
            _ => Tone::Wary,
        }
    }

    /// `for the final tree, run by builder in task 2`
    pub fn remark(&self) -> String {
        let tree = if self.on_final_tree { "the final tree" } else { "an earlier tree" };
        let by = self.role.as_ref().map(|role| format!(", run by {role}{}", self.mention)).unwrap_or_default();
        format!("for {tree}{by}{}{}", in_task(self.task.as_ref()), if self.receipt { " (by receipt)" } else { "" })
    }
}

impl AnswerRow {
    pub fn word(&self) -> &'static str {
        if self.answer.justified { "justified" } else { "unjustified" }
    }

    /// `reviewer, turn 4 in task 2`
    pub fn who(&self) -> String {
        format!("{}{}, turn {}{}", self.role, self.mention, self.turn, in_task(self.task.as_ref()))
    }
}

fn in_task(task: Option<&String>) -> String {
    task.map(|task| format!(" in task {task}")).unwrap_or_default()
}
