//! `--since` and `--until`, and a pass over the delegations between them.

use std::time::SystemTime;

use serde::Serialize;

use crate::{
    base::{Error, Result, Timestamp},
    ledger::Ledger,
    parse::data,
    view::timeline::Timeline,
};

#[derive(clap::Args, Clone, Copy, Serialize)]
pub struct Period {
    /// Only delegations begun at or after this: a UTC date or time, or a span ago such as 7d
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    pub since: Option<Timestamp>,
    /// Only delegations begun before this
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    pub until: Option<Timestamp>,
}

fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    let spaced = text.replace('.', " ");
    let ago = humantime::parse_duration(spaced.trim().trim_end_matches("ago").trim_end()).ok();
    let ago = ago.and_then(|span| SystemTime::now().checked_sub(span)).map(Timestamp::from);
    // A bare number could be a year, a count of days or a Unix time.
    let dated = |text: String| data::timestamp(&text.into());
    let found = ago.or_else(|| dated(text.into())).or_else(|| dated(format!("{text}T00:00:00Z")));
    found.filter(|_| text.trim().parse::<f64>().is_err()).ok_or("expected 2026-07-22, 2026-07-22T10:00:00Z or 7d")
}

impl Period {
    /// See [`Ledger::scan_all`].
    pub(super) fn scan<T: Default + Send>(
        self,
        ledger: Ledger<'_>,
        visit: impl Fn(&mut T, &Timeline) + Sync,
    ) -> Result<(Vec<T>, Vec<String>)> {
        let Self { since, until } = self;
        if let (Some(since), Some(until)) = (since, until)
            && since >= until
        {
            return Err(Error::usage(format!("--since ({since}) is not before --until ({until})"))
                .hint("A date means its first moment, so give the day after as --until."));
        }
        let holds = |at| since.is_none_or(|since| since <= at) && until.is_none_or(|until| at < until);
        ledger.scan_all(|gathered, events| {
            if events.first().is_none_or(|first| holds(first.at)) {
                visit(gathered, &Timeline::replay(events)?);
            }
            Ok(())
        })
    }
}
