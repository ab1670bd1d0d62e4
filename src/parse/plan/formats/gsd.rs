//! GSD's `<task>` blocks. They hold bare `<` and `&`, so they are not read as XML.

use super::{Format, checklist, is_closed, plain_id, task_headings::after_task_word};
use crate::parse::{
    Kind, Line,
    plan::{
        files,
        markdown::{Markdown, title_after_id},
        outline::{Reading, Shape, Start},
    },
    without_bullet,
};

pub fn read(plan: &Markdown<'_, '_>) -> Option<Reading> {
    let lines = plan.lines;
    let opening = |tag: &'static str| (0..lines.len()).filter(move |at| opens(&lines[*at], tag));
    let has = |tag| opening(tag).next().is_some();
    // A test-first plan has features in place of tasks.
    let tag = if !has("task") && has("objective") { "feature" } else { "task" };
    let mut firsts = opening(tag).peekable();
    if !has("tasks") && !has("objective") && !lines[*firsts.peek()?].text.contains('=') {
        return None;
    }
    let (mut starts, mut shared, closing_tag) = (Vec::new(), Vec::new(), format!("</{tag}>"));
    while let Some(at) = firsts.next() {
        let next = firsts.peek().copied().unwrap_or(lines.len());
        let closed = (at..next).rfind(|at| lines[*at].text.ends_with(&closing_tag)).map(|last| last + 1);
        let end = closed.or((at + 1..next).find(|at| lines[*at].text == "</tasks>")).unwrap_or(next);
        starts.push(Start { at, holds_until: end, ..task(&lines[at..end]) });
        shared.extend(firsts.peek().map(|_| end..next));
    }
    checklist::number_by_place(&mut starts);
    Some(Reading { shared, ..Reading::of(Format::Gsd, starts)? })
}

fn opens(line: &Line<'_>, tag: &str) -> bool {
    let text = line.text.strip_prefix("<tasks>").filter(|_| tag == "task").unwrap_or(line.text).trim_start();
    let rest = text.strip_prefix('<').and_then(|text| text.strip_prefix(tag));
    line.kind == Kind::Prose
        && rest.is_some_and(|rest| rest.starts_with(|c: char| c == '>' || c.is_whitespace()) || rest.is_empty())
}

fn task(lines: &[Line<'_>]) -> Start {
    let text = String::from_iter(lines.iter().flat_map(|line| [line.text, "\n"]));
    let text = text.trim_start_matches("<tasks>");
    let field = |name| attribute(text, name).or_else(|| element(text, name));
    let names = ["name", "title", "n", "what-built", "decision", "action", "description"];
    let name = names.into_iter().find_map(field).and_then(|name| name.lines().next()).unwrap_or_default();
    let (number, title) =
        after_task_word(name).and_then(|(id, rest)| Some((id, title_after_id(rest)?))).unwrap_or(("", name));
    let listed = element(text, "files").unwrap_or_default().lines().flat_map(|line| files::paths(without_bullet(line)));
    let ids = |list: &str| {
        list.split(',')
            .map(|id| plain_id(id.trim().trim_start_matches("Task")))
            .filter(|id| !id.is_empty() && id != "none")
            .collect()
    };
    Start {
        ticked: attribute(text, "status").is_some_and(is_closed),
        needs: ["depends_on", "depends"].into_iter().find_map(field).map(ids),
        files: listed.map(String::from).collect(),
        for_owner: attribute(text, "type").is_some_and(|kind| kind.starts_with("checkpoint")),
        ..Start::new(0, Shape::Block, &plain_id(attribute(text, "id").unwrap_or(number)), title)
    }
}

/// The value of `name="…"` in the tag that `text` begins with.
fn attribute<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut rest = text;
    loop {
        let (before, after) = rest.split_once('=').filter(|(before, _)| !before.contains('>'))?;
        let after = after.trim_start();
        let quote = after.chars().next().filter(|quote| "\"'“".contains(*quote))?;
        let (value, after) = after[quote.len_utf8()..].split_once(if quote == '“' { '”' } else { quote })?;
        if before.split_whitespace().last() == Some(name) {
            return Some(value);
        }
        rest = after;
    }
}

fn element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(rest.split_once(&format!("</{name}>"))?.0.trim())
}
