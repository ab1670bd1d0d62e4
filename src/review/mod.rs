//! Whether a change is reviewed, and whether a check has passed.
//!
//! `approval` judges one review, `chain` adds reviews up, and [`coverage`] gives each commit of a range its basis.
//! `verify`, `status`, `report`, `blame` and `review` all take their answer from there. `verify` then asks for more
//! than a review: the checks, answers on changed tests, and a person where the policy says so.

mod approval;
mod authorship;
pub mod base;
mod base_tests;
mod branch;
mod chain;
mod check;
mod coverage;
mod covered;
mod evidence;
pub mod fingerprint;
mod graph;
mod history;
pub mod landed;
pub mod neighbours;
mod origin;
mod own_changes;
pub mod person;
pub mod rejections;
pub mod remainder;
mod requirements;
mod revert;
mod trail;
mod unreviewed;
mod unseen;
mod verdict;
pub mod work_range;

pub use approval::{Approval, Overruled};
pub use base_tests::{BaseRun, BaseRuns};
pub use branch::{Assessment, CommitRange};
pub use check::{CheckResult, CheckStatus, check_status, ran_and_failed, run_passed, unmet_checks};
pub use coverage::{RangeCoverage, coverage};
pub use covered::{Basis, Covered};
pub use history::Review;
pub use origin::{Origin, Tracer};
pub use requirements::{RangeChanges, Requirements};
pub use trail::Trail;
pub use verdict::{LatestVerdict, coverage_after};
