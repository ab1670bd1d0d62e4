//! The record: events as commits on one ref, and its projections, the notes and the frames.

mod describe;
mod frame;
mod layout;
mod notes;
mod pins;
mod read;
mod write;

pub use describe::describe;
pub use frame::{Found, Frame, Stops};
pub use layout::{Key, LEDGER_REF, LOCAL_REFS, NOTES_REF, Place};
pub use pins::Pins;
pub use read::Ledger;
pub use write::{Draft, Transaction};
