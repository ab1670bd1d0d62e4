//! Turns what the plan and the owner say of dependencies into the ids that each task needs.

use std::collections::BTreeSet;

use super::{
    Dialect, Format, Plan,
    depends::{self, Noun, Reference},
    markdown::{heading, is_part_of},
    needs::Frontier,
    outline::TaskSection,
};
use crate::parse::Fault;

/// For one task. Each costs a search of the plan.
const MAX_REFERENCES: usize = 64;

/// A task that a reference names.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Need<'a> {
    Task(usize),
    Unknown(&'a str),
}

/// The tasks that a part of a checklist waits for, and the place where that part begins.
#[derive(Clone, Default)]
struct Barrier {
    start: usize,
    needs: Vec<usize>,
}

impl<'a> Plan<'a> {
    pub(super) fn fill_in_needs(&mut self, dialect: &Dialect) {
        let is_phased = self.outline.format == Format::SpecKit;
        let mut frontier = Frontier::default();
        let (mut phase, mut side_by_side) = (Barrier::default(), None);
        for place in 0..self.tasks.len() {
            let section = &self.outline.tasks[place];
            let here = || Barrier { start: place, needs: frontier.tasks() };
            if is_phased && place > 0 && self.phase_of(section) != self.phase_of(&self.outline.tasks[place - 1]) {
                (phase, side_by_side) = (here(), None);
            }
            let is_parallel = is_phased && section.start.title.contains("[P]");
            side_by_side = is_parallel.then(|| side_by_side.take().unwrap_or_else(here));

            let needs = match dialect.needs.get(&section.start.id.to_uppercase()) {
                Some(ids) => {
                    Some(ids.iter().map(|id| self.place_of(id).map_or(Need::Unknown(id), Need::Task)).collect())
                }
                None => match self.stated(place) {
                    Ok(None) => side_by_side.as_ref().map(|barrier| self.behind(barrier, place, Vec::new())),
                    Ok(Some(stated)) if is_phased => {
                        Some(self.behind(side_by_side.as_ref().unwrap_or(&phase), place, stated))
                    }
                    Ok(stated) => stated,
                    Err(warning) => {
                        self.warnings.push(warning);
                        None
                    }
                },
            };
            let places = needs.as_deref().map_or_else(|| frontier.tasks(), known);
            frontier.add(place, &places, self.tasks[place].ticked);
            let ids = needs.map(|needs| self.ids(needs));
            self.tasks[place].needs = ids;
        }
        for problem in self.needs().problems {
            self.warnings.push(Fault::at(self.tasks[problem.task].start_line, problem.message));
        }
    }

    fn ids(&self, mut needs: Vec<Need<'_>>) -> Vec<String> {
        needs.sort();
        needs.dedup();
        let id = |need| match need {
            Need::Task(place) => self.tasks[place].id.clone(),
            Need::Unknown(id) => crate::base::text::one_line(id, 40),
        };
        needs.into_iter().map(id).collect()
    }

