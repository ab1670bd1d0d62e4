//! Which tasks must be finished before which.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::{Error, Result, Token, text};

/// What the order of a plan's tasks is worked out from.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub id: &'a str,
    /// None for a task that says nothing, and so needs every earlier one.
    pub needs: Option<&'a [String]>,
    /// Ticked or finished. A need on it is met, and its own needs hold nothing up.
    pub is_done: bool,
}

/// What each task waits for. Tasks are named by their place in the plan.
pub struct Needs {
    /// A task may start once these are done. An earlier task that one of them waits for is not repeated.
    pub direct: Vec<Vec<usize>>,
    /// How many tasks the longest chain has. A cycle has no end, and so no depth.
    pub depth: Option<usize>,
    pub problems: Vec<Problem>,
}

/// A need that can never be met.
#[derive(Debug, PartialEq)]
pub struct Problem {
    pub task: usize,
    pub message: String,
}

/// The fewest tasks that stand for all tasks so far: whoever waits for these has waited for all.
#[derive(Default)]
pub(super) struct Frontier {
    awaited_by_none: BTreeSet<usize>,
    last: Option<usize>,
}

impl Frontier {
    pub fn tasks(&self) -> Vec<usize> {
        let last = self.last.filter(|last| !self.awaited_by_none.contains(last));
        self.awaited_by_none.iter().copied().chain(last).collect()
    }

    pub fn add(&mut self, task: usize, needs: &[usize], is_done: bool) {
        self.last = Some(task);
        if !is_done {
            for need in needs {
                self.awaited_by_none.remove(need);
            }
            self.awaited_by_none.insert(task);
        }
    }
}

impl Needs {
    pub fn of<'a>(tasks: impl IntoIterator<Item = Node<'a>>) -> Self {
        let tasks = Vec::from_iter(tasks);
        let places: BTreeMap<_, _> = tasks.iter().enumerate().map(|(place, task)| (task.id, place)).collect();
        let (mut direct, mut problems, mut frontier) = (Vec::new(), Vec::new(), Frontier::default());
        for (place, task) in tasks.iter().enumerate() {
            let needs = match task.needs {
                Some(ids) => ids.iter().filter_map(|id| places.get(id.as_str()).copied()).collect(),
                None => frontier.tasks(),
            };
            let unknown: Vec<_> =
                task.needs.into_iter().flatten().filter(|id| !places.contains_key(id.as_str())).collect();
            if !unknown.is_empty() && !task.is_done {
                let message = format!("task {} needs {}, which the plan does not have", task.id, text::list(unknown));
                problems.push(Problem { task: place, message });
            }
            frontier.add(place, &needs, task.is_done);
            direct.push(needs);
        }
        problems.extend(cycle(&tasks, &direct));
        let depth = chain_lengths(&direct, |_| false).into_iter().try_fold(0, |depth, own| Some(own?.max(depth)));
        Self { direct, depth, problems }
    }

    /// For a run that takes its order from the needs.
    pub fn require_sound(&self) -> Result<()> {
        if self.problems.is_empty() {
            return Ok(());
        }
        let problems = crate::parse::fault_list(self.problems.iter().map(|problem| problem.message.clone()));
        Err(Error::new(Token::PlanInvalid, problems)
            .hint("Correct the plan, or say what a task needs with --needs ID=ID,ID or --needs ID=none."))
    }
}

/// The length of the longest chain that ends in each task. None for one that is in a cycle, or waits for one.
fn chain_lengths(direct: &[Vec<usize>], is_done: impl Fn(usize) -> bool) -> Vec<Option<usize>> {
    let mut dependants = vec![Vec::new(); direct.len()];
    let mut unmet = vec![0; direct.len()];
    for (task, needs) in direct.iter().enumerate().filter(|(task, _)| !is_done(*task)) {
        unmet[task] = needs.len();
        for need in needs {
            dependants[*need].push(task);
        }
    }
    let mut lengths = vec![None; direct.len()];
    let mut ready: Vec<_> = (0..direct.len()).filter(|task| unmet[*task] == 0).collect();
    while let Some(task) = ready.pop() {
        lengths[task] = Some(1 + direct[task].iter().filter_map(|need| lengths[*need]).max().unwrap_or(0));
        for dependant in &dependants[task] {
            unmet[*dependant] -= 1;
            if unmet[*dependant] == 0 {
                ready.push(*dependant);
            }
        }
    }
    lengths
}

/// The first cycle among the tasks that are still to do.
fn cycle(tasks: &[Node<'_>], direct: &[Vec<usize>]) -> Option<Problem> {
    let lengths = chain_lengths(direct, |task| tasks[task].is_done);
    let mut next = lengths.iter().position(Option::is_none)?;
    let mut path = Vec::new();
    while !path.contains(&next) {
        path.push(next);
        next = *direct[next].iter().find(|need| lengths[**need].is_none())?;
    }
    let members = Vec::from_iter(path.into_iter().skip_while(|task| *task != next));
    let followers = members.iter().cycle().skip(1);
    let links = members.iter().zip(followers).map(|(task, need)| {
        let reason = if tasks[*task].needs.is_none() { " (it names no needs, and comes later)" } else { "" };
        format!("{} needs {}{reason}", tasks[*task].id, tasks[*need].id)
    });
    Some(Problem { task: next, message: format!("these needs form a cycle: {}", text::list(links)) })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each task is `ID`, `ID=` or `ID=NEED,NEED`, after an `x` if it is done.
    fn needs_of(plan: &str) -> Needs {
        let ids = |list: &str| Vec::from_iter(list.split_terminator(',').map(String::from));
        let tasks: Vec<_> = plan
            .split(' ')
            .map(|task| task.split_once('=').map_or((task, None), |(id, list)| (id, Some(ids(list)))))
            .collect();
        Needs::of(tasks.iter().map(|(id, needs)| Node {
            id: id.trim_start_matches('x'),
            needs: needs.as_deref(),
            is_done: id.starts_with('x'),
        }))
    }

    #[test]
    fn a_task_that_says_nothing_waits_for_every_earlier_one() {
        let needs = needs_of("1 2= 3=1 4 5");
        assert_eq!(needs.direct, [vec![], vec![], vec![0], vec![1, 2], vec![3]]);
        assert_eq!((needs.depth, needs.problems), (Some(4), vec![]));
    }

    #[test]
    fn a_ticked_task_does_not_stand_for_the_open_ones_before_it() {
        assert_eq!(needs_of("1 x2 3").direct[2], [0, 1]);
    }

    #[test]
    fn a_need_may_point_forward() {
        let needs = needs_of("1=3 2= 3=2");
        assert_eq!(needs.depth, Some(3));
        assert!(needs.require_sound().is_ok());
    }

    #[test]
    fn a_cycle_and_an_unknown_id_are_named() {
        let needs = needs_of("1=9 2=3 3");
        let messages = Vec::from_iter(needs.problems.iter().map(|problem| problem.message.as_str()));
        let cycle = "these needs form a cycle: 2 needs 3, 3 needs 2 (it names no needs, and comes later)";
        assert_eq!(messages, ["task 1 needs 9, which the plan does not have", cycle]);
        assert_eq!(needs.depth, None);
        assert!(needs.require_sound().is_err());
    }

    #[test]
    fn the_needs_of_a_ticked_task_are_no_problem() {
        assert_eq!(needs_of("x1=2,9 2=1").problems, []);
    }
}
