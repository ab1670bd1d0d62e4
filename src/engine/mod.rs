//! The life of a turn, for every protocol: start, dispatch, attest, validate or lose, rule, end.
//!
//! Each step is a function that looks at a [`Context`] and adds what it decides to a draft. [`record`] commits the draft.

pub mod activity;

pub mod attest;
pub mod blocks;
pub mod checkout;
mod context;
pub mod dispatch;
pub mod end;
mod failures;
pub mod frame;
pub mod ignored_files;
pub mod integrate;
pub mod lanes;
pub mod lost;
pub mod obstacles;
pub mod receipts;
mod record;
pub mod reviewers;
pub mod rule;
pub mod scratch;
pub mod standalone;
pub mod start;
pub mod sync;
pub mod test_question;
#[cfg(test)]
mod tests;
pub mod toolchains;
pub mod validate;
pub mod whose;
pub mod writes;

pub use activity::next;
pub use context::{Context, Target, Writing, nothing_here};
pub use record::{Gated, Stop, dry_run, record, record_locked};
