//! The lists in a report: findings, verdicts and concerns. A line that fits none is a fault, so that
//! nothing a role raised can be passed over.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
};

use strum::IntoEnumIterator;

use super::{Concern, ConcernKind, FindingVerdict, Observation, Recheck, Severity};
use crate::{
    base::{FindingId, text},
    parse::{Fault, Kind, Line, answer, is_placeholder, split_label, without_bullet, words},
};

const KEYS: [&str; 5] = ["severity", "location", "evidence", "impact", "correction"];
const MAX_ITEMS: usize = 200;
const MAX_TEXT: usize = 600;

fn keyword<T: IntoEnumIterator + Display>(word: &str) -> Option<T> {
    T::iter().find(|option| option.to_string().eq_ignore_ascii_case(word))
}

fn says_none(line: &str) -> bool {
    let words: Vec<_> = words(without_bullet(line)).take(3).map(str::to_lowercase).collect();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    // "None. All is well" says so, and "None of the tests pass" does not.
    let stands_alone = without_bullet(line)
        .trim_start_matches(['*', '`', '_'])
        .get(4..)
        .is_some_and(|rest| !rest.trim_start().starts_with(char::is_alphanumeric));
    match words[..] {
        []
        | ["n", "a"]
        | ["none", "found" | "new" | "noted", ..]
        | ["no", "findings" | "concerns" | "issues", ..]
        | ["no", "new", _] => true,
        ["none", ..] => stands_alone,
        _ => false,
    }
}

/// Adds a line to a text that has not yet been cut short.
fn continue_text(text: &mut String, more: &str) {
    if !(text.len() > MAX_TEXT && text.ends_with('…')) {
        *text = text::one_line(&format!("{text} {more}"), MAX_TEXT);
    }
}

fn is_item(line: &Line<'_>) -> bool {
    without_bullet(line.text).len() < line.text.len()
}

