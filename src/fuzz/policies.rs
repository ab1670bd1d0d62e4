//! The policy file, and the JSON Schema that an editor holds it to.

use std::sync::LazyLock;

use jsonschema::Validator;
use serde_json::{Value, json};

use super::{Reading, Target, assert_same_however_saved, assert_well_refused, listed};
use crate::{
    parse::{NO_BREAK_SPACES, decode},
    policy::PolicyFile,
};

pub(super) const TARGET: Target = Target { name: "policies", seeds, dictionary: DICTIONARY, read, check };

#[test]
fn properties() {
    TARGET.quick_run(3_000);
}

const SEEDS: [&str; 3] = [
    "enforce = false\n\n[checks]\ncommands = [\"make test\"]\ntests = [\"tests\", \":!*.md\"]\nweakened = \"person\"\n\n\
     [worktree]\ncopy = [\".env\"]\nlink = [\"node_modules\"]\nsetup = \"uv sync\"\n",
    "[review]\nreviewers = 2 # why\ngenerators = ['fmt .']\nsigners = \"keys\"\n\n[[path]]\nmatch = [\n  \"src\",\n]\n\
     reviewers = 0\nperson = true\n\n[[exempt]]\nauthor = \"bot\"\npaths = [\"uv.lock\"]\n",
    "checks.commands = [\"a\"]\npath = [{ match = [\"a\"], person = true }]\n",
];

#[rustfmt::skip]
const DICTIONARY: &[&str] = &[
    "[checks]", "[[checks]]", "[path]", "[[path]]", "checks = []", "path = [[[\"a\"], 1]]", "enforce", "match", "=", "]",
    "[]", "{}", "{ person = {} }", "true", "256", "1.5", "'", "“", "\"\"\"", "\\n", "\\u001b", "..", "/", ":(", ":(glob)", "!",
];

static SCHEMA: LazyLock<Validator> =
    LazyLock::new(|| jsonschema::validator_for(PolicyFile::schema().as_value()).expect("our schema is one"));

fn seeds() -> Vec<Vec<u8>> {
    SEEDS.map(Vec::from).into()
}

fn read(bytes: &[u8]) -> Reading {
    PolicyFile::parse(&decode(bytes)).map(|file| json!(file).to_string()).map_err(|fault| listed(&[fault]))
}

fn check(bytes: &[u8]) {
    let text = decode(bytes).replace(NO_BREAK_SPACES, " ");
    if let Err(fault) = PolicyFile::parse(&text) {
        return assert_well_refused(&[fault], &text);
    }
    let written: Value = toml_edit::de::from_str(&text).expect("a policy is TOML");
    assert!(SCHEMA.is_valid(&written), "the schema refuses {written}");
    // Blanks at the end of a line are part of a string that goes on.
    if !text.contains("\"\"\"") && !text.contains("'''") {
        assert_same_however_saved(bytes, read);
    }
}
