//! Whether one review counts.
//!
//! It counts if it approves, its session wrote none of the change, and nobody has since rejected or held that change,
//! under these commits or any others.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use serde::Serialize;

use super::{
    BaseRun, BaseRuns, Requirements, Review, authorship,
    fingerprint::ReviewedCommits,
    history::{History, Records},
    person::Person,
};
use crate::{
    base::{Change, DelegationId, Oid, RepoPath, Result, Role, Verdict},
    kernel::{Event, Fact},
    ledger::{Key, Place},
    policy::TestFiles,
};

/// A review that counts.
pub struct Approval {
    pub review: Review,
    /// None for an agent's.
    pub person: Option<Person>,
    /// Earlier rejections of the same change, oldest first.
    pub overruled: Vec<Overruled>,
    /// The checks that were asked for and have not passed on the reviewed tree.
    pub unmet_checks: Vec<String>,
    pub checks_by_receipt: Vec<String>,
    /// The changed tests that lack a run of the base's tests or an answer, each with what it lacks.
    pub open_tests: BTreeMap<RepoPath, String>,
    /// The changed tests whose old version did not pass, answered or not.
    pub failed_tests: BTreeSet<RepoPath>,
    /// The delegations that all this rests on, each up to an event.
    pub grounds: BTreeMap<Place, u64>,
}

/// A rejection that a later approval of the same change has overruled.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overruled {
    pub delegation_id: DelegationId,
    pub role: Role,
    pub verdict: Verdict,
}

impl std::fmt::Display for Overruled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the {}'s earlier {} (delegation {})", self.role, self.verdict, self.delegation_id)
    }
}

/// What a review is worth.
pub enum Judged {
    Counts(Box<Approval>),
    /// Why it does not count.
    Void(String),
}

/// Judges `review` for the commits that it saw, and for `copies` that make the same change.
pub fn judge(records: &mut Records<'_>, review: &Review, copies: &[Oid], required: &Requirements) -> Result<Judged> {
    let who = review.who();
    let void = |why: String| Ok(Judged::Void(why));
    if !review.verdict.approves() {
        return void(format!("{who} says {}", review.verdict));
    }
    let Some(session) = review.turn.session() else {
        return void(format!("{who} approves, but has no attested session to tell it from the writer"));
    };
    let mut person = None;
    if let Some(declared) = review.history.state.persons_approval() {
        person = Person::behind(records.ledger, review, declared, required.signers.as_ref())?;
        if person.is_none() {
            return void(format!("{who} approves, but no key of the policy's signers has signed that"));
        }
    }
    let Some(reviewed) = records.reviewed(review)? else { return void(format!("what {who} reviewed is unreadable")) };
    let commits = BTreeSet::from_iter(reviewed.commits.iter().chain(copies).copied());

    let Some(related) = related_delegations(records, review, &reviewed, &commits)? else {
        return void(format!("{who} approves, but another record of this change is unreadable"));
    };
    let others = other_reviews(records, review, &reviewed, &related)?;
    let (earlier, later): (Vec<_>, Vec<_>) =
        others.iter().filter(|other| !other.verdict.approves()).partition(|other| other.order() < review.order());
    if let Some(rejection) = later.last() {
        return void(format!("{} says {}", rejection.who(), rejection.verdict));
    }
    if let Some(history) = authorship::delegation_that_wrote(records, review, &reviewed, &commits, &related)? {
        return void(format!(
            "{who} approves, but its session {session} also wrote in delegation {}",
            history.state.id
        ));
    }
    let writers = related.iter().filter(|history| authorship::wrote_any(history, &commits));
    for history in others.iter().map(|other| &other.history).chain(writers).chain([&review.history]) {
        if let Some((_, disposition)) = history.hold().filter(|(ending, _)| ending.at >= review.at) {
            return void(format!(
                "{who} approves, but the owner then ended delegation {} with {disposition}",
                history.state.id
            ));
        }
    }

    let overruled = earlier.iter().map(|it| Overruled {
        delegation_id: it.history.state.id.clone(),
        role: it.turn.id.role,
        verdict: it.verdict,
    });
    let mut approval = Approval {
        review: review.clone(),
        overruled: overruled.collect(),
        unmet_checks: Vec::new(),
        checks_by_receipt: Vec::new(),
        person,
        open_tests: BTreeMap::new(),
        failed_tests: BTreeSet::new(),
        grounds: BTreeMap::from([(review.history.place.clone(), review.seq)]),
    };
    approval.rest_on_writers(&related, &commits);
    if approval.person.is_some() {
        required.checks.iter().for_each(|check| approval.require(check, &related));
    } else {
        required.all_checks().iter().for_each(|check| approval.require(check, &related));
        approval.require_base_tests(required, &reviewed, &related)?;
    }
    Ok(Judged::Counts(Box::new(approval)))
}

