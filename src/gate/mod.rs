//! The checks: what a role really changed, what it handed in, and what may be pushed.

pub mod base;
pub mod coverage;
mod drift;
mod manifest;
mod offence;
mod prints;
pub mod push;
pub mod receive;
pub mod submission;
mod traces;
pub mod write;

pub use drift::Drift;
pub use offence::{Offence, Record};
pub use prints::{Reviewed, fingerprint};
pub use traces::redeliveries;
