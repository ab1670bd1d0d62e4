//! What the git hooks run.

use std::io::BufRead;

use serde::Serialize;

use super::{Reply, Target};
use crate::{
    base::{Error, IoContext, Result, Token},
    formats,
    gate::push::{self, Update},
    git::Repo,
    ledger::Ledger,
};

#[derive(clap::Subcommand)]
pub enum Request {
    /// Refuse a push that holds a violation, or would damage the ledger
    PrePush {
        /// The remote's name, as git gives it
        remote: Option<String>,
        /// The remote's location, as git gives it
        url: Option<String>,
    },
    /// Refuse a commit during a read-only turn
    PreCommit,
}

#[derive(Serialize)]
pub struct Allowed {
    pub verdict: &'static str,
}

pub fn run(request: &Request) -> Result<Reply<Allowed>> {
    let repo = Repo::discover()?;
    let ledger = Ledger::open(&repo)?;
    match request {
        Request::PrePush { remote, .. } => pre_push(ledger, remote.as_deref().unwrap_or("origin"))?,
        Request::PreCommit => pre_commit(ledger)?,
    }
    Ok(Reply::plain(Allowed { verdict: "allow" }))
}

fn pre_push(ledger: Ledger<'_>, remote: &str) -> Result<()> {
    let mut updates = Vec::new();
    for line in std::io::stdin().lock().split(b'\n') {
        let line = String::from_utf8_lossy(&line.cannot("read", "standard input".as_ref())?).into_owned();
        updates.extend((!line.trim().is_empty()).then(|| Update::parse(&line)).transpose()?);
    }
    let objections = push::check(ledger, remote, &updates)?;
    let Some(first) = objections.first() else { return Ok(()) };
    let detail = formats::fault_list(objections.iter().map(|objection| objection.detail.clone()));
    Err(Error::new(Token::PushRefused, detail).then(first.way_out.clone()).with("refusals", &objections))
}

/// Only an early warning: the write gate catches a commit that skips it.
fn pre_commit(ledger: Ledger<'_>) -> Result<()> {
    let Some(place) = Target::default().locate(ledger)? else { return Ok(()) };
    let state = ledger.is_leased(&place)?.then(|| ledger.state(&place)).transpose()?;
    let Some((state, turn)) = state.as_ref().and_then(|state| Some((state, state.read_only_turn()?))) else {
        return Ok(());
    };
    let role = turn.id.role;
    Err(Error::new(
        Token::CommitRefused,
        format!("the {role}'s read-only turn of {} (delegation {}) is open in this worktree", state.story, state.id),
    )
    .hint(format!(
        "If you are the {role}, undo your change and describe it in your report. Otherwise commit after the turn, or \
         in another worktree."
    ))
    .with("delegationId", &state.id)
    .with("role", role))
}
