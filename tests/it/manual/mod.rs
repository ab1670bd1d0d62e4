//! The README and the manual, held against the program.

mod links;
mod tutorial;

use std::{fs, path::Path};

use regex_lite::Regex;

use crate::support::Repo;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn page(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

/// Each line of a page's `text` blocks must be a line of `output`, in the same order. Ids may differ, and `…` ends a
/// line early. Returns how many lines there were.
#[track_caller]
fn assert_quotes(page: &str, output: &str) -> usize {
    let id = Regex::new(r"\b[0-9a-f]{6,}\b").unwrap();
    let (page, output) = (id.replace_all(page, "ID"), id.replace_all(output, "ID"));
    let blocks = page.split("```text\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let quoted = Vec::from_iter(blocks.flat_map(str::lines).filter(|line| !line.is_empty()));
    let mut printed = output.lines();
    for quote in &quoted {
        let is_quoted = |line: &str| quote.strip_suffix('…').map_or(line == *quote, |start| line.starts_with(start));
        assert!(printed.any(is_quoted), "`{quote}` is not printed, or not in this order:\n{output}");
    }
    quoted.len()
}

#[test]
fn the_readme_quotes_what_the_demo_prints() {
    let readme = page("README.md");
    assert!(assert_quotes(&readme, &Repo::nowhere().sh("git delta demo")) > 0);
    for caught in ["the base's tests fail", "error[role_write_violation]", "error[push_refused]"] {
        assert!(readme.contains(caught), "the README no longer shows `{caught}`");
    }
}