    /// `stated` and the barrier's tasks, unless one of `stated` waits for those already.
    fn behind<'n>(&self, barrier: &Barrier, place: usize, mut stated: Vec<Need<'n>>) -> Vec<Need<'n>> {
        let waits = |need: usize| (barrier.start..place).contains(&need) && !self.tasks[need].ticked;
        if !known(&stated).into_iter().any(waits) {
            stated.extend(barrier.needs.iter().copied().map(Need::Task));
        }
        stated
    }

    /// The line of the `Phase` heading above a task, or else of the nearest heading.
    fn phase_of(&self, task: &TaskSection) -> Option<usize> {
        let named = task.phases.iter().rfind(|opening| self.phase_id(opening.start).is_some());
        named.or(task.phases.last()).map(|opening| opening.start)
    }

    fn phase_id(&self, at: usize) -> Option<&'a str> {
        let (_, text) = heading(&self.lines[at])?;
        let first = *depends::references(text)?.first()?;
        (first.noun == Some(Noun::Phase)).then_some(first.first)
    }

    /// What a task's own field or words name. Words that cannot be read leave it waiting for every earlier task.
    fn stated(&self, place: usize) -> Result<Option<Vec<Need<'_>>>, Fault> {
        let task = &self.outline.tasks[place];
        let lines = &self.lines[task.lines.clone()];
        let statements = if self.outline.format.has_prose_needs() { depends::statements(lines) } else { Vec::new() };
        let mut stated: Option<BTreeSet<_>> = task.start.needs.as_ref().map(|ids| {
            let references = ids.iter().map(|id| Reference { noun: None, first: id, last: None });
            references.filter_map(|reference| self.resolve(&reference, place)).flatten().collect()
        });
        let mut room = MAX_REFERENCES;
        for statement in &statements {
            let unread = || {
                let message =
                    format!("this does not name tasks by id, so task {} needs all earlier ones", task.start.id);
                Fault::at(statement.line, message)
            };
            let references = statement.references.as_ref().ok_or_else(unread)?;
            room = room.checked_sub(references.len()).ok_or_else(unread)?;
            let named: Option<Vec<_>> = references.iter().map(|reference| self.resolve(reference, place)).collect();
            let named = named.ok_or_else(unread)?.concat();
            // One part of a task may depend on another, which says nothing of the task itself.
            if references.is_empty() || !named.is_empty() {
                stated.get_or_insert_default().extend(named);
            }
        }
        Ok(stated.map(Vec::from_iter))
    }

    /// None where the reference is to something that is no task, such as a step of one.
    fn resolve<'r>(&self, reference: &Reference<'r>, from: usize) -> Option<Vec<Need<'r>>> {
        let is_task = reference.noun.is_none_or(|noun| noun == Noun::Task || noun == self.outline.noun);
        let places = |id| match reference.noun {
            _ if is_task => self.tasks_named(id),
            Some(Noun::Phase) => self.tasks_in_phase(id),
            _ => Vec::new(),
        };
        let last_id = reference.last.unwrap_or(reference.first);
        let (first, last) = (places(reference.first), places(last_id));
        let (Some(&start), Some(&end)) = (first.first(), last.last()) else {
            let unknown = if first.is_empty() { reference.first } else { last_id };
            return is_task.then(|| vec![Need::Unknown(unknown)]);
        };
        let all = if reference.last.is_some() { (start.min(end)..=start.max(end)).collect() } else { first };
        let names_itself = is_task && self.place_of(reference.first) == Some(from);
        // A task's own group or phase can only mean the part before it.
        let end = if all.contains(&from) && !names_itself { from } else { usize::MAX };
        Some(all.into_iter().filter(|place| *place < end).map(Need::Task).collect())
    }

    fn place_of(&self, id: &str) -> Option<usize> {
        self.tasks.iter().position(|task| task.id.eq_ignore_ascii_case(id))
    }

    /// The task with this id, or with its number (`T3` for `3`), or those that it groups, or the one that it is part of.
    fn tasks_named(&self, id: &str) -> Vec<usize> {
        if let Some(place) = self.place_of(id) {
            return vec![place];
        }
        let tests: [fn(&str, &str) -> bool; 3] =
            [|id, task| number(id) == number(task), |id, task| is_part_of(task, id), is_part_of];
        let passing = |test: fn(&str, &str) -> bool| {
            Vec::from_iter((0..self.tasks.len()).filter(|place| test(id, &self.tasks[*place].id)))
        };
        tests.into_iter().map(passing).find(|places| !places.is_empty()).unwrap_or_default()
    }

    fn tasks_in_phase(&self, id: &str) -> Vec<usize> {
        let is_inside = |task: &TaskSection| task.phases.iter().any(|it| self.phase_id(it.start) == Some(id));
        let is_whole_phase = |task: &TaskSection| task.start.id.strip_prefix("phase-") == Some(id);
        let tasks = self.outline.tasks.iter().enumerate();
        tasks.filter(|(_, task)| is_inside(task) || is_whole_phase(task)).map(|(place, _)| place).collect()
    }
}

fn known(needs: &[Need<'_>]) -> Vec<usize> {
    needs.iter().filter_map(|need| if let Need::Task(place) = need { Some(*place) } else { None }).collect()
}

fn number(id: &str) -> &str {
    id.trim_start_matches(['T', 't']).trim_start_matches(['-', '0'])
}
