//! `doctor` reads every `delta.*` setting.

use crate::support::Repo;

/// Each key, a value that it takes and one that it does not.
const SETTINGS: [(&str, &str, &str); 11] = [
    ("delta.scratch", "out", ":(nonsense)out"),
    ("delta.hashAll", "true", "maybe"),
    ("delta.sandboxed", "false", "maybe"),
    ("delta.maxAttempts", "2", "0"),
    ("delta.turnTimeout", "10m", "soon"),
    ("delta.lockTimeout", "10s", "soon"),
    ("delta.syncTimeout", "10s", "soon"),
    ("delta.sign", "false", "maybe"),
    ("delta.signTimeout", "10s", "soon"),
    ("delta.remoteRef", "refs/heads/ledger", "not a ref"),
    ("delta.remote", "origin", "nowhere"),
];

/// Whether a problem that `doctor` finds names exactly this key, and not only a longer one.
fn is_named(repo: &Repo, key: &str) -> bool {
    let checkup = repo.delta("doctor").json();
    let problems = checkup["checks"].as_array().unwrap().iter().filter(|check| check["status"] == "problem");
    let text = String::from_iter(problems.map(|check| check.to_string()));
    text.match_indices(key).any(|(at, _)| !text[at + key.len()..].starts_with(char::is_alphabetic))
}

#[test]
fn doctor_names_each_bad_value() {
    let repo = Repo::new();
    repo.ok("init");
    let mut missed = Vec::new();
    for (key, _, bad) in SETTINGS {
        repo.sh(&format!("git config {key} '{bad}'"));
        if !is_named(&repo, key) {
            missed.push(key);
        }
        repo.sh(&format!("git config --unset {key}"));
    }
    assert!(missed.is_empty(), "doctor passes over {missed:?}");
}

#[test]
fn doctor_passes_good_values() {
    let repo = Repo::new();
    repo.ok("init");
    for (key, good, _) in SETTINGS {
        repo.sh(&format!("git config {key} '{good}'"));
    }
    repo.ok("doctor");
}
