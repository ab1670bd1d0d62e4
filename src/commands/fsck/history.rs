//! Holding the ledger's commits against its tree: a tree can be made to agree with itself, but not with its past.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
};

use super::{Kind, Problem};
use crate::{
    base::{DelegationId, Result, text},
    git::Signature,
    kernel::Fact,
    ledger::{self, Ledger},
};

/// What the ledger's commits show.
#[derive(Default)]
pub struct History {
    pub signed: usize,
    pub problems: Vec<Problem>,
    pub warnings: Vec<String>,
}

pub fn check(ledger: Ledger<'_>, requires_signatures: bool) -> Result<History> {
    let (mut counts, mut excused, mut commits) = (BTreeMap::<DelegationId, usize>::new(), BTreeSet::new(), Vec::new());
    let is_whole = ledger.walk_commits(|commit, header| {
        excused.extend(ledger::excused_in(&header.message));
        if let Some(id) = ledger::delegation_of(&header.message) {
            *counts.entry(id).or_default() += 1;
            if header.is_signed || requires_signatures {
                commits.push(commit);
            }
        }
        Ok(ControlFlow::Continue(()))
    })?;

    let mut history = History::default();
    if is_whole {
        let present: BTreeMap<_, _> = ledger.all()?.into_iter().map(|place| (place.id.clone(), place)).collect();
        for id in BTreeSet::from_iter(present.keys().chain(counts.keys())) {
            let Ok(events) = present.get(id).map_or(Ok(Vec::new()), |place| ledger.events(place)) else { continue };
            // `recover` drops the events that it cannot replay.
            let is_excused =
                excused.contains(id) || events.iter().any(|event| matches!(event.fact, Fact::Recovered { .. }));
            let recorded = counts.get(id).copied().unwrap_or(0);
            if events.len() > recorded || events.len() < recorded && !is_excused {
                let found = text::count(events.len(), "event");
                let detail = format!("delegation {id} has {found}, but history recorded {recorded}");
                history.problems.push(Problem { kind: Kind::History, delegation_id: Some(id.clone()), detail });
            }
        }
    } else {
        history.warnings.push("The ledger was fetched shallow, so its history was not checked.".into());
    }

    let mut untrusted = 0;
    for (commit, signature) in ledger.repo.signatures(&commits, None)? {
        match signature {
            Signature::Trusted => history.signed += 1,
            Signature::Untrusted if !requires_signatures => untrusted += 1,
            _ => history.problems.push(Problem {
                kind: Kind::Signature,
                delegation_id: ledger::delegation_of(&ledger.repo.header(commit)?.message),
                detail: format!("the ledger's commit {} is {signature}", commit.short()),
            }),
        }
    }
    if untrusted > 0 {
        history
            .warnings
            .push(format!("This git does not trust the key of {}.", text::count(untrusted, "signed event")));
    }
    Ok(history)
}
