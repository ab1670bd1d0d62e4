//! The verdicts on record, and whether one counts.

use std::{collections::BTreeMap, rc::Rc};

use crate::{
    base::{Error, Oid, Result, Timestamp, Token},
    gate::prints::Reviewed,
    ledger::{Key, Ledger, Place},
    protocol::{Delegation, Event, Fact, Publication, Review, Turn, Verdict, Witness},
};

/// A delegation, replayed from events that are all legal.
pub struct Case {
    pub place: Place,
    pub events: Vec<Event>,
    /// With every turn in it.
    pub state: Delegation,
}

/// One verdict on a whole change.
#[derive(Clone)]
pub struct Opinion {
    pub case: Rc<Case>,
    /// The event that published it.
    pub seq: u64,
    pub at: Timestamp,
    pub turn: Turn,
    pub verdict: Verdict,
    pub review: Review,
    pub head: Oid,
    pub tree: Oid,
    /// The files that the reviewer had, where they were not just those of `head`.
    pub dirty_tree: Option<Oid>,
}

/// An opinion that approves, from somebody who wrote none of the change.
pub struct Approval {
    pub opinion: Opinion,
    /// The checks that were asked for and have not passed on the reviewed tree.
    pub unmet_checks: Vec<String>,
    pub checks_by_receipt: Vec<String>,
    /// The delegations that all this rests on, each up to an event.
    pub grounds: BTreeMap<Place, u64>,
}

impl Case {
    /// Within a delegation the order of events is certain, even if the clock went back.
    fn new(place: Place, (mut events, state): (Vec<Event>, Delegation)) -> Self {
        let mut latest = state.started_at;
        for event in &mut events {
            latest = latest.max(event.at);
            event.at = latest;
        }
        Self { place, events, state }
    }

    fn publications(&self) -> impl Iterator<Item = (&Event, &Turn, &Publication)> {
        self.events.iter().filter_map(|event| match &event.fact {
            Fact::ArtifactPublished { turn, publication } => {
                Some((event, self.state.turn(turn.number)?, &**publication))
            }
            _ => None,
        })
    }

    pub(super) fn opinions(self: &Rc<Self>) -> impl Iterator<Item = Opinion> {
        self.publications().filter_map(|(event, turn, publication)| {
            let ((review, (head, tree)), seen) = (publication.reviewed()?, &publication.snapshot);
            Some(Opinion {
                case: Rc::clone(self),
                seq: event.seq,
                at: event.at,
                turn: turn.clone(),
                verdict: publication.verdict?,
                review: review.clone(),
                dirty_tree: (seen.head == head && seen.is_dirty()).then_some(seen.tree),
                head,
                tree,
            })
        })
    }

    fn runs(&self) -> impl Iterator<Item = (&Event, &Witness)> {
        self.events.iter().filter_map(|event| match &event.fact {
            Fact::Witnessed(run) => Some((event, &**run)),
            _ => None,
        })
    }
}

/// The delegations that the indexes lead to, each read once.
pub struct Archive<'r> {
    pub ledger: Ledger<'r>,
    cases: BTreeMap<Place, Option<Rc<Case>>>,
    pub unreadable: Vec<Error>,
}

impl<'r> Archive<'r> {
    pub fn new(ledger: Ledger<'r>) -> Self {
        Self { ledger, cases: BTreeMap::new(), unreadable: Vec::new() }
    }

    /// None for each delegation that cannot be read.
    pub(super) fn cases(&mut self, key: Key<'_>) -> Result<Vec<Option<Rc<Case>>>> {
        let mut found = Vec::new();
        for place in self.ledger.lookup(key)? {
            if !self.cases.contains_key(&place) {
                let history = self.ledger.checked_history(&place);
                let case = self.tolerate(history)?.map(|history| Case::new(place.clone(), history));
                self.cases.insert(place.clone(), case.map(Rc::new));
            }
            found.push(self.cases[&place].clone());
        }
        Ok(found)
    }

