//! The commits that a report calls its own.

use super::fields::without_bullet;

/// Hex digits in a report that look like a commit id.
#[derive(Debug, PartialEq)]
pub struct Citation {
    pub line: usize,
    pub hex: String,
    /// It begins an item, so it is meant as a commit even if it names none.
    pub leads: bool,
}

/// A commit that only says where the work began, such as the left side of `a..b`, is not cited.
pub fn citations<'a>(lines: impl Iterator<Item = (usize, &'a str)>) -> Vec<Citation> {
    const CONTEXT: [&str; 17] = [
        "base", "baseline", "based", "parent", "top", "from", "onto", "since", "after", "revert", "reverts", "merged",
        "earlier", "previous", "start", "started", "against",
    ];
    let mut found = Vec::new();
    for (line, text) in lines {
        let text = without_bullet(text).to_lowercase();
        let mut is_context = false;
        for item in text.split([',', ';']) {
            let mut is_first = true;
            let mut rest = item;
            while let Some(start) = rest.find(char::is_alphanumeric) {
                let word = rest[start..].split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
                rest = &rest[start + word.len()..];
                let is_id = (7..=64).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit());
                let is_range_start = ["^", "~", ".."].iter().any(|mark| rest.trim_start_matches('`').starts_with(mark));
                if is_id && !is_context && !is_range_start {
                    found.push(Citation { line, hex: word.into(), leads: is_first });
                }
                is_context |= CONTEXT.contains(&word);
                is_first = is_first && (is_id || word == "commit");
            }
            if !is_first {
                break;
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cited(line: &str) -> Vec<String> {
        citations([(1, line)].into_iter()).into_iter().map(|citation| citation.hex).collect()
    }

    #[test]
    fn only_the_writers_own_commits_are_cited() {
        assert_eq!(cited("- `ABC1234` Add search"), ["abc1234"]);
        assert_eq!(cited("abc1234, def5678"), ["abc1234", "def5678"]);
        assert_eq!(cited("abc1234..def5678"), ["def5678"]);
        assert_eq!(cited("def5678 Add search (on top of abc1234)"), ["def5678"]);
        assert!(cited("Base: abc1234").is_empty());
    }
}
