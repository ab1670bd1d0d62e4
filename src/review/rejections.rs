//! A rejection follows its change: what a later reviewer is given of it, and whether an approval has answered it.

use std::{collections::BTreeMap, rc::Rc};

use super::{
    Review, authorship, fingerprint,
    history::{History, Records},
};
use crate::{
    base::{FindingId, Oid, Result, text},
    kernel::{Delegation, Event, Finding, FindingSource, FindingStatus, Observation, Severity},
    ledger::{Key, Ledger},
    parse,
    protocol::team,
};

/// What a reviewer is given of earlier rejections.
#[derive(Default)]
pub struct Unanswered {
    /// The findings that it must answer.
    pub asked: Vec<FindingId>,
    /// Those that its delegation does not hold yet. One that is closed shows that an approval elsewhere has answered it.
    pub carried: Vec<Finding>,
}

/// Whether `review`, or a review before it, has answered each blocking finding of `rejection`.
///
/// Of reviewers who were at work at once, none answers another.
pub fn answers(review: &Review, rejection: &Review) -> bool {
    let opens_review = |event: &Event| event.fact.turn().is_some_and(|turn| turn.number == review.turn.panel_start());
    let is_beside = review.history.place == rejection.history.place
        && review.history.events.iter().any(|event| event.seq < rejection.seq && opens_review(event));
    !is_beside && sources(rejection).iter().all(|source| answer_to(source, review, rejection).is_some())
}

/// The blocking findings that a rejection listed or upheld.
fn grounds(rejection: &Review) -> impl Iterator<Item = &Finding> {
    let number = rejection.turn.id.number;
    let blocking = rejection.history.state.findings.iter().filter(|finding| finding.is_blocking());
    blocking.filter(move |it| it.turn == Some(number) || it.answer_of(number).is_some_and(|said| !said.closes()))
}

/// What must be answered of a rejection: its grounds, or else its rationale.
fn sources(rejection: &Review) -> Vec<FindingSource> {
    let delegation_id = rejection.history.state.id.clone();
    let listed = Vec::from_iter(grounds(rejection).map(|finding| finding.source(&delegation_id)));
    if listed.is_empty() {
        return vec![FindingSource { delegation_id, turn: Some(rejection.turn.id.number), id: None }];
    }
    listed
}

fn latest_with<'a>(state: &'a Delegation, source: &FindingSource) -> Option<&'a Finding> {
    state.findings.iter().rfind(|finding| finding.source(&state.id) == *source)
}

/// How a finding of `rejection` was closed by the time of `review`, if it was.
fn answer_to(source: &FindingSource, review: &Review, rejection: &Review) -> Option<FindingStatus> {
    let state = &review.history.state;
    let is_same_change = review.change.balance == rejection.change.balance;
    for finding in state.findings.iter().rev().filter(|finding| finding.source(&state.id) == *source) {
        if let Some(own) = finding.answer_of(review.turn.id.number) {
            return own.closes_as();
        }
        let was_closed =
            finding.is_settled() && finding.answers.last().is_none_or(|it| it.turn < review.turn.panel_start());
        if was_closed && (!is_same_change || was_closed_on_same_change(finding, &review.history, rejection)) {
            return Some(finding.status);
        }
    }
    None
}

/// A finding that a fix has closed is back when that fix is taken out again.
fn was_closed_on_same_change(finding: &Finding, history: &Rc<History>, rejection: &Review) -> bool {
    let Some(closing) = finding.answers.last() else { return true };
    history.reviews().any(|it| it.turn.id.number == closing.turn && it.change.balance == rejection.change.balance)
}

/// The rejections of the change from `base` to `head`, or of commits in it, for a reviewer in `state`.
pub fn unanswered(ledger: Ledger<'_>, state: &Delegation, base: Oid, head: Oid) -> Result<Unanswered> {
    let mut given = Unanswered::default();
    if !ledger.has(Key::CHANGES)? {
        return Ok(given);
    }
    let mut records = Records::new(ledger);
    let (commits, balance) = (ledger.repo.walk(&[head], &[base])?, fingerprint::balance(ledger.repo, base, head)?);
    let mut histories = BTreeMap::new();
    for key in commits.iter().copied().map(Key::Commit).chain([Key::Change(balance)]) {
        histories.extend(records.histories(key)?.into_iter().flatten().map(|it| (it.place.clone(), it)));
    }
    let mut reviews = Vec::from_iter(histories.values().flat_map(History::reviews));
    reviews.retain(|review| !(review.history.state.id == state.id && state.is_sitting(review.turn.id.number)));
    reviews.sort_by_key(Review::order);

    // The latest rejection comes first, since it may uphold a finding that an approval had answered.
    for (at, rejection) in reviews.iter().enumerate().rev().filter(|(_, review)| !review.verdict.approves()) {
        let is_same_change = rejection.head == head
            || rejection.change.balance == balance && makes_same_edits(&mut records, rejection, base, head)?;
        if !is_same_change && !commits.contains(&rejection.head) {
            continue;
        }
        let mut approvals = Vec::new();
        for later in reviews[at + 1..].iter().filter(|later| later.verdict.approves()) {
            let is_on_the_way = later.change.balance == balance || !is_same_change && commits.contains(&later.head);
            if is_on_the_way && is_independent(&mut records, later)? {
                approvals.push(later);
            }
        }
        given.add(ledger, state, &Earlier { rejection, approvals, is_same_change });
    }
    if state.team().is_some_and(|team| team.remainder.is_some()) {
        given.add_left_open(&mut records, state, base)?;
    }
    given.asked.sort();
    Ok(given)
}

