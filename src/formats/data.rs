//! JSON and YAML that people write.

use std::time::{Duration, UNIX_EPOCH};

use serde::{Serialize, de::DeserializeOwned};
use time::{
    OffsetDateTime,
    format_description::well_known::{Iso8601, Rfc2822, Rfc3339},
};

use super::{Fault, decode};
use crate::base::{Timestamp, text};

const MAX_DEPTH: usize = 64;

/// Reads JSON, with or without comments and trailing commas, or YAML.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    let text = decode(bytes);
    // Models put a fence around what they write. The line that it opens on stays, so that lines keep their numbers.
    let fenced = text.trim_end().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let text = fenced.map_or(text.as_str(), |inner| inner.trim_start_matches(char::is_alphabetic));
    if text.trim().is_empty() {
        return Err(Fault::new("the file is empty"));
    }
    if !text.trim_start().starts_with(['{', '[', '/']) {
        return yaml(text);
    }
    serde_json::from_slice(&strict_json(text)?).or_else(|error| {
        // Single quotes and `#` comments make it YAML's flow style.
        let as_yaml = (error.is_syntax() && text.contains(['\'', '#'])).then(|| yaml(text).ok()).flatten();
        as_yaml.ok_or_else(|| Fault::at(error.line(), text::one_line(&error.to_string(), 300)))
    })
}

pub fn pretty(value: &impl Serialize) -> Vec<u8> {
    let mut json = serde_json::to_vec_pretty(value).expect("our own types have string keys");
    json.push(b'\n');
    json
}

fn yaml<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    let mut budget = serde_saphyr::Budget::default();
    budget.max_depth = MAX_DEPTH;
    budget.enforce_alias_anchor_ratio = false;
    let mut options = serde_saphyr::Options::default();
    options.budget = Some(budget);
    options.with_snippet = false;
    options.alias_limits.max_total_replayed_events = 100_000;
    serde_saphyr::from_str_with_options(text, options).map_err(|error| Fault {
        line: error.location().map(|place| place.line() as usize),
        message: text::one_line(&error.to_string(), 300),
    })
}

/// Blanks out comments and trailing commas, so that lines and columns stay as they were.
fn strict_json(text: &str) -> Result<Vec<u8>, Fault> {
    let mut bytes = text.as_bytes().to_vec();
    let (mut at, mut depth, mut comma) = (0, 0_usize, None);
    while at < bytes.len() {
        let comment_end = match &bytes[at..] {
            [b'/', b'/', ..] => Some(text[at..].find('\n').map_or(text.len(), |length| at + length)),
            [b'/', b'*', ..] => match text[at + 2..].find("*/") {
                // It is no JSON from here on, and serde_json says where.
                None => break,
                Some(length) => Some(at + length + 4),
            },
            _ => None,
        };
        if let Some(end) = comment_end {
            bytes[at..end].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        match bytes[at] {
            b'"' => {
                at += 1;
                while bytes.get(at).is_some_and(|byte| *byte != b'"') {
                    at += 1 + usize::from(bytes[at] == b'\\');
                }
            }
            b'{' | b'[' if depth == MAX_DEPTH => {
                let line = 1 + bytes[..at].iter().filter(|byte| **byte == b'\n').count();
                return Err(Fault::at(line, format!("this is nested more than {MAX_DEPTH} deep")));
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' => {
                depth = depth.saturating_sub(1);
                comma.into_iter().for_each(|comma: usize| bytes[comma] = b' ');
            }
            _ => {}
        }
        if bytes.get(at).is_some_and(|byte| !byte.is_ascii_whitespace()) {
            comma = (bytes[at] == b',').then_some(at);
        }
        at += 1;
    }
    Ok(bytes)
}

/// RFC 3339, ISO 8601, RFC 2822, or Unix seconds or milliseconds. With no zone it is UTC.
pub fn timestamp(value: &serde_json::Value) -> Option<Timestamp> {
    let spelled = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    if let Ok(number) = spelled.parse::<f64>() {
        const MILLISECONDS_BEGIN: f64 = 1e11;
        let seconds = if number < MILLISECONDS_BEGIN { number } else { number / 1e3 };
        return UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?).map(Timestamp::from);
    }
    let iso = spelled
        .to_uppercase()
        .replacen(' ', "T", 1)
        .replace(' ', "")
        .replace("+0000UTC", "Z")
        .replace("UTC", "Z")
        .replace("GMT", "Z");
    let parsed = OffsetDateTime::parse(&iso, &Rfc3339)
        .or_else(|_| OffsetDateTime::parse(&iso, &Iso8601::DEFAULT))
        .or_else(|_| OffsetDateTime::parse(&format!("{iso}Z"), &Iso8601::DEFAULT))
        .or_else(|_| OffsetDateTime::parse(&spelled, &Rfc2822));
    parsed.ok().map(|time| std::time::SystemTime::from(time).into())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn comments_quotes_and_trailing_commas_change_nothing() {
        for text in [
            "{\"a\": [1, \"x // y\"]}",
            "// why\n{\"a\": [1, /* é */ \"x // y\",], // more\n}",
            "```json\n{\"a\": [1, \"x // y\"]}\n```\n",
            "{'a': [1, 'x // y']} # flow style",
            "# block style\na:\n    - 1\n    - x // y\n",
        ] {
            assert_eq!(parse::<Value>(text.as_bytes()), Ok(json!({"a": [1, "x // y"]})), "{text}");
        }
    }

    #[test]
    fn every_spelling_of_a_time_is_the_same_time() {
        for spelling in [
            json!("2026-07-22T10:00:00.000Z"),
            json!("2026-07-22t10:00:00z"),
            json!("2026-07-22 12:00:00+02:00"),
            json!("2026-07-22 12:00:00 +0200"),
            json!("2026-07-22T10:00:00.0000000+00:00"),
            json!("2026-07-22 10:00:00 UTC"),
            json!("2026-07-22T10:00:00"),
            json!("2026-07-22T10:00Z"),
            json!("20260722T100000Z"),
            json!("Wed, 22 Jul 2026 10:00:00 GMT"),
            json!(1_784_714_400),
            json!(1_784_714_400_000_u64),
        ] {
            assert_eq!(timestamp(&spelling), "2026-07-22T10:00:00Z".parse().ok(), "{spelling}");
        }
        assert_eq!(timestamp(&json!("07/08/2026 10:00")), None);
    }
}
