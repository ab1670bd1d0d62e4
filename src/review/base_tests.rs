//! Whether the base's tests were run on a change to the tests, and whether somebody has answered for their failure.
//!
//! Each run records the version of each test file before and after. So runs chain from one writer to the next, and
//! need none of the commits that they ran on.

use std::rc::Rc;

use super::{
    Review, fingerprint,
    history::{History, Records},
};
use crate::{
    base::{Change, Entry, Oid, RepoPath, Result, Timestamp},
    kernel::{Delegation, Fact, ScratchResult, ScratchRun, Witness},
    ledger::{Key, Ledger, Place},
};

/// One run with `--with base-tests`.
pub struct BaseRun {
    pub witness: Witness,
    pub scratch: ScratchRun,
    /// Its event. None for a receipt that is about to be recorded.
    pub event: Option<(Place, u64, Timestamp)>,
    /// It ran on a writer's final tree, or on the reviewed one.
    is_final: bool,
    /// A reviewer of the same delegation has since approved, and said why the tests may change.
    is_answered: bool,
}

impl BaseRun {
    /// Whether `review` came later, and says why the tests may change.
    pub fn is_answered_by(&self, review: &Review) -> bool {
        let is_earlier = self.event.as_ref().is_some_and(|(place, seq, at)| {
            if *place == review.history.place { *seq < review.seq } else { *at <= review.at }
        });
        self.is_answered || is_earlier && review.turn.publication().is_some_and(|it| it.justifies_test_changes())
    }

    pub fn is_answered(&self) -> bool {
        self.is_answered
    }
}

/// The runs that may speak for one reviewed change.
pub struct BaseRuns(Vec<BaseRun>);

impl BaseRuns {
    /// `reviewed` are the trees that the reviewer has: the last commit's, and the worktree's.
    pub fn among(histories: &[Rc<History>], reviewed: &[Oid]) -> Self {
        let mut runs = Vec::new();
        for history in histories {
            let last_answer = last_answer(history);
            for (event, witness) in history.runs() {
                let Some(scratch) = witness.under_base_tests() else { continue };
                runs.push(BaseRun {
                    witness: witness.clone(),
                    scratch: scratch.clone(),
                    event: Some((history.place.clone(), event.seq, event.at)),
                    is_final: reviewed.contains(&witness.tree) || ends_a_turn(&history.state, witness),
                    is_answered: event.seq < last_answer,
                });
            }
        }
        Self(runs)
    }

    /// For an open turn of the delegation at `place` that reviews `base..head`. `known` may hold its receipts.
    pub fn for_reviewer(
        ledger: Ledger<'_>,
        place: &Place,
        (base, head): (Oid, Oid),
        reviewed: &[Oid],
        known: &[Witness],
    ) -> Result<Self> {
        let mut records = Records::new(ledger);
        let mut histories = Vec::from_iter(records.history(place)?);
        // The reviewer must hear of all that its approval will be held against, under these commits or any others.
        let same_change = Key::Change(fingerprint::balance(ledger.repo, base, head)?);
        for key in ledger.repo.walk(&[head], &[base])?.into_iter().map(Key::Commit).chain([same_change]) {
            histories.extend(records.histories(key)?.into_iter().flatten());
        }
        histories.sort_by(|one, other| one.place.cmp(&other.place));
        histories.dedup_by(|one, other| one.place == other.place);

        let Self(mut runs) = Self::among(&histories, reviewed);
        for witness in known {
            if let Some(scratch) = witness.under_base_tests().filter(|_| runs.iter().all(|it| it.witness != *witness)) {
                let is_final = reviewed.contains(&witness.tree);
                let (witness, scratch) = (witness.clone(), scratch.clone());
                runs.push(BaseRun { witness, scratch, event: None, is_final, is_answered: false });
            }
        }
        Ok(Self(runs))
    }

    pub fn finals(&self) -> impl Iterator<Item = &BaseRun> {
        self.0.iter().filter(|run| run.is_final)
    }

    /// Whether runs of `check` lead, step by step, from the old version of a file to the new one.
    pub fn have_tried(&self, check: &str, change: &Change) -> bool {
        let of_check = self.finals().filter(|run| Witness::is_command(&run.witness.command, check));
        let steps: Vec<&Change> =
            of_check.flat_map(|run| &run.scratch.test_changes).filter(|step| step.path == change.path).collect();
        let mut reached = vec![change.old];
        while let Some(step) = steps.iter().find(|step| reached.contains(&step.old) && !reached.contains(&step.new)) {
            reached.push(step.new);
        }
        reached.contains(&change.new)
    }

    /// The runs that did not pass, whatever has passed on the same files since.
    ///
    /// One no longer matters once all its tests are back as they were. `now` gives a file's reviewed version, where known.
    pub fn failures(&self, now: impl Fn(&RepoPath) -> Option<Option<Entry>>) -> Vec<&BaseRun> {
        let mut failures: Vec<&BaseRun> =
            self.0.iter().filter(|run| run.scratch.result != ScratchResult::Passed).collect();
        failures.retain(|failed| self.finals().any(|run| run.scratch.scratch_tree == failed.scratch.scratch_tree));
        // Putting a test back fails the weakened one in its turn, and that is no new question.
        let unanswered = failures.iter().copied().filter(|failed| !failed.is_answered);
        let questioned: Vec<&Change> = unanswered.flat_map(|failed| &failed.scratch.test_changes).collect();
        let is_still_changed = |change: &Change| {
            let Some(entry) = now(&change.path) else { return false };
            let undoes =
                |earlier: &&Change| earlier.path == change.path && (earlier.old, earlier.new) == (entry, change.old);
            entry != change.old && !questioned.iter().any(undoes)
        };
        failures.retain(|failed| failed.scratch.test_changes.iter().any(is_still_changed));
        failures
    }
}

/// In a shared checkout others go on editing, so there `validate` has held the run against the writer's own files.
fn ends_a_turn(state: &Delegation, run: &Witness) -> bool {
    state.turns.iter().filter(|turn| turn.id.writes()).any(|turn| {
        let was_held = state.is_shared() && state.policy.declares_tests() && run.turn == Some(turn.id);
        turn.publication().is_some_and(|publication| was_held || publication.snapshot.tree == run.tree)
    })
}

/// The last event that answers for all failures before it. A member's does not, since it may have been a writer too.
fn last_answer(history: &History) -> u64 {
    let is_answer = |fact: &Fact| {
        let Fact::ArtifactPublished { turn, publication } = fact else { return false };
        publication.justifies_test_changes() && history.state.turn(turn.number).is_some_and(|it| !it.is_members_round())
    };
    history.events.iter().rfind(|event| is_answer(&event.fact)).map_or(0, |event| event.seq)
}
