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
        timeout: Some(policy::sync_timeout(repo)?),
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
    if findings.refused.len() > SHOWN {
        warnings.push(format!("{} more were refused.", findings.refused.len() - SHOWN));
    }
    for lost in &findings.superseded {
        let (events, id) = (text::list(lost.events.iter().map(|event| format!("\"{event}\""))), &lost.delegation_id);
        warnings.push(format!(
            "Two clones went on with {} (delegation {id}). Superseded, and left in history: {events}.",
            lost.story_id
        ));
        if lost.local
            && let Ok(Some(to)) = retire_frame(repo, id)
        {
            warnings.push(format!("Its roles' files are now in {}.", to.display()));
        }
    }
    for (loser, holder) in contested {
        warnings.push(format!(
            "lease_contested: delegation {holder} was published first, so {loser} is blocked, with its work intact."
        ));
    }
    if !findings.newer.is_empty() {
        let ids = text::list(&findings.newer);
        warnings
            .push(format!("Upgrade git-delta-team to read {ids}, which a later release wrote. Other stories go on."));
    }
    warnings
}

/// A report that was written for a superseded turn must not answer for the next one of that number.
fn retire_frame(repo: &Repo, id: &DelegationId) -> Result<Option<std::path::PathBuf>> {
    let ledger = Ledger::open(repo)?;
    let Some(place) = ledger.find(id)? else { return Ok(None) };
    let state = ledger.state(&place)?;
    if state.ending.is_none()
        && let Some(worktree) = repo.open_worktree(&state.binding.worktree_id)
    {
        return Frame::new(worktree.root()?, id).retire().map(Some);
    }
    Ok(None)
}
