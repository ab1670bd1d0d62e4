//! What people and models read: briefs, summaries, reports and figures.

pub mod approval;
pub mod attention;
pub mod board;
pub mod brief;
pub mod crew;
pub mod html;
pub mod markdown;
pub mod metrics;
pub mod progress;
mod reply;
pub mod report;
pub mod resume;
pub mod sarif;
pub mod status;
pub mod succession;
pub mod timeline;
mod tone;
pub mod words;

pub use reply::{Envelope, Reply};
