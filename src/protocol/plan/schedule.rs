//! Which tasks may start now, and which wait for one that is deferred.

use std::collections::{BTreeMap, BTreeSet};

use super::{Run, Task, TaskStatus};
use crate::kernel::{CheckoutId, Delegation, LaneName, NewLane};

/// The tasks of a run, each with the unfinished ones that it waits for, directly or not. Tasks are named by their place.
pub struct Schedule<'a> {
    run: &'a Run,
    tasks: &'a [Task],
    awaits: Vec<BTreeSet<usize>>,
    /// The unfinished tasks in the plan's order, except that none comes before one that it needs.
    order: Vec<usize>,
    /// For each task, the last of those that are integrated or deferred with it.
    last: Vec<usize>,
}

impl<'a> Schedule<'a> {
    pub fn of(run: &'a Run) -> Self {
        let (tasks, direct) = (&run.stored_plan.tasks[..], run.stored_plan.needs().direct);
        let mut schedule =
            Self { run, tasks, awaits: vec![BTreeSet::new(); tasks.len()], order: Vec::new(), last: Vec::new() };
        // A dropped task is passed through, since it may stand for those before it.
        let mut left = BTreeSet::from_iter((0..tasks.len()).filter(|task| !tasks[*task].status.is_done()));
        while let Some(task) = left.iter().copied().find(|task| direct[*task].iter().all(|need| !left.contains(need))) {
            left.remove(&task);
            let indirect = direct[task].iter().flat_map(|need| &schedule.awaits[*need]);
            let all = direct[task].iter().chain(indirect).copied();
            schedule.awaits[task] = all.filter(|need| tasks[*need].status.is_unfinished()).collect();
            schedule.order.extend(tasks[task].status.is_unfinished().then_some(task));
        }
        schedule.last = (0..tasks.len()).map(|task| schedule.last_with(task)).collect();
        schedule
    }

    fn place_of(&self, id: &str) -> Option<usize> {
        self.tasks.iter().position(|task| task.id == id)
    }

    /// The task that turns a red one green: the first that needs it and is not red itself.
    fn green_of(&self, red: usize) -> Option<usize> {
        let turns_it_green = |task: &usize| !self.tasks[*task].expect_red && self.awaits[*task].contains(&red);
        self.order.iter().copied().find(turns_it_green).filter(|task| !self.tasks[*task].for_owner)
    }

    /// The red tasks that no later one turns green.
    pub fn left_red(&self) -> impl Iterator<Item = &'a Task> {
        let is_left = |task: &&usize| self.tasks[**task].expect_red && self.green_of(**task).is_none();
        self.order.iter().filter(is_left).map(|task| &self.tasks[*task])
    }

    fn last_with(&self, task: usize) -> usize {
        let lane_of = |task: usize| self.run.lane_with(&self.tasks[task].id);
        let last = match lane_of(task) {
            Some(lane) => lane.tasks.last().and_then(|id| self.place_of(id)),
            None if self.tasks[task].expect_red => self.green_of(task).filter(|green| lane_of(*green).is_none()),
            None => None,
        };
        last.unwrap_or(task)
    }

    /// `task` and those that are integrated or deferred with it, in the order in which they run.
    fn together_with(&self, task: usize) -> Vec<usize> {
        self.order.iter().copied().filter(|other| self.last[*other] == self.last[task]).collect()
    }

    /// The owner's own tasks that wait for nothing else.
    pub fn owners_tasks(&self) -> impl Iterator<Item = &'a Task> {
        let ready = self.order.iter().filter(|task| self.awaits[**task].is_empty()).map(|task| &self.tasks[*task]);
        ready.filter(|task| task.for_owner && task.status == TaskStatus::Pending)
    }

    /// For each task that cannot go on, by its id: the deferred task, or the owner's own, that holds it up. That may be itself.
    pub fn held_up(&self) -> BTreeMap<&'a str, &'a Task> {
        let holds = |task: &usize| {
            let Task { status, for_owner, .. } = self.tasks[*task];
            status == TaskStatus::Deferred || for_owner && self.awaits[*task].is_empty()
        };
        let mut holders = BTreeMap::from_iter(self.order.iter().copied().filter(holds).map(|task| (task, task)));
        // A task that is held up holds up those before it in its lane, so one pass may not do.
        let mut known = 0;
        while holders.len() > known {
            known = holders.len();
            for &task in &self.order {
                let mut related = self.awaits[task].iter().chain([&self.last[task]]);
                if let Some(holder) = related.find_map(|other| holders.get(other)).copied() {
                    holders.entry(task).or_insert(holder);
                }
            }
        }
        holders.into_iter().map(|(task, holder)| (self.tasks[task].id.as_str(), &self.tasks[holder])).collect()
    }

    /// The first tasks that are ready, if there is room for a lane.
    pub fn next_lane(&self, delegation: &Delegation) -> Option<NewLane> {
        let is_running = |task: &Task| self.run.lane_with(&task.id).is_some_and(|lane| lane.is_open);
        let files_in_use = BTreeSet::from_iter(self.tasks.iter().filter(|it| is_running(it)).flat_map(|it| &it.files));
        let can_start = |together: &Vec<usize>| {
            together.iter().all(|place| {
                let task = &self.tasks[*place];
                !(task.status == TaskStatus::Deferred || task.for_owner || is_running(task))
                    && self.awaits[*place].iter().all(|need| together.contains(need))
                    && task.files.iter().all(|file| !files_in_use.contains(file))
            })
        };
        let together = self
            .order
            .iter()
            .filter(|task| self.awaits[**task].is_empty())
            .map(|task| self.together_with(*task))
            .find(can_start)?;
        let tasks = Vec::from_iter(together.iter().map(|task| self.tasks[*task].id.clone()));
        let name = match self.run.lane_with(&tasks[0]) {
            Some(set_aside) => set_aside.name.clone(),
            None => unused_name(delegation, &tasks)?,
        };
        Some(NewLane { name, tasks })
    }
}

/// `task-4a`, or `tasks-1-2`. It is part of a branch's name, and a second lane for one task gets a number.
fn unused_name(delegation: &Delegation, tasks: &[String]) -> Option<LaneName> {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let noun = if tasks.len() == 1 { "task" } else { "tasks" };
    let stem = format!("{noun}-{}", String::from_iter(tasks.join("-").chars().map(plain).take(28)));
    let names = std::iter::once(stem.clone()).chain((2..1_000).map(|n| format!("{stem}-{n}")));
    names.filter_map(|name| name.parse().ok()).find(|name| delegation.checkout(&CheckoutId::from(Some(name))).is_err())
}
