//! Git's ignore rules for one path, with no child process and no read of the index.

use gix::worktree::stack::state::ignore::Source;

use super::{GixContext, Repo};
use crate::base::{RepoPath, Result};

impl Repo {
    /// Whether the rules match `path`, tracked or not. Snapshots ask git itself.
    pub fn ignores(&self, path: &RepoPath) -> Result<bool> {
        const DOING: &str = "read the ignore rules";
        let no_index = gix::index::State::new(self.gix.object_hash());
        let mut rules = self.gix.excludes(&no_index, None, Source::WorktreeThenIdMappingIfNotSkipped).trying(DOING)?;
        Ok(rules.at_path(RepoPath::native(path.as_bytes()), None).trying(DOING)?.is_excluded())
    }
}
