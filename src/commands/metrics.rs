//! Figures over all delegations of a period.

use serde::Serialize;

use super::period::Period;
use crate::{
    base::Result,
    git::Repo,
    ledger::Ledger,
    view::{
        Reply,
        metrics::{Metrics, Tally},
    },
};

#[derive(clap::Args)]
pub struct Request {
    #[command(flatten)]
    period: Period,
}

/// A period, and its figures.
#[derive(Serialize)]
pub struct Measured {
    #[serde(flatten)]
    pub period: Period,
    #[serde(flatten)]
    pub metrics: Metrics,
    /// How many delegations are left out. The warnings say why.
    pub unreadable: usize,
}

pub fn run(&Request { period }: &Request) -> Result<Reply<Measured>> {
    let repo = Repo::discover()?;
    let ledger = Ledger::open(&repo)?;
    let (tallies, mut warnings) = period.scan(ledger, Tally::count)?;
    let measured = Measured { period, metrics: Tally::sum(tallies).metrics(), unreadable: warnings.len() };
    warnings.extend(ledger.absence()?);
    Ok(Reply { warnings, ..Reply::plain(measured) })
}
