//! Committing for a writer whose sandbox keeps `.git` read-only.

use std::collections::BTreeSet;

use crate::{
    base::{Oid, RepoPath, Result, Snapshot, text},
    ops::{selected::Selected, settings},
    protocol::{Turn, TurnRef},
};

/// Work that has passed every other check.
pub struct Uncommitted {
    pub turn: Turn,
    pub seen: Snapshot,
    pub paths: BTreeSet<RepoPath>,
}

fn trailer(selected: &Selected, turn: TurnRef) -> String {
    format!("Delta-Committed-For: {} {}", turn.role, selected.state.ticket(turn))
}

impl Uncommitted {
    pub fn commit(&self, selected: &Selected) -> Result<()> {
        let (repo, role) = (&selected.repo, self.turn.id.role);
        let task = self.turn.intent.task.as_ref().map(|task| format!(" on task {task}")).unwrap_or_default();
        let message = format!(
            "{}\n\nThe {role} could not write to git, so `git delta validate` made this\ncommit. No hook was \
             run.\n\n{}\n",
            text::one_line(&format!("{}: the {role}'s work{task}", selected.state.story), 300),
            trailer(selected, self.turn.id),
        );
        let lock = repo.lock(settings::lock_timeout(repo)?)?;
        // Where another command got there first, the judgement that follows deals with what it did.
        if selected.ledger()?.state(&selected.place)?.revision != selected.state.revision
            || repo.head()? != self.seen.head
        {
            return Ok(());
        }
        repo.commit_paths(&lock, &self.seen, &self.paths, &message)
    }
}

/// They are known by their trailer, so that a crash between the commit and the event loses no label.
pub fn made_for(selected: &Selected, turn: TurnRef, commits: &[Oid]) -> Result<Vec<Oid>> {
    let (mut made, trailer) = (Vec::new(), trailer(selected, turn));
    for commit in commits.iter().filter(|_| selected.state.policy.sandboxed) {
        made.extend(selected.repo.header(*commit)?.message.lines().any(|line| line == trailer).then_some(*commit));
    }
    Ok(made)
}
