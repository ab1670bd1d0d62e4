//! What may not have been read as its author meant.

use super::{
    MAX_TASKS, Plan,
    formats::{Format, task_headings::after_task_word},
    markdown::{Checkbox, heading, is_part_of},
};
use crate::{
    base::text,
    parse::{
        Fault, Kind, Line,
        lines::{lines, unclosed},
    },
};

/// What becomes of a line.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Lost,
    /// It is in a brief, or around a ticked task, but is no task's own.
    Context,
    /// It is part of the task at this place.
    Task(u16),
}

impl Plan<'_> {
    pub(super) fn find_warnings(&self) -> Vec<Fault> {
        let message = "this fence or comment is never closed, so the rest of the plan reads as part of it";
        let mut found = Vec::from_iter(unclosed(&self.lines).map(|line| Fault::at(line, message)));
        found.extend(self.outline.warnings.iter().cloned());
        if self.outline.format != Format::TaskMaster {
            let fates = self.fates();
            found.extend(self.lost_text(&fates).take(MAX_TASKS));
            found.extend(self.near_misses(&fates).take(MAX_TASKS));
            found.extend(self.boxes_of_no_task(&fates).take(MAX_TASKS));
        }
        found.extend(self.boxes_of_ticked_tasks());
        for task in self.outline.tasks.iter().filter(|task| task.start.ticked) {
            let line = &self.lines[task.lines.start];
            if heading(line).is_some_and(|(_, text)| text.contains('✅')) {
                found
                    .push(Fault::at(line.number, format!("task {} is read as done, since it has a ✅", task.start.id)));
            }
        }
        found
    }

    fn fates(&self) -> Vec<Fate> {
        let outline = &self.outline;
        let mut fates = vec![Fate::Lost; self.lines.len()];
        let around = outline.tasks.iter().flat_map(|task| task.phases.iter().chain(&task.beside));
        let for_all =
            [&outline.preamble, &outline.closing].into_iter().chain(&outline.shared).chain(&outline.constraints);
        for range in for_all.chain(around) {
            fates[range.clone()].fill(Fate::Context);
        }
        for (task, place) in outline.tasks.iter().take(MAX_TASKS).zip(0..) {
            fates[task.lines.clone()].fill(Fate::Task(place));
        }
        fates
    }

    fn lost_text<'s>(&'s self, fates: &'s [Fate]) -> impl Iterator<Item = Fault> + 's {
        let mut end = 0;
        fates.chunk_by(|one, next| one == next).filter_map(move |run| {
            end += run.len();
            let is_text = |line: &&Line<'_>| line.kind != Kind::Markup && line.text.contains(char::is_alphanumeric);
            let mut text = self.lines[end - run.len()..end].iter().filter(is_text);
            let last = (run[0] == Fate::Lost).then(|| text.clone().next_back())??;
            let first = text.clone().next()?;
            let shown = text.find(|line| heading(line).is_none()).unwrap_or(first);
            let message = "this text stands between tasks, and reaches no task's brief";
            Some(Fault::at(shown.number, format!("{message}{}", span(first.number, last.number))))
        })
    }

    /// Lines that look like the start of a task that the plan does not have.
    fn near_misses<'s>(&'s self, fates: &'s [Fate]) -> impl Iterator<Item = Fault> + 's {
        self.lines.iter().enumerate().filter_map(move |(at, line)| {
            let is_underlined =
                || self.lines.get(at + 1).is_some_and(|next| next.text.starts_with(['=', '-']) && !next.is_list_item());
            let is_set_off = line.kind == Kind::Prose
                && !line.is_list_item()
                && (line.text.starts_with(['#', '*']) || is_underlined());
            let (id, rest) = is_set_off.then(|| after_task_word(line.text))??;
            let owner = if let Fate::Task(place) = fates[at] {
                Some(&self.outline.tasks[usize::from(place)].start)
            } else {
                None
            };
            let has_colon =
                rest.trim_start_matches('*').trim_start().starts_with([':', '：', '-', '–', '—']) || rest.is_empty();
            let is_known = || {
                self.outline
                    .tasks
                    .iter()
                    .take(MAX_TASKS)
                    .any(|task| task.start.id == id || is_part_of(&task.start.id, id))
            };
            let message = match (heading(line), owner) {
                (_, Some(owner)) if owner.at == at => return None,
                (Some(_), _) if !has_colon => {
                    "this is not read as a task, because no colon or dash follows its id".into()
                }
                (_, Some(owner)) if is_part_of(id, &owner.id) => return None,
                _ if !has_colon || is_known() || self.outline.format == Format::Cursor => return None,
                (Some(_), Some(owner)) => {
                    format!("this is read as part of task {}, because it stands inside it", owner.id)
                }
                (Some(_), None) => "this is not read as a task, because it stands outside the list of tasks".into(),
                (None, _) => format!("this is not read as a task; write it as `## Task {id}: Title`"),
            };
            Some(Fault::at(line.number, message))
        })
    }

    /// One warning for the open boxes between one heading or task and the next.
    fn boxes_of_no_task<'s>(&'s self, fates: &'s [Fate]) -> impl Iterator<Item = Fault> + 's {
        let outline = &self.outline;
        let open_tasks = outline.tasks.iter().filter(|task| !task.start.ticked);
        let with_work: std::collections::BTreeSet<_> =
            open_tasks.flat_map(|task| &task.phases).map(|opening| opening.start).collect();
        let is_working_group = move |at: usize| outline.groups.binary_search(&at).is_ok() && with_work.contains(&at);
        let mut lists: Vec<Vec<usize>> = vec![Vec::new()];
        for (at, line) in self.lines.iter().enumerate() {
            let is_in_task = matches!(fates[at], Fate::Task(_));
            match lists.last_mut() {
                Some(list) if !is_in_task && is_open_box(line) && !is_working_group(at) => list.push(line.number),
                Some(list) if !list.is_empty() && (is_in_task || heading(line).is_some()) => lists.push(Vec::new()),
                _ => {}
            }
        }
        lists.into_iter().filter_map(|list| {
            let message = format!("no implementer is given {}, outside every task", open_boxes(&list)?);
            Some(Fault::at(list[0], message))
        })
    }

    fn boxes_of_ticked_tasks(&self) -> impl Iterator<Item = Fault> {
        self.outline.tasks.iter().take(MAX_TASKS).filter(|task| task.start.ticked).filter_map(|task| {
            let line = self.lines[task.lines.start].number;
            let numbers = match &task.start.text {
                Some(text) => lines(text).iter().filter(|it| is_open_box(it)).map(|_| line).collect(),
                None => Vec::from_iter(
                    self.lines[task.lines.clone()].iter().filter(|it| is_open_box(it)).map(|it| it.number),
                ),
            };
            Some(Fault::at(
                line,
                format!("task {} is ticked, so no implementer is given {}", task.start.id, open_boxes(&numbers)?),
            ))
        })
    }
}

fn is_open_box(line: &Line<'_>) -> bool {
    Checkbox::read(line, 0).is_some_and(|checkbox| !checkbox.ticked)
}

fn open_boxes(lines: &[usize]) -> Option<String> {
    Some(format!("{}{}", text::count(lines.len(), "unticked item"), span(*lines.first()?, *lines.last()?)))
}

fn span(first: usize, last: usize) -> String {
    if first == last { format!(" (line {first})") } else { format!(" (lines {first}-{last})") }
}
