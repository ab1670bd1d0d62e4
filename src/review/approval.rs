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
    Review, authorship,
    fingerprint::ReviewedCommits,
    history::{History, Records},
};
use crate::{
    base::{DelegationId, Oid, Result, Role, Verdict},
    kernel::{Event, Fact},
    ledger::{Key, Place},
};

/// A review that counts.
pub struct Approval {
    pub review: Review,
    /// Earlier rejections of the same change, oldest first.
    pub overruled: Vec<Overruled>,
    /// The checks that were asked for and have not passed on the reviewed tree.
    pub unmet_checks: Vec<String>,
    pub checks_by_receipt: Vec<String>,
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
pub fn judge(records: &mut Records<'_>, review: &Review, copies: &[Oid], checks: &[String]) -> Result<Judged> {
    let who = review.who();
    let void = |why: String| Ok(Judged::Void(why));
    if !review.verdict.approves() {
        return void(format!("{who} says {}", review.verdict));
    }
    let Some(session) = review.turn.session() else {
        return void(format!("{who} approves, but has no attested session to tell it from the writer"));
    };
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
        grounds: BTreeMap::from([(review.history.place.clone(), review.seq)]),
    };
    approval.rest_on_writers(&related, &commits);
    for check in checks {
        approval.require(check, &related);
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
