//! What the git hooks run.

use std::io::BufRead;

use serde::Serialize;

use crate::{
    base::{Error, IoContext, Result, Token},
    engine::sync,
    gate::{
        push::{self, Update},
        receive,
    },
    git::{Repo, is_dry_push},
    kernel::CheckoutId,
    ledger::{Ledger, Remote},
    setup::PROBE,
    view::Reply,
};

#[derive(clap::Subcommand)]
#[expect(clippy::enum_variant_names, reason = "these are git's names")]
pub enum Request {
    /// Sync, and refuse a push that holds a violation or would damage the ledger
    PrePush {
        /// The remote's name, as git gives it
        remote: Option<String>,
        /// The remote's location, as git gives it
        url: Option<String>,
    },
    /// Refuse a commit during a read-only turn
    PreCommit,
    /// On a server: refuse a violation, and any change to the ledger but legal new events
    PreReceive,
}

/// A hook that has no objection.
#[derive(Serialize)]
pub struct Allowed {
    pub verdict: &'static str,
}

pub fn run(request: &Request) -> Result<Reply<Allowed>> {
    if std::env::var_os(PROBE).is_some() {
        return Err(Error::usage(format!("{PROBE} is set, so the hook stops here")).hint("Unset it."));
    }
    let (repo, mut warnings) = (Repo::discover()?, Vec::new());
    match request {
        Request::PrePush { remote, .. } => {
            let (remote, updates) = (remote.as_deref().unwrap_or("origin"), updates(Update::sent)?);
            // It comes first, so that the gate knows of other clones' violations and rulings, and a server of ours.
            let advice = "Run `git delta sync` later, or CI will lack the record.";
            warnings = sync_before_push(&repo, remote, &updates)
                .unwrap_or_else(|cause| vec![format!("The ledger was not synced: {cause}. {advice}")]);
            let objections = push::check(Ledger::open(&repo)?, remote, &updates)?;
            push::refusal(Token::PushRefused, &objections).map_err(|refusal| refusal.with("warnings", &warnings))?;
        }
        Request::PreCommit => pre_commit(Ledger::open(&repo)?)?,
        Request::PreReceive => {
            let (repo, _links) = repo.with_quarantine()?;
            push::refusal(Token::PushRefused, &receive::check(&repo, &updates(Update::received)?)?)?;
        }
    }
    Ok(Reply { warnings, ..Reply::plain(Allowed { verdict: "allow" }) })
}

fn updates(parse: fn(&str) -> Result<Update>) -> Result<Vec<Update>> {
    let mut updates = Vec::new();
    for line in std::io::stdin().lock().split(b'\n') {
        let line = String::from_utf8_lossy(&line.cannot("read", "standard input".as_ref())?).into_owned();
        if !line.trim().is_empty() {
            updates.push(parse(&line)?);
        }
    }
    Ok(updates)
}

/// Our own push runs no hook, so this cannot come round again.
fn sync_before_push(repo: &Repo, target: &str, updates: &[Update]) -> Result<Vec<String>> {
    let Some(remote) = Remote::configured(repo)?.filter(|remote| remote.is(repo, target)) else {
        return Ok(Vec::new());
    };
    // Git has already noted where those refs stand, and its push would fail if they moved now.
    if updates.iter().any(|update| [&remote.refs.ledger, &remote.refs.notes].contains(&&update.remote_ref)) {
        return Ok(Vec::new());
    }
    let mut exchange = sync::begin(repo, remote)?;
    let published = if is_dry_push() { Ok(()) } else { exchange.publish(repo) };
    let warnings = sync::settle(repo, &exchange);
    published.map(|()| warnings)
}

/// Only an early warning: the write gate catches a commit that skips it.
fn pre_commit(ledger: Ledger<'_>) -> Result<()> {
    let Some(place) = ledger.open_here()? else { return Ok(()) };
    let state = ledger.state(&place)?;
    let Some(turn) = state.read_only_turn(&CheckoutId::Main) else { return Ok(()) };
    let (role, story, id) = (turn.id.role, &state.story, &state.id);
    let detail = format!("the {role}'s read-only turn of {story} (delegation {id}) is open in this worktree");
    let advice = format!(
        "If you are the {role}, undo your change and describe it in your report. Otherwise commit after the turn, or \
         in another worktree."
    );
    Err(Error::new(Token::CommitRefused, detail).hint(advice).with("delegationId", id).with("role", role))
}
