//! What a task's own words say about how it is run.

use super::{formats::Format, markdown::undecorated};
use crate::parse::{
    Kind, Line,
    fields::{answer, labelled, words},
};

/// `Expect: red`
pub fn expects_red(lines: &[Line<'_>]) -> bool {
    says(lines, &["Expect"], &["red"])
}

/// A tag such as `[human]`, the line `For: owner`, or a title such as "Manual check on a phone".
pub fn is_for_owner(title: &str, lines: &[Line<'_>], format: Format) -> bool {
    let lower = title.to_lowercase();
    let is_tagged = ["[human]", "(human)", "[owner]", "[manual]"].iter().any(|tag| lower.contains(tag));
    // Plans with task headings are written for agents, whose "manual test" is one that they run by hand.
    is_tagged || says(lines, &["For"], &["owner", "human"]) || format != Format::TaskHeadings && names_a_check(&lower)
}

fn names_a_check(title: &str) -> bool {
    #[rustfmt::skip]
    const CHECKS: [&str; 13] = [
        "check", "verify", "verification", "test", "testing", "qa", "review", "validate", "validation", "confirm", "smoke",
        "approval", "acceptance",
    ];
    const WRITINGS: [&str; 9] =
        ["guide", "docs", "documentation", "script", "plan", "checklist", "instructions", "queue", "page"];
    let untagged = title.rsplit_once(']').filter(|_| title.starts_with('[')).map_or(title, |(_, rest)| rest);
    match Vec::from_iter(words(undecorated(untagged)).take(3))[..] {
        ["manual" | "manually" | "human" | "owner", check, ref rest @ ..]
        | ["user", check @ "acceptance", ref rest @ ..] => {
            CHECKS.contains(&check) && !rest.iter().any(|word| WRITINGS.contains(word))
        }
        _ => false,
    }
}

fn says(lines: &[Line<'_>], label: &'static [&'static str], values: &[&str]) -> bool {
    let prose = lines.iter().filter(|line| line.kind == Kind::Prose);
    prose.filter_map(|line| labelled(line.text, label)).any(|value| answer(value, values).is_some())
}
