//! Reviews in other people's templates. A verdict or a severity is read only where it is stated, and never guessed.

mod conclusion;
mod issue;
mod issues;
pub mod json;
mod outline;
#[cfg(test)]
mod tests;
mod title;

pub use conclusion::{Conclusion, Statements};
pub use issue::NO_LOCATION;
pub use issues::Issues;

use crate::parse::words;

/// The first words of `text` in lower case, which are all that a title or a verdict is told by.
fn opening_words(text: &str) -> Vec<String> {
    const MAX_WORDS: usize = 12;
    words(text).flat_map(|word| word.split('_')).take(MAX_WORDS).map(str::to_lowercase).collect()
}

/// What follows `phrase`, if `text` begins with its words. Case and marks do not count.
fn after_phrase<'a>(text: &'a str, phrase: &str) -> Option<&'a str> {
    let mut rest = text;
    for wanted in phrase.split(' ') {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let (word, after) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()));
        rest = word.eq_ignore_ascii_case(wanted).then_some(after)?;
    }
    Some(rest)
}

/// Whether `word` is one of the blank-separated `list`.
fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}
