//! Cutting a plan into its tasks and the text around them, once a reader has said where each task begins.

use std::ops::Range;

use super::{
    MAX_TASKS,
    depends::Noun,
    formats::Format,
    markdown::{Checkbox, heading},
};
use crate::parse::{Fault, Kind, Line, words};

/// The level of a list item, which is deeper than any heading.
pub const ITEM: usize = 7;

/// What a format's reader finds in a plan.
pub struct Reading {
    pub format: Format,
    /// What the plan calls its tasks.
    pub noun: Noun,
    /// In the order of their lines.
    pub starts: Vec<Start>,
    /// Text outside the tasks that every task needs, wherever it stands.
    pub shared: Vec<Range<usize>>,
    pub warnings: Vec<Fault>,
}

impl Reading {
    /// None if there is no task.
    pub fn of(format: Format, starts: Vec<Start>) -> Option<Self> {
        (!starts.is_empty()).then(|| Self {
            format,
            noun: Noun::Task,
            starts,
            shared: Vec::new(),
            warnings: Vec::new(),
        })
    }
}

/// The line that begins a task, and what its format says of that task.
#[derive(Clone, Default)]
pub struct Start {
    pub at: usize,
    pub shape: Shape,
    pub id: String,
    pub title: String,
    pub ticked: bool,
    /// The lines before this index are its own, whatever they look like.
    pub holds_until: usize,
    pub needs: Option<Vec<String>>,
    pub files: Vec<String>,
    pub for_owner: bool,
    /// A section elsewhere that is about this task.
    pub details: Option<Range<usize>>,
    /// Its text, where its lines are not fit to be read.
    pub text: Option<String>,
}

/// How far a task reaches.
#[derive(Clone, Copy, PartialEq, Default)]
pub enum Shape {
    /// To the next heading of this level or higher.
    Heading(usize),
    /// To the end of its list item. The number is how many groups it can stand in.
    Item(usize),
    /// A list item that only groups those after it, and so is no task.
    Group(usize),
    /// To `holds_until`.
    #[default]
    Block,
}

impl Shape {
    fn level(self) -> usize {
        match self {
            Self::Heading(level) => level,
            Self::Item(depth) | Self::Group(depth) => ITEM + depth,
            Self::Block => ITEM,
        }
    }
}

impl Start {
    pub fn new(at: usize, shape: Shape, id: &str, title: &str) -> Self {
        Self { at, shape, id: id.into(), title: title.into(), ..Self::default() }
    }

    pub fn checkbox(checkbox: &Checkbox<'_>, id: &str, title: &str) -> Self {
        Self { ticked: checkbox.ticked, ..Self::new(checkbox.at, Shape::Item(0), id, &title.replace("**", "")) }
    }

    /// Whether a line, which has this level if it begins anything, is no longer part of the task.
    fn ends_at(&self, line: &Line<'_>, level: Option<usize>) -> bool {
        match self.shape {
            Shape::Heading(own) => level.is_some_and(|level| level <= own),
            Shape::Block | Shape::Group(_) => true,
            Shape::Item(_) => {
                level.is_some() || line.kind == Kind::Prose && !line.is_indented() && !line.text.is_empty()
            }
        }
    }
}

/// Where a task stands. Ranges are indexes into the plan's lines.
pub struct TaskSection {
    pub start: Start,
    pub lines: Range<usize>,
    /// The opening text of each heading and group that it stands under.
    pub phases: Vec<Range<usize>>,
    /// The text between it and its neighbours in a list, such as a checkpoint, and a section on it elsewhere.
    pub beside: Vec<Range<usize>>,
}

impl TaskSection {
    pub fn is_item(&self) -> bool {
        matches!(self.start.shape, Shape::Item(_))
    }
}

