//! The push gate on a server, where no client can skip it.

use std::collections::BTreeSet;

use super::push::{self, Objection, Update};
use crate::{
    base::{Action, CommandLine, Error, Result, Token, text},
    git::Repo,
    ledger::{Joined, Key, Ledger, SharedRefs, join},
};

/// `repo` must see the pushed objects.
pub fn check(repo: &Repo, updates: &[Update]) -> Result<Vec<Objection>> {
    let names = SharedRefs::configured(repo)?;
    let old = repo.tip(&names.ledger)?;
    let mut objections = Vec::new();
    for update in updates {
        objections.extend(push::record_objection(repo, &names, update)?);
    }
    let pushed = updates.iter().find(|update| update.remote_ref == names.ledger).and_then(|update| update.new);
    if !objections.is_empty() {
        return Ok(objections);
    }
    let ledger = Ledger::at(repo, pushed.or(old), &names.ledger)?;
    if pushed.is_some() {
        let before = Ledger::unchecked(repo, old)?;
        objections = ledger_objections(ledger, &join(before, ledger, before)?)?;
    }

    let is_record = |name: &String| [&names.ledger, &names.notes].contains(&name);
    let mut tips = Vec::new();
    for new in updates.iter().filter(|update| !is_record(&update.remote_ref)).filter_map(|update| update.new) {
        tips.extend(repo.peel_to_commit(new)?);
    }
    if objections.is_empty() && !tips.is_empty() && ledger.has(Key::VIOLATIONS)? {
        let known: BTreeSet<_> =
            repo.refs_under("refs/")?.into_iter().filter(|(name, _)| !is_record(name)).map(|(_, id)| id).collect();
        objections = push::violations_in(ledger, &repo.walk(&tips, &Vec::from_iter(known))?)?.objections;
    }
    Ok(objections)
}

/// A ledger is fit to take the old one's place if a join with the old one leaves it as it is.
fn ledger_objections(pushed: Ledger<'_>, joined: &Joined) -> Result<Vec<Objection>> {
    let &Joined { tree, ref findings, .. } = joined;
    if !findings.newer.is_empty() {
        let detail =
            format!("delegation {} has events that this server's release does not know", text::list(&findings.newer));
        return Err(Error::new(Token::UpgradeRequired, detail).hint("Upgrade git-delta-team on the server."));
    }
    let refused = findings.refused.iter().filter(|refusal| !refusal.local).map(|refusal| refusal.detail.clone());
    let lacking = joined
        .follow_up_facts()
        .map(|(place, fact)| format!("delegation {} lacks the event {}", place.id, fact.name()));
    let mut faults: Vec<_> = refused.chain(lacking).collect();
    if faults.is_empty() && tree != pushed.tree {
        let paths = pushed.repo.changes(pushed.tree, tree)?.into_iter().map(|change| change.path);
        faults.push(format!("the ledger does not follow from its events at {}", text::list(paths)));
    }
    let next = CommandLine::new(Action::Sync).because("This publishes all that is sound, and names the rest.");
    Ok(faults.into_iter().map(|detail| Objection { detail, culprit: None, next: next.clone() }).collect())
}
