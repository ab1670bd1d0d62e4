//! The shape of `.git-delta.toml`. The doc lines here are also the descriptions in its JSON Schema.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{CommandText, InnerPath, Pattern};
use crate::parse::{Fault, data::line_at};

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
#[serde(deny_unknown_fields, default, expecting = "a table that begins with [checks]")]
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
#[serde(deny_unknown_fields, default, expecting = "a table that begins with [worktree]")]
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
#[serde(deny_unknown_fields, default, expecting = "a table that begins with [review]")]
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
#[serde(deny_unknown_fields, expecting = "a table that begins with [[path]]")]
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
#[serde(deny_unknown_fields, expecting = "a table that begins with [[exempt]]")]
pub struct Exemption {
    pub author: String,
    pub paths: Vec<Pattern>,
}

impl PolicyFile {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        toml_edit::de::from_str(text).map_err(|error| {
            let mut message = error.message().trim().replace('\n', "; ");
            if let Some(nearest) = nearest_word(&message) {
                message += &format!(". Did you mean `{nearest}`?");
            }
            Fault { line: error.span().map(|span| line_at(text, span.start)), message }
        })
    }

    pub fn schema() -> schemars::Schema {
        schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Self>()
    }

    /// The keys that are set, and that no command acts on.
    pub fn unapplied_keys(&self) -> Vec<&'static str> {
        let counts_reviewers = self.review.reviewers != 1 || self.path.iter().any(|it| it.reviewers.unwrap_or(1) != 1);
        let keys = [
            ("reviewers", counts_reviewers),
            ("generators", !self.review.generators.is_empty()),
            ("[[exempt]]", !self.exempt.is_empty()),
        ];
        keys.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| key).collect()
    }
}

/// Serde quotes the unknown key or value first, and then each known one.
fn nearest_word(message: &str) -> Option<&str> {
    let mut quoted = message.strip_prefix("unknown ")?.split('`').skip(1).step_by(2);
    let unknown = quoted.next()?.to_lowercase();
    quoted.min_by_key(|known| strsim::damerau_levenshtein(&unknown, known))
}

/// The line of the value at `table.key`, or of the item at `index` in that list.
pub fn line_of(text: &str, table: &str, key: &str, index: usize) -> Option<usize> {
    let document = toml_edit::Document::parse(text).ok()?;
    let value = document.get(table)?.get(key)?;
    Some(line_at(text, value.get(index).unwrap_or(value).span()?.start))
}

/// The signers file that a policy names, however broken the rest of it is.
pub fn signers_named_in(text: &str) -> Option<InnerPath> {
    let mut lines = text.lines().filter_map(|line| toml_edit::Document::parse(line).ok());
    let named =
        lines.find_map(|line| Some(line.get("review").unwrap_or(line.as_item()).get("signers")?.as_str()?.to_owned()));
    named?.try_into().ok()
}
