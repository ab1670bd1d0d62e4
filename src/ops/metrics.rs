//! Figures over all delegations of a period.

use serde::Serialize;

use super::{Reply, period::Period};
use crate::{
    base::Result,
    git::Repo,
    ledger::Ledger,
    view::metrics::{Metrics, Tally},
};

#[derive(clap::Args)]
pub struct Request {
    #[command(flatten)]
    period: Period,
}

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
    let (tallies, mut warnings) = period.survey(ledger, Tally::count)?;
    let measured = Measured { period, metrics: Tally::sum(tallies).metrics(), unreadable: warnings.len() };
    warnings.extend(super::report::no_ledger(ledger)?);
    Ok(Reply { warnings, ..Reply::plain(measured) })
}
