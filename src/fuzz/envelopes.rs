//! What a crew's member hands in: an envelope, or JSON or YAML for a schema.

use serde_json::{Value, json};

use super::{Reading, Target, assert_safe, assert_same_however_saved, assert_well_refused, listed};
use crate::parse::{
    data, decode,
    envelope::{Envelope, Status},
};

pub(super) const TARGET: Target = Target { name: "envelopes", seeds, dictionary: DICTIONARY, read, check };

#[test]
fn properties() {
    TARGET.quick_run(4_000);
}

const SEEDS: [&str; 6] = [
    "A long story.\n\n<RESULT>\nstatus: done\nchanged: [a.rs, `b c.rs`]\nverified: [\"cargo test\"]\ndecision: []\n\
     remaining: none\n</RESULT>\n",
    "I use <RESULT> and </RESULT>.\n```\n<result>\n**Status:** BLOCKED\nchanged:\n  - a.rs\n  - b.rs\n\
     decision: cache it (for now,\n  at least)\n</result>\n```\nBye.\n",
    "<RESULT>status: needs_context</RESULT>\n",
    "{\"found\": [1, -2.5e3, \"x // y\", \"\\\"/*\"], \"more\": {\"é\": null, \"sure\": true}}\n",
    "```json\n// why\n[1, /* two */ {\"a\": 2,},]\n```\n",
    "# YAML\nfound: &all\n  - {a: 'one'}\n  - |\n    two\nagain: *all\n",
];

#[rustfmt::skip]
const DICTIONARY: &[&str] = &[
    "<RESULT>", "</RESULT>", "<RESULT>status: done</RESULT>", "status: ", "done", "blocked", "changed: ", "verified: ",
    "decision: ", "remaining: ", "none", "<path>", " | ", "]", ")", "'", "{", "}", "{\"a\":", "//", "/*", "*/", "```", "&a ",
    "*a", "<<: ", "? ", "!!binary ", "---", "\\u0000", "1e999",
];

fn seeds() -> Vec<Vec<u8>> {
    SEEDS.map(Vec::from).into()
}

fn read_envelope(bytes: &[u8]) -> Reading {
    Envelope::find(&decode(bytes)).map(|envelope| format!("{envelope:?}")).map_err(|faults| listed(&faults))
}

fn read(bytes: &[u8]) -> Reading {
    read_envelope(bytes).or_else(|no_envelope| match data::parse::<Value>(bytes) {
        Ok(value) if value.is_object() || value.is_array() => Ok(format!("data {:?}", value.is_object())),
        Ok(_) => Err(no_envelope),
        Err(fault) => Err(no_envelope + &listed(&[fault])),
    })
}

fn check(bytes: &[u8]) {
    check_data(bytes);
    assert_same_however_saved(bytes, read_envelope);
    let text = decode(bytes);
    let envelope = match Envelope::find(&text) {
        Ok(envelope) => envelope,
        Err(faults) => return assert_well_refused(&faults, &text),
    };
    assert!(text.to_lowercase().contains(&envelope.status.to_string()));

    let other = if envelope.status == Status::Done { Status::Blocked } else { Status::Done };
    let other = format!("<RESULT>status: {other}</RESULT>");
    for both in [format!("{text}\n{other}"), format!("{other}\n{text}")] {
        assert!(Envelope::find(&both).is_err(), "one of two answers was chosen");
    }
    let chatty = format!("Here it is: İ\n```\n{text}\n```\nstatus: never mind");
    assert_eq!(Envelope::find(&chatty).as_ref(), Ok(&envelope), "the text around it counts");

    // A claim is checked against git path by path, so a list must survive the form that the brief asks for.
    let is_plain = |path: &&String| path.chars().all(|c| c.is_alphanumeric() || " ./,([".contains(c));
    let paths = Vec::from_iter(envelope.changed.iter().filter(is_plain).filter(|path| path.trim() == *path));
    let again = Envelope::find(&format!("<RESULT>\nstatus: done\nchanged: {}\n</RESULT>", json!(paths)));
    assert_eq!(json!(again.expect("it is well formed").changed), json!(paths));
}

/// serde_json is the oracle for strict JSON.
fn check_data(bytes: &[u8]) {
    let strict = serde_json::from_slice::<Value>(bytes).ok().filter(|value| value.is_object() || value.is_array());
    match (data::parse::<Value>(bytes), strict) {
        (Ok(ours), Some(theirs)) => assert!(is_same(&ours, &theirs), "{ours} is not {theirs}"),
        (Ok(ours), None) => assert!(depth(&ours) <= 64, "it is nested past the limit"),
        (Err(fault), theirs) => {
            assert_safe(&fault.message);
            assert!(theirs.is_none() || fault.message.contains("nested"), "strict JSON is refused: {fault:?}");
        }
    }
}

/// serde_json may round a fraction's last digits differently, and it keeps the sign of `-0`.
fn is_same(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| is_same(ours, theirs))
        }
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.keys().eq(theirs.keys()) && ours.iter().all(|(key, ours)| is_same(ours, &theirs[key]))
        }
        _ if theirs.is_f64() => ours.as_f64().map(|ours| ours as f32) == theirs.as_f64().map(|theirs| theirs as f32),
        _ => ours == theirs,
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(keys) => 1 + keys.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
