//! Committing for a writer whose sandbox keeps `.git` read-only.

use std::collections::BTreeSet;

use crate::{
    base::{Oid, RepoPath, Result, Snapshot, text},
    engine::{Context, checkout},
    kernel::{Turn, TurnRef},
    ledger,
};

/// Work that has passed every other check.
pub struct Uncommitted {
    pub turn: Turn,
    pub seen: Snapshot,
    pub paths: BTreeSet<RepoPath>,
}

fn trailer(context: &Context, turn: TurnRef) -> String {
    format!("Delta-Committed-For: {} {}", turn.role, context.state.ticket(turn))
}

impl Uncommitted {
    pub fn commit(&self, context: &Context) -> Result<()> {
        let (repo, role) = (checkout::open(context, &self.turn.checkout())?, self.turn.id.role);
        let task = self.turn.intent.task.as_ref().map(|task| format!(" on task {task}")).unwrap_or_default();
        let message = format!(
            "{}\n\nThe {role} could not write to git, so `git delta validate` made this\ncommit. No hook was \
             run.\n\n{}\n",
            text::one_line(&format!("{}: the {role}'s work{task}", context.state.story), 300),
            trailer(context, self.turn.id),
        );
        let lock = ledger::lock(&repo)?;
        // Where another command got there first, the judgement that follows deals with what it did.
        if context.ledger()?.state(&context.place)?.revision != context.state.revision || repo.head()? != self.seen.head
        {
            return Ok(());
        }
        repo.commit_paths(&lock, &self.seen, &self.paths, &message)
    }
}

/// They are known by their trailer, so that a crash between the commit and the event loses no label.
pub fn made_for(context: &Context, turn: TurnRef, commits: &[Oid]) -> Result<Vec<Oid>> {
    let (mut made, trailer) = (Vec::new(), trailer(context, turn));
    for commit in commits.iter().filter(|_| context.state.policy.sandboxed) {
        if context.repo.header(*commit)?.message.lines().any(|line| line == trailer) {
            made.push(*commit);
        }
    }
    Ok(made)
}
