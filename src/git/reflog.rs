//! Which commits were made in this worktree, as opposed to fetched or made in another.

use serde::{Deserialize, Serialize};

use super::Repo;
use crate::base::{Digest, Oid};

/// A place in HEAD's reflog. It is known by its line, since `git gc` trims the log's start.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct ReflogMark(Option<Digest>);

impl Repo {
    fn reflog(&self) -> Vec<String> {
        if self.has_reftable {
            return super::reftable::reflog(self, "HEAD", false);
        }
        let bytes = std::fs::read(self.head_log()).unwrap_or_default();
        String::from_utf8_lossy(&bytes).lines().map(String::from).collect()
    }

    /// Whether `git branch -m` gave this branch its name. None where it has no reflog to tell.
    pub fn was_renamed(&self, branch: &str) -> Option<bool> {
        let log = if self.has_reftable {
            super::reftable::reflog(self, branch, false).join("\n")
        } else {
            String::from_utf8_lossy(&std::fs::read(self.common_dir().join("logs").join(branch)).ok()?).into()
        };
        (!log.is_empty()).then(|| log.contains("\tBranch: renamed "))
    }

    /// The last commit that HEAD was at, even if its branch has gone.
    pub fn last_head(&self) -> Option<Oid> {
        self.reflog()
            .iter()
            .rev()
            .filter_map(|line| line.split([' ', '\t']).nth(1)?.parse().ok())
            .find(|id| self.has(*id))
    }

    /// A file that is written whenever HEAD moves.
    pub fn head_log(&self) -> std::path::PathBuf {
        self.git_dir().join(if self.has_reftable { "reftable/tables.list" } else { "logs/HEAD" })
    }

    pub(super) fn reflog_mark(&self) -> ReflogMark {
        // Git reads a commit for each entry that it lists.
        let lines = if self.has_reftable { super::reftable::reflog(self, "HEAD", true) } else { self.reflog() };
        ReflogMark(lines.last().map(Digest::of))
    }

    /// The commits made here since `mark`, as far as the reflog tells.
    pub(super) fn commits_made_since(&self, mark: ReflogMark) -> Vec<Oid> {
        let lines = self.reflog();
        let start = match mark.0 {
            None => 0,
            Some(mark) => lines.iter().rposition(|line| Digest::of(line) == mark).map_or(lines.len(), |at| at + 1),
        };
        lines[start..].iter().filter_map(|line| commit_made(line)).collect()
    }
}

/// Git does not translate reflog messages, so their words can be relied on.
fn commit_made(line: &str) -> Option<Oid> {
    let (ids, message) = line.split_once('\t')?;
    let (action, rest) = message.split_once(": ")?;
    let verb = action.split(' ').next()?;
    let step = |name: &str| action.ends_with(&format!("({name})"));
    let made = matches!(verb, "commit" | "cherry-pick" | "revert" | "am")
        || ["pick", "reword", "edit", "squash", "fixup", "continue"].into_iter().any(step)
        || rest.starts_with("Merge made");
    if made && rest != "fast-forward" { ids.split(' ').nth(1)?.parse().ok() } else { None }
}
