//! Findings as SARIF 2.1.0, from which a forge makes annotations.

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::report::FindingRow;
use crate::{
    base::{RepoPath, text::printable},
    kernel::{FindingStatus, Observation, Severity},
};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// A file of the range's last commit, and a line of it where that is known.
pub struct Spot {
    pub path: RepoPath,
    pub line: Option<usize>,
}

/// A closed finding is left out, since forges show every result as a fault.
pub fn log(findings: &[FindingRow], spot: impl Fn(&FindingRow) -> Option<Spot>) -> String {
    let unsettled =
        findings.iter().filter(|row| matches!(row.finding.status, FindingStatus::Open | FindingStatus::Parked));
    let driver = json!({
        "name": "git delta",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Vec::from_iter(Severity::iter().map(rule)),
    });
    let results = Vec::from_iter(unsettled.map(|row| result(row, spot(row))));
    format!(
        "{:#}\n",
        json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results}]})
    )
}

fn rule_id(severity: Severity) -> String {
    severity.to_string().to_lowercase()
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical => "error",
        Severity::Important => "warning",
        Severity::Minor => "note",
    }
}

fn rule(severity: Severity) -> Value {
    let meaning = match severity {
        Severity::Minor => "It does not stand in the way of an approval.",
        _ => "It must be fixed or withdrawn before an approval.",
    };
    json!({
        "id": rule_id(severity),
        "shortDescription": {"text": format!("{severity} finding of a reviewer")},
        "fullDescription": {"text": meaning},
        "defaultConfiguration": {"level": level(severity)},
    })
}

fn result(row: &FindingRow, spot: Option<Spot>) -> Value {
    let (finding, severity) = (&row.finding, row.finding.observation.severity);
    let mut result = json!({
        "ruleId": rule_id(severity),
        "level": if finding.status == FindingStatus::Parked { "note" } else { level(severity) },
        "message": {"text": message(row)},
        "partialFingerprints": {"gitDeltaFinding/v1": row.key()},
        "properties": {"delegationId": row.delegation_id, "id": finding.id, "status": finding.status, "disputed": row.disputed},
    });
    if let Some(Spot { path, line }) = spot {
        let mut place = json!({"artifactLocation": {"uri": uri(&path), "uriBaseId": "%SRCROOT%"}});
        if let Some(line) = line {
            place["region"] = json!({"startLine": line});
        }
        result["locations"] = json!([{"physicalLocation": place}]);
    }
    result
}

fn message(row: &FindingRow) -> String {
    let Observation { location, evidence, impact, correction, .. } = &row.finding.observation;
    let mut lines = vec![evidence.clone()];
    lines.extend(impact.iter().map(|impact| format!("Impact: {impact}")));
    lines.extend(correction.iter().map(|correction| format!("Correction: {correction}")));
    lines.push(format!("{}, {}; raised by the {} at {location}", row.label, row.standing(), row.finding.raised_by));
    // SARIF reads `[text](target)` as a link, even in plain text.
    printable(&lines.join("\n")).replace("](", "] (")
}

fn uri(path: &RepoPath) -> String {
    let encoded = |byte: &u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b'~' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(*byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    path.as_bytes().iter().map(encoded).collect()
}
