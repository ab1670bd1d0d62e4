//! One file for each operation: load, observe, decide, commit. An operation returns data, and the
//! doors render it.

pub mod attest;
pub mod blame;
pub mod brief;
pub mod conclude;
pub mod crew;
pub mod demo;
pub mod diff;
pub mod dispatch;
pub mod doctor;
pub mod fsck;
pub mod hook;
pub mod host;
pub mod init;
pub mod log;
pub mod lost;
pub mod man;
pub mod metrics;
pub mod next;
pub mod plan;
pub mod prepare;
pub mod prune;
pub mod recover;
pub mod report;
pub mod resolve;
pub mod rule;
pub mod show;
pub mod start;
pub mod status;
pub mod sync;
pub mod validate;
pub mod verify;
pub mod wait;
pub mod witness;

mod blocking;
mod holding;
mod input;
mod lease;
mod period;
mod projection;
mod reply;
mod selected;
mod settings;
mod signs;

use std::time::SystemTime;

use crate::base::{Error, Result, Timestamp, Token};
pub use reply::*;
pub use selected::{Target, Writing};

fn now() -> Timestamp {
    SystemTime::now().into()
}

fn random() -> Result<[u8; 8]> {
    let bytes = getrandom::u64().map(u64::to_be_bytes);
    bytes.map_err(|cause| Error::new(Token::IoFailed, format!("the system gives no random numbers: {cause}")))
}
