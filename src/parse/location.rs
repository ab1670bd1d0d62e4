//! The file and the line that a finding's `location` names.

use crate::base::RepoPath;

/// A place in the repository, as a reviewer wrote it.
#[derive(Clone, PartialEq, Debug)]
pub struct Location {
    pub path: RepoPath,
    /// From 1. The first of a range.
    pub line: Option<u32>,
}

impl Location {
    /// Each way to read `text`, the likeliest first. Only git can tell a word from a path.
    pub fn readings(text: &str) -> Vec<Self> {
        const MAX_WORDS: usize = 20;
        let text = text.replace(['`', '*', '"'], "");
        let mut readings = Vec::new();
        let mut rest = text.trim();
        for _ in 0..MAX_WORDS {
            let word = rest.split(' ').next().unwrap_or_default();
            readings.extend(Self::read(word, rest));
            rest = rest[word.len()..].trim_start();
        }
        // A path may have blanks in it.
        readings.extend(Self::read(&text, &text));
        readings.sort_by_key(|reading| !reading.looks_like_a_file());
        readings
    }

    /// The likeliest reading, if any looks like a file.
    pub fn guess(text: &str) -> Option<Self> {
        Self::readings(text).into_iter().next().filter(Self::looks_like_a_file)
    }

    fn looks_like_a_file(&self) -> bool {
        self.path.as_bytes().iter().any(|byte| b"./".contains(byte))
    }

    /// The path that `word` begins with. `rest` is the text from that word on.
    fn read(word: &str, rest: &str) -> Option<Self> {
        let name = word.split([':', '#', ',', ';']).next()?;
        let path = name.trim_start_matches(['(', '[', '\'']).trim_end_matches([')', ']', '\'', '.', ' ', '/']);
        let path = path.trim_start_matches("./");
        (!path.is_empty()).then(|| Self { path: RepoPath::new(path), line: line_in(&rest[name.len()..]) })
    }
}

/// From `:41`, `#L41`, `, line 41` or ` (lines 41-50)`.
fn line_in(after_path: &str) -> Option<u32> {
    let rest = after_path.trim_start_matches([':', '#', ',', ' ', '(']).to_ascii_lowercase();
    let rest = rest.trim_start_matches("at ");
    let number = ["lines", "line", "l"].iter().find_map(|word| rest.strip_prefix(word)).unwrap_or(rest).trim_start();
    number.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_is_read_in_every_common_form() {
        for form in [
            "src/a.rs:41",
            "`src/a.rs:41:7`",
            "./src/a.rs:41-50",
            "src/a.rs#L41",
            "src/a.rs, line 41",
            "**src/a.rs** (lines 41–50)",
            "the parser in src/a.rs at line 41.",
            "src/a.rs:41, and src/b.rs:2",
        ] {
            let expected = Location { path: RepoPath::new("src/a.rs"), line: Some(41) };
            assert_eq!(Location::guess(form), Some(expected), "{form}");
        }
        assert_eq!(Location::guess("README.md.").map(|it| it.line), Some(None));
        assert_eq!(Location::guess("the whole design"), None);
    }
}