/// A plan's parts, as ranges of its lines.
#[derive(Default)]
pub struct Outline {
    pub format: Format,
    pub noun: Noun,
    pub tasks: Vec<TaskSection>,
    pub preamble: Range<usize>,
    pub shared: Vec<Range<usize>>,
    pub constraints: Option<Range<usize>>,
    pub closing: Range<usize>,
    /// The lines of the checkboxes that group tasks.
    pub groups: Vec<usize>,
    pub warnings: Vec<Fault>,
}

/// A heading that is no task's, or a group.
struct Phase {
    level: usize,
    start: usize,
    /// Where its opening text ends, which its first task shows.
    opening_end: Option<usize>,
}

impl Outline {
    pub fn cut(lines: &[Line<'_>], Reading { format, noun, starts, shared, warnings }: Reading) -> Self {
        let mut outline = Self { format, noun, shared, warnings, ..Self::default() };
        let mut starts = starts.into_iter().peekable();
        let mut above: Vec<Phase> = Vec::new();
        let mut in_task = false;
        // The level of the constraints' heading, while this line is under it.
        let mut in_constraints: Option<usize> = None;

        for (at, line) in lines.iter().enumerate() {
            // It will be refused for its size.
            if outline.tasks.len() > MAX_TASKS {
                break;
            }
            // JSON can have several tasks on one line.
            while let Some(start) = starts.next_if(|start| start.at == at) {
                let level = start.shape.level();
                let open = outline.tasks.last().filter(|_| in_task);
                if open.is_some_and(|task| !task.start.ends_at(line, Some(level))) {
                    continue;
                }
                above.retain(|phase| phase.level < level);
                (in_task, in_constraints) = (!matches!(start.shape, Shape::Group(_)), None);
                if in_task {
                    outline.add_task(lines, start, &mut above);
                } else {
                    outline.groups.push(at);
                    above.push(Phase { level, start: at, opening_end: None });
                }
            }
            let title = heading(line);
            if let Some(task) = outline.tasks.last_mut().filter(|_| in_task) {
                let is_held = at == task.start.at || at < task.start.holds_until;
                in_task = is_held || !task.start.ends_at(line, title.map(|(level, _)| level));
                if in_task && !line.text.is_empty() {
                    task.lines.end = at + 1;
                }
            }
            if let (Some((level, text)), false) = (title, in_task) {
                above.retain(|phase| phase.level < level);
                above.push(Phase { level, start: at, opening_end: None });
                in_constraints = in_constraints.filter(|open| *open < level);
                if is_constraints(text) && outline.constraints.is_none() {
                    (outline.constraints, in_constraints) = (Some(at..at), Some(level));
                }
            }
            if let (Some(constraints), Some(_), false) =
                (&mut outline.constraints, in_constraints, line.text.is_empty())
            {
                constraints.end = at + 1;
            }
        }
        outline.closing = outline.tasks.last().map_or(0, |last| last.lines.end)..lines.len();
        outline
    }

    fn add_task(&mut self, lines: &[Line<'_>], start: Start, above: &mut [Phase]) {
        let at = start.at;
        let mut end = at;
        for phase in above.iter_mut().rev().take_while(|phase| phase.opening_end.is_none()) {
            phase.opening_end = Some(end);
            end = phase.start;
        }
        let mut beside = Vec::from_iter(start.details.clone());
        match self.tasks.last_mut() {
            None => self.preamble = 0..end,
            Some(last) if last.is_item() => {
                let next_heading = (last.lines.end..end).find(|at| heading(&lines[*at]).is_some());
                let between = last.lines.end..next_heading.unwrap_or(end);
                beside.extend((between.end == at).then(|| between.clone()));
                last.beside.push(between);
            }
            Some(_) => {}
        }
        let phases = above.iter().map(|phase| phase.start..phase.opening_end.unwrap_or(at)).collect();
        self.tasks.push(TaskSection { start, lines: at..at + 1, phases, beside });
    }
}

fn is_constraints(heading: &str) -> bool {
    words(heading).map(str::to_lowercase).eq(["global", "constraints"])
}
