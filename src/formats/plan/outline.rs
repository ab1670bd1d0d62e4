//! Finding a plan's tasks, and the text around them.

use std::ops::Range;

use crate::formats::lines::{Kind, Line};

/// Deeper than any heading.
const CHECKBOX: usize = 7;

/// Ranges are indexes into the plan's lines.
pub struct Found<'a> {
    pub id: &'a str,
    pub title: &'a str,
    pub ticked: bool,
    pub lines: Range<usize>,
    /// The opening text of each heading that it stands under.
    pub phases: Vec<Range<usize>>,
}

#[derive(Default)]
pub struct Outline<'a> {
    pub tasks: Vec<Found<'a>>,
    pub preamble: Range<usize>,
    pub constraints: Option<Range<usize>>,
    pub closing: Range<usize>,
    /// Text between tasks that belongs to none.
    pub orphans: Vec<Range<usize>>,
}

pub fn heading<'a>(line: &Line<'a>) -> Option<(usize, &'a str)> {
    let text = line.text.trim_start_matches('#');
    let level = line.text.len() - text.len();
    let is_heading = line.kind == Kind::Prose && (1..=6).contains(&level) && text.starts_with(char::is_whitespace);
    let text = text.strip_suffix('#').map_or(text, |_| text.trim_end_matches('#').strip_suffix(' ').unwrap_or(text));
    is_heading.then(|| (level, text.trim()))
}

/// Splits off an id like `4`, `4A`, `1.1` or `B2`.
fn split_id(text: &str) -> Option<(&str, &str)> {
    let bytes = text.as_bytes();
    let digits = |from: usize| bytes[from.min(bytes.len())..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut end = usize::from(bytes.first()?.is_ascii_alphabetic());
    end += Some(digits(end)).filter(|count| *count > 0)?;
    while bytes.get(end) == Some(&b'.') && digits(end + 1) > 0 {
        end += 1 + digits(end + 1);
    }
    Some(text.split_at(end + usize::from(bytes.get(end).is_some_and(u8::is_ascii_alphabetic))))
}

/// What follows the word `Task`, if the heading begins with it and an id.
pub fn after_task_word(heading: &str) -> Option<(&str, &str)> {
    let heading = heading.trim_start_matches(['*', '_']);
    let english = heading.split_at_checked(4).filter(|(word, _)| word.eq_ignore_ascii_case("task"));
    let rest = english.map(|(_, rest)| rest).filter(|rest| !rest.starts_with(char::is_alphabetic));
    split_id(rest.or(heading.strip_prefix("任务"))?.trim_start())
}

pub fn task_heading(heading: &str) -> Option<(&str, &str)> {
    let (id, rest) = after_task_word(heading)?;
    let rest = rest.trim_start_matches(['*', '_']).trim_start();
    let title = if rest.is_empty() { rest } else { rest.strip_prefix([':', '：', '-', '–', '—'])? };
    Some((id, title.trim_start_matches('-').trim_matches(|c: char| c == '*' || c.is_whitespace())))
}

/// `- [ ] T001 …`. The id needs its letter, or "3 tests pass" would be a task.
fn checkbox<'a>(line: &Line<'a>) -> Option<(bool, &'a str, &'a str)> {
    let item = line.text.strip_prefix(['-', '*', '+']).filter(|_| line.kind == Kind::Prose)?.trim_start();
    let ticked = item.starts_with("[x]") || item.starts_with("[X]");
    let text = item.get(3..).filter(|_| ticked || item.starts_with("[ ]"))?.trim_start().trim_start_matches('*');
    let (id, rest) = split_id(text).filter(|_| text.starts_with(char::is_alphabetic))?;
    let title = rest.trim_start_matches(['*', ':']);
    (title.is_empty() || title.starts_with(' ')).then(|| (ticked, id, title.trim()))
}

impl<'a> Outline<'a> {
    pub fn of(lines: &[Line<'a>]) -> Self {
        let has_headings = lines.iter().filter_map(heading).any(|(_, text)| task_heading(text).is_some());
        let mut outline = Self::default();
        // The headings above this line, each with the end of its opening text once a task has shown that.
        let mut above: Vec<(usize, usize, Option<usize>)> = Vec::new();
        let mut open: Option<usize> = None;
        let mut open_constraints: Option<usize> = None;

        for (at, line) in lines.iter().enumerate() {
            let title = heading(line);
            let task = match title {
                Some((level, text)) => task_heading(text).map(|(id, title)| (level, false, id, title)),
                None => {
                    checkbox(line).filter(|_| !has_headings).map(|(ticked, id, title)| (CHECKBOX, ticked, id, title))
                }
            };
            let level = task.map(|(level, ..)| level).or(title.map(|(level, _)| level));
            let leaves_list =
                open == Some(CHECKBOX) && line.kind == Kind::Prose && !line.is_indented() && !line.text.is_empty();
            if leaves_list || level.zip(open).is_some_and(|(level, open)| level <= open) {
                open = None;
            }
            if task.is_some() || level.zip(open_constraints).is_some_and(|(level, open)| level <= open) {
                open_constraints = None;
            }

            if let (Some(level), None) = (level, open) {
                above.retain(|(outer, ..)| *outer < level);
                match (task, title) {
                    (Some((_, ticked, id, title)), _) => {
                        let gap_start = outline.tasks.last().map_or(0, |last| last.lines.end);
                        let mut end = at;
                        for (_, start, opening_end) in above.iter_mut().rev().take_while(|(.., end)| end.is_none()) {
                            (*opening_end, end) = (Some(end), *start);
                        }
                        match outline.tasks.is_empty() {
                            true => outline.preamble = 0..end,
                            false => outline.orphans.push(gap_start..end),
                        }
                        let phases = above.iter().map(|(_, start, end)| *start..end.unwrap_or(at)).collect();
                        outline.tasks.push(Found { id, title, ticked, lines: at..at, phases });
                        open = Some(level);
                    }
                    (None, Some((_, text))) => {
                        above.push((level, at, None));
                        let is_constraints = text.trim_matches(['*', ':']).eq_ignore_ascii_case("global constraints");
                        if is_constraints && outline.constraints.is_none() {
                            (outline.constraints, open_constraints) = (Some(at..at), Some(level));
                        }
                    }
                    (None, None) => {}
                }
            }
            let task = outline.tasks.last_mut().filter(|_| open.is_some()).map(|task| &mut task.lines);
            if let Some(range) = task.or(outline.constraints.as_mut().filter(|_| open_constraints.is_some()))
                && !line.text.is_empty()
            {
                range.end = at + 1;
            }
        }
        outline.closing = outline.tasks.last().map_or(0, |last| last.lines.end)..lines.len();
        outline
    }
}
