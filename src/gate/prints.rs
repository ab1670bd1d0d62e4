//! Fingerprints of changes in this repository.

use crate::{
    base::{Change, Entry, Oid, Result},
    formats::{
        MIB,
        fingerprint::{FilePrint, Fingerprint, Text},
    },
    git::Repo,
};

/// Larger files are known by their blob ids alone. This is part of the fingerprint's version.
const MAX_TEXT_BYTES: u64 = 2 * MIB;

/// The bytes of one side of a change, if it may be text. A side that does not exist is empty.
pub(super) fn content(repo: &Repo, side: Option<Entry>) -> Result<Option<Vec<u8>>> {
    match side {
        None => Ok(Some(Vec::new())),
        Some(entry) if entry.is_blob() && repo.size(entry.id)? <= MAX_TEXT_BYTES => repo.blob(entry.id).map(Some),
        Some(_) => Ok(None),
    }
}

pub(super) fn file_print(repo: &Repo, change: Change) -> Result<FilePrint> {
    let (old, new) = (content(repo, change.old)?, content(repo, change.new)?);
    let (old, new) = (old.as_deref().and_then(Text::new), new.as_deref().and_then(Text::new));
    Ok(FilePrint::new(change, old.as_ref().zip(new.as_ref())))
}

/// The change from one commit to another.
pub fn fingerprint(repo: &Repo, base: Oid, head: Oid) -> Result<Fingerprint> {
    let changes = repo.changes(repo.tree_of(base)?, repo.tree_of(head)?)?;
    Ok(Fingerprint::new(changes.into_iter().map(|change| file_print(repo, change)).collect::<Result<_>>()?))
}
