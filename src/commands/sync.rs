//! Joins this clone's record with the remote's, and publishes it.

use serde::Serialize;

use crate::{
    base::{DelegationId, Error, Oid, Result},
    engine::{self, Context, Target, sync},
    git::Repo,
    ledger::{Exchange, Findings, LEDGER_REF, Ledger, Remote, SyncOptions},
    view::Reply,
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

/// Where the ledger now is, and what came in.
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
    let usual = sync::usual_options(&repo, &remote)?;
    // A first fetch may take any time, and nothing else waits for this command.
    let timeout = usual.timeout.filter(|_| matches!(repo.tip(&remote.accepted_ref()), Ok(Some(_))));
    let options = SyncOptions { restores: restore, shows_progress: progress || usual.shows_progress, timeout, ..usual };
    let retry = |error: Error| error.hint("Nothing is lost, and work can go on here. Repeat the command later.");
    let mut exchange = Exchange::begin(&repo, remote, options).map_err(retry)?;
    let published = exchange.publish(&repo);
    let mut warnings = sync::settle(&repo, &exchange);
    warnings.extend(super::init::push_gate_warning(&repo));
    published.map_err(|error| retry(error).with("warnings", &warnings))?;

    let Exchange { remote, findings, contested, .. } = exchange;
    let is_affected = |id: &DelegationId| {
        contested.iter().any(|(loser, _)| loser == id) || findings.superseded.iter().any(|it| it.delegation_id == *id)
    };
    let (ledger, tip) = (Ledger::open(&repo)?, repo.tip(LEDGER_REF)?);
    let own = Target::default().locate(ledger)?.filter(|place| is_affected(&place.id));
    let next = own.map(|place| ledger.state(&place)).transpose()?.map(|state| engine::next(&Context::new(repo, state)));
    let contested = contested.into_iter().map(|(loser, _)| loser).collect();
    Ok(Reply { next, warnings, ..Reply::plain(Synced { remote: remote.name, ledger: tip, findings, contested }) })
}
