//! Installing the program in a clone, checking that installation, and tidying up.

mod ci;
pub mod doctor;
pub mod host;
pub mod init;
pub mod man;
pub mod presets;
pub mod prune;

/// `doctor` sets this to see that a hook gets here. It can only make a hook refuse.
pub const PROBE: &str = "GIT_DELTA_PROBE";
