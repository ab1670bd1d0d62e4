//! What every list in a report has: items, keywords, and a way to say that it is empty.

use std::fmt::Display;

use strum::IntoEnumIterator;

use crate::parse::{Kind, Line, without_bullet, words};

pub const MAX_ITEMS: usize = 200;

pub fn keyword<T: IntoEnumIterator + Display>(word: &str) -> Option<T> {
    T::iter().find(|option| option.to_string().eq_ignore_ascii_case(word))
}

pub fn says_none(line: &str) -> bool {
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

pub fn is_item(line: &Line<'_>) -> bool {
    without_bullet(line.text).len() < line.text.len()
}

/// A list that stands wholly in a code fence is still the list.
pub fn is_structure(lines: &[Line<'_>]) -> impl Fn(&Line<'_>) -> bool {
    let is_fenced = lines.iter().all(|line| line.kind == Kind::Code || says_none(line.text));
    move |line| is_fenced || line.kind == Kind::Prose
}
