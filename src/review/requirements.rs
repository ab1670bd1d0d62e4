//! What is asked of a range beyond a review: by the policy, by `verify`'s flags, or by both.

use std::collections::BTreeSet;

use super::Review;
use crate::{
    base::{Change, Oid, RepoPath, Result},
    git::Repo,
    kernel::{Delegation, NotableFiles, Scope},
    policy::{FILE_NAME, GuardFiles, PathRules, Policy, Signers, TestFiles},
};

/// What each approval is held against.
#[derive(Default)]
pub struct Requirements {
    /// Checks that must have passed on the reviewed tree, whoever approved it.
    pub checks: Vec<String>,
    /// Those that only an agent's approval needs.
    pub agent_checks: Vec<String>,
    /// The declared tests. Those that the reviewer's own delegation declared count too.
    pub tests: Scope,
    pub signers: Option<Signers>,
    /// A person's approval is looked for even where an agent's covers the commit.
    pub looks_for_people: bool,
}

impl Requirements {
    pub fn of_policy(repo: &Repo, policy: &Policy) -> Result<Self> {
        Ok(Self {
            checks: Vec::new(),
            agent_checks: policy.commands(),
            tests: policy.tests(),
            signers: policy.signers(repo)?,
            looks_for_people: false,
        })
    }

    /// For a view of one delegation, which must not count an approval that `verify` would not.
    pub fn of_delegation(repo: &Repo, state: &Delegation) -> Result<Self> {
        let signers = state.policy.file.as_ref().and_then(|file| Some((file.commit, file.signers.as_ref()?)));
        Ok(Self {
            signers: signers.map(|(commit, path)| Signers::at(repo, commit, path)).transpose()?,
            ..Self::default()
        })
    }

    /// For a view of one review. A person's is held to the signers of the commit that it began at, where that is known.
    pub fn at_base_of(repo: &Repo, review: &Review) -> Result<Self> {
        let policy =
            review.history.state.persons_approval().and_then(|_| Policy::at(repo, review.change.merge_base).ok()?);
        Ok(Self { signers: policy.map(|policy| policy.signers(repo)).transpose()?.flatten(), ..Self::default() })
    }

    /// All that an agent's approval needs.
    pub fn all_checks(&self) -> Vec<String> {
        let others = self.agent_checks.iter().filter(|check| !self.checks.contains(check));
        self.checks.iter().chain(others).cloned().collect()
    }
}

/// What some work changes as a whole.
pub struct RangeChanges(pub Vec<Change>);

impl RangeChanges {
    pub fn between(repo: &Repo, base: Oid, head: Oid) -> Result<Self> {
        let before = repo.merge_base(base, head)?.map_or(Ok(repo.empty_tree()), |fork| repo.tree_of(fork))?;
        repo.changes(before, repo.tree_of(head)?).map(Self)
    }

    pub fn notable(&self, tests: &mut TestFiles, signers: Option<&RepoPath>) -> Result<NotableFiles> {
        let (mut notable, mut guards) = (NotableFiles::default(), GuardFiles::new(signers)?);
        for change in &self.0 {
            if tests.may_weaken(change) {
                notable.tests_changed.insert(change.path.clone());
            }
            if guards.holds(&change.path) {
                notable.guards_changed.insert(change.path.clone());
            }
        }
        Ok(notable)
    }

    /// By the tests and the checks of `policy`, or else by convention.
    pub fn notable_under(&self, policy: Option<&Policy>) -> Result<NotableFiles> {
        let (tests, checks) = policy.map(|policy| (policy.tests(), policy.commands())).unwrap_or_default();
        self.notable(&mut TestFiles::new(&tests, &checks)?, policy.and_then(Policy::signers_file))
    }

    pub fn touch_the_policy(&self) -> bool {
        self.0.iter().any(|change| change.path.as_bytes() == FILE_NAME.as_bytes())
    }

    /// The guard files, and the paths for which `policy` asks for a person.
    pub fn needing_a_person(&self, policy: &Policy) -> Result<BTreeSet<RepoPath>> {
        let mut rules = PathRules::of(Some(policy))?;
        Ok(self.0.iter().map(|change| change.path.clone()).filter(|path| rules.strictest([path]).person).collect())
    }
}
