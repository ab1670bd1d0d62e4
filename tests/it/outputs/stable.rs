//! Makes output the same on every run, on every machine and under either hash.

use regex_lite::{Captures, Regex};
use serde_json::Value;

use crate::support::Repo;

/// A JSON value that is longer than this is broken over several lines.
const WIDTH: usize = 150;

/// What differs from run to run and needs no name of its own, with what stands in for it.
const FILTERS: &[(&str, &str)] = &[
    (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?(\.\d+)?Z?", "<time>"),
    (r#"("\w*(Ms|Seconds)": ?)\d+"#, "$1<number>"),
    (r"\b(\d+m )?\d+(\.\d+)? ?(ms|s)\b", "<duration>"),
    // A column is as wide as its longest duration.
    (" {2,}<duration> +", "  <duration>  "),
];

/// Replaces paths, times, ids and hashes. A commit is named by its subject, and so is its tree.
pub fn text(repo: &Repo, raw: &str) -> String {
    let mut text = raw.replace(repo.home().to_str().unwrap(), "<home>").replace(env!("CARGO_PKG_VERSION"), "<version>");

    let ids = repo.sh("git log --reverse --format='%(trailers:key=Delta-Delegation,valueonly)' refs/delta/ledger");
    let mut ids = Vec::from_iter(ids.split_whitespace());
    ids.dedup();
    for (number, id) in (1..).zip(ids) {
        text = number_tickets(&text, id, number).replace(id, &format!("<id-{number}>"));
        text = replace(&text, &format!(r"\b{}\b", &id[..6]), &format!("<id-{number}:6>"));
    }
    text = name_hashes(repo, &text);
    for (pattern, stand_in) in FILTERS {
        text = replace(&text, pattern, stand_in);
    }
    text
}

fn replace(text: &str, pattern: &str, stand_in: &str) -> String {
    Regex::new(pattern).unwrap().replace_all(text, stand_in).into_owned()
}

/// Numbers the tickets of one delegation in the order in which they appear.
fn number_tickets(text: &str, id: &str, delegation: usize) -> String {
    let ticket = Regex::new(&format!("{}-[0-9a-f]{{8}}", &id[..6])).unwrap();
    let (mut text, mut number) = (text.to_owned(), 0);
    while let Some(found) = ticket.find(&text) {
        number += 1;
        text = text.replace(found.as_str(), &format!("<ticket-{delegation}.{number}>"));
    }
    text
}

fn name_hashes(repo: &Repo, text: &str) -> String {
    // The reflogs hold the commits that were amended or reverted.
    let log =
        repo.sh("git log --topo-order --reverse --format='%H %s%n%T tree of %s' --branches $(git log -g --format=%H)");
    let names = Vec::from_iter(log.lines().map(|line| line.split_once(' ').unwrap()));
    let name = |found: &Captures| {
        let hash = &found[0];
        match names.iter().find(|(full, _)| full.starts_with(hash)) {
            Some((full, name)) if *full == hash => format!("<{name}>"),
            Some((_, name)) => format!("<{name}:{}>", hash.len()),
            None => "<hash>".into(),
        }
    };
    Regex::new(r"\b[0-9a-f]{7,}\b").unwrap().replace_all(text, name).into_owned()
}

/// JSON with its keys sorted, since their order promises nothing.
pub fn json(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    format!("{}\n", lay_out(&value, ""))
}

fn lay_out(value: &Value, indent: &str) -> String {
    let inner = format!("{indent}  ");
    let (open, items, close) = match value {
        Value::Object(map) if width(value) > WIDTH => {
            ('{', Vec::from_iter(map.iter().map(|(key, item)| format!("{key:?}: {}", lay_out(item, &inner)))), '}')
        }
        Value::Array(list) if width(value) > WIDTH => {
            ('[', Vec::from_iter(list.iter().map(|item| lay_out(item, &inner))), ']')
        }
        _ => return value.to_string(),
    };
    format!("{open}\n{inner}{}\n{indent}{close}", items.join(&format!(",\n{inner}")))
}

/// Roughly how long a value prints. A path, a hash or a number counts as one word, so its length moves no line break.
fn width(value: &Value) -> usize {
    match value {
        Value::Object(map) => map.iter().map(|(key, item)| key.len() + 4 + width(item)).sum(),
        Value::Array(list) => list.iter().map(|item| 1 + width(item)).sum(),
        Value::String(text) => 8 * text.split(' ').count(),
        _ => 4,
    }
}