fn makes_same_edits(records: &mut Records<'_>, review: &Review, base: Oid, head: Oid) -> Result<bool> {
    let Some(theirs) = records.reviewed(review)? else { return Ok(true) };
    Ok(theirs.fingerprint.is_same_change(&fingerprint::between(records.ledger.repo, base, head)?))
}

/// A writer's answer to a rejection of its own work is none.
fn is_independent(records: &mut Records<'_>, review: &Review) -> Result<bool> {
    let (Some(session), Some(reviewed)) = (review.turn.session(), records.reviewed(review)?) else { return Ok(false) };
    let mut related = vec![Rc::clone(&review.history)];
    for key in reviewed.commits.iter().copied().map(Key::Commit).chain([Key::Writer(session)]) {
        related.extend(records.histories(key)?.into_iter().flatten());
    }
    related.dedup_by(|one, other| one.place == other.place);
    let commits = reviewed.commits.iter().copied().collect();
    Ok(authorship::delegation_that_wrote(records, review, &reviewed, &commits, &related)?.is_none())
}

/// A rejection that bears on the change under review.
struct Earlier<'a> {
    rejection: &'a Review,
    /// The independent approvals since, on the way to that change.
    approvals: Vec<&'a Review>,
    /// It was of that very change, and not of its first commits.
    is_same_change: bool,
}

impl Earlier<'_> {
    fn answer(&self, source: &FindingSource) -> Option<FindingStatus> {
        let mut answering = self.approvals.iter().filter(|approval| answers(approval, self.rejection));
        answering.find_map(|approval| answer_to(source, approval, self.rejection))
    }

    /// Its own delegation went on to other code. A rationale is then the repair's input, and no finding.
    fn led_to_a_repair(&self, state: &Delegation) -> bool {
        let Review { history, turn, .. } = self.rejection;
        let has_written_since =
            history.state.turns.iter().any(|later| later.id.writes() && later.id.number > turn.id.number);
        let is_own = history.state.id == state.id && !state.is_shared() && has_written_since;
        !self.is_same_change && (is_own || self.approvals.iter().any(|later| later.history.place == history.place))
    }

    fn finding(&self, ledger: Ledger<'_>, source: &FindingSource, id: FindingId) -> Finding {
        let Review { history, turn, .. } = self.rejection;
        let (raised_by, observation) = match latest_with(&history.state, source) {
            Some(finding) => (finding.raised_by, finding.observation.clone()),
            None => (turn.id.role, self.rationale(ledger)),
        };
        Finding { from: Some(source.clone()), carried: true, ..Finding::new(id, raised_by, observation) }
    }

    fn rationale(&self, ledger: Ledger<'_>) -> Observation {
        let Review { history, turn, verdict, .. } = self.rejection;
        let report = turn.publication().and_then(|it| ledger.artifact(&history.place, &it.report).ok());
        let words = team::rationale(&parse::decode(&report.unwrap_or_default()));
        let evidence = text::one_line(&format!("The verdict was {verdict}. {words}"), usize::MAX);
        Observation::new(Severity::Important, "the whole change".into(), evidence)
    }
}

impl Unanswered {
    /// A follow-up is often the fix for the Minor findings that the story's approval of `base` left open.
    fn add_left_open(&mut self, records: &mut Records<'_>, state: &Delegation, base: Oid) -> Result<()> {
        let mut histories = Vec::new();
        for place in records.ledger.of_story(&state.story)? {
            histories.extend(records.history(&place)?.filter(|history| history.state.id != state.id));
        }
        let approvals =
            histories.iter().flat_map(History::reviews).filter(|it| it.head == base && it.verdict.approves());
        let Some(Review { history, .. }) = approvals.max_by_key(Review::order) else { return Ok(()) };
        for finding in history.state.open_findings().filter(|finding| !finding.is_blocking()) {
            let source = finding.source(&history.state.id);
            if let Some(held) = latest_with(state, &source) {
                self.asked.extend(Some(held.id).filter(|id| held.is_open() && !self.asked.contains(id)));
                continue;
            }
            let id = FindingId(state.findings.len() + self.carried.len() + 1);
            let copy = Finding::new(id, finding.raised_by, finding.observation.clone());
            self.carried.push(Finding { from: Some(source), carried: true, ..copy });
            self.asked.push(id);
        }
        Ok(())
    }

    fn add(&mut self, ledger: Ledger<'_>, state: &Delegation, earlier: &Earlier<'_>) {
        let Earlier { rejection, is_same_change, .. } = *earlier;
        for source in sources(rejection) {
            if self.carried.iter().any(|finding| finding.from.as_ref() == Some(&source)) {
                continue;
            }
            if let Some(held) = latest_with(state, &source) {
                if held.is_open() {
                    self.asked.extend(Some(held.id).filter(|id| !self.asked.contains(id)));
                    continue;
                }
                let closer =
                    held.answers.last().and_then(|answer| state.turn(answer.turn)?.publication()?.review.as_ref());
                if !is_same_change || closer.is_none_or(|change| change.balance == rejection.change.balance) {
                    continue;
                }
            }

            let answer = earlier.answer(&source);
            let was_mended = latest_with(&rejection.history.state, &source).is_some_and(Finding::is_settled);
            let was_repaired = source.id.is_none() && earlier.led_to_a_repair(state);
            if !is_same_change && (answer.is_some() || was_mended || was_repaired) {
                continue;
            }
            let id = FindingId(state.findings.len() + self.carried.len() + 1);
            let status = answer.unwrap_or(FindingStatus::Open);
            self.carried.push(Finding { status, ..earlier.finding(ledger, &source, id) });
            if answer.is_none() {
                self.asked.push(id);
            }
        }
    }
}
