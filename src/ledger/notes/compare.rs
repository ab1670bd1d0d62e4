//! Holding the notes against the ledger.

use crate::{
    base::{DelegationId, Oid, Result},
    kernel::{Coverage, Delegation, Event},
    ledger::{
        Ledger,
        notes::{self, Lines},
    },
};

pub struct Comparison {
    /// Lines that the events call for, and the notes lack.
    pub missing: Lines,
    /// Lines that no event calls for on their commit.
    pub stray: Lines,
}

/// Delegations in `unread` have events of a later release, so their lines are left alone.
pub fn compare(ledger: Ledger<'_>, unread: &[DelegationId]) -> Result<Comparison> {
    let (mut missing, mut stray) = (Lines::new(), notes::all(ledger.repo)?);
    for place in ledger.all()? {
        let Ok((events, state)) = ledger.checked_history(&place) else { continue };
        for (commit, lines) in notes::lines(&state, &events) {
            let present = stray.entry(commit).or_default();
            missing.entry(commit).or_default().extend(lines.iter().filter(|line| !present.contains(line)).cloned());
            present.retain(|line| !lines.contains(line));
        }
    }
    for (commit, lines) in &mut stray {
        lines.retain(|line| match notes::cited(line) {
            Some((id, _)) if unread.contains(&id) => false,
            Some((id, seq)) => !ledger.find(&id).ok().flatten().is_some_and(|place| {
                ledger
                    .checked_history(&place)
                    .is_ok_and(|(events, state)| is_annotation(&state, &events, seq, *commit, line))
            }),
            None => true,
        });
    }
    [&mut missing, &mut stray].into_iter().for_each(|lines| lines.retain(|_, lines| !lines.is_empty()));
    Ok(Comparison { missing, stray })
}

/// Whether `verify --annotate` could have written the line.
fn is_annotation(state: &Delegation, events: &[Event], seq: u64, commit: Oid, line: &str) -> bool {
    let turn = events.iter().find(|event| event.seq == seq).and_then(|event| state.turn(event.fact.turn()?.number));
    let mut forms = [Coverage::SameTree, Coverage::SameChange].into_iter();
    turn.is_some_and(|turn| {
        forms.any(|coverage| notes::covering_line(state, turn, seq, commit, coverage).as_deref() == Some(line))
    })
}