/// Every delegation that may know who wrote the change or how it was judged. None if one of them cannot be read.
fn related_delegations(
    records: &mut Records<'_>,
    review: &Review,
    reviewed: &ReviewedCommits,
    commits: &BTreeSet<Oid>,
) -> Result<Option<Vec<Rc<History>>>> {
    let mut keys = vec![Key::Change(review.change.balance)];
    keys.extend(review.turn.session().map(Key::Writer));
    keys.extend(commits.iter().copied().map(Key::Commit));
    if records.ledger.has(Key::VIOLATIONS)? {
        keys.extend(reviewed.fingerprint.files.iter().map(|file| Key::ViolatedPath(&file.path)));
    }
    let mut related = BTreeMap::from([(review.history.place.clone(), Rc::clone(&review.history))]);
    for key in keys {
        for history in records.histories(key)? {
            let Some(history) = history else { return Ok(None) };
            related.insert(history.place.clone(), history);
        }
    }
    Ok(Some(related.into_values().collect()))
}

/// The other verdicts on the same last commit or on the same edits, oldest first.
fn other_reviews(
    records: &mut Records<'_>,
    review: &Review,
    reviewed: &ReviewedCommits,
    related: &[Rc<History>],
) -> Result<Vec<Review>> {
    let mut others = Vec::new();
    for other in related.iter().flat_map(History::reviews) {
        if other.history.place == review.history.place && other.seq == review.seq {
            continue;
        }
        // A fingerprint that cannot be read may well be of the same change.
        let is_same = other.head == review.head
            || other.change.balance == review.change.balance
                && records
                    .reviewed(&other)?
                    .is_none_or(|theirs| theirs.fingerprint.is_same_change(&reviewed.fingerprint));
        if is_same {
            others.push(other);
        }
    }
    others.sort_by_key(Review::order);
    Ok(others)
}

impl Approval {
    /// How much it lacks of what is required.
    pub fn shortfall(&self) -> usize {
        self.unmet_checks.len() + self.open_tests.len()
    }

    /// Where tests are declared, a change to one needs a run of each check under the base's tests, and a failure an answer.
    fn require_base_tests(
        &mut self,
        required: &Requirements,
        reviewed: &ReviewedCommits,
        related: &[Rc<History>],
    ) -> Result<()> {
        let review = self.review.clone();
        let pinned = &review.history.state.policy;
        let declared = [&required.tests[..], &pinned.tests].concat();
        if declared.is_empty() {
            return Ok(());
        }
        let checks = Some(required.all_checks()).filter(|checks| !checks.is_empty()).unwrap_or(pinned.checks.clone());
        let mut tests = TestFiles::new(&declared, &checks)?;
        let mut changes = BTreeMap::new();
        for file in &reviewed.fingerprint.files {
            let change = Change { path: file.path.clone(), old: file.old, new: file.new };
            if tests.may_weaken(&change) {
                changes.insert(file.path.clone(), change);
            }
        }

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
        // An answer may stand anywhere after its run.
        for history in related {
            let has_run = |run: &BaseRun| run.event.as_ref().is_some_and(|(place, ..)| *place == history.place);
            let mut events = history.events.iter().filter(|_| runs.finals().any(has_run));
            let is_evidence = |fact: &Fact| matches!(fact, Fact::Witnessed(_) | Fact::ArtifactPublished { .. });
            if let Some(event) = events.rfind(|event| is_evidence(&event.fact)) {
                self.rest_on(history, event);
            }
        }
        Ok(())
    }

    fn rest_on(&mut self, history: &History, event: &Event) {
        let last = self.grounds.entry(history.place.clone()).or_default();
        *last = event.seq.max(*last);
    }

    /// That the reviewer wrote none of `commits` is known from the events that say who did.
    fn rest_on_writers(&mut self, related: &[Rc<History>], commits: &BTreeSet<Oid>) {
        for history in related {
            for event in &history.events {
                if let Fact::ArtifactPublished { turn, .. } = &event.fact
                    && history.state.turn(turn.number).is_some_and(|turn| authorship::made_any(turn, commits))
                {
                    self.rest_on(history, event);
                }
            }
        }
    }

    /// The check may have run on the reviewed commit, or on the files that the reviewer had.
    fn require(&mut self, check: &str, related: &[Rc<History>]) {
        let Review { tree, dirty_tree, .. } = self.review;
        let mut runs = Vec::new();
        for history in related {
            let on_tree =
                history.runs().filter(|(_, run)| run.runs(check) && (run.tree == tree || Some(run.tree) == dirty_tree));
            runs.extend(on_tree.map(|(event, run)| (history, event, run)));
        }
        match runs.into_iter().max_by_key(|(_, event, _)| (event.at, event.seq)) {
            Some((history, event, run)) if super::run_passed(run) => {
                self.rest_on(history, event);
                if run.receipt.is_some() {
                    self.checks_by_receipt.push(check.into());
                }
            }
            _ => self.unmet_checks.push(check.into()),
        }
    }
}
