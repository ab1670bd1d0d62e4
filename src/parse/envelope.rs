//! The `<RESULT>` envelope in which a crew's member reports.

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::{Fault, answer, is_placeholder, split_label, without_bullet, words};
use crate::base::text;

/// A member's own account of its round.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Envelope {
    pub status: Status,
    pub changed: Vec<String>,
    pub verified: Vec<String>,
    pub decision: Vec<String>,
    pub remaining: Vec<String>,
}

/// How a member says that its round ended.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, strum::EnumIter)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Done,
    Blocked,
    NeedsContext,
}

const KEYS: [&str; 5] = ["status", "changed", "verified", "decision", "remaining"];
const OPEN: &str = "<result>";
const CLOSE: &str = "</result>";

impl Envelope {
    /// It may stand anywhere in the report, also in a code fence.
    pub fn find(report: &str) -> Result<Self, Vec<Fault>> {
        let folded = report.to_ascii_lowercase();
        let mut found: Option<(usize, Self)> = None;
        let (mut from, mut line) = (0, 1);
        for (end, _) in folded.match_indices(CLOSE) {
            let start = folded[from..end].rfind(OPEN).map_or(end, |at| from + at + OPEN.len());
            line += report[from..start].matches('\n').count();
            // Prose that only mentions the two tags holds no key.
            if folded[start..end].contains(':') {
                let envelope = Self::read(&report[start..end], line)?;
                if let Some((first, other)) = &found
                    && *other != envelope
                {
                    let message = format!("this envelope differs from the one on line {first}; keep one");
                    return Err(vec![Fault::at(line, message)]);
                }
                found = Some((line, envelope));
            }
            line += report[start..end].matches('\n').count();
            from = end;
        }
        let missing = "there is no envelope; end the report with `<RESULT>`, a line `status: done`, the other fields, \
                       and `</RESULT>`";
        found.map(|(_, envelope)| envelope).ok_or_else(|| vec![Fault::new(missing)])
    }

    fn read(body: &str, first_line: usize) -> Result<Self, Vec<Fault>> {
        let mut fields: [Field<'_>; 5] = Default::default();
        let (mut faults, mut current) = (Vec::new(), None);
        for (line, number) in body.lines().map(str::trim).zip(first_line..).filter(|(line, _)| !line.is_empty()) {
            let (name, value) = split_label(line);
            let key = KEYS.iter().position(|key| words(name).map(str::to_lowercase).eq([*key]));
            if let (Some(key), Some(value)) = (key, value) {
                let Some(first) = fields[key].line else {
                    fields[key] = Field { line: Some(number), values: vec![value] };
                    current = Some(key);
                    continue;
                };
                if !has_bullet(line) {
                    faults.push(Fault::at(number, format!("`{}` is also on line {first}; keep one", KEYS[key])));
                    continue;
                }
            }
            match current {
                Some(key) => fields[key].values.push(line),
                None => faults.push(Fault::at(number, format!("expected one of {}, with a colon", text::list(KEYS)))),
            }
        }
        let [status, changed, verified, decision, remaining] = fields;
        let said = status.values.iter().find(|line| !line.is_empty()).filter(|line| !is_placeholder(line));
        let Some(status) = said.and_then(|line| answer(line, &Vec::from_iter(Status::iter()))) else {
            let message = format!("expected `status:` and exactly one of {}", text::list(Status::iter()));
            faults.push(Fault::at(status.line.unwrap_or(first_line), message));
            return Err(faults);
        };
        if !faults.is_empty() {
            return Err(faults);
        }
        Ok(Self {
            status,
            changed: items(&changed.values, Some(",")),
            verified: items(&verified.values, Some(", ")),
            decision: items(&decision.values, None),
            remaining: items(&remaining.values, None),
        })
    }
}

/// The line of a key, and the text from there up to the next key.
#[derive(Default)]
struct Field<'a> {
    line: Option<usize>,
    values: Vec<&'a str>,
}

fn has_bullet(line: &str) -> bool {
    without_bullet(line) != line
}

/// Bullets, or an inline list. Prose has no `separator`, and a command may hold a bare comma.
fn items(lines: &[&str], separator: Option<&str>) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    let is_inline = !lines.iter().any(|line| has_bullet(line));
    let joint = if is_inline && separator.is_some() { ", " } else { " " };
    for line in lines.iter().filter(|line| !line.is_empty()) {
        match items.last_mut() {
            Some(last) if !has_bullet(line) => last.extend([joint, line]),
            _ => items.push(without_bullet(line).into()),
        }
    }
    if is_inline && let [only] = &items[..] {
        let inner = only.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(only);
        items = match (serde_json::from_str(only), separator) {
            (Ok(strings), _) => strings,
            (Err(_), Some(separator)) => split(inner, separator),
            (Err(_), None) => vec![inner.into()],
        };
    }
    items.iter().map(|item| unquoted(item.trim())).filter(|item| !is_nothing(item)).map(String::from).collect()
}

fn unquoted(item: &str) -> &str {
    let inside = |quote| item.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote));
    ['`', '"', '\''].into_iter().find_map(inside).unwrap_or(item)
}

fn is_nothing(item: &str) -> bool {
    let word = item.trim_end_matches('.').to_lowercase();
    is_placeholder(item) || ["", "-", "none", "n/a", "nothing", "[]"].contains(&word.as_str())
}

/// Cuts outside quotes and parentheses.
fn split(list: &str, separator: &str) -> Vec<String> {
    let (mut items, mut start, mut closer) = (Vec::new(), 0, None);
    for (at, c) in list.char_indices() {
        match (closer, c) {
            (None, ',') if list[at..].starts_with(separator) => {
                items.push(&list[start..at]);
                start = at + 1;
            }
            (None, '`' | '"') => closer = Some(c),
            (None, '(') => closer = Some(')'),
            (Some(wanted), _) if c == wanted => closer = None,
            _ => {}
        }
    }
    items.into_iter().chain([&list[start..]]).map(|item| item.trim_end_matches(',').into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_may_be_inline_or_bullets() {
        for changed in [
            "[a.rs, b c.rs]",
            "a.rs, `b c.rs`",
            "[\"a.rs\", \"b c.rs\"]",
            "\n  - a.rs\n  - `b c.rs`",
            "[\n a.rs,\n b c.rs\n]",
        ] {
            let report = format!(
                "I use <RESULT> and </RESULT>.\n```\n<RESULT>\n**Status:** DONE\nchanged: {changed}\nremaining: \
                 none\n</RESULT>\n```\nBye."
            );
            let envelope = Envelope::find(&report).expect("it is valid");
            assert_eq!(
                (envelope.changed, envelope.remaining),
                (vec!["a.rs".to_owned(), "b c.rs".into()], vec![]),
                "{changed}"
            );
        }
    }

    #[test]
    fn a_doubtful_envelope_is_refused() {
        for report in [
            "status: done",
            "<RESULT>\nstatus: done\n",
            "<RESULT>\nchanged: []\n</RESULT>",
            "<RESULT>\nstatus: done | blocked | needs_context\n</RESULT>",
            "<RESULT>\nstatus: done\nstatus: blocked\n</RESULT>",
            "<RESULT>status: done</RESULT>\n<RESULT>status: blocked</RESULT>",
        ] {
            assert!(Envelope::find(report).is_err(), "{report}");
        }
    }
}
