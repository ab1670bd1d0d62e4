//! Fingerprints of changes in this repository.

use serde::{Deserialize, Serialize};

use crate::{
    base::{Change, Entry, Error, Oid, Result, Token},
    formats::{
        MIB,
        balance::Balance,
        data,
        fingerprint::{FilePrint, Fingerprint, Text},
    },
    git::Repo,
    ledger::{Draft, FINGERPRINT, Ledger, Place},
    protocol::{Review, TurnRef},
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

fn changes(repo: &Repo, base: Oid, head: Oid) -> Result<Vec<Change>> {
    repo.changes_with_content(repo.tree_of(base)?, repo.tree_of(head)?)
}

/// The change from one commit to another.
pub fn fingerprint(repo: &Repo, base: Oid, head: Oid) -> Result<Fingerprint> {
    changes(repo, base, head)?
        .into_iter()
        .map(|change| file_print(repo, change))
        .collect::<Result<_>>()
        .map(Fingerprint::new)
}

pub(super) fn balance(repo: &Repo, base: Oid, head: Oid) -> Result<Balance> {
    let of = |change: &Change| {
        let sides = [content(repo, change.old)?, content(repo, change.new)?];
        let texts = sides.each_ref().map(|side| side.as_deref().and_then(Text::new));
        Ok(Balance::of(change, texts.each_ref().map(|text| text.as_ref().map(Text::lines))))
    };
    changes(repo, base, head)?.iter().map(of).sum()
}

/// Whether two changes, each from one commit to another, make the same edits.
pub(super) fn is_same_change(repo: &Repo, one: (Oid, Oid), other: (Oid, Oid)) -> Result<bool> {
    let (one, other) = (changes(repo, one.0, one.1)?, changes(repo, other.0, other.1)?);
    let mut is_same = one.len() == other.len();
    for (one, other) in one.into_iter().zip(other) {
        is_same = is_same && (one == other || file_print(repo, one)?.is_same_change(&file_print(repo, other)?));
    }
    Ok(is_same)
}

/// A review's file in the ledger.
#[derive(Serialize, Deserialize)]
pub struct Reviewed {
    #[serde(flatten)]
    pub fingerprint: Fingerprint,
    /// So that a clone which never had them can still ask who wrote them.
    pub commits: Vec<Oid>,
}

impl Reviewed {
    /// Stores the change from `merge_base` to `head` with the draft's next fact.
    pub fn attach(repo: &Repo, draft: &mut Draft, turn: TurnRef, merge_base: Oid, head: Oid) -> Result<Review> {
        let reviewed =
            Self { fingerprint: fingerprint(repo, merge_base, head)?, commits: repo.walk(&[head], &[merge_base])? };
        let fingerprint = draft.attach(turn.file(FINGERPRINT), data::pretty(&reviewed));
        Ok(Review { merge_base, fingerprint, balance: balance(repo, merge_base, head)?, of: None })
    }

    pub fn load(ledger: Ledger<'_>, place: &Place, review: &Review) -> Result<Self> {
        let reviewed = serde_json::from_slice::<Self>(&ledger.artifact(place, &review.fingerprint)?).ok();
        reviewed.filter(|it| it.fingerprint.version == Fingerprint::VERSION).ok_or_else(|| {
            Error::new(
                Token::UpgradeRequired,
                format!("delegation {} has a fingerprint that this release cannot read", place.id),
            )
            .hint("Upgrade git-delta-team.")
        })
    }
}
