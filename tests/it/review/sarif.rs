//! Findings as SARIF.

use serde_json::{Value, json};

use crate::{
    findings::{approval, finding, rejection},
    support::{Repo, evaluation},
};

fn results(repo: &Repo, options: &str) -> Vec<Value> {
    let log: Value = serde_json::from_str(&repo.sh(&format!("git delta report --format sarif {options}"))).unwrap();
    assert_eq!(log["version"], "2.1.0");
    let run = &log["runs"][0];
    let (rules, results) = (run["tool"]["driver"]["rules"].as_array().unwrap(), run["results"].as_array().unwrap());
    assert!(results.iter().all(|result| rules.iter().any(|rule| rule["id"] == result["ruleId"])));
    results.clone()
}

/// Its level, its file and its line.
fn summary(result: &Value) -> Value {
    let place = &result["locations"][0]["physicalLocation"];
    json!([result["level"], place["artifactLocation"]["uri"], place["region"]["startLine"]])
}

#[test]
fn a_finding_has_its_level_and_only_as_much_of_a_place_as_git_confirms() {
    let repo = Repo::new();
    let findings = [
        finding("Critical", "src/lib.txt:5", "see [this](0)"),
        finding("Important", "src/lib.txt:999", "past the end"),
        finding("Minor", "src/naïve%.txt:1", "an odd name"),
        finding("Minor", "src/missing.txt:1", "no such file"),
    ];
    let report = format!("{}FINDINGS:\n{}", evaluation("repair"), findings.concat());
    repo.follows_up("echo new > src/naïve%.txt && git add src && git commit -qm new", &report);
    let results = results(&repo, "");
    assert_eq!(
        Value::from_iter(results.iter().map(summary)),
        json!([
            ["error", "src/lib.txt", 5],
            ["warning", "src/lib.txt", null],
            ["note", "src/na%C3%AFve%25.txt", 1],
            ["note", null, null],
        ])
    );
    assert!(results[0]["message"]["text"].as_str().unwrap().starts_with("see [this] (0)\n"));
}

#[test]
fn a_finding_follows_its_line_and_keeps_its_fingerprint_until_it_is_resolved() {
    let repo = Repo::new();
    repo.follows_up("sed -i 's/^line 5$/line five/' src/lib.txt && git commit -qam five", &rejection("spelled out"));
    let before = results(&repo, "");
    let still = format!("{}VERDICTS:\n- F-1: STILL_PRESENT. As before.\n", evaluation("repair"));
    repo.follows_up("sed -i '1i one\\ntwo' src/lib.txt && git commit -qam shifted", &still);

    let after = results(&repo.reviewers_clone(), "--range origin/main..HEAD");
    assert_eq!(Value::from_iter(after.iter().map(summary)), json!([["warning", "src/lib.txt", 7]]));
    assert_eq!(after[0]["partialFingerprints"], before[0]["partialFingerprints"]);

    repo.follows_up("sed -i 's/five/5!/' src/lib.txt && git commit -qam digit", &approval("- F-1: RESOLVED. A digit."));
    assert!(results(&repo, "").is_empty());
}

#[test]
fn a_files_name_implies_it_and_it_needs_no_ledger_but_one_range() {
    let repo = Repo::new();
    repo.sh("echo more >> README.md && git commit -qam more");
    assert!(results(&repo, "--range main..HEAD").is_empty());
    assert_eq!(repo.ok("report --range main..HEAD --output ../findings.sarif").text("format"), "sarif");
    repo.delta("report --all --format sarif").fails(2, "usage").says("--all");
}
