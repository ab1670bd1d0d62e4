//! The kinds of text that a policy file holds. Each is checked as it is read, so that a fault has a line.

use std::{fmt, marker::PhantomData};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{
    base::{RepoPath, text},
    git::{FRAMES, Pathspecs},
    parse::credentials,
};

/// What is wrong with text that has a character which its author cannot see, or did not type.
pub fn unseen_character(given: &str) -> Option<String> {
    if given.contains(char::REPLACEMENT_CHARACTER) {
        return Some("has bytes that are not UTF-8; save the file as UTF-8".into());
    }
    let is_unseen = |c: &char| c.is_whitespace() && !c.is_ascii() || ['\u{200b}', '\u{feff}'].contains(c);
    let found = given.chars().find(is_unseen)?;
    Some(format!("has an odd space (U+{:04X}); type it again with plain ones", u32::from(found)))
}

/// Text that would silently name no file.
fn check_spelling(path: &str) -> Result<(), String> {
    if let Some(why) = unseen_character(path) {
        return Err(format!("`{path}` {why}"));
    }
    if path.trim() != path {
        return Err(format!("`{path}` begins or ends with a blank"));
    }
    if path.contains(", ") {
        return Err(format!("`{path}` looks like several paths; give each its own quotes"));
    }
    Ok(())
}

/// An exemption's author, who must be somebody.
pub fn author<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let name = String::deserialize(input)?;
    if name.trim().is_empty() { Err(de::Error::custom("an author cannot be empty")) } else { Ok(name) }
}

/// A shell command on one line.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(try_from = "String")]
pub struct CommandText(pub String);

impl TryFrom<String> for CommandText {
    type Error = String;

    fn try_from(command: String) -> Result<Self, Self::Error> {
        if command.trim().is_empty() || command.contains(|c| text::is_unsafe(c) && c != '\t') {
            return Err("a command must be one line that is not empty".into());
        }
        if !credentials::find(&command).is_empty() {
            return Err("this command seems to hold a credential, and commands are stored in the ledger".into());
        }
        if let Some(why) = unseen_character(&command) {
            return Err(format!("this command {why}"));
        }
        Ok(Self(command))
    }
}

/// A git pathspec, relative to the repository's root.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(try_from = "String")]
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
        check_spelling(&pattern)?;
        check_dialect(&pattern)?;
        Pathspecs::new(std::slice::from_ref(&pattern)).map_err(|cause| cause.to_string())?;
        Ok(Self(pattern))
    }
}

/// Forms from Windows, shells and `.gitignore`, with which git matches less than they seem to say.
fn check_dialect(pattern: &str) -> Result<(), String> {
    if pattern.starts_with(":(") {
        return Ok(());
    }
    // In TOML, the `\t` of `src\tests` is a tab.
    let has_backslash = pattern.split('\\').skip(1).any(|rest| !rest.starts_with(['[', ']']));
    let has_choices = pattern.split_once('{').is_some_and(|(_, rest)| rest.contains(',') && rest.contains('}'));
    let advice = if has_backslash || pattern.contains(text::is_unsafe) {
        "write `/` between folders, and no backslash"
    } else if has_choices {
        "it has no `{a,b}`; list each pattern"
    } else if pattern.contains("**/") {
        "`**/` needs at least one folder. Write `*`, which crosses folders, or begin with `:(glob)`"
    } else {
        return Ok(());
    };
    Err(format!("`{}` is a git pathspec, so {advice}", text::printable(pattern).replace('\t', "\\t")))
}

impl Pattern {
    pub fn texts(patterns: &[Self]) -> Vec<String> {
        patterns.iter().map(|pattern| pattern.0.clone()).collect()
    }
}

/// One file or folder, relative to the repository's root.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(try_from = "String")]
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
        check_spelling(&given)?;
        Ok(Self(RepoPath::new(parts.join("/"))))
    }
}

impl InnerPath {
    pub fn paths(entries: &[Self]) -> Vec<RepoPath> {
        entries.iter().map(|entry| entry.0.clone()).collect()
    }
}

/// Checks a string while it is being read. Serde's `try_from` does so afterwards, and a fault then has its list's line.
struct Checked<T>(PhantomData<T>);

impl<T: TryFrom<String, Error = String>> de::Visitor<'_> for Checked<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, given: &str) -> Result<T, E> {
        T::try_from(given.to_owned()).map_err(E::custom)
    }
}

macro_rules! read_checked {
    ($($kind:ty),*) => {$(
        impl<'de> Deserialize<'de> for $kind {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                input.deserialize_str(Checked(PhantomData))
            }
        }
    )*};
}

read_checked!(CommandText, Pattern, InnerPath);
