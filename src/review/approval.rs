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
    Requirements, Review, authorship,
    chain::EarlierPart,
    fingerprint::ReviewedCommits,
    history::{History, Records},
    person::Person,
    rejections,
};
use crate::{
    base::{DelegationId, Oid, RepoPath, Result, Role, Verdict, text::or_unknown},
    ledger::{Key, Place},
};

/// A review that counts. It may still lack a check, or an answer on changed tests.
pub struct Approval {
    pub review: Review,
    /// None for an agent's.
    pub person: Option<Person>,
    /// What others approved, where its reviewer was shown only a part of the change.
    pub earlier: Option<EarlierPart>,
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
    pub evidence: BTreeMap<Place, u64>,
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
        if let Some((_, disposition)) = history.stop_by_owner().filter(|(ending, _)| ending.at >= review.at) {
            return void(format!(
                "{who} approves, but the owner then ended delegation {} with {disposition}",
                history.state.id
            ));
        }
    }

    // Under a policy, a verdict cannot be rolled again until it suits.
    if let Some(rejection) = earlier.iter().find(|rejection| !rejections::answers(review, rejection))
        && required.policy.is_some()
        && person.is_none()
    {
        return void(format!(
            "{who} approves, but does not answer {}, who says {}",
            rejection.who(),
            rejection.verdict
        ));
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
        earlier: None,
        open_tests: BTreeMap::new(),
        failed_tests: BTreeSet::new(),
        evidence: BTreeMap::from([(review.history.place.clone(), review.seq)]),
    };
    approval.add_writers_as_evidence(&related, &commits);
    if approval.person.is_some() {
        required.checks.iter().for_each(|check| approval.note_check(check, &related));
    } else {
        required.all_checks().iter().for_each(|check| approval.note_check(check, &related));
        approval.note_open_tests(required, &reviewed, &related)?;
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
    let mut keys = vec![Key::Change(review.change.balance), Key::Related(review.change.balance), Key::Run(review.tree)];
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
        if other.is(review) {
            continue;
        }
        let mut is_same = other.head == review.head;
        // A verdict on the later part of a branch follows that branch into a squash.
        let whole = other.change.follows.as_ref().map(|follows| follows.whole.clone());
        for theirs in [other.change.own()].into_iter().chain(whole).filter(|it| it.balance == review.change.balance) {
            // A fingerprint that cannot be read may well be of the same change.
            is_same |=
                records.stored(&other, &theirs)?.is_none_or(|it| it.fingerprint.is_same_change(&reviewed.fingerprint));
        }
        if is_same {
            others.push(other);
        }
    }
    others.sort_by_key(Review::order);
    Ok(others)
}

impl Approval {
    /// Each person and each session is one reviewer, however often they approve.
    pub fn approver(&self) -> String {
        self.person
            .as_ref()
            .map_or_else(|| or_unknown(self.review.turn.session()), |person| format!("person {}", person.name))
    }

    /// How much it lacks of what is required.
    pub fn shortfall(&self) -> usize {
        self.unmet_checks.len() + self.open_tests.len()
    }
}
