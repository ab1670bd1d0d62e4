//! What an approval that counts still lacks: a check that has not passed, or an answer on changed tests.
//!
//! `engine/test_question.rs` puts the same runs to a reviewer beforehand.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{
    Approval, BaseRun, BaseRuns, Requirements, Review, authorship, fingerprint::ReviewedCommits, history::History,
};
use crate::{
    base::{Change, Oid, RepoPath, Result},
    kernel::{Event, Fact},
    policy::TestFiles,
};

impl Approval {
    /// Where tests are declared, a change to one needs a run of each check under the base's tests, and a failure an answer.
    pub(super) fn note_open_tests(
        &mut self,
        required: &Requirements,
        reviewed: &ReviewedCommits,
        related: &[Rc<History>],
    ) -> Result<()> {
        let review = self.review.clone();
        let pinned = &review.history.state.policy;
        let declared = [&required.tests()[..], &pinned.tests].concat();
        if declared.is_empty() {
            return Ok(());
        }
        let checks = Some(required.all_checks()).filter(|checks| !checks.is_empty()).unwrap_or(pinned.checks.clone());
        let changes = changed_tests(reviewed, TestFiles::new(&declared, &checks)?);

        let runs = BaseRuns::among(related, &[review.tree, review.dirty_tree.unwrap_or(review.tree)]);
        for (path, change) in &changes {
            if let Some(check) = checks.iter().find(|check| !runs.have_tried(check, change)) {
                self.open_tests.insert(path.clone(), format!("`{check}` was never run with the base's tests"));
            }
        }
        for failure in runs.failures(|path| changes.get(path).map(|change| change.new)) {
            for Change { path, .. } in failure.scratch.test_changes.iter().filter(|it| changes.contains_key(&it.path)) {
                self.failed_tests.insert(path.clone());
                if !failure.is_answered_by(&review) {
                    let why = "the base's tests did not pass, and no reviewer has since said `Test changes: justified`";
                    self.open_tests.insert(path.clone(), why.into());
                }
            }
        }
        self.add_runs_as_evidence(&runs, related);
        Ok(())
    }

    /// The check may have run on the reviewed commit, or on the files that the reviewer had.
    pub(super) fn note_check(&mut self, check: &str, related: &[Rc<History>]) {
        let Review { tree, dirty_tree, .. } = self.review;
        let mut runs = Vec::new();
        for history in related {
            let on_tree =
                history.runs().filter(|(_, run)| run.runs(check) && (run.tree == tree || Some(run.tree) == dirty_tree));
            runs.extend(on_tree.map(|(event, run)| (history, event, run)));
        }
        match runs.into_iter().max_by_key(|(_, event, _)| (event.at, event.seq)) {
            Some((history, event, run)) if super::run_passed(run) => {
                self.add_evidence(history, event);
                if run.receipt.is_some() {
                    self.checks_by_receipt.push(check.into());
                }
            }
            _ => self.unmet_checks.push(check.into()),
        }
    }

    fn add_evidence(&mut self, history: &History, event: &Event) {
        let last = self.evidence.entry(history.place.clone()).or_default();
        *last = event.seq.max(*last);
    }

    /// That the reviewer wrote none of `commits` is known from the events that say who did.
    pub(super) fn add_writers_as_evidence(&mut self, related: &[Rc<History>], commits: &BTreeSet<Oid>) {
        for history in related {
            for event in &history.events {
                if let Fact::ArtifactPublished { turn, .. } = &event.fact
                    && history.state.turn(turn.number).is_some_and(|turn| authorship::made_any(turn, commits))
                {
                    self.add_evidence(history, event);
                }
            }
        }
    }

    /// An answer may stand anywhere after its run.
    fn add_runs_as_evidence(&mut self, runs: &BaseRuns, related: &[Rc<History>]) {
        for history in related {
            let has_run = |run: &BaseRun| run.event.as_ref().is_some_and(|(place, ..)| *place == history.place);
            let mut events = history.events.iter().filter(|_| runs.finals().any(has_run));
            let is_evidence = |fact: &Fact| matches!(fact, Fact::Witnessed(_) | Fact::ArtifactPublished { .. });
            if let Some(event) = events.rfind(|event| is_evidence(&event.fact)) {
                self.add_evidence(history, event);
            }
        }
    }

    /// As the last part of a change, it lacks what the best approval of the earlier part does.
    pub(super) fn take_over_tests(&mut self) {
        let earlier = self.earlier.iter().flat_map(|part| &part.approvals).map(|(_, approval)| approval);
        if let Some(best) = earlier.min_by_key(|approval| approval.open_tests.len()).cloned() {
            self.open_tests.extend(best.open_tests.clone());
            self.failed_tests.extend(best.failed_tests.clone());
        }
    }
}

fn changed_tests(reviewed: &ReviewedCommits, mut tests: TestFiles) -> BTreeMap<RepoPath, Change> {
    reviewed.changes().filter(|change| tests.may_weaken(change)).map(|change| (change.path.clone(), change)).collect()
}
