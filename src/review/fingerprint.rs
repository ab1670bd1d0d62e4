//! Fingerprints of changes in this repository.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{
    base::{Artifact, Change, Entry, Error, Oid, RepoPath, Result, Snapshot, Token},
    git::Repo,
    kernel::{ReviewedChange, StoredChange, Turn, TurnRef},
    ledger::{Draft, FINGERPRINT, Ledger, Place, json_line, version_of},
    parse::{
        MIB,
        balance::Balance,
        fingerprint::{FileFingerprint, Fingerprint, Text},
    },
};

/// Larger files are known by their blob ids alone. This is part of the fingerprint's version.
const MAX_TEXT_BYTES: u64 = 2 * MIB;

/// The bytes of one side of a change, if it may be text. A side that does not exist is empty.
pub fn content(repo: &Repo, side: Option<Entry>) -> Result<Option<Vec<u8>>> {
    match side {
        None => Ok(Some(Vec::new())),
        Some(entry) if entry.is_blob() && repo.size(entry.id)? <= MAX_TEXT_BYTES => repo.blob(entry.id).map(Some),
        Some(_) => Ok(None),
    }
}

/// Gives `read` each side of a change that is text.
fn with_texts<T>(repo: &Repo, change: &Change, read: impl FnOnce([Option<&Text<'_>>; 2]) -> T) -> Result<T> {
    let sides = [content(repo, change.old)?, content(repo, change.new)?];
    let texts = sides.each_ref().map(|side| side.as_deref().and_then(Text::new));
    Ok(read(texts.each_ref().map(Option::as_ref)))
}

fn balance_of(change: &Change, texts: [Option<&Text<'_>>; 2]) -> Balance {
    Balance::of(change, texts.map(|text| text.map(Text::lines)))
}

pub fn file_fingerprint(repo: &Repo, change: Change) -> Result<FileFingerprint> {
    with_texts(repo, &change, |[old, new]| FileFingerprint::new(change.clone(), old.zip(new)))
}

fn changes(repo: &Repo, base: Oid, head: Oid) -> Result<Vec<Change>> {
    repo.changes_with_content(repo.tree_of(base)?, repo.tree_of(head)?)
}

/// The change from one commit to another.
pub fn between(repo: &Repo, base: Oid, head: Oid) -> Result<Fingerprint> {
    let files = changes(repo, base, head)?.into_iter().map(|change| file_fingerprint(repo, change));
    Ok(Fingerprint::new(files.collect::<Result<_>>()?))
}

pub(super) fn balance(repo: &Repo, base: Oid, head: Oid) -> Result<Balance> {
    changes(repo, base, head)?.iter().map(|change| with_texts(repo, change, |texts| balance_of(change, texts))).sum()
}

/// Whether two changes, each from one commit to another, make the same edits.
pub(super) fn is_same_change(repo: &Repo, one: (Oid, Oid), other: (Oid, Oid)) -> Result<bool> {
    let (one, other) = (changes(repo, one.0, one.1)?, changes(repo, other.0, other.1)?);
    if one.len() != other.len() {
        return Ok(false);
    }
    for (one, other) in one.into_iter().zip(other) {
        if one != other && !file_fingerprint(repo, one)?.is_same_change(&file_fingerprint(repo, other)?) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A review's file in the ledger.
#[derive(Serialize, Deserialize)]
pub struct ReviewedCommits {
    #[serde(flatten)]
    pub fingerprint: Fingerprint,
    /// So that a clone which never had them can still ask who wrote them.
    pub commits: Vec<Oid>,
}

impl ReviewedCommits {
    pub fn attach(repo: &Repo, draft: &mut Draft, turn: TurnRef, merge_base: Oid, head: Oid) -> Result<ReviewedChange> {
        let StoredChange { fingerprint, balance } = Self::store(repo, draft, &turn.file(""), merge_base, head)?;
        Ok(ReviewedChange {
            merge_base,
            fingerprint,
            balance,
            of: None,
            builds_on: None,
            follows: None,
            stacked_on: Vec::new(),
        })
    }

    /// Stores `base..head` in `folder`, which ends with a slash, with the draft's next fact.
    pub fn store(repo: &Repo, draft: &mut Draft, folder: &str, base: Oid, head: Oid) -> Result<StoredChange> {
        let (mut files, mut balance) = (Vec::new(), Balance::default());
        for change in changes(repo, base, head)? {
            with_texts(repo, &change, |texts @ [old, new]| {
                balance = balance + balance_of(&change, texts);
                files.push(FileFingerprint::new(change.clone(), old.zip(new)));
            })?;
        }
        let reviewed = Self { fingerprint: Fingerprint::new(files), commits: repo.walk(&[head], &[base])? };
        Ok(StoredChange { fingerprint: draft.attach(format!("{folder}{FINGERPRINT}"), json_line(&reviewed)), balance })
    }

    pub fn changes(&self) -> impl Iterator<Item = Change> {
        self.fingerprint.files.iter().map(|file| Change { path: file.path.clone(), old: file.old, new: file.new })
    }

    pub fn paths(&self) -> BTreeSet<RepoPath> {
        self.fingerprint.files.iter().map(|file| file.path.clone()).collect()
    }

    pub fn load(ledger: Ledger<'_>, place: &Place, change: &ReviewedChange) -> Result<Self> {
        load(ledger, place, &change.fingerprint)
    }
}

/// Stores what a turn changed at `paths` with the draft's next fact. None if it changed nothing.
pub fn attach_written(
    repo: &Repo,
    draft: &mut Draft,
    turn: &Turn,
    left: &Snapshot,
    paths: &BTreeSet<RepoPath>,
) -> Result<Option<Artifact>> {
    let mut files = Vec::new();
    for change in repo.changes_with_content(turn.start.tree, left.tree)? {
        if paths.contains(&change.path) {
            files.push(file_fingerprint(repo, change)?);
        }
    }
    if files.is_empty() {
        return Ok(None);
    }
    Ok(Some(draft.attach(turn.id.file(FINGERPRINT), json_line(&Fingerprint::new(files)))))
}

/// Reads a stored file that is a fingerprint, with or without further keys.
pub fn load<T: serde::de::DeserializeOwned>(ledger: Ledger<'_>, place: &Place, file: &Artifact) -> Result<T> {
    let json = ledger.artifact(place, file)?;
    if version_of(&json) == Some(Fingerprint::VERSION)
        && let Ok(read) = serde_json::from_slice(&json)
    {
        return Ok(read);
    }
    let detail = format!("delegation {} has a fingerprint that this release cannot read", place.id);
    Err(Error::new(Token::UpgradeRequired, detail).hint("Upgrade git-delta-team."))
}
