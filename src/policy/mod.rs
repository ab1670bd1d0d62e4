//! The rules that people set: `delta.*` settings for one clone, and the policy file for everybody.

mod file;
mod guard_files;
mod in_force;
mod paths;
mod settings;
mod test_files;
mod values;

pub use file::{PolicyFile, Weakened};
pub use guard_files::GuardFiles;
pub use in_force::{FILE_NAME, Policy, Signers};
pub use paths::PathRules;
pub use settings::*;
pub use test_files::TestFiles;
pub use values::CommandText;
