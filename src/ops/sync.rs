//! Levels this clone's record with the team's remote.

use std::io::IsTerminal;

use serde::Serialize;

use super::{Reply, Target, selected::Selected, settings};
use crate::{
    base::{Error, Oid, Result, text},
    git::Repo,
    ledger::{Exchange, Findings, LEDGER_REF, Ledger, Manner, Remote},
    protocol::DelegationId,
};

#[derive(clap::Args)]
pub struct Request {
    /// Publish this clone's ledger again, after the remote's has vanished or was rewound
    #[arg(long)]
    restore: bool,
    /// Show git's progress [default: on a terminal, for the first fetch]
    #[arg(long)]
    progress: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Synced {
    pub remote: String,
    pub ledger: Option<Oid>,
    #[serde(flatten)]
    pub findings: Findings,
    pub contested: Vec<DelegationId>,
}

pub fn run(&Request { restore, progress }: &Request) -> Result<Reply<Synced>> {
    let repo = Repo::discover()?;
    let remote = Remote::configured(&repo)?.ok_or_else(|| {
        Error::usage("no remote is chosen, so the record is local")
            .hint("Choose one with `git delta init --remote NAME`.")
    })?;
    let usual = manner(&repo, &remote)?;
    // A first fetch may take any time, and nothing else waits for this command.
    let patience = usual.patience.filter(|_| matches!(repo.tip(&remote.accepted_ref()), Ok(Some(_))));
    let manner = Manner { restores: restore, shows_progress: progress || usual.shows_progress, patience, ..usual };
    let retry = |error: Error| error.hint("Nothing is lost, and work can go on here. Repeat the command later.");
    let mut exchange = Exchange::begin(&repo, remote, manner).map_err(retry)?;
    let published = exchange.publish(&repo);
    let warnings = settle(&repo, &exchange);
    published.map_err(|error| retry(error).with("warnings", &warnings))?;

    let Exchange { remote, findings, contested, .. } = exchange;
    let is_affected = |id: &DelegationId| {
        contested.iter().any(|(loser, _)| loser == id) || findings.superseded.iter().any(|it| it.delegation_id == *id)
    };
    let (ledger, tip) = (Ledger::open(&repo)?, repo.tip(LEDGER_REF)?);
    let own = Target::default().locate(ledger)?.filter(|place| is_affected(&place.id));
    let next = own.map(|place| ledger.state(&place)).transpose()?.map(|state| Selected::new(repo, state).next());
    let contested = contested.into_iter().map(|(loser, _)| loser).collect();
    Ok(Reply { next, warnings, ..Reply::plain(Synced { remote: remote.name, ledger: tip, findings, contested }) })
}

fn manner(repo: &Repo, remote: &Remote) -> Result<Manner> {
    Ok(Manner {
        restores: false,
        shows_progress: std::io::stderr().is_terminal() && repo.tip(&remote.accepted_ref())?.is_none(),
        patience: Some(settings::sync_timeout(repo)?),
        lock_timeout: settings::lock_timeout(repo)?,
    })
}

/// For a command that syncs on its way.
pub(super) fn begin(repo: &Repo, remote: Remote) -> Result<Exchange> {
    let manner = manner(repo, &remote)?;
    Exchange::begin(repo, remote, manner)
}

/// Sets aside the frames of this clone that belong to superseded events, and says all that the user should know.
pub(super) fn settle(repo: &Repo, Exchange { remote, findings, contested, .. }: &Exchange) -> Vec<String> {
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
    worktree.map(|worktree| crate::ledger::Frame::new(worktree.root()?, id).retire()).transpose()
}
