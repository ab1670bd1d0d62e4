//! The one remote that a team shares, and what this clone last knew of it.

use super::{LEDGER_REF, NOTES_REF};
use crate::{
    base::{Error, Oid, Result},
    git::Repo,
    policy,
};

/// The remote through which clones share the record.
pub struct Remote {
    pub name: String,
    pub refs: SharedRefs,
}

/// What the ledger and the notes are called on the remote.
pub struct SharedRefs {
    pub ledger: String,
    pub notes: String,
}

impl SharedRefs {
    pub fn configured(repo: &Repo) -> Result<Self> {
        Self::named(policy::remote_ref(repo)?.unwrap_or(LEDGER_REF.into()))
    }

    pub fn named(ledger: String) -> Result<Self> {
        let ledger = policy::checked_remote_ref(ledger)?;
        let notes = if ledger == LEDGER_REF { NOTES_REF.into() } else { format!("{ledger}-notes") };
        Ok(Self { ledger, notes })
    }

    /// What gives a clone with no record the remote's.
    pub fn refspecs(&self) -> [String; 2] {
        [format!("{}:{LEDGER_REF}", self.ledger), format!("{}:{NOTES_REF}", self.notes)]
    }

    /// For a reader, whose remote is most likely `origin`.
    pub fn fetch_line(&self) -> String {
        format!("git fetch origin {}", crate::base::text::shell_words(&self.refspecs()))
    }
}

impl Remote {
    /// None where all is local.
    pub fn configured(repo: &Repo) -> Result<Option<Self>> {
        let Some(name) = policy::remote(repo) else { return Ok(None) };
        Self::named(repo, name, SharedRefs::configured(repo)?).map(Some)
    }

    pub fn named(repo: &Repo, name: String, refs: SharedRefs) -> Result<Self> {
        let remote = Self { name, refs };
        if repo.remote_urls(&remote.name).is_empty() || !Repo::is_ref_name(&remote.accepted_ref()) {
            return Err(Error::usage(format!("`{}` is not a remote of this clone", remote.name)).hint(format!(
                "Add it with `git remote add`, or name another with `init --remote NAME`. With {} unset, all is local.",
                policy::REMOTE
            )));
        }
        Ok(remote)
    }

    /// Whether git means this remote by a name or a URL.
    pub fn is(&self, repo: &Repo, name_or_url: &str) -> bool {
        self.name == name_or_url || repo.remote_urls(&self.name).iter().any(|url| url == name_or_url)
    }

    /// The remote's ledger when it was last joined with ours. A rewind never moves it.
    pub fn accepted_ref(&self) -> String {
        format!("refs/delta/remotes/{}/ledger", self.name)
    }

    /// The remote's ledger and notes as they were last seen.
    pub(super) fn fetched_refs(&self) -> [String; 2] {
        ["ledger", "notes"].map(|name| format!("refs/delta/remotes/{}/fetched/{name}", self.name))
    }

    pub(super) fn fetched(&self, repo: &Repo) -> Result<[Option<Oid>; 2]> {
        let [ledger, notes] = self.fetched_refs();
        Ok([repo.tip(&ledger)?, repo.tip(&notes)?])
    }

    /// Whether the last fetch found the remote's ledger gone, or without commits that it once had.
    pub fn is_rewound(&self, repo: &Repo) -> Result<bool> {
        match (repo.tip(&self.accepted_ref())?, self.fetched(repo)?[0]) {
            (None, _) => Ok(false),
            (Some(_), None) => Ok(true),
            (Some(before), Some(now)) => Ok(before != now && !repo.is_ancestor(before, now)?),
        }
    }
}