/// A list that stands wholly in a code fence is still the list.
fn is_structure(lines: &[Line<'_>]) -> impl Fn(&Line<'_>) -> bool {
    let is_fenced = lines.iter().all(|line| line.kind == Kind::Code || says_none(line.text));
    move |line| is_fenced || line.kind == Kind::Prose
}

/// The `key: value` pairs of a line, of which it may hold several.
fn pairs(line: &str) -> Vec<(&'static str, String)> {
    let mut pairs: Vec<(&str, String)> = Vec::new();
    for part in line.split_inclusive([',', ';', '|']) {
        let (name, value) = split_label(part);
        let key = KEYS.into_iter().find(|key| words(name).map(str::to_lowercase).eq([*key]));
        match (key, value, pairs.last_mut()) {
            (Some(key), Some(value), _) => pairs.push((key, value.into())),
            (.., Some((_, last))) => last.push_str(part),
            (.., None) => break,
        }
    }
    pairs
}

/// The keys and values of one finding, as they were written.
type Fields = BTreeMap<&'static str, String>;

pub fn findings(lines: &[Line<'_>], faults: &mut Vec<Fault>) -> Vec<(usize, Observation)> {
    let items = split_findings(lines, faults);
    if let Some((line, _)) = items.get(MAX_ITEMS) {
        faults.push(Fault::at(*line, format!("a review may have at most {MAX_ITEMS} findings")));
    }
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
        (!value.is_empty() && !is_placeholder(value)).then(|| text::one_line(value, MAX_TEXT))
    };
    let severity = get("severity").and_then(|value| answer(&value, &Vec::from_iter(Severity::iter())));
    match (severity, get("location"), get("evidence")) {
        (Some(severity), Some(location), Some(evidence)) => {
            Ok(Observation { severity, location, evidence, impact: get("impact"), correction: get("correction") })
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

/// A blocking finding that stands outside `FINDINGS` would be dropped.
pub fn misplaced<'a>(
    prose: impl Iterator<Item = (usize, &'a str)>,
    findings: &[Line<'_>],
    verdicts: &[Line<'_>],
) -> Vec<Fault> {
    let is_blocking = |text: &str| {
        words(text).next().and_then(keyword::<Severity>).is_some_and(|severity| severity != Severity::Minor)
    };
    // A verdict may repeat its finding's severity, but not as an item of its own.
    let remarks = verdicts.iter().filter(|line| line.is_indented() || !is_item(line));
    let inside: BTreeSet<_> = findings.iter().chain(remarks).map(|line| line.number).collect();
    let mut prose = prose.filter(|(number, line)| !line.is_empty() && !inside.contains(number)).peekable();
    let mut faults = Vec::new();
    while let Some((number, line)) = prose.next() {
        let has_content = prose.peek().is_some_and(|(_, next)| !says_none(next) && !next.starts_with('#'));
        let is_heading = line.starts_with('#') && is_blocking(line) && has_content;
        if is_heading || pairs(line).iter().any(|(key, value)| *key == "severity" && is_blocking(value)) {
            faults.push(Fault::at(number, "this reads as a finding, but stands outside `FINDINGS`; move it there"));
        }
    }
    faults
}

pub fn verdicts(lines: &[Line<'_>], faults: &mut Vec<Fault>) -> Vec<(usize, FindingVerdict)> {
    let is_structure = is_structure(lines);
    let mut verdicts: Vec<(usize, FindingVerdict)> = Vec::new();
    for line in lines {
        let body = without_bullet(line.text).trim_start_matches(['*', '`', '_']);
        let (name, rest) =
            body.split_at(body.find(|c: char| !c.is_alphanumeric() && !"-‑–".contains(c)).unwrap_or(body.len()));
        let Some(id) =
            name.parse::<FindingId>().ok().filter(|_| is_structure(line) && (is_item(line) || rest.contains(':')))
        else {
            match verdicts.last_mut() {
                Some((_, last)) => continue_text(&mut last.evidence, line.text),
                None if says_none(line.text) => {}
                None => faults.push(Fault::at(line.number, "expected an item such as `- F-3: RESOLVED. evidence`")),
            }
            continue;
        };
        let Some((verdict, evidence)) = verdict_in(rest) else {
            faults.push(Fault::at(line.number, format!("{id} needs exactly one of {}", text::list(Recheck::iter()))));
            continue;
        };
        match verdicts.iter().find(|(_, judged)| judged.id == id) {
            Some((first, FindingVerdict { verdict: earlier, .. })) if *earlier != verdict => {
                faults.push(Fault::at(line.number, format!("{id} is {verdict} here, but {earlier} on line {first}")))
            }
            Some(_) => {}
            None if verdicts.len() > 10 * MAX_ITEMS => {
                faults.push(Fault::at(line.number, "there are more verdicts than a run can have findings in hand"))
            }
            None => verdicts
                .push((line.number, FindingVerdict { id, verdict, evidence: text::one_line(evidence, MAX_TEXT) })),
        }
    }
    for (line, judged) in verdicts.iter().filter(|(_, judged)| judged.verdict == Recheck::Resolved) {
        if judged.evidence.is_empty() || is_placeholder(&judged.evidence) {
            faults.push(Fault::at(*line, format!("say after RESOLVED how you know that {} is", judged.id)));
        }
    }
    verdicts
}

/// The verdict and its evidence, from what follows a finding's id. A question or a hedged answer is none.
fn verdict_in(rest: &str) -> Option<(Recheck, &str)> {
    // A remark such as the severity may stand between the id and the colon.
    let rest = match rest.split_once(':') {
        Some((remark, after)) if words(remark).all(|word| keyword::<Recheck>(word).is_none()) => after,
        _ => rest,
    };
    let mut said = words(rest);
    let word = said.next()?;
    let is_hedged = said.next().is_some_and(|next| {
        ["or", "if", "but", "partly", "partially"].contains(&next)
            || next == next.to_uppercase() && keyword::<Recheck>(next).is_some()
    });
    if is_hedged || rest.trim_start().starts_with('<') || rest.contains(&format!("{word}?")) {
        return None;
    }
    let after = rest.split_once(word).map_or("", |(_, after)| after).trim_start_matches('`');
    Some((keyword(word)?, after.trim_start_matches(|c: char| !c.is_alphanumeric() && !"`<".contains(c))))
}

pub fn concerns(lines: &[Line<'_>], faults: &mut Vec<Fault>) -> Vec<Concern> {
    let is_structure = is_structure(lines);
    let mut concerns: Vec<Concern> = Vec::new();
    let mut said_none = false;
    for line in lines {
        let (name, value) = split_label(line.text);
        let is_named = |word: &str| words(name).map(str::to_lowercase).eq([word]);
        // `- kind: note` is also taken at its word, as in `- kind: scope` with the note after it.
        let spelled = value.filter(|_| is_named("kind")).and_then(|value| {
            words(value).next().map(|word| (word, value[value.find(word).unwrap_or(0) + word.len()..].trim()))
        });
        let only_word = words(name).next().filter(|_| words(name).count() == 1);
        let (word, note) = spelled.unwrap_or((only_word.unwrap_or_default(), value.unwrap_or_default()));
        let is_full = concerns.len() >= MAX_ITEMS;
        match (keyword::<ConcernKind>(word).filter(|_| value.is_some() && is_structure(line)), concerns.last_mut()) {
            (Some(_), _) if is_full => {
                faults.push(Fault::at(line.number, format!("a report may have at most {MAX_ITEMS} concerns")))
            }
            (Some(_), _) if says_none(note) && !note.is_empty() && words(note).count() == 1 => {}
            (Some(kind), _) => concerns.push(Concern { kind, note: text::one_line(note, MAX_TEXT) }),
            (None, Some(last)) if !is_item(line) || line.is_indented() || is_named("note") => {
                continue_text(&mut last.note, value.filter(|_| is_named("note")).unwrap_or(line.text));
            }
            _ if says_none(line.text) => said_none = true,
            _ if said_none && !is_item(line) => {}
            _ => {
                let kinds = text::list(ConcernKind::iter());
                let message = format!("expected `none`, or an item `- KIND: note`, where KIND is one of {kinds}");
                faults.push(Fault::at(line.number, message));
            }
        }
    }
    concerns
}
