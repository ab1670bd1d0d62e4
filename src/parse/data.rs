//! JSON and YAML that people write.

use std::time::{Duration, UNIX_EPOCH};

use jsonc_parser::{
    ParseOptions, Scanner, ScannerOptions,
    errors::{ParseError, ParseErrorKind},
    tokens::Token,
};
use serde::{Serialize, de::DeserializeOwned};
use time::{
    OffsetDateTime,
    format_description::well_known::{Iso8601, Rfc2822, Rfc3339},
};

use super::{Fault, decode};
use crate::base::{Timestamp, text};

const MAX_DEPTH: usize = 64;

/// JSON with comments and trailing commas, and nothing looser.
const JSON_WITH_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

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
    check_tokens(text)?;
    let error = match jsonc_parser::parse_to_serde_value(text, &JSON_WITH_COMMENTS) {
        Ok(value) => return Ok(value),
        Err(error) => error,
    };
    // Single quotes and `#` comments make it YAML's flow style.
    let is_syntax_error = !matches!(error.kind(), ParseErrorKind::Custom(_));
    if is_syntax_error
        && text.contains(['\'', '#'])
        && let Ok(value) = yaml(text)
    {
        return Ok(value);
    }
    Err(json_fault(&error, text))
}

fn json_fault(error: &ParseError, text: &str) -> Fault {
    // jsonc-parser blames an unknown key on the start of its object, which may be far above it.
    let (message, start) = (error.kind().to_string(), error.range().start);
    if message.starts_with("unknown ")
        && let Some(key) = message.split('`').nth(1)
        && let Some(offset) = text[start..].find(&format!("\"{key}\""))
    {
        return Fault::at(line_at(text, start + offset), text::one_line(&message, 300));
    }
    Fault::at(error.line_display(), text::one_line(&error.to_string(), 300))
}

/// The number of the line that has the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// Refuses what jsonc-parser has no option for: deep nesting, control characters in a string, and no value at all.
fn check_tokens(text: &str) -> Result<(), Fault> {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let mut depth = 0_usize;
    let mut has_value = false;
    loop {
        let token = match scanner.scan() {
            Ok(Some(token)) => token,
            Ok(None) if !has_value => return Err(Fault::new("the file holds only comments")),
            // The parser reports a syntax error.
            Ok(None) | Err(_) => return Ok(()),
        };
        let fault = |message: &str| Fault::at(line_at(text, scanner.token_start()), message);
        let spelled = &text[scanner.token_start()..scanner.token_end()];
        match token {
            Token::CommentLine(_) | Token::CommentBlock(_) => continue,
            Token::OpenBrace | Token::OpenBracket if depth == MAX_DEPTH => {
                return Err(fault(&format!("this is nested more than {MAX_DEPTH} deep")));
            }
            Token::OpenBrace | Token::OpenBracket => depth += 1,
            Token::CloseBrace | Token::CloseBracket => depth = depth.saturating_sub(1),
            Token::String(_) if spelled.starts_with('"') && spelled.contains(|c| c < ' ') => {
                return Err(fault("this string holds a line break or another control character; escape it"));
            }
            _ => {}
        }
        has_value = true;
    }
}

/// Indented JSON that ends with a newline.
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
    fn looser_json_is_refused_with_its_line() {
        for value in
            ["[1 2]", "{a: 1}", "0x10", "+1", ".5", "NaN", "01", "1e999", "\"\\x41\"", "\"a\tb\"", "[,]", "1] [2"]
        {
            let fault = parse::<Value>(format!("[\n{value}]").as_bytes()).expect_err(value);
            assert_eq!(fault.line, Some(2), "{value}");
        }
        assert!(parse::<Value>(b"// nothing").is_err());
    }

    #[test]
    fn a_field_given_twice_is_refused() {
        #[derive(Debug, PartialEq, serde::Deserialize)]
        struct Pin {
            model: String,
        }
        let fault = parse::<Pin>(br#"{"model": "a", "model": "b"}"#).expect_err("it is ambiguous");
        assert!(fault.message.contains("duplicate field `model`"), "{fault:?}");
    }

    #[test]
    fn nesting_ends_at_64_levels() {
        let nested = |depth| parse::<Value>(["[".repeat(depth), "]".repeat(depth)].concat().as_bytes());
        assert!(nested(64).is_ok());
        assert_eq!(nested(65), Err(Fault::at(1, "this is nested more than 64 deep")));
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
