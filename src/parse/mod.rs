//! Readers for what people and models write, and the fingerprint of a change. No I/O.

pub mod balance;
pub mod capability;
mod citation;
pub mod credentials;
pub mod data;
mod encoding;
pub mod envelope;
mod fields;
pub mod fingerprint;
pub mod line_diff;
mod lines;
pub mod location;
pub mod manifest;
pub mod models;
pub mod pathspec;
pub mod plan;
pub mod schema;
pub mod settings;
pub mod test_answer;

pub use citation::{Citation, citations};
pub use encoding::{NO_BREAK_SPACES, decode, plain_spaces};
pub use fields::{Document, Label, answer, is_placeholder, split_label, without_bullet, words};
pub use lines::{Kind, Line};

pub const MIB: u64 = 1 << 20;
/// For a report, and for JSON or YAML input.
pub const MAX_REPORT_BYTES: u64 = MIB;
pub const MAX_ARTIFACT_BYTES: u64 = 16 * MIB;
pub const MAX_ARTIFACTS: usize = 256;

/// One thing that is wrong with a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub line: Option<usize>,
    pub message: String,
}

impl Fault {
    pub fn new(message: impl Into<String>) -> Self {
        Self { line: None, message: message.into() }
    }

    pub fn at(line: usize, message: impl Into<String>) -> Self {
        Self { line: Some(line), message: message.into() }
    }

    pub fn in_file(&self, file: impl std::fmt::Display) -> String {
        match self.line {
            Some(line) => format!("{file}:{line}: {}", self.message),
            None => format!("{file}: {}", self.message),
        }
    }
}

/// One line for each fault, up to a number that someone can act on.
pub fn fault_list(lines: impl IntoIterator<Item = String>) -> String {
    const SHOWN: usize = 50;
    let mut lines = lines.into_iter();
    let mut shown: Vec<_> = lines.by_ref().take(SHOWN).collect();
    let more = lines.count();
    if more > 0 {
        shown.push(format!("and {more} more"));
    }
    shown.join("\n")
}
