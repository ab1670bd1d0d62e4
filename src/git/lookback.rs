//! Reading history for a report.

use super::Repo;
use crate::base::{Oid, Result};

impl Repo {
    /// The same repository, for another thread.
    pub fn reopen(&self) -> Result<Self> {
        Self::open_git_dir(self.git_dir())
    }

    /// The newest commits that `tip` leads to, newest first.
    pub fn latest_commits(&self, tip: Oid, count: usize) -> Result<Vec<Oid>> {
        let ids = self.git("rev-list").args([format!("--max-count={count}"), tip.to_string()]).text()?;
        Ok(ids.lines().filter_map(|id| id.parse().ok()).collect())
    }

    /// Where a branch is here, and then on each remote. `name` is a full ref name from any clone.
    pub fn branch_tips(&self, name: &str) -> impl Iterator<Item = Oid> {
        let short = short_name(name).unwrap_or(name);
        let local = self.tip(&format!("refs/heads/{short}")).ok().flatten();
        let tracking = std::iter::once_with(|| self.refs_under("refs/remotes/").unwrap_or_default()).flatten();
        local.into_iter().chain(tracking.filter(move |(name, _)| short_name(name) == Some(short)).map(|(_, tip)| tip))
    }
}

fn short_name(name: &str) -> Option<&str> {
    name.strip_prefix("refs/heads/").or_else(|| Some(name.strip_prefix("refs/remotes/")?.split_once('/')?.1))
}
