//! The one place that says whether a change is reviewed, and whether a check has passed.
//!
//! `verify`, `status`, `report`, `blame` and the engine all ask here, so they cannot disagree. [`coverage`] finds the
//! reviews of each commit, `approval` says which of those count, and [`check_status`] judges a check.

mod approval;
mod authorship;
pub mod base;
mod base_tests;
mod branch;
mod check;
mod coverage;
pub mod fingerprint;
mod graph;
mod history;
mod origin;
pub mod person;
pub mod rejections;
mod requirements;
mod verdict;

pub use approval::{Approval, Overruled};
pub use base_tests::{BaseRun, BaseRuns};
pub use branch::{Assessment, CommitRange};
pub use check::{CheckResult, CheckStatus, check_status, run_passed, unmet_checks};
pub use coverage::{Covered, RangeCoverage, coverage};
pub use history::Review;
pub use origin::{Origin, Tracer};
pub use requirements::{RangeChanges, Requirements};
pub use verdict::{LatestVerdict, coverage_after};
