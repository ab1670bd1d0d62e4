//! The shape of `.git-delta.toml`. The doc lines here are also the descriptions in its JSON Schema.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml_edit::{Document, TomlError};

use super::values::{CommandText, InnerPath, Pattern, author, unseen_character};
use crate::{
    base::text::one_line,
    parse::{Fault, NO_BREAK_SPACES, data::line_at},
};

/// The policy of `git delta`: what a change needs before `verify` passes it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct PolicyFile {
    /// If false, `verify` prints what would fail and exits 0.
    pub enforce: bool,
    pub checks: Checks,
    pub worktree: Worktree,
    pub review: Review,
    /// For each file, the last entry that matches decides.
    pub path: Vec<PathRule>,
    pub exempt: Vec<Exemption>,
}

impl Default for PolicyFile {
    fn default() -> Self {
        Self {
            enforce: true,
            checks: Checks::default(),
            worktree: Worktree::default(),
            review: Review::default(),
            path: Vec::new(),
            exempt: Vec::new(),
        }
    }
}

/// What must pass, and which files are its tests.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Checks {
    /// The default `--check` of every start. `verify` requires them wherever it relies on an agent's review.
    pub commands: Vec<CommandText>,
    /// The test files. A change to one needs a run of each command under the base's tests.
    pub tests: Vec<Pattern>,
    pub weakened: Weakened,
}

/// Who must answer for base tests that now fail.
#[derive(Clone, Copy, PartialEq, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Weakened {
    #[default]
    Reviewer,
    Person,
}

/// What each checkout that the tool makes is given.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Worktree {
    /// Ignored files and folders to copy.
    pub copy: Vec<InnerPath>,
    /// Ignored files and folders to share through a symlink.
    pub link: Vec<InnerPath>,
    /// The command that a role runs first in such a checkout.
    pub setup: Option<CommandText>,
}

/// Who reviews.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Review {
    /// How many independent reviewers a change needs.
    pub reviewers: u8,
    /// Commands whose exact output needs no review.
    pub generators: Vec<CommandText>,
    /// A tracked list of SSH keys, in git's allowed-signers format. A person's approval must be signed by one.
    pub signers: Option<InnerPath>,
}

impl Default for Review {
    fn default() -> Self {
        Self { reviewers: 1, generators: Vec::new(), signers: None }
    }
}

/// What some paths need.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PathRule {
    #[serde(rename = "match")]
    pub patterns: Vec<Pattern>,
    /// How many independent reviewers they need.
    pub reviewers: Option<u8>,
    /// Whether a person must approve a change to them.
    #[serde(default)]
    pub person: bool,
}

/// A commit by this author that touches only these paths needs no review.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Exemption {
    #[serde(deserialize_with = "author")]
    pub author: String,
    pub paths: Vec<Pattern>,
}

impl PolicyFile {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let text = &text.replace(NO_BREAK_SPACES, " ");
        check_shape(&Document::parse(text.as_str()).map_err(|error| syntax_fault(text, &error))?)?;
        toml_edit::de::from_str(text).map_err(|error| fault(text, error.span(), &in_plain_words(error.message())))
    }

    pub fn schema() -> schemars::Schema {
        schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Self>()
    }
}

/// A file that ends too early has its fault on its last line.
fn fault(text: &str, span: Option<Range<usize>>, message: &str) -> Fault {
    let line = span.map(|span| line_at(text, span.start).min(text.lines().count()));
    Fault { line, message: one_line(&message.trim().replace('\n', "; "), 400) }
}

/// Text that was pasted from a document or a chat has characters that only look right.
fn syntax_fault(text: &str, error: &TomlError) -> Fault {
    let mut fault = fault(text, error.span(), error.message());
    let line = fault.line.and_then(|number| text.lines().nth(number.saturating_sub(1))).unwrap_or_default();
    let code = line.split('#').next().unwrap_or_default();
    if code.contains(['“', '”', '„', '‘', '’']) {
        fault.message = "this line has curly quotes; write straight ones (\")".into();
    } else if code.starts_with("```") {
        fault.message = "this line is a Markdown fence; take it out".into();
    } else if let Some(why) = unseen_character(code) {
        fault.message = format!("this line {why}");
    }
    fault
}

