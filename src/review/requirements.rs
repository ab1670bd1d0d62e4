//! What is asked of a range beyond a review: by the policy, by `verify`'s flags, or by both.

use std::collections::BTreeSet;

use super::{Covered, Review, base, person};
use crate::{
    base::{Change, Oid, RepoPath, Result},
    git::Repo,
    kernel::{Base, Delegation, NotableFiles, Scope},
    policy::{FILE_NAME, GuardFiles, PathRules, Policy, Signers, TestFiles},
};

/// What each commit and each approval of a range is held against.
#[derive(Default)]
pub struct Requirements {
    pub policy: Option<Policy>,
    /// The range's, as a whole.
    pub changes: RangeChanges,
    /// Checks that must have passed on the reviewed tree, whoever approved it. The policy's are only for an agent's.
    pub checks: Vec<String>,
    pub signers: Option<Signers>,
    /// A person's approval is looked for even where an agent's covers the commit.
    pub looks_for_people: bool,
}

impl Requirements {
    pub fn new(repo: &Repo, policy: Option<Policy>, changes: RangeChanges) -> Result<Self> {
        let Some(policy) = policy else { return Ok(Self { changes, ..Self::default() }) };
        let (signers, looks_for_people) = (policy.signers(repo)?, !changes.needing_a_person(&policy)?.is_empty());
        Ok(Self { policy: Some(policy), changes, checks: Vec::new(), signers, looks_for_people })
    }

    /// For a view of `base..head` on a delegation's branch, which must agree with `verify`.
    pub fn of_delegation(repo: &Repo, state: &Delegation, base: Oid, head: Oid) -> Result<Self> {
        let tip = match &state.binding.base {
            // Once the branch is merged, the base's tip has the rules of a later day.
            Base::Ref(name) => {
                base::latest_tip(repo, name)?.filter(|tip| !repo.is_ancestor(head, *tip).unwrap_or(true))
            }
            Base::Commit(_) => state.policy.file.as_ref().map(|file| file.commit).filter(|commit| repo.has(*commit)),
        };
        match Policy::at(repo, tip.unwrap_or(base))? {
            None => Ok(Self::default()),
            policy => Self::new(repo, policy, RangeChanges::between(repo, base, head)?),
        }
    }

    /// For a view of one review: the policy of the commit that it began at, where this clone has that.
    pub fn at_base_of(repo: &Repo, review: &Review) -> Result<Self> {
        Self::new(repo, Policy::at(repo, review.change.merge_base).unwrap_or_default(), RangeChanges::default())
    }

    /// All that an agent's approval needs.
    pub fn all_checks(&self) -> Vec<String> {
        let of_policy = self.policy.iter().flat_map(Policy::commands).filter(|check| !self.checks.contains(check));
        self.checks.iter().cloned().chain(of_policy).collect()
    }

    /// The guard files and `person` paths whose change no person has approved.
    pub fn lacking_a_person(&self, repo: &Repo, commits: &[Covered]) -> Result<BTreeSet<RepoPath>> {
        let Some(policy) = &self.policy else { return Ok(BTreeSet::new()) };
        person::unapproved_paths(repo, commits, &self.changes.needing_a_person(policy)?)
    }

    /// None unless the policy declares tests, and has a check that they could weaken.
    pub fn tests_under_checks(&self) -> Result<Option<TestFiles>> {
        let (declared, checks) = (self.tests(), self.policy.as_ref().map(Policy::commands).unwrap_or_default());
        (!declared.is_empty() && !checks.is_empty()).then(|| TestFiles::new(&declared, &checks)).transpose()
    }

    pub fn tests(&self) -> Scope {
        self.policy.as_ref().map(Policy::tests).unwrap_or_default()
    }
}

/// What some work changes as a whole.
#[derive(Default, Clone)]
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

    pub fn holds(&self, path: &RepoPath) -> bool {
        self.0.binary_search_by(|change| change.path.cmp(path)).is_ok()
    }

    /// A test that the work as a whole only adds, or leaves as it was, raises nothing.
    pub fn may_have_weakened(&self, test: &RepoPath) -> bool {
        self.0.iter().any(|it| it.path == *test && (it.old.is_some() || TestFiles::is_runner_configuration(test)))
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
