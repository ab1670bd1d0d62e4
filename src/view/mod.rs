//! What people and models read: briefs, and summaries of a delegation.

pub mod brief;
pub mod crew;
pub mod progress;
pub mod resume;
pub mod status;
