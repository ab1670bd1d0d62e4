//! One file for each operation: load, observe, decide, commit. An operation returns data, and the
//! doors render it.

pub mod attest;
pub mod brief;
pub mod conclude;
pub mod crew;
pub mod demo;
pub mod diff;
pub mod dispatch;
pub mod hook;
pub mod init;
pub mod log;
pub mod lost;
pub mod next;
pub mod plan;
pub mod prepare;
pub mod recover;
pub mod resolve;
pub mod rule;
pub mod show;
pub mod start;
pub mod status;
pub mod validate;
pub mod wait;
pub mod witness;

mod blocking;
mod input;
mod projection;
mod selected;
mod settings;
mod signs;

use std::time::SystemTime;

use crate::{
    base::{Error, Next, Result, Timestamp, Token},
    protocol::plan::Position,
};
pub use selected::{Target, Writing};

/// What an operation has to say when it succeeds.
pub struct Reply<T> {
    pub body: T,
    pub next: Option<Next>,
    /// Where a plan run stands now.
    pub position: Option<Position>,
    pub warnings: Vec<String>,
}

impl<T> Reply<T> {
    pub fn plain(body: T) -> Self {
        Self { body, next: None, position: None, warnings: Vec::new() }
    }
}

fn now() -> Timestamp {
    SystemTime::now().into()
}

fn random() -> Result<[u8; 8]> {
    let bytes = getrandom::u64().map(u64::to_be_bytes);
    bytes.map_err(|cause| Error::new(Token::IoFailed, format!("the system gives no random numbers: {cause}")))
}
