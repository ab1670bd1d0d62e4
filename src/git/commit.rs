//! Committing for a writer that cannot.

use std::collections::BTreeSet;

use super::{Repo, WriteLock};
use crate::base::{Error, RepoPath, Result, Snapshot, Token};

impl Repo {
    /// Commits `paths` as `seen` has them, on top of its HEAD, and runs no hook. Whatever else is staged stays so.
    pub fn commit_paths(
        &self,
        _: &WriteLock,
        seen: &Snapshot,
        paths: &BTreeSet<RepoPath>,
        message: &str,
    ) -> Result<()> {
        let mut edits = Vec::new();
        for path in paths {
            edits.push((path.as_bytes().to_vec(), self.entry(seen.tree, path.as_bytes())?));
        }
        let tree = self.edit_tree(seen.head_tree, &edits)?;
        if tree == seen.head_tree {
            return Ok(());
        }
        self.sync_objects()?;
        let head = seen.head.to_string();
        let commit = self.git("commit-tree").args(["-p", &head, &tree.to_string()]).input(message).text()?;
        let commit = commit.trim();
        if self.symbolic_ref("HEAD")? != seen.branch {
            return Err(Error::new(Token::LedgerBusy, "the branch was switched meanwhile").hint("Repeat the command."));
        }
        // The index goes first: a kill in between leaves the work staged, and a repeat commits it.
        self.git("reset")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .args(["--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", commit])
            .input_paths(paths)
            .run()?;
        // The reflog's `commit:` is how the gate knows that a commit was made in this worktree.
        let reason = format!("commit: {}", message.lines().next().unwrap_or_default());
        self.git("update-ref").args(["-m", &reason, "HEAD", commit, &head]).run().map(drop)
    }
}
