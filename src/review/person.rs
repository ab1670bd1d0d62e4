//! What a person's approval is worth. Only a signature by one of the policy's signers makes it more than a declaration.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Covered, Review, own_changes::changed_by};
use crate::{
    base::{Error, Next, RepoPath, Result, Token, text},
    git::Repo,
    ledger::{LEDGER_REF, Ledger},
    policy::{self, Signers},
    protocol::standalone::PersonsApproval,
};

/// A person who has approved a change.
#[derive(Clone, PartialEq, Serialize)]
pub struct Person {
    /// As the signers file has it, or else as they declared it.
    pub name: String,
    pub label: PersonLabel,
    pub reason: String,
}

/// How it is known who approved.
#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PersonLabel {
    Signed,
    Declared,
}

impl std::fmt::Display for Person {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.name, self.label)
    }
}

impl Person {
    /// None if there are `signers`, and none of them has signed the event that holds the approval.
    pub fn behind(
        ledger: Ledger<'_>,
        review: &Review,
        declared: &PersonsApproval,
        signers: Option<&Signers>,
    ) -> Result<Option<Self>> {
        let reason = text::one_line(&declared.reason, 600);
        let Some(Signers(signers)) = signers else {
            return Ok(Some(Self { name: declared.name.to_string(), label: PersonLabel::Declared, reason }));
        };
        let event = (review.history.place.clone(), review.seq);
        let Some(commits) = ledger.recording_commits(&BTreeMap::from([event.clone()]))? else {
            return Err(signatures_cut_off(ledger.repo));
        };
        for commit in commits.get(&event).into_iter().flatten() {
            if let Some(name) = ledger.repo.signer_among(*commit, signers)? {
                return Ok(Some(Self { name: text::one_line(&name, 200), label: PersonLabel::Signed, reason }));
            }
        }
        Ok(None)
    }
}

pub fn signatures_cut_off(repo: &Repo) -> Error {
    let remote = policy::remote(repo).unwrap_or("origin".into());
    let fetch = ["fetch", "--unshallow", &remote, LEDGER_REF].map(String::from);
    Error::new(Token::HistoryIncomplete, "the ledger's history is cut short, and the signatures are in it")
        .then(Next::git(&fetch, "This fetches it."))
}

/// Those of `paths` that some commit has changed with no person's approval. The range as a whole changes each of them.
pub fn unapproved_paths(repo: &Repo, commits: &[Covered], paths: &BTreeSet<RepoPath>) -> Result<BTreeSet<RepoPath>> {
    let mut unapproved = BTreeSet::new();
    if paths.is_empty() {
        return Ok(unapproved);
    }
    for covered in commits.iter().filter(|it| !it.is_clean_merge) {
        let changed = changed_by(repo, covered.commit, paths)?;
        unapproved.extend(changed.into_iter().filter(|path| !covered.has_person_for(path)).cloned());
    }
    Ok(unapproved)
}
