//! A seeded random walk through the real program, over team deliveries, plan runs and crews.
//!
//! Each seed gets a repository, a kind of delegation and a budget of mischief. A supervisor does what `next` says,
//! while the roles and the owner spend the budget. The walk asserts that:
//!
//! - following `next` ends, no command faults, and `fsck` is clean (`supervisor`, `state`);
//! - no revert loses a commit or a byte (`revert`);
//! - `status`, `report` and `verify` agree (`agreement`).
//!
//! `GIT_DELTA_WALK_SEEDS=17`, or `0..200`, picks other seeds. A failure prints its seed and every command.

mod agreement;
mod child;
mod crew;
mod mischief;
mod owner;
mod revert;
mod start;
mod state;
mod supervisor;

use std::{
    collections::BTreeSet,
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
};

use mischief::{KINDS, Mischief};
use state::Walk;

const SEEDS: &str = "GIT_DELTA_WALK_SEEDS";

/// What the default seeds must meet besides all mischief, or the mischief went unnoticed and the checks were idle.
const OUTCOMES: [&str; 18] = [
    "role_write_violation",
    "unattributed_change",
    "evaluation_stale",
    "artifact_invalid",
    "evidence_missing",
    "identity_collision",
    "claim_mismatch",
    "Reader member",
    "SharedWriter member",
    "Isolated member",
    "Reviewer member",
    "several members at work",
    "a revert took a commit off a branch",
    "a revert replaced a file",
    "reviewed: true",
    "reviewed: false",
    "checksPassed: true",
    "checksPassed: false",
];

#[test]
fn following_next_ends_and_no_revert_loses_work_and_all_accounts_agree() {
    let chosen = std::env::var(SEEDS).ok();
    let seeds = chosen.as_deref().map_or(0..KINDS.len() as u64, parse_seeds);
    assert!(!seeds.is_empty(), "{SEEDS} names no seed");

    let (mut met, mut failed) = (BTreeSet::new(), Vec::new());
    for seed in seeds {
        let mut walk = Walk::new(seed);
        if catch_unwind(AssertUnwindSafe(|| walk.run())).is_err() {
            eprintln!("{}\nSeed {seed} failed. {SEEDS}={seed} replays it.\n", walk.transcript.join("\n"));
            failed.push(seed);
        }
        met.append(&mut walk.met);
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");

    if chosen.is_none() {
        let mut missed: Vec<String> = Mischief::all().iter().map(Mischief::to_string).collect();
        missed.extend(OUTCOMES.map(String::from));
        missed.retain(|wanted| !met.contains(wanted));
        assert!(missed.is_empty(), "the default seeds never met: {missed:?}");
    }
}

pub fn parse_seeds(text: &str) -> Range<u64> {
    let number = |word: &str| word.parse().unwrap_or_else(|_| panic!("seeds are like 17 or 0..200, not {text}"));
    match text.split_once("..") {
        Some((from, to)) => number(from)..number(to),
        None => number(text)..number(text) + 1,
    }
}
