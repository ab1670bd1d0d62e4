//! Holding the notes against the ledger.

use crate::{
    base::{DelegationId, Oid, Result},
    ledger::{Ledger, notes},
};

/// Where the notes and the ledger disagree.
pub struct Comparison {
    /// Lines that the events call for, and the notes lack.
    pub missing: notes::Lines,
    /// Lines that no event calls for on their commit.
    pub stray: notes::Lines,
}

/// Delegations in `unread` have events of a later release, so their lines are left alone.
pub fn compare(ledger: Ledger<'_>, unread: &[DelegationId]) -> Result<Comparison> {
    let (mut missing, mut stray) = (notes::Lines::new(), notes::all(ledger.repo)?);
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
            Some((id, seq)) => !is_annotation(ledger, &id, seq, *commit, line),
            None => true,
        });
    }
    missing.retain(|_, lines| !lines.is_empty());
    stray.retain(|_, lines| !lines.is_empty());
    Ok(Comparison { missing, stray })
}

/// Whether `verify --annotate` could have written the line.
fn is_annotation(ledger: Ledger<'_>, id: &DelegationId, seq: u64, commit: Oid, line: &str) -> bool {
    let Ok(Some(place)) = ledger.find(id) else { return false };
    let Ok((events, state)) = ledger.checked_history(&place) else { return false };
    let turn = events.iter().find(|event| event.seq == seq).and_then(|event| state.turn(event.fact.turn()?.number));
    turn.is_some_and(|turn| notes::coverage_in(line, &state, turn, seq, commit).is_some())
}
