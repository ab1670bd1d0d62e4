//! Talking to the remote on a command's way, and tidying up after a join.

use std::io::IsTerminal;

use crate::{
    base::{DelegationId, Result, text},
    git::Repo,
    ledger::{Exchange, Frame, Ledger, Remote, SyncOptions},
    policy,
};

pub fn usual_options(repo: &Repo, remote: &Remote) -> Result<SyncOptions> {
    Ok(SyncOptions {
        restores: false,
        shows_progress: std::io::stderr().is_terminal() && repo.tip(&remote.accepted_ref())?.is_none(),
        patience: Some(policy::sync_timeout(repo)?),
        lock_timeout: policy::lock_timeout(repo)?,
    })
}

/// For a command that syncs on its way.
pub fn begin(repo: &Repo, remote: Remote) -> Result<Exchange> {
    let options = usual_options(repo, &remote)?;
    Exchange::begin(repo, remote, options)
}

/// Sets aside the frames of this clone that belong to superseded events, and says all that the user should know.
pub fn settle(repo: &Repo, Exchange { remote, findings, contested, .. }: &Exchange) -> Vec<String> {
    const SHOWN: usize = 20;
    let mut warnings = Vec::new();
    for refusal in findings.refused.iter().take(SHOWN) {
        let whose = if refusal.local { "this clone" } else { &remote.name };
        warnings.push(format!("Refused from {whose}, and left in the ledger's history: {}.", refusal.detail));
    }
    warnings.extend(
        (findings.refused.len() > SHOWN).then(|| format!("{} more were refused.", findings.refused.len() - SHOWN)),
    );
    for it in &findings.superseded {
        let (events, id) = (text::list(it.events.iter().map(|event| format!("\"{event}\""))), &it.delegation_id);
        warnings.push(format!(
            "Two clones went on with {} (delegation {id}). Superseded, and left in history: {events}.",
            it.story_id
        ));
        let moved = it.local.then(|| retire_frame(repo, id).ok().flatten()).flatten();
        warnings.extend(moved.map(|to| format!("Its roles' files are now in {}.", to.display())));
    }
    warnings.extend(contested.iter().map(|(loser, holder)| {
        format!(
            "lease_contested: delegation {holder} was published first, so {loser} is blocked, with its work intact."
        )
    }));
    warnings.extend((!findings.newer.is_empty()).then(|| {
        format!(
            "Upgrade git-delta-team to read {}, which a later release wrote. Other stories go on.",
            text::list(&findings.newer)
        )
    }));
    warnings
}

/// A report that was written for a superseded turn must not answer for the next one of that number.
fn retire_frame(repo: &Repo, id: &DelegationId) -> Result<Option<std::path::PathBuf>> {
    let ledger = Ledger::open(repo)?;
    let state = ledger.find(id)?.map(|place| ledger.state(&place)).transpose()?.filter(|state| state.ending.is_none());
    let worktree = state.and_then(|state| repo.open_worktree(&state.binding.worktree_id));
    worktree.map(|worktree| Frame::new(worktree.root()?, id).retire()).transpose()
}
