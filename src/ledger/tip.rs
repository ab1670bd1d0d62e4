//! Moving the ledger's ref, and noticing when somebody else has moved it back.
//!
//! Git keeps no reflog of it and guards it from nothing, and a ledger that has lost a violation would let it through.

use std::{fs, path::PathBuf};

use super::layout::LEDGER_REF;
use crate::{
    base::{Error, IoContext, Next, Oid, PROGRAM, Result, Token},
    git::{RefUpdate, Repo, WriteLock},
};

/// Holds the last tip that this clone wrote. It may lag behind the ref, but is never ahead of it.
fn last_tip_file(repo: &Repo) -> PathBuf {
    repo.common_dir().join("delta/last-tip")
}

fn last_written(repo: &Repo) -> Option<Oid> {
    fs::read_to_string(last_tip_file(repo)).ok()?.strip_suffix('\n')?.parse().ok()
}

fn holds(repo: &Repo, tip: Option<Oid>, commit: Oid) -> Result<bool> {
    let Some(tip) = tip else { return Ok(false) };
    Ok(tip == commit || repo.is_ancestor(commit, tip)?)
}

pub(super) fn read(repo: &Repo) -> Result<Option<Oid>> {
    // The file is read first, or a write in between would look like a rewind.
    match (last_written(repo), repo.tip(LEDGER_REF)?) {
        (Some(last), tip) if !holds(repo, tip, last)? => Err(rewound(repo, last, tip)),
        (_, tip) => Ok(tip),
    }
}

/// Like `read`, before a join with `theirs`. That undoes a rewind if it has all that this clone wrote.
pub(super) fn read_before_join(repo: &Repo, theirs: Option<Oid>) -> Result<Option<Oid>> {
    read(repo).or_else(|rewound| match last_written(repo) {
        Some(last) if holds(repo, theirs, last)? => repo.tip(LEDGER_REF),
        _ => Err(rewound),
    })
}

fn rewound(repo: &Repo, last: Oid, tip: Option<Oid>) -> Error {
    let what = if tip.is_some() { "was moved back" } else { "was deleted" };
    let detail = format!("{LEDGER_REF} {what}: it lacks {}, which this clone recorded", last.short());
    let accept = format!("`{PROGRAM} fsck --repair` goes on without the missing events");
    let next = if repo.has(last) {
        let why = format!("This puts it back. If the owner meant it, {accept}.");
        Next::git(&["update-ref".into(), LEDGER_REF.into(), last.to_string()], why)
    } else {
        Next::none(format!("Git has since pruned it. `sync` brings it back if it was published. Otherwise {accept}."))
    };
    Error::new(Token::LedgerRewound, detail).then(next)
}

/// Takes the ledger as it is now, whatever it has lost.
pub fn accept_rewind(repo: &Repo, _: &WriteLock) -> Result<()> {
    fs::write(last_tip_file(repo), "").cannot("write", &last_tip_file(repo))
}

/// [`Repo::update_refs`], for groups that may move the ledger.
pub fn move_refs(repo: &Repo, lock: &WriteLock, groups: &[Vec<RefUpdate>]) -> Result<()> {
    repo.update_refs(lock, groups)?;
    if let Some(new) = groups.iter().flatten().rfind(|update| update.name == LEDGER_REF).and_then(|update| update.new) {
        // A missing file only weakens the check, so it must not fail a write that has landed. It is removed
        // first, because some file systems flush a file that was truncated or replaced.
        let _ = fs::remove_file(last_tip_file(repo));
        let _ = fs::write(last_tip_file(repo), format!("{new}\n"));
    }
    Ok(())
}

/// The move of a ref from where it is now to `new`. None if it is there already.
pub(super) fn update_to(repo: &Repo, name: String, new: Option<Oid>) -> Result<Option<RefUpdate>> {
    let old = repo.tip(&name)?;
    Ok((old != new).then_some(RefUpdate { name, old, new }))
}
