//! `## Task 1: Title`, at any level.

use std::collections::BTreeSet;

use super::Format;
use crate::parse::plan::{
    markdown::{Heading, Markdown, after_word, split_box, split_id, undecorated},
    outline::{Reading, Shape, Start},
};

pub fn read(plan: &Markdown<'_, '_>) -> Option<Reading> {
    Reading::of(Format::TaskHeadings, starts(&plan.headings))
}

pub fn starts(headings: &[Heading<'_>]) -> Vec<Start> {
    let mut seen = BTreeSet::new();
    let start = |heading: &Heading<'_>| {
        let (id, rest) = after_task_word(heading.text)?;
        let is_new = seen.insert(id.to_owned());
        // `Task 3 (continued):` is no second task 3.
        let title = title(rest).or_else(|| title(after_remark(rest)?).filter(|_| is_new).and(Some(rest.trim())))?;
        let ticked = split_box(heading.text).is_some_and(|(ticked, _)| ticked) || heading.text.starts_with('✅');
        Some(Start { ticked, ..Start::new(heading.at, Shape::Heading(heading.level), id, title) })
    };
    headings.iter().filter_map(start).collect()
}

/// The id and what follows it, if the text begins with the word `Task` and an id.
pub fn after_task_word(text: &str) -> Option<(&str, &str)> {
    let text = undecorated(text);
    split_id(after_word(text, "task").or(text.strip_prefix("任务"))?.trim_start())
}

fn title(after_id: &str) -> Option<&str> {
    let rest = after_id.trim_start_matches(['*', '_']).trim_start();
    let title = if rest.is_empty() { rest } else { rest.strip_prefix([':', '：', '-', '–', '—'])? };
    Some(title.trim_start_matches('-').trim_matches(|c: char| c == '*' || c.is_whitespace()))
}

/// What follows `(optional)` or `[P]`.
fn after_remark(after_id: &str) -> Option<&str> {
    let (_, rest) = after_id.trim_start().strip_prefix(['(', '['])?.split_once([')', ']'])?;
    Some(rest).filter(|rest| !rest.is_empty())
}
