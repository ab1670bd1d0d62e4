//! Attestations as git notes. They are derived from the ledger alone, so they can be restored, and merge by union.

mod compare;
mod lines;

use std::collections::BTreeSet;

use super::{Ledger, NOTES_REF, describe, read::tree_at};
use crate::{
    base::{DelegationId, Entry, Oid, Result, Timestamp, text},
    git::{RefUpdate, Repo, TreeEdit, WriteLock},
};

pub use compare::{Comparison, compare};
pub use lines::{Lines, cited, coverage_in, covering_line, lines, recent_lines};

fn split(note: &[u8]) -> Vec<Vec<u8>> {
    note.split_inclusive(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\n").unwrap_or(line).into()).collect()
}

/// The edit that changes the note on `commit`, if `change` does.
fn edit(repo: &Repo, tree: Oid, commit: Oid, change: impl FnOnce(&mut Vec<Vec<u8>>)) -> Result<Option<TreeEdit>> {
    let (path, note) = repo.note(tree, commit)?;
    let before = split(&note);
    let mut lines = before.clone();
    change(&mut lines);
    if lines == before {
        return Ok(None);
    }
    let text: Vec<u8> = lines.into_iter().flat_map(|line| line.into_iter().chain([b'\n'])).collect();
    let note = (!text.is_empty()).then(|| repo.write_blob(&text).map(Entry::file)).transpose()?;
    Ok(Some((path.into(), note)))
}

fn add(lines: &mut Vec<Vec<u8>>, wanted: impl IntoIterator<Item = impl Into<Vec<u8>>>) {
    for line in wanted.into_iter().map(Into::into) {
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
}

/// Every note's lines.
pub fn all(repo: &Repo) -> Result<Lines> {
    let tree = tree_at(repo, repo.tip(NOTES_REF)?)?;
    let mut all = Lines::new();
    for (commit, note) in repo.noted_differently(repo.empty_tree(), tree)? {
        let lines = split(&repo.note_text(note)?);
        let lines = lines.iter().filter(|line| !line.is_empty());
        all.insert(commit, lines.map(|line| String::from_utf8_lossy(line).into_owned()).collect());
    }
    Ok(all)
}

/// The move of the notes ref that adds whichever of `wanted` are missing, and takes `unwanted` out.
pub fn update(repo: &Repo, wanted: &Lines, unwanted: &Lines, at: Timestamp) -> Result<Option<RefUpdate>> {
    update_from(repo, repo.tip(NOTES_REF)?, wanted, unwanted, at)
}

/// Like [`update`], for when the ref will be at `old`.
pub(super) fn update_from(
    repo: &Repo,
    old: Option<Oid>,
    wanted: &Lines,
    unwanted: &Lines,
    at: Timestamp,
) -> Result<Option<RefUpdate>> {
    let new = amended(repo, old, wanted, unwanted, at)?;
    Ok((Some(new) != old).then(|| RefUpdate { name: NOTES_REF.into(), old, new: Some(new) }))
}

fn amended(repo: &Repo, tip: Option<Oid>, wanted: &Lines, unwanted: &Lines, at: Timestamp) -> Result<Oid> {
    let (tree, mut edits) = (tree_at(repo, tip)?, Vec::new());
    for commit in BTreeSet::from_iter(wanted.keys().chain(unwanted.keys())) {
        edits.extend(edit(repo, tree, *commit, |lines| {
            let unwanted = unwanted.get(commit).into_iter().flatten();
            lines.retain(|line| !unwanted.clone().any(|gone| *gone == String::from_utf8_lossy(line)));
            add(lines, wanted.get(commit).into_iter().flatten().map(String::as_str));
        })?);
    }
    let message = match (edits.len(), tip) {
        (0, Some(tip)) => return Ok(tip),
        // The ref is made even with no note in it, so that its absence always means that it was lost.
        (0, None) => "Begin the notes\n".into(),
        (commits, _) if unwanted.is_empty() => format!("Attest {}\n", text::count(commits, "commit")),
        (commits, _) => format!("Correct the notes on {}\n", text::count(commits, "commit")),
    };
    repo.write_commit(repo.edit_tree(tree, &edits)?, tip.as_slice(), &message, at)
}

/// The union of two notes refs, less the lines that either has taken out and those that are `retracted`.
pub fn join(
    repo: &Repo,
    ours: Option<Oid>,
    theirs: Option<Oid>,
    retracted: &Lines,
    at: Timestamp,
) -> Result<Option<Oid>> {
    let tip = match (ours, theirs) {
        (None, None) => return Ok(None),
        (Some(only), None) | (None, Some(only)) => only,
        (Some(ours), Some(theirs)) => merge(repo, ours, theirs, at)?,
    };
    amended(repo, Some(tip), &Lines::new(), retracted, at).map(Some)
}

fn merge(repo: &Repo, ours: Oid, theirs: Oid, at: Timestamp) -> Result<Oid> {
    let base = match repo.merge_base(ours, theirs)? {
        Some(base) if base == ours => return Ok(theirs),
        Some(base) if base == theirs => return Ok(ours),
        base => tree_at(repo, base)?,
    };
    let (our_tree, their_tree) = (repo.tree_of(ours)?, repo.tree_of(theirs)?);
    let mut edits = Vec::new();
    for commit in repo.noted_differently(base, our_tree)?.into_keys() {
        let (before, now) = (split(&repo.note(base, commit)?.1), split(&repo.note(our_tree, commit)?.1));
        edits.extend(edit(repo, their_tree, commit, |lines| {
            lines.retain(|line| now.contains(line) || !before.contains(line));
            add(lines, now.iter().filter(|line| !before.contains(line)).cloned());
        })?);
    }
    repo.write_commit(repo.edit_tree(their_tree, &edits)?, &[theirs, ours], "Join two clones' notes\n", at)
}

/// Restores notes before the ledger moves on, except those that the write of `own` is about to.
///
/// Every writer does this, so a crash can have cut off only the last writer's notes. If the ref
/// itself is gone, all are rebuilt.
pub fn restore(ledger: Ledger<'_>, lock: &WriteLock, own: Option<&DelegationId>, at: Timestamp) -> Result<()> {
    ledger.repo.update_refs(lock, &[Vec::from_iter(restoring(ledger, own, at)?)])
}

/// The move that [`restore`] makes, if any note was cut off.
pub(super) fn restoring(ledger: Ledger<'_>, own: Option<&DelegationId>, at: Timestamp) -> Result<Option<RefUpdate>> {
    let (repo, Some(tip)) = (ledger.repo, ledger.tip) else { return Ok(None) };
    let places = if repo.tip(NOTES_REF)?.is_none() {
        ledger.all()?
    } else if let Some(last) = describe::delegation_of(&repo.header(tip)?.message)
        && Some(&last) != own
    {
        Vec::from_iter(ledger.find(&last)?)
    } else {
        Vec::new()
    };
    let mut all = Lines::new();
    // One damaged delegation must not stop work on the others.
    for (events, delegation) in places.iter().filter_map(|place| ledger.checked_history(place).ok()) {
        for (commit, lines) in lines(&delegation, &events) {
            all.entry(commit).or_default().extend(lines);
        }
    }
    update(repo, &all, &Lines::new(), at)
}
