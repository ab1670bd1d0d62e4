//! The items under `FINDINGS`. A line that fits none is a fault, so that nothing a reviewer raised can be passed over.

use std::collections::BTreeMap;

use strum::IntoEnumIterator;

use crate::{
    base::text,
    kernel::{Observation, Severity},
    parse::{Fault, Kind, Line, answer, is_placeholder, split_label, without_bullet, words},
    protocol::lists::{is_item, is_structure, keyword, says_none},
};

const QUOTE: &str = "quote";
const KEYS: [&str; 6] = ["severity", "location", "evidence", "impact", "correction", QUOTE];

/// `line` without an `id` or a `loadBearing` that it begins with, as `sdd-state` has reviewers write.
///
/// The tool numbers findings itself, and the severity says what blocks.
fn without_bookkeeping(mut line: &str) -> &str {
    loop {
        let (pair, rest) = line.split_once([',', ';', '|']).unwrap_or((line, ""));
        let (name, Some(value)) = split_label(pair) else { return line };
        let name = String::from_iter(name.chars().filter(char::is_ascii_alphabetic)).to_lowercase();
        match name.as_str() {
            "id" if value.split_whitespace().count() == 1 => line = rest,
            "loadbearing" => line = if pairs_of(rest).is_empty() { "" } else { rest },
            _ => return line,
        }
    }
}

fn pairs(line: &str) -> Vec<(&'static str, String)> {
    pairs_of(without_bookkeeping(line))
}

/// The `key: value` pairs of a line, of which it may hold several.
fn pairs_of(line: &str) -> Vec<(&'static str, String)> {
    let mut pairs: Vec<(&str, String)> = Vec::new();
    for part in line.split_inclusive([',', ';', '|']) {
        let (name, value) = split_label(part);
        let key = KEYS.into_iter().find(|key| words(name).map(str::to_lowercase).eq([*key]));
        match (key, value, pairs.last_mut()) {
            // Code may hold anything that looks like a key.
            (.., Some((QUOTE, code)))
                if code.matches('`').count() % 2 == 1 || key.is_none_or(|key| key == "location") =>
            {
                code.push_str(part)
            }
            (Some(key), Some(value), _) => pairs.push((key, value.into())),
            (.., Some((_, last))) => last.push_str(part),
            (.., None) => break,
        }
    }
    pairs
}

/// The keys and values of one finding, as they were written.
type Fields = BTreeMap<&'static str, String>;

/// Each finding, with its first line.
pub fn read(lines: &[Line<'_>], faults: &mut Vec<Fault>) -> Vec<(usize, Observation)> {
    let items = split_findings(lines, faults);
    let mut observations = Vec::new();
    for (line, fields) in items {
        match observation(&fields) {
            Ok(found) => observations.push((line, found)),
            Err(missing) => faults.push(Fault::at(line, format!("this finding needs {missing}"))),
        }
    }
    observations
}

/// Each finding's first line, and its fields.
fn split_findings(lines: &[Line<'_>], faults: &mut Vec<Fault>) -> Vec<(usize, Fields)> {
    let is_structure = is_structure(lines);
    let mut items: Vec<(usize, Fields)> = Vec::new();
    let (mut last_key, mut said_none) = (None, false);
    for line in lines {
        if is_structure(line) && without_bookkeeping(line.text).is_empty() {
            continue;
        }
        let found = if is_structure(line) { pairs(line.text) } else { Vec::new() };
        let names_severity = is_structure(line)
            && words(without_bullet(line.text)).next().is_some_and(|word| keyword::<Severity>(word).is_some());
        let is_new_item = is_structure(line) && is_item(line) && (!line.is_indented() || names_severity);
        match (items.last_mut().zip(last_key), found.is_empty()) {
            (_, false) => {}
            _ if line.text.starts_with('#') && !names_severity => last_key = None,
            (Some(((_, item), key)), _) if !is_new_item => item.entry(key).or_default().extend([" ", line.text]),
            _ if says_none(line.text) => said_none = true,
            _ if said_none && !is_item(line) && !names_severity => {}
            _ => faults.push(Fault::at(
                line.number,
                "expected `none`, or an item with the lines `- severity:`, `location:` and `evidence:`",
            )),
        }
        for (key, value) in found {
            // A quote begins no finding. A second one is kept as evidence.
            if key == QUOTE && items.last().is_none_or(|(_, item)| item.contains_key(QUOTE)) {
                if let Some((_, item)) = items.last_mut() {
                    item.entry("evidence").or_default().extend([" ", &value]);
                    last_key = Some("evidence");
                }
                continue;
            }
            if items.last().is_none_or(|(_, item)| item.contains_key(key)) {
                items.push((line.number, BTreeMap::new()));
            }
            if let Some((_, item)) = items.last_mut() {
                item.insert(key, value);
            }
            last_key = Some(key);
        }
    }
    items
}

/// The error lists the fields that are missing.
fn observation(fields: &Fields) -> Result<Observation, String> {
    let get = |key: &str| {
        let value = fields.get(key)?.trim_end_matches([',', ';', '|', ' ']).trim();
        (!value.is_empty() && !is_placeholder(value)).then(|| text::one_line(value, usize::MAX))
    };
    let severity = get("severity").and_then(|value| answer(&value, &Vec::from_iter(Severity::iter())));
    match (severity, get("location"), get("evidence")) {
        (Some(severity), Some(location), Some(evidence)) => {
            let (impact, correction, quote) = (get("impact"), get("correction"), get(QUOTE));
            Ok(Observation { impact, correction, quote, ..Observation::new(severity, location, evidence) })
        }
        (None, ..) if let Some(word) = get("severity") => {
            Err(format!("a `severity` that is Critical, Important or Minor, not `{}`", text::one_line(&word, 40)))
        }
        (severity, location, evidence) => {
            let needs = [
                (severity.is_none(), "`severity` (Critical, Important or Minor)"),
                (location.is_none(), "`location`"),
                (evidence.is_none(), "`evidence`"),
            ];
            Err(text::list(needs.iter().filter(|(lacks, _)| *lacks).map(|(_, key)| key)))
        }
    }
}

pub fn has_key(line: &Line<'_>) -> bool {
    !pairs(line.text).is_empty() || without_bookkeeping(line.text).len() < line.text.len()
}

/// Whether the first line that is no heading begins a finding as our template does.
pub fn is_in_our_form(lines: &[Line<'_>]) -> bool {
    let is_key = |key: &str| lines.iter().any(|line| pairs(line.text).iter().any(|(found, _)| *found == key));
    let first = lines.iter().find(|line| !line.text.starts_with('#') && !says_none(line.text));
    let has_titles = lines.iter().any(|line| line.text.starts_with('#'));
    first.is_some_and(has_key) && (!has_titles || ["severity", "location", "evidence"].into_iter().all(is_key))
}

/// Each line that gives a blocking `severity:`, whatever it stands under.
pub fn blocking_severities(lines: &[Line<'_>]) -> impl Iterator<Item = (usize, String)> {
    lines.iter().filter(|line| line.kind == Kind::Prose && !line.text.starts_with('>')).filter_map(|line| {
        let (_, value) = pairs(line.text).into_iter().find(|(key, _)| *key == "severity")?;
        let severity = keyword::<Severity>(words(&value).next()?).filter(|it| *it != Severity::Minor)?;
        Some((line.number, format!("this {severity} finding")))
    })
}
