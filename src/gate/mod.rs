//! The checks: what a turn really changed, what it handed in, and what may be pushed.

pub mod around;
mod drift;
pub mod manifest;
pub mod push;
pub mod receive;
mod stray;
mod submission;
mod traces;
pub mod write;

pub use drift::Drift;
pub use stray::{StrayChange, ViolationFile};
pub use submission::Submission;
pub use traces::redeliveries;
