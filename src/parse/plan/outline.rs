//! Finding a plan's tasks, and the text around them.

use std::ops::Range;

use crate::parse::lines::{Kind, Line};

/// Deeper than any heading.
const CHECKBOX: usize = 7;

/// Where a task stands. Ranges are indexes into the plan's lines.
pub struct TaskSection<'a> {
    pub id: &'a str,
    pub title: &'a str,
    pub ticked: bool,
    pub lines: Range<usize>,
    /// The opening text of each heading that it stands under.
    pub phases: Vec<Range<usize>>,
}

/// A plan's parts, as ranges of its lines.
#[derive(Default)]
pub struct Outline<'a> {
    pub tasks: Vec<TaskSection<'a>>,
    /// Its tasks are checkboxes, not headings.
    pub is_checklist: bool,
    pub preamble: Range<usize>,
    pub constraints: Option<Range<usize>>,
    pub closing: Range<usize>,
    /// Text between tasks that belongs to none.
    pub gaps: Vec<Range<usize>>,
}

/// Its level and its text.
pub fn heading<'a>(line: &Line<'a>) -> Option<(usize, &'a str)> {
    let text = line.text.trim_start_matches('#');
    let level = line.text.len() - text.len();
    let is_heading = line.kind == Kind::Prose && (1..=6).contains(&level) && text.starts_with(char::is_whitespace);
    let text = text.strip_suffix('#').map_or(text, |_| text.trim_end_matches('#').strip_suffix(' ').unwrap_or(text));
    is_heading.then(|| (level, text.trim()))
}

/// Splits off an id like `4`, `4A`, `1.1` or `B2`.
pub fn split_id(text: &str) -> Option<(&str, &str)> {
    let bytes = text.as_bytes();
    let digits = |from: usize| bytes[from.min(bytes.len())..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut end = usize::from(bytes.first()?.is_ascii_alphabetic());
    if digits(end) == 0 {
        return None;
    }
    end += digits(end);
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

/// The id and the title.
pub fn task_heading(heading: &str) -> Option<(&str, &str)> {
    let (id, rest) = after_task_word(heading)?;
    let rest = rest.trim_start_matches(['*', '_']).trim_start();
    let title = if rest.is_empty() { rest } else { rest.strip_prefix([':', '：', '-', '–', '—'])? };
    Some((id, title.trim_start_matches('-').trim_matches(|c: char| c == '*' || c.is_whitespace())))
}

/// The line that begins a task.
#[derive(Clone, Copy)]
struct TaskStart<'a> {
    level: usize,
    id: &'a str,
    title: &'a str,
    ticked: bool,
}

impl<'a> TaskStart<'a> {
    fn from_heading(line: &Line<'a>) -> Option<Self> {
        let (level, text) = heading(line)?;
        let (id, title) = task_heading(text)?;
        Some(Self { level, id, title, ticked: false })
    }

    /// `- [ ] T001 …`. The id needs its letter, or "3 tests pass" would be a task.
    fn from_checkbox(line: &Line<'a>) -> Option<Self> {
        let (checkbox, text) = line.text.strip_prefix(['-', '*', '+'])?.trim_start().split_at_checked(3)?;
        let (id, rest) = split_id(text.trim_start().trim_start_matches('*'))?;
        let title = rest.trim_start_matches(['*', ':']);
        let is_task = line.kind == Kind::Prose
            && ["[ ]", "[x]", "[X]"].contains(&checkbox)
            && id.starts_with(char::is_alphabetic)
            && (title.is_empty() || title.starts_with(' '));
        is_task.then_some(Self { level: CHECKBOX, id, title: title.trim(), ticked: checkbox != "[ ]" })
    }
}

/// A heading that is no task's.
struct Phase {
    level: usize,
    start: usize,
    /// Where its opening text ends, which its first task shows.
    opening_end: Option<usize>,
}

impl<'a> Outline<'a> {
    pub fn of(lines: &[Line<'a>]) -> Self {
        let has_task_headings = lines.iter().any(|line| TaskStart::from_heading(line).is_some());
        let mut outline = Self { is_checklist: !has_task_headings, ..Self::default() };
        let mut above: Vec<Phase> = Vec::new();
        // The level of the task, or of the constraints, that this line is in.
        let mut in_task: Option<usize> = None;
        let mut in_constraints: Option<usize> = None;

        for (at, line) in lines.iter().enumerate() {
            let title = heading(line);
            let task = if has_task_headings { TaskStart::from_heading(line) } else { TaskStart::from_checkbox(line) };
            let level = task.map(|task| task.level).or(title.map(|(level, _)| level));
            let ends = |open: Option<usize>| level.zip(open).is_some_and(|(level, open)| level <= open);
            let is_outside_lists = line.kind == Kind::Prose && !line.is_indented() && !line.text.is_empty();
            if ends(in_task) || in_task == Some(CHECKBOX) && is_outside_lists {
                in_task = None;
            }
            if ends(in_constraints) || task.is_some() {
                in_constraints = None;
            }

            if let (Some(level), None) = (level, in_task) {
                above.retain(|phase| phase.level < level);
                if let Some(task) = task {
                    outline.add_task(task, at, &mut above);
                    in_task = Some(level);
                } else if let Some((_, text)) = title {
                    above.push(Phase { level, start: at, opening_end: None });
                    let is_constraints = text.trim_matches(['*', ':']).eq_ignore_ascii_case("global constraints");
                    if is_constraints && outline.constraints.is_none() {
                        outline.constraints = Some(at..at);
                        in_constraints = Some(level);
                    }
                }
            }
            match (outline.tasks.last_mut(), &mut outline.constraints) {
                _ if line.text.is_empty() => {}
                (Some(task), _) if in_task.is_some() => task.lines.end = at + 1,
                (_, Some(constraints)) if in_constraints.is_some() => constraints.end = at + 1,
                _ => {}
            }
        }
        outline.closing = outline.tasks.last().map_or(0, |last| last.lines.end)..lines.len();
        outline
    }

    fn add_task(&mut self, TaskStart { id, title, ticked, .. }: TaskStart<'a>, at: usize, above: &mut [Phase]) {
        let mut end = at;
        for phase in above.iter_mut().rev().take_while(|phase| phase.opening_end.is_none()) {
            phase.opening_end = Some(end);
            end = phase.start;
        }
        match self.tasks.last() {
            Some(last) => self.gaps.push(last.lines.end..end),
            None => self.preamble = 0..end,
        }
        let phases = above.iter().map(|phase| phase.start..phase.opening_end.unwrap_or(at)).collect();
        self.tasks.push(TaskSection { id, title, ticked, lines: at..at, phases });
    }
}
