//! The record: events as commits on one ref, its projections (the notes and the frames), and its way between clones.

mod audit;
mod commits;
mod describe;
mod frame;
mod index;
mod join;
mod layout;
pub mod notes;
mod pins;
mod queue;
mod read;
mod remote;
mod scan;
mod sync;
mod tip;
mod write;

pub use describe::{delegation_of, describe, excused_in};
pub use frame::{Found, Frame, Stops};
pub use index::Key;
pub use join::{Findings, Joined, join};
pub use layout::{FINGERPRINT, LEDGER_REF, LOCAL_REFS, NOTES_REF, Place, json_line, version_of};
pub use pins::Pins;
pub use queue::{Queue, lock};
pub use read::Ledger;
pub use remote::{Remote, SharedRefs};
pub use sync::{Exchange, SyncOptions};
pub use tip::{accept_rewind, move_refs};
pub use write::{Draft, Transaction};
