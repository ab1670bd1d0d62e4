//! Recognising the exact inverse of a commit of the base, or of a whole reviewed change.

use similar::ChangeTag;

use super::{
    approval::Judged,
    chain::{Chains, has_made},
    fingerprint::{self, ReviewedCommits},
};
use crate::{
    base::{Change, Oid, Result},
    git::Repo,
    kernel::Turn,
    ledger::Key,
    parse::{self, balance::Balance, line_diff},
};

/// What `commits` undo, in words. `base` is the tip of the base branch.
pub fn undone_by(chains: &mut Chains<'_>, commits: &[Oid], base: Oid) -> Result<Option<String>> {
    let (repo, Some((&first, &last))) = (chains.records.ledger.repo, commits.first().zip(commits.last())) else {
        return Ok(None);
    };
    let (Some(&before), changes) =
        (repo.header(first)?.parents.first(), repo.changes(repo.tree_before(first)?, repo.tree_of(last)?)?)
    else {
        return Ok(None);
    };
    if changes.is_empty() {
        return Ok(None);
    }
    for candidate in candidates(repo, first, &changes, base)? {
        let original = repo.changes(repo.tree_before(candidate)?, repo.tree_of(candidate)?)?;
        if is_inverse(repo, &changes, &original)? && !answers_a_review(chains, candidate)? {
            return Ok(Some(format!("commit {} of the base", candidate.short())));
        }
    }

    let balance = fingerprint::balance(repo, last, before)?;
    for review in &chains.records.reviews_by_balance(balance)? {
        // The later part of a branch is no whole change: undoing only that could bring back what a reviewer refused.
        let Some((found, stored)) = chains.of_stored(review, &review.whole().1)? else { continue };
        let is_approved = !found.approvals.is_empty() && matches!(chains.judge(review, &[])?, Judged::Counts(_));
        if is_approved
            && is_inverse(repo, &changes, &Vec::from_iter(stored.changes()))?
            && is_in_history(repo, &stored, before)?
        {
            return Ok(Some(format!("the change that {} approved", review.who())));
        }
    }
    Ok(None)
}

/// The inverse of a removal that never landed would add lines that nobody has approved.
fn is_in_history(repo: &Repo, change: &ReviewedCommits, tip: Oid) -> Result<bool> {
    for file in &change.fingerprint.files {
        if !has_made(repo, file, tip)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The commit that the message names, and the latest that changed one of the same files.
fn candidates(repo: &Repo, revert: Oid, changes: &[Change], base: Oid) -> Result<Vec<Oid>> {
    const RECENT: usize = 30;
    let message = repo.header(revert)?.message;
    let named =
        message.split("This reverts commit ").skip(1).filter_map(|rest| parse::words(rest).next()?.parse().ok());
    let mut found = Vec::new();
    for commit in named {
        if repo.is_ancestor(commit, base)? {
            found.push(commit);
        }
    }
    found.extend(repo.commits_changing(base, &changes[0].path, RECENT)?);
    Ok(found)
}

/// Whether `commit` was written to answer a rejection, so that undoing it alone brings back what was rejected.
fn answers_a_review(chains: &mut Chains<'_>, commit: Oid) -> Result<bool> {
    let rejects = |turn: &Turn| turn.publication()?.verdict.map(|verdict| !verdict.approves());
    for history in chains.records.histories(Key::Commit(commit))?.into_iter().flatten() {
        let turns = &history.state.turns;
        let Some(writer) = turns.iter().position(|turn| turn.commits().contains(&commit)) else { continue };
        // Of several reviewers at once, any may have been the one.
        let reviewers = turns[..writer].iter().rev().skip_while(|turn| turn.id.writes());
        if reviewers.take_while(|turn| !turn.id.writes()).any(|turn| rejects(turn) == Some(true)) {
            return Ok(true);
        }
    }
    follows_a_rejection(chains, commit)
}

/// Whether the nearest verdict under `commit` rejects. It is found by its change, since the commits may have been rebased.
fn follows_a_rejection(chains: &mut Chains<'_>, commit: Oid) -> Result<bool> {
    const RECENT: usize = 20;
    let repo = chains.records.ledger.repo;
    // Each first parent in turn, with the balance of all from there to `commit`.
    let (mut under, mut child, mut level) = (Vec::new(), commit, Balance::default());
    while under.len() < RECENT
        && let Some(&parent) = repo.header(child)?.parents.first().filter(|parent| repo.has(**parent))
    {
        (level, child) = (level + fingerprint::balance(repo, parent, child)?, parent);
        under.push((parent, level));
    }
    for (index, (end, level)) in under.iter().enumerate() {
        let mut verdicts = chains.records.reviews(Key::Commit(*end))?;
        verdicts.retain(|review| review.head == *end);
        for balance in under[index + 1..].iter().map(|(_, start)| *start - *level) {
            let same = chains.records.reviews(Key::Change(balance))?;
            verdicts.extend(same.into_iter().filter(|review| review.change.balance == balance));
        }
        if let Some(latest) = verdicts.iter().max_by_key(|review| review.order()) {
            return Ok(!latest.verdict.approves());
        }
    }
    Ok(false)
}

fn is_inverse(repo: &Repo, changes: &[Change], original: &[Change]) -> Result<bool> {
    if !changes.iter().map(|change| &change.path).eq(original.iter().map(|change| &change.path)) {
        return Ok(false);
    }
    for (change, original) in changes.iter().zip(original) {
        let undoing = Change { path: original.path.clone(), old: original.new, new: original.old };
        if *change != undoing && !is_same_edit_in_place(repo, change, &undoing)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// For a file that has changed elsewhere since. The lines around each edit must match too, or it could land anywhere.
fn is_same_edit_in_place(repo: &Repo, one: &Change, other: &Change) -> Result<bool> {
    let modes = |change: &Change| [change.old, change.new].map(|side| side.map(|entry| entry.mode));
    let is_here = [other.old, other.new].iter().flatten().all(|entry| repo.has(entry.id));
    if modes(one) != modes(other) || !is_here {
        return Ok(false);
    }
    let edits = edits_in_context(repo, one)?;
    Ok(edits.is_some() && edits == edits_in_context(repo, other)?)
}

type DiffLine = (ChangeTag, Vec<u8>);

/// Each removed and added line, with one line around each edit. None unless both sides are text.
fn edits_in_context(repo: &Repo, change: &Change) -> Result<Option<Vec<DiffLine>>> {
    let text =
        |side| -> Result<_> { Ok(fingerprint::content(repo, side)?.and_then(|bytes| String::from_utf8(bytes).ok())) };
    let (Some(before), Some(after)) = (text(change.old)?, text(change.new)?) else { return Ok(None) };
    let hunks = line_diff::hunks([before.as_bytes(), after.as_bytes()], 1, None);
    Ok(Some(hunks.iter().flatten().map(|line| (line.tag(), line.value().to_vec())).collect()))
}
