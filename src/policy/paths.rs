//! What the policy asks for a change to one path.

use std::collections::BTreeSet;

use super::{GuardFiles, Policy, values::Pattern};
use crate::{
    base::{RepoPath, Result},
    git::Pathspecs,
};

/// Who must approve. A person also counts as one of the reviewers.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Need {
    pub reviewers: u8,
    pub person: bool,
}

/// The policy's rules for paths, ready to be asked.
pub struct PathRules {
    default: Need,
    entries: Vec<(Pathspecs, Need)>,
    guards: Option<GuardFiles>,
}

impl Policy {
    /// The author of the first `[[exempt]]` entry that has one of these `names` and all of these `paths`.
    pub fn exempt_author(&self, names: &[String], paths: &BTreeSet<RepoPath>) -> Result<Option<&str>> {
        for entry in self.file.exempt.iter().filter(|entry| names.contains(&entry.author)) {
            let mut allowed = Pathspecs::new(&Pattern::texts(&entry.paths))?;
            if paths.iter().all(|path| allowed.matches(path)) {
                return Ok(Some(&entry.author));
            }
        }
        Ok(None)
    }

    pub fn generators(&self) -> Vec<String> {
        self.file.review.generators.iter().map(|command| command.0.clone()).collect()
    }
}

impl PathRules {
    /// With no policy, every path needs one reviewer.
    pub fn of(policy: Option<&Policy>) -> Result<Self> {
        let default = Need { reviewers: policy.map_or(1, |policy| policy.file.review.reviewers), person: false };
        let mut entries = Vec::new();
        for entry in policy.iter().flat_map(|policy| &policy.file.path) {
            let need = Need { reviewers: entry.reviewers.unwrap_or(default.reviewers), person: entry.person };
            entries.push((Pathspecs::new(&Pattern::texts(&entry.patterns))?, need));
        }
        let guards = policy.map(|policy| GuardFiles::new(policy.signers_file())).transpose()?;
        Ok(Self { default, entries, guards })
    }

    /// The last entry that matches decides, except that a guard file always needs a person.
    pub fn need(&mut self, path: &RepoPath) -> Need {
        let matching =
            self.entries.iter_mut().rev().find_map(|(patterns, need)| patterns.matches(path).then_some(*need));
        let Need { reviewers, person } = matching.unwrap_or(self.default);
        let person = person || self.guards.as_mut().is_some_and(|guards| guards.holds(path));
        Need { reviewers: reviewers.max(person.into()), person }
    }

    /// A change needs what its strictest file needs.
    pub fn strictest<'a>(&mut self, paths: impl IntoIterator<Item = &'a RepoPath>) -> Need {
        let mut strictest = Need { reviewers: 0, person: false };
        for Need { reviewers, person } in paths.into_iter().map(|path| self.need(path)) {
            strictest = Need { reviewers: strictest.reviewers.max(reviewers), person: strictest.person || person };
        }
        strictest
    }
}
