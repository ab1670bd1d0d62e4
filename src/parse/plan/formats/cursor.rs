//! Cursor's plans: `todos` in the front matter, or a closing list of `To-dos`. The body is every task's context.

use super::{Format, checklist, is_closed, plain_id};
use crate::parse::{
    Line, data,
    plan::{
        markdown::Markdown,
        outline::{Reading, Shape, Start},
    },
    without_bullet,
};

pub fn front_matter(plan: &Markdown<'_, '_>) -> Option<Reading> {
    let lines = plan.lines;
    let open = lines.iter().position(|line| !line.text.is_empty() && !line.text.starts_with("<!--"))?;
    let close = (open + 1..lines.len()).find(|at| lines[*at].text == "---").filter(|_| lines[open].text == "---")?;
    let key = (open..close).find(|at| lines[*at].text.split('#').next().map(str::trim) == Some("todos:"))?;
    let is_outside =
        |line: &Line<'_>| line.indent() <= lines[key].indent() && line.text.starts_with(char::is_alphabetic);
    let end = (key + 1..close).find(|at| is_outside(&lines[*at])).unwrap_or(close);

    let indent = lines[key + 1..end].iter().find(|line| line.text.starts_with('-'))?.indent();
    let mut firsts =
        (key + 1..end).filter(|at| lines[*at].text.starts_with('-') && lines[*at].indent() <= indent).peekable();
    let mut starts = Vec::new();
    while let Some(at) = firsts.next() {
        let holds_until = firsts.peek().copied().unwrap_or(end);
        starts.push(Start { at, holds_until, ..todo(&lines[at..holds_until]) });
    }
    checklist::number_by_place(&mut starts);
    Some(Reading { shared: Vec::from_iter(Some(end..lines.len())), ..Reading::of(Format::Cursor, starts)? })
}

pub fn closing_list(plan: &Markdown<'_, '_>) -> Option<Reading> {
    let list = plan.headings.last().filter(|heading| heading.text.eq_ignore_ascii_case("to-dos"))?;
    let starts = checklist::outer_items(plan, plan.boxes_in(list.section()));
    Reading::of(Format::Cursor, starts)
}

/// Agents edit these by hand, and leave colons unquoted, so an item is read key by key and not as YAML.
fn todo(lines: &[Line<'_>]) -> Start {
    let whole = lines.iter().map(|line| line.text).collect::<Vec<_>>().join(" ");
    let in_braces =
        without_bullet(&whole).starts_with('{').then(|| data::parse(without_bullet(&whole).as_bytes()).ok());
    let in_braces: Option<serde_json::Value> = in_braces.flatten();
    let field = |key: &str| match &in_braces {
        Some(fields) => fields.get(key).map(ToString::to_string),
        None => value_of(lines, key),
    };
    let unquoted = |value: String| value.trim_matches(['"', '\'']).replace("\\\"", "\"");
    let ids = |list: String| {
        let items = list.split(|c: char| c == ',' || c.is_whitespace()).map(plain_id);
        items.filter(|id| !id.is_empty()).collect()
    };
    let title = field("content").unwrap_or_else(|| without_bullet(&whole).into());
    Start {
        ticked: field("status").is_some_and(|status| is_closed(&unquoted(status))),
        needs: field("dependencies").filter(|list| !["", "null", "~"].contains(&list.as_str())).map(ids),
        ..Start::new(0, Shape::Block, &plain_id(&field("id").unwrap_or_default()), &unquoted(title))
    }
}

/// The rest of the key's line, and the lines that carry it on.
fn value_of(lines: &[Line<'_>], key: &str) -> Option<String> {
    let is_key =
        |line: &Line<'_>| ["id:", "content:", "status:", "dependencies:"].iter().any(|key| line.text.starts_with(key));
    let (at, first) = lines.iter().enumerate().find_map(|(at, line)| {
        let text = if at == 0 { without_bullet(line.text) } else { line.text };
        Some((at, text.strip_prefix(key)?.strip_prefix(':')?.trim()))
    })?;
    let key_indent = lines[at].indent() + if at == 0 { 2 } else { 0 };
    let goes_on = |line: &&Line<'_>| !is_key(line) && (line.indent() > key_indent || !line.text.contains(':'));
    let first = if first.starts_with(['>', '|']) && first.len() <= 2 { "" } else { first };
    let parts = [first].into_iter().chain(lines[at + 1..].iter().take_while(goes_on).map(|line| line.text));
    let without_comment = |part| if key == "content" { part } else { str::split(part, '#').next().unwrap_or_default() };
    Some(parts.map(without_comment).collect::<Vec<_>>().join(" ").trim().into())
}
