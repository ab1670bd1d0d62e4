//! The kinds of text that a policy file holds. Each is checked as it is read, so that a fault has a line.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{RepoPath, text},
    git::{FRAMES, Pathspecs},
    parse::credentials,
};

/// A shell command on one line.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct CommandText(pub String);

impl TryFrom<String> for CommandText {
    type Error = &'static str;

    fn try_from(command: String) -> Result<Self, Self::Error> {
        if command.trim().is_empty() || command.contains(|c| text::is_unsafe(c) && c != '\t') {
            return Err("a command must be one line that is not empty");
        }
        if !credentials::find(&command).is_empty() {
            return Err("this command seems to hold a credential, and commands are stored in the ledger");
        }
        Ok(Self(command))
    }
}

/// A git pathspec, relative to the repository's root.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Pattern(pub String);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        if pattern.trim().is_empty() {
            return Err("a pattern cannot be empty".into());
        }
        if pattern.starts_with('/') {
            return Err(format!("`{pattern}` is a git pathspec, relative to the root, so leave out its first slash"));
        }
        // It would match nothing, and so leave out what its author thinks that it does.
        if let Some(rest) = pattern.strip_prefix('!') {
            return Err(format!("`{pattern}` is a git pathspec, so write `:!{rest}` to leave paths out"));
        }
        Pathspecs::new(std::slice::from_ref(&pattern)).map_err(|cause| cause.to_string())?;
        Ok(Self(pattern))
    }
}

impl Pattern {
    pub fn texts(patterns: &[Self]) -> Vec<String> {
        patterns.iter().map(|pattern| pattern.0.clone()).collect()
    }
}

/// One file or folder, relative to the repository's root.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct InnerPath(#[schemars(with = "String")] pub RepoPath);

impl TryFrom<String> for InnerPath {
    type Error = String;

    fn try_from(given: String) -> Result<Self, String> {
        let parts: Vec<&str> = given.split('/').filter(|part| !["", "."].contains(part)).collect();
        if given.starts_with(['/', '~']) || given.contains([':', '\\']) || parts.contains(&"..") {
            return Err(format!("`{given}` leaves the repository; give a path from its root, with no `..`"));
        }
        if parts.is_empty() || given.contains(['*', '?']) || given.contains(text::is_unsafe) {
            return Err(format!("`{}` must name one file or folder, and is no pattern", text::one_line(&given, 80)));
        }
        if parts.iter().any(|part| part.eq_ignore_ascii_case(".git") || part.eq_ignore_ascii_case(FRAMES)) {
            return Err(format!("`{given}` belongs to git or to this tool"));
        }
        Ok(Self(RepoPath::new(parts.join("/"))))
    }
}

impl InnerPath {
    pub fn paths(entries: &[Self]) -> Vec<RepoPath> {
        entries.iter().map(|entry| entry.0.clone()).collect()
    }
}
