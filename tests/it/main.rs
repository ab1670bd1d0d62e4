//! The one integration test binary: real repositories, real git and the real program.

#![cfg(unix)]
#![expect(clippy::unwrap_used, reason = "a test that cannot go on should panic")]

mod support;

mod bad_input;
mod base_moves;
mod between_turns;
mod ci;
mod compat;
mod crew_gate;
mod crew_members;
mod crew_memory;
mod delivery;
mod faults;
mod findings;
mod format;
mod format_2;
mod format_open;
mod guarantees;
mod hooks;
mod hosts;
mod layers;
mod ledger;
mod limits;
mod manual;
mod outputs;
mod overnight;
mod owner_works_too;
mod plan_format;
mod plan_needs;
mod plan_recovery;
mod plan_run;
mod plan_tools;
mod policy;
mod pull_request;
mod push_gate;
mod push_gate_watch;
mod reader_gate;
mod resolution;
mod review;
mod reviewers;
mod roll;
mod scopes;
mod signing;
mod snapshot;
mod sync;
mod templates;
mod turns;
mod untrusted;
mod verify;
mod walk;
mod witness;
mod words;
mod worktrees;
mod writer_gate;
