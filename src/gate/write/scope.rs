//! Matching paths against a scope.

use crate::{
    base::{RepoPath, Result},
    git::Pathspecs,
};

/// A [`crate::kernel::Scope`], ready to match paths.
pub struct ScopeMatcher(Vec<Pathspecs>);

impl ScopeMatcher {
    pub fn new(lists: &[Vec<String>]) -> Result<Self> {
        lists.iter().map(|list| Pathspecs::new(list)).collect::<Result<_>>().map(Self)
    }

    pub fn allows(&mut self, path: &RepoPath) -> bool {
        self.0.is_empty() || self.0.iter_mut().any(|list| list.matches(path))
    }
}
