//! New inputs from old ones: by bytes, by lines, and by the values of JSON lines.

use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

const MAX_BYTES: usize = 32 << 10;

/// What any reader of text must cope with: odd blanks, wide letters, and those whose other case has another length.
pub const MARKS: [&str; 33] = [
    "\n",
    "\r",
    " ",
    "\t",
    "\u{a0}",
    "\u{2028}",
    "\u{202e}",
    "\u{feff}",
    "\0",
    "\u{1b}[31m",
    "\u{1b}",
    "é",
    "İ",
    "ß",
    "修",
    "🦀",
    "：",
    ":",
    ",",
    ".",
    "-",
    "- ",
    "*",
    "**",
    "_",
    "`",
    "\"",
    "\\",
    "#",
    "(",
    "[",
    "<",
    "99999999999999999999",
];

pub struct Mutator {
    random: Rng,
    dictionary: &'static [&'static str],
}

impl Mutator {
    pub fn new(seed: u64, dictionary: &'static [&'static str]) -> Self {
        Self { random: Rng::with_seed(seed), dictionary }
    }

    pub fn mutated(&mut self, corpus: &[Vec<u8>]) -> Vec<u8> {
        let mut input = self.pick(corpus).clone();
        let steps = 1 << self.random.usize(..4);
        // Nearly any change of bytes makes JSON no JSON, and then nothing behind the syntax is reached.
        let keeps_syntax = input.starts_with(b"{") && self.random.u8(..8) > 0;
        for _ in 0..self.random.usize(1..=steps) {
            let donor = self.pick(corpus);
            match keeps_syntax && self.random.u8(..8) > 0 {
                true => _ = self.change_value(&mut input, donor),
                false if keeps_syntax || self.random.bool() => self.change_line(&mut input, donor),
                false => self.change_bytes(&mut input, donor),
            }
        }
        input.truncate(MAX_BYTES);
        input
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.random.usize(..items.len())]
    }

    fn word(&mut self) -> &'static str {
        let words = if self.random.u8(..3) == 0 { &MARKS } else { self.dictionary };
        words[self.random.usize(..words.len())]
    }

    fn span(&mut self, bytes: &[u8]) -> Range<usize> {
        let start = self.random.usize(..=bytes.len());
        start..bytes.len().min(start + self.random.usize(..16))
    }

    fn line(&mut self, bytes: &[u8]) -> Range<usize> {
        let lengths: Vec<_> = bytes.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::len).collect();
        let line = self.random.usize(..lengths.len().max(1));
        let start = lengths[..line].iter().sum();
        start..start + lengths.get(line).unwrap_or(&0)
    }

    fn change_bytes(&mut self, input: &mut Vec<u8>, donor: &[u8]) {
        let span = self.span(input);
        let (place, new) = match self.random.u8(..8) {
            0 => (span, Vec::new()),
            1 => (span.start..span.start, vec![self.random.u8(..)]),
            2 => (span, donor[self.span(donor)].to_vec()),
            3 => (span.clone(), input[span].repeat(self.random.usize(2..80))),
            4 => (span.clone(), input[span].to_ascii_uppercase()),
            5 => (span, self.word().into()),
            _ => (span.start..span.start, self.word().into()),
        };
        input.splice(place, new);
    }

    fn change_line(&mut self, input: &mut Vec<u8>, donor: &[u8]) {
        let line = self.line(input);
        let (start, end) = (line.start, line.end.saturating_sub(1));
        let (place, new) = match self.random.u8(..8) {
            0 => (line, Vec::new()),
            1 => (line, donor[self.line(donor)].to_vec()),
            2 => (start..start, donor[self.line(donor)].to_vec()),
            3 => (start..start, input[self.line(input)].to_vec()),
            4 => (start..input.len(), Vec::new()),
            5 => (start..start, self.word().into()),
            6 => (end..end, self.word().into()),
            _ => (start..start, [self.word(), self.word(), "\n"].concat().into()),
        };
        input.splice(place, new);
    }

    /// None if the line that it chose is no JSON.
    fn change_value(&mut self, input: &mut Vec<u8>, donor: &[u8]) -> Option<()> {
        let line = self.line(input);
        let mut json: Value = serde_json::from_slice(&input[line.clone()]).ok()?;
        let donor: Value = serde_json::from_slice(&donor[self.line(donor)]).ok()?;
        let (places, donated) = (places(&json), places(&donor));
        let (pointer, old) = self.pick(&places).clone();
        let key = |pointer: &str| pointer.rsplit('/').next().map(String::from);
        let namesake = self.random.choice(Vec::from_iter(donated.iter().filter(|(at, _)| key(at) == key(&pointer))));

        let new = match (self.random.u8(..6), old, namesake) {
            (0, ..) => self.pick(&[Value::Null, json!([]), json!({}), json!(""), json!(-1), json!(true)]).clone(),
            (1, ..) => self.pick(&donated).1.clone(),
            (2, _, Some((_, value))) => (*value).clone(),
            (_, Value::Bool(truth), _) => json!(!truth),
            (_, Value::Number(n), _) => {
                let n = n.as_u64().unwrap_or(0);
                json!(self.pick(&[0, 1, n.wrapping_add(1), n.wrapping_sub(1), 255, u32::MAX.into(), u64::MAX]))
            }
            (3, Value::String(text), _) => json!([text, self.word()].concat()),
            (3, Value::Array(items), _) => json!([&items[..], &items[..]].concat()),
            (_, Value::Array(items), _) => json!(items[..self.random.usize(..=items.len())]),
            (_, Value::Object(keys), _) => {
                let (gone, _) = self.random.choice(keys)?;
                keys.clone().into_iter().filter(|(key, _)| key != gone).collect()
            }
            _ => json!(self.word()),
        };
        *json.pointer_mut(&pointer)? = new;
        input.splice(line, format!("{json}\n").into_bytes());
        Some(())
    }
}

/// Every value in `json`, with its pointer.
fn places(json: &Value) -> Vec<(String, &Value)> {
    let mut found = vec![(String::new(), json)];
    let mut done = 0;
    while let Some((pointer, value)) = found.get(done).cloned() {
        let items =
            value.as_array().into_iter().flatten().enumerate().map(|(n, item)| (format!("{pointer}/{n}"), item));
        let keys = value.as_object().into_iter().flatten().map(|(key, item)| (format!("{pointer}/{key}"), item));
        found.extend(items.chain(keys));
        done += 1;
    }
    found
}
