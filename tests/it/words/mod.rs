//! What the tool says is true, and leaves out nothing that its reader must act on.

mod briefs;
mod stops;
mod streams;
mod successors;

use crate::support::Repo;

impl Repo {
    /// Both streams of `git delta LINE`, as an agent's shell has them.
    fn said(&self, line: &str) -> String {
        self.try_sh(&format!("git-delta-team {line} 2>&1")).stdout
    }

    #[track_caller]
    fn all_say(&self, lines: &[&str], words: &str) {
        for line in lines {
            let said = self.said(line);
            assert!(said.contains(words), "`{line}` lacks `{words}`:\n{said}");
        }
    }
}
