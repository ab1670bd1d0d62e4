//! Which of two records of one delegation goes on.

use crate::{
    base::{Entry, Result, Token},
    kernel::{Delegation, Event, Fact, Violation},
    ledger::{Draft, Ledger, Place, audit::Audited},
};

/// A record that may be kept.
pub struct Version {
    pub folder: Entry,
    /// None if it has events of a later release, so that it can only be kept as it is.
    pub audited: Option<Audited>,
    lines: Vec<Vec<u8>>,
}

/// One of the two ledgers of a join.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Ours,
    Theirs,
}

/// What becomes of the two records of one delegation.
#[derive(Default)]
pub struct Choice {
    pub kept: Option<(Side, Version)>,
    /// The record that lost, and how many events it had in common with the other.
    pub superseded: Option<(Version, usize)>,
    /// Why a side's record, or its change to one, was not taken.
    pub faults: Vec<(Side, String)>,
    /// Events that we lacked, and that they lacked.
    pub received: usize,
    pub sent: usize,
}

impl Version {
    pub fn after(&self, common: usize) -> &[Event] {
        self.audited.as_ref().map_or(&[], |audited| &audited.events[common..])
    }
}

impl Choice {
    /// None if that side has no record, or a corrupt one, which is then among the faults.
    fn load(&mut self, side: Side, ledger: Ledger<'_>, place: &Place) -> Result<Option<Version>> {
        let Some(folder) = ledger.repo.entry(ledger.tree, place.folder())? else { return Ok(None) };
        let audited = match ledger.audit(place) {
            Ok(audited) => Some(audited),
            Err(error) if error.token == Token::UpgradeRequired => None,
            Err(error) if error.token == Token::LedgerCorrupt => {
                self.faults.push((side, error.detail.clone()));
                return Ok(None);
            }
            // That says nothing about the record, so it must not cost it its place.
            Err(error) => return Err(error),
        };
        Ok(Some(Version { folder, audited, lines: ledger.event_lines(place)? }))
    }

    /// `base` is a ledger that both descend from, so all in it has been published.
    pub fn between([ours, theirs, base]: [Ledger<'_>; 3], place: &Place) -> Result<Self> {
        let mut choice = Self::default();
        let (ours, theirs) = (choice.load(Side::Ours, ours, place)?, choice.load(Side::Theirs, theirs, place)?);
        let [our_lines, their_lines] = [&ours, &theirs].map(|side| side.as_ref().map_or(&[][..], |it| &it.lines));
        let common = our_lines.iter().zip(their_lines).take_while(|(one, other)| one == other).count();
        let (we_have_more, they_have_more) = (our_lines.len() - common, their_lines.len() - common);
        let were_ours_published = we_have_more > 0
            && base.event_lines(place).is_ok_and(|published| published.get(common) == our_lines.get(common));

        let winner = match (&ours, &theirs) {
            (None, None) => return Ok(choice),
            _ if we_have_more == 0 && theirs.is_some() => Side::Theirs,
            (Some(ours), Some(theirs)) if they_have_more > 0 => match were_ours_published {
                true if displaces(theirs.after(common), ours.after(common)) => Side::Theirs,
                false if !displaces(ours.after(common), theirs.after(common)) => Side::Theirs,
                _ => Side::Ours,
            },
            _ => Side::Ours,
        };
        let is_rewrite = winner == Side::Ours && were_ours_published;
        if is_rewrite && choice.faults.is_empty() {
            let (id, first) = (&place.id, common + 1);
            let why = format!("published events of delegation {id} were removed or rewritten, from event {first}");
            choice.faults.push((Side::Theirs, why));
        }
        let (kept, lost) = if winner == Side::Ours { (ours, theirs) } else { (theirs, ours) };
        (choice.received, choice.sent) = if winner == Side::Ours { (0, we_have_more) } else { (they_have_more, 0) };
        choice.superseded = lost.filter(|lost| lost.lines.len() > common && !is_rewrite).map(|lost| (lost, common));
        choice.kept = kept.map(|kept| (winner, kept));
        Ok(choice)
    }
}

pub fn recovery(events: &[Event]) -> Option<&Fact> {
    events.iter().map(|event| &event.fact).find(|fact| matches!(fact, Fact::Recovered { .. }))
}

/// Records again, on top of the `kept` state, each violation of the superseded `events`. They led to the `lost` state.
pub fn keep_violations(
    ledger: Ledger<'_>,
    place: &Place,
    events: &[Event],
    lost: &Delegation,
    kept: &Delegation,
) -> Result<Draft> {
    let mut draft = Draft::default();
    for (details, detail) in events.iter().filter_map(|event| event.fact.violation()) {
        let is_same = |other: &Violation| {
            other.details.fingerprint.sha256 == details.fingerprint.sha256 && other.details.commits == details.commits
        };
        if kept.violations.iter().any(is_same) {
            continue;
        }
        let Some(mut violation) = lost.violation(&details.id).cloned() else { continue };
        let id = kept.id.violation(kept.violations.len() + draft.facts().len() + 1);
        violation.details.fingerprint =
            draft.attach(format!("superseded/violation-{id}.json"), ledger.artifact(place, &details.fingerprint)?);
        violation.details.id = id;
        draft.record(Fact::ViolationKept { violation: Box::new(violation), detail: detail.into() });
    }
    Ok(draft)
}

/// Whether the `new` events take the place of the `published` ones that began from the same state.
///
/// A `recover` wins, but must not undo an ending or wipe a violation off the record. Where a
/// violation outlives it, it is recorded again afterwards.
fn displaces(new: &[Event], published: &[Event]) -> bool {
    let is_violation = |event: &Event| event.fact.violation().is_some();
    let must_stay =
        |event: &Event| is_violation(event) || matches!(event.fact, Fact::Terminal(_) | Fact::Recovered { .. });
    match published {
        [] => false,
        [Event { fact: Fact::Recovered { .. }, .. }] => {
            new.iter().any(is_violation) && !new.iter().any(|event| event.fact.is_hand_off())
        }
        _ => recovery(new).is_some() && !published.iter().any(must_stay),
    }
}