/// Serde would take a list for a table, and a table for a word.
fn check_shape(document: &Document<&str>) -> Result<(), Fault> {
    if let Some(choice) = document.get("checks").and_then(|checks| checks.get("weakened")).filter(|it| !it.is_str()) {
        return Err(fault(document.raw(), choice.span(), "`weakened` must be \"reviewer\" or \"person\""));
    }
    for (key, item) in document.iter() {
        let (is_right, header) = match key {
            "checks" | "worktree" | "review" => (item.is_table_like(), format!("[{key}]")),
            "path" | "exempt" => {
                let is_inline = item.as_array().is_some_and(|list| list.iter().all(|entry| entry.is_inline_table()));
                (item.is_array_of_tables() || is_inline, format!("[[{key}]]"))
            }
            _ => continue,
        };
        if !is_right {
            let span = document.key(key).and_then(|key| key.span());
            return Err(fault(document.raw(), span, &format!("`{key}` must be a table that begins with {header}")));
        }
    }
    Ok(())
}

/// Serde's message, without Rust's names for types, and with a guess at what was meant.
fn in_plain_words(message: &str) -> String {
    let plain = message
        .trim()
        .replace("expected a sequence", "expected a list, in square brackets")
        .replace("invalid type: sequence", "invalid type: list")
        .replace("expected a boolean", "expected true or false, with no quotes")
        .replace("expected u8", "expected a whole number from 0 to 255");
    // Serde quotes the unknown key or value first, and then each known one.
    let mut quoted = message.strip_prefix("unknown ").unwrap_or_default().split('`').skip(1).step_by(2);
    let Some(unknown) = quoted.next().map(str::to_lowercase) else { return plain };
    let nearest = quoted.min_by_key(|known| strsim::damerau_levenshtein(&unknown, known)).unwrap_or_default();
    match place_of(&unknown) {
        Some(place) if message.starts_with("unknown field") && strsim::damerau_levenshtein(&unknown, nearest) > 1 => {
            format!("{plain}. `{unknown}` belongs {place}")
        }
        _ => format!("{plain}. Did you mean `{nearest}`?"),
    }
}

/// Where a key that the policy knows must stand.
fn place_of(key: &str) -> Option<&'static str> {
    let places = [
        ("", "at the top, before the first table"),
        ("/definitions/Checks", "under [checks]"),
        ("/definitions/Worktree", "under [worktree]"),
        ("/definitions/Review", "under [review]"),
        ("/definitions/PathRule", "under [[path]]"),
        ("/definitions/Exemption", "under [[exempt]]"),
    ];
    let schema = PolicyFile::schema().to_value();
    let has_key = |table: &str| schema.pointer(table).is_some_and(|table| table["properties"].get(key).is_some());
    places.into_iter().find(|(table, _)| has_key(table)).map(|(_, place)| place)
}

/// The line of the value at `table.key`, or of the item at `index` in that list.
pub fn line_of(text: &str, table: &str, key: &str, index: usize) -> Option<usize> {
    let text = &text.replace(NO_BREAK_SPACES, " ");
    let document = Document::parse(text).ok()?;
    let value = document.get(table)?.get(key)?;
    Some(line_at(text, value.get(index).unwrap_or(value).span()?.start))
}

/// The signers file that a policy names, however broken the rest of it is.
pub fn signers_named_in(text: &str) -> Option<InnerPath> {
    let text = text.replace(NO_BREAK_SPACES, " ");
    let mut lines = text.lines().filter_map(|line| Document::parse(line).ok());
    let named =
        lines.find_map(|line| Some(line.get("review").unwrap_or(line.as_item()).get("signers")?.as_str()?.to_owned()));
    named?.try_into().ok()
}

#[test]
fn the_shipped_schema_is_the_programs() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/git-delta.schema.json");
    let expected = format!("{:#}\n", PolicyFile::schema().as_value());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(file, &expected).expect("the schema can be written");
    }
    let stored = std::fs::read_to_string(file).unwrap_or_default();
    assert!(stored.lines().eq(expected.lines()), "{file} is out of date; run `UPDATE_DOCS=1 cargo test --lib`");
}
