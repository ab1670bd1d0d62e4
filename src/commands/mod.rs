//! One file for each command: its flags, its reply, and the steps of the engine that it takes.
//!
//! A command returns data, and `cli` or `mcp` renders it.

pub mod approve;
pub mod attest;
pub mod blame;
pub mod brief;
pub mod conclude;
pub mod crew;
pub mod demo;
pub mod diff;
pub mod dispatch;
pub mod findings;
pub mod fsck;
pub mod hook;
pub mod log;
pub mod lost;
pub mod metrics;
pub mod next;
pub mod plan;
pub mod policy;
pub mod prepare;
pub mod recover;
pub mod report;
pub mod resolve;
pub mod review;
pub mod rule;
pub mod show;
pub mod start;
pub mod status;
pub mod step;
pub mod sync;
pub mod validate;
pub mod verify;
pub mod wait;
pub mod witness;

mod branch_range;
mod period;
mod respond;
mod standing;

pub use crate::setup::{doctor, init, man, prune};
use respond::{respond, respond_to_role, with_delegation};