    /// One damaged delegation must not stop the others from counting.
    fn tolerate<T>(&mut self, read: Result<T>) -> Result<Option<T>> {
        match read {
            Err(error) if matches!(error.token, Token::LedgerCorrupt | Token::UpgradeRequired) => {
                self.unreadable
                    .extend((!self.unreadable.iter().any(|known| known.detail == error.detail)).then_some(error));
                Ok(None)
            }
            read => read.map(Some),
        }
    }

    pub fn opinions(&mut self, key: Key<'_>) -> Result<Vec<Opinion>> {
        Ok(self.cases(key)?.iter().flatten().flat_map(Case::opinions).collect())
    }

    pub fn reviewed(&mut self, opinion: &Opinion) -> Result<Option<Reviewed>> {
        let reviewed = Reviewed::load(self.ledger, &opinion.case.place, &opinion.review);
        self.tolerate(reviewed)
    }

    /// Why `opinion` does not count for `commits`, if it does not. They include those that it saw.
    pub fn weigh(&mut self, opinion: Opinion, commits: &[Oid], checks: &[String]) -> Result<Result<Approval, String>> {
        let (own, turn) = (&opinion.case, &opinion.turn);
        let who = format!("the {} of {} (delegation {})", turn.id.role, own.state.story, own.state.id);
        if !opinion.verdict.approves() {
            return Ok(Err(format!("{who} says {}", opinion.verdict)));
        }
        let Some(session) = turn.identity.as_ref().map(|identity| &identity.session_id) else {
            return Ok(Err(format!("{who} approves, but has no attested session to tell it from the writer")));
        };
        let mut related = BTreeMap::from([(own.place.clone(), Rc::clone(own))]);
        for commit in commits {
            for case in self.cases(Key::Commit(*commit))? {
                let Some(case) = case else {
                    return Ok(Err(format!("the record of who wrote {} is unreadable", commit.short())));
                };
                related.insert(case.place.clone(), case);
            }
        }

        let mut grounds = BTreeMap::from([(own.place.clone(), opinion.seq)]);
        let mut rest_on = |case: &Case, seq: u64| {
            grounds.entry(case.place.clone()).and_modify(|last| *last = seq.max(*last)).or_insert(seq);
        };
        for case in related.values() {
            let is_own = case.place == own.place;
            let has_written = |turn: &&Turn| is_own || turn.commits().iter().any(|commit| commits.contains(commit));
            let is_same = |writer: &Turn| {
                writer.identity.as_ref().is_some_and(|identity| identity.session_id == *session)
                    || is_own && writer.intent.member.is_some() && writer.intent.member == turn.intent.member
            };
            let is_earlier = |writer: &&Turn| writer.id.writes() && (!is_own || writer.id.number < turn.id.number);
            if case.state.turns.iter().filter(is_earlier).filter(has_written).any(is_same) {
                return Ok(Err(format!(
                    "{who} approves, but its session {session} also wrote in delegation {}",
                    case.state.id
                )));
            }
            case.publications()
                .filter(|(_, turn, _)| !is_own && has_written(turn))
                .for_each(|(event, ..)| rest_on(case, event.seq));
        }

        let (mut unmet_checks, mut checks_by_receipt) = (Vec::new(), Vec::new());
        for check in checks {
            let runs = related.values().flat_map(|case| case.runs().map(move |(event, run)| (case, event, run)));
            let runs = runs.filter(|(.., run)| {
                run.runs(check) && (run.tree == opinion.tree || Some(run.tree) == opinion.dirty_tree)
            });
            match runs.max_by_key(|(_, event, _)| (event.at, event.seq)).filter(|(.., run)| run.passed_on(run.tree)) {
                Some((case, event, run)) => {
                    rest_on(case, event.seq);
                    checks_by_receipt.extend(run.receipt.iter().map(|_| check.clone()));
                }
                None => unmet_checks.push(check.clone()),
            }
        }
        Ok(Ok(Approval { opinion, unmet_checks, checks_by_receipt, grounds }))
    }
}
