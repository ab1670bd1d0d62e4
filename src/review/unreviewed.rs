//! The commits that a policy lets pass with no review. None of them may touch a path that needs a person.

use std::{collections::BTreeSet, sync::LazyLock};

use regex_lite::Regex;

use super::{Basis, Requirements, authorship, chain::Chains, fingerprint, revert};
use crate::{
    base::{Change, Oid, RepoPath, Result, text},
    git::Repo,
    kernel::Witness,
    ledger::Key,
    policy::{Policy, TestFiles},
};

/// Why a commit needs no review.
#[derive(Clone)]
pub struct Excuse {
    pub basis: Basis,
    pub why: String,
}

/// What one policy allows.
pub struct Excuses<'a> {
    policy: &'a Policy,
    required: &'a Requirements,
    tests: Option<TestFiles>,
}

impl<'a> Excuses<'a> {
    /// None with no policy.
    pub fn of(required: &'a Requirements) -> Result<Option<Self>> {
        let Some(policy) = &required.policy else { return Ok(None) };
        Ok(Some(Self { policy, required, tests: required.tests_under_checks()? }))
    }

    /// The error has the changed tests that alone stand in the way, if any do.
    pub fn for_commit(
        &mut self,
        chains: &mut Chains<'_>,
        commit: Oid,
        paths: &BTreeSet<RepoPath>,
    ) -> Result<Result<Excuse, BTreeSet<RepoPath>>> {
        let (repo, need) = (chains.records.ledger.repo, chains.rules.strictest(paths));
        if need.person {
            return Ok(Err(BTreeSet::new()));
        }
        if let Some(generator) = self.generator_of(chains, commit)? {
            return Ok(Ok(Excuse {
                basis: Basis::Generated,
                why: format!("it is exactly what `{generator}` was seen to make"),
            }));
        }
        let header = repo.header(commit)?;
        let exempt = if header.parents.len() == 1 { self.policy.exempt_author(&header.author, paths)? } else { None };
        let why = match exempt {
            Some(author) if !is_by_a_role(chains, commit)? => {
                format!("the policy exempts {author} on these paths; an author's name is only declared")
            }
            _ if need.reviewers == 0 => "the policy asks for no reviewer on these paths".into(),
            _ => return Ok(Err(BTreeSet::new())),
        };
        let tests = self.weakened_by(repo, commit, paths, exempt.is_some())?;
        Ok(if tests.is_empty() { Ok(Excuse { basis: Basis::Policy, why }) } else { Err(tests) })
    }

    /// A receipt does not count, since a role could have written it.
    fn generator_of(&self, chains: &mut Chains<'_>, commit: Oid) -> Result<Option<String>> {
        let (repo, generators) = (chains.records.ledger.repo, self.policy.generators());
        if generators.is_empty() || repo.header(commit)?.parents.len() != 1 {
            return Ok(None);
        }
        let (before, after) = (repo.tree_before(commit)?, repo.tree_of(commit)?);
        for history in chains.records.histories(Key::Run(after))?.into_iter().flatten() {
            for (_, run) in history.runs().filter(|(_, run)| (run.tree, run.tree_after) == (before, Some(after))) {
                let listed = generators.iter().find(|generator| Witness::runs(run, generator));
                if let Some(generator) = listed.filter(|_| run.exit_code == 0 && run.receipt.is_none()) {
                    return Ok(Some(text::one_line(generator, 200)));
                }
            }
        }
        Ok(None)
    }

    /// The tests that `commit` changes, and that the range leaves changed. A bot may raise versions in a manifest.
    fn weakened_by(
        &mut self,
        repo: &Repo,
        commit: Oid,
        paths: &BTreeSet<RepoPath>,
        is_exempt: bool,
    ) -> Result<BTreeSet<RepoPath>> {
        let (mut weakened, Some(tests)) = (BTreeSet::new(), &mut self.tests) else { return Ok(BTreeSet::new()) };
        for net in self.required.changes.0.iter().filter(|net| paths.contains(&net.path) && tests.may_weaken(net)) {
            let at = |tree| repo.entry(tree, net.path.as_bytes());
            let own =
                Change { path: net.path.clone(), old: at(repo.tree_before(commit)?)?, new: at(repo.tree_of(commit)?)? };
            if !(is_exempt && TestFiles::is_runner_configuration(&net.path) && changes_only_versions(repo, &own)?) {
                weakened.insert(net.path.clone());
            }
        }
        Ok(weakened)
    }

    /// Whether `commits`, one after another, exactly undo something.
    pub fn as_revert(
        &self,
        chains: &mut Chains<'_>,
        commits: &[Oid],
        paths: &BTreeSet<RepoPath>,
    ) -> Result<Option<Excuse>> {
        if chains.rules.strictest(paths).person {
            return Ok(None);
        }
        for commit in commits {
            if is_by_a_role(chains, *commit)? {
                return Ok(None);
            }
        }
        let undone = revert::undone_by(chains, commits, self.policy.commit)?;
        Ok(undone.map(|what| Excuse { basis: Basis::Revert, why: format!("it exactly undoes {what}") }))
    }
}

/// A record that cannot be read may well say so.
fn is_by_a_role(chains: &mut Chains<'_>, commit: Oid) -> Result<bool> {
    let histories = chains.records.histories(Key::Commit(commit))?;
    Ok(histories.iter().any(|it| it.as_ref().is_none_or(|history| authorship::wrote_any(history, &[commit].into()))))
}

fn changes_only_versions(repo: &Repo, change: &Change) -> Result<bool> {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(["'^~=<>v@ ])\d+(\.\d+)+(-?(a|b|rc|alpha|beta)\.?\d*)?"#).expect("it is a valid pattern")
    });
    let without_versions = |side| -> Result<Option<String>> {
        let content = fingerprint::content(repo, side)?.and_then(|bytes| String::from_utf8(bytes).ok());
        Ok(content.map(|text| VERSION.replace_all(&text, "$1").into_owned()))
    };
    let before = without_versions(change.old)?;
    Ok(change.old.is_some() && before.is_some() && before == without_versions(change.new)?)
}
