//! Merging without a worktree, so that a conflict leaves nothing half done.

use super::{Repo, WriteLock, process::records};
use crate::base::{Error, Oid, RepoPath, Result, Timestamp, Token};

/// What a merge of two commits comes to.
pub struct Merged {
    /// Where there are conflicts, its files hold their markers.
    pub tree: Oid,
    pub conflicts: Option<Vec<RepoPath>>,
}

impl Repo {
    pub fn merge_trees(&self, ours: Oid, theirs: Oid) -> Result<Merged> {
        let flags = ["--write-tree", "--no-messages", "--name-only", "-z"];
        let merged = self.git("merge-tree").args(flags).args([ours, theirs].map(|side| side.to_string())).output()?;
        let mut printed = records(&merged.stdout);
        let Some(tree) = printed.next().and_then(|tree| String::from_utf8_lossy(tree).parse().ok()) else {
            let said = String::from_utf8_lossy(&merged.stderr);
            return Err(Error::new(Token::GitFailed, format!("`git merge-tree` failed: {}", said.trim())));
        };
        Ok(Merged { tree, conflicts: (!merged.status.success()).then(|| printed.map(RepoPath::new).collect()) })
    }

    /// A commit on top of `onto` that makes the change `base..head` there. Conflicts are left in it, with their markers.
    pub fn replay(&self, base: Oid, head: Oid, onto: Oid) -> Result<Oid> {
        const MESSAGE: &str = "The approved change, on today's base\n";
        let commit =
            |of: Oid, parents: &[Oid]| self.write_commit(self.tree_of(of)?, parents, MESSAGE, Timestamp::now());
        // Git 2.39 cannot be told the merge base, so each side gets a parent that is just that.
        let root = commit(base, &[])?;
        let merged = self.merge_trees(commit(onto, &[root])?, commit(head, &[root])?)?;
        self.write_commit(merged.tree, &[onto], MESSAGE, Timestamp::now())
    }

    /// Moves HEAD, the index and the files on to `commit`. Git refuses if that would overwrite anything uncommitted.
    ///
    /// It holds the lock and outlives a kill of this process, so the next command never finds it half done.
    pub fn fast_forward(&self, lock: &WriteLock, commit: Oid) -> Result<()> {
        self.sync_objects()?;
        // Maintenance would go on in the background, with our lock.
        let merge = self.git_with(&["maintenance.auto=false".into(), "submodule.recurse=false".into()], "merge");
        let flags = [
            "--ff-only",
            "--quiet",
            "--no-squash",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-verify-signatures",
        ];
        lock.shared_with_child(|| merge.in_own_process_group().args(flags).arg(commit.to_string()).run()).map(drop)
    }
}
