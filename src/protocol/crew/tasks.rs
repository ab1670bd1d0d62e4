//! The task tree: what is ready, and how it might be staffed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Crew;
use crate::{
    base::{Error, Name, Result, Token, text},
    kernel::Delegation,
};

/// One part of a crew's work, and what it waits for.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Task {
    pub id: Name,
    pub title: String,
    pub parent: Option<Name>,
    pub needs: Vec<Name>,
    pub accept: Option<String>,
    pub done: bool,
    /// One line for each round that failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<String>,
}

/// How the host runs a member.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    /// One bounded piece
    Subagent,
    /// One of several alike
    Workflow,
    /// A deep branch, for a member that gets further briefs
    Continuable,
    /// After failures, with none of the old context
    Fresh,
    /// The child inherits the supervisor's context; needs --reason
    Fork,
}

/// A task that can begin now, and the mode that suits it.
#[derive(Clone, Serialize)]
pub struct Ready {
    pub id: Name,
    pub title: String,
    pub mode: Mode,
}

impl Crew {
    pub fn task(&self, id: &Name) -> Result<&Task> {
        let missing = || {
            Error::new(Token::TaskNotFound, format!("there is no task {id}"))
                .hint("`crew task list` shows the tasks. Add a task before any that names it.")
        };
        self.tasks.iter().find(|task| task.id == *id).ok_or_else(missing)
    }

    fn with_ancestors<'a>(by_id: &BTreeMap<&'a Name, &'a Task>, task: &'a Task) -> Vec<&'a Task> {
        std::iter::successors(Some(task), |task| by_id.get(task.parent.as_ref()?).copied())
            .take(by_id.len() + 1)
            .collect()
    }

    /// A task waits for what it needs, for what its ancestors need, and for its children.
    pub fn check_new_task(&self, new: &Task) -> Result<()> {
        let cycle = || {
            Error::new(Token::TaskCycle, format!("task {} would wait for itself", new.id))
                .hint("A parent already waits for its children. Leave out the --needs that leads back.")
        };
        if self.task(&new.id).is_ok() {
            return Err(Error::new(Token::TaskExists, format!("there is a task {} already", new.id))
                .hint("Give the new task another id."));
        }
        for id in new.needs.iter().chain(&new.parent) {
            if *id == new.id {
                return Err(cycle());
            }
            self.task(id)?;
        }
        let by_id: BTreeMap<_, _> = self.tasks.iter().chain([new]).map(|task| (&task.id, task)).collect();
        let (mut queue, mut seen) = (vec![new], BTreeSet::new());
        while let Some(task) = queue.pop() {
            let needs =
                Self::with_ancestors(&by_id, task).into_iter().flat_map(|it| &it.needs).filter_map(|id| by_id.get(id));
            for waited_for in needs.chain(by_id.values().filter(|child| child.parent.as_ref() == Some(&task.id))) {
                if waited_for.id == new.id {
                    return Err(cycle());
                }
                if seen.insert(&waited_for.id) {
                    queue.push(*waited_for);
                }
            }
        }
        Ok(())
    }

    /// The tasks that wait for nothing, and that nobody is at work on.
    pub fn ready(&self, delegation: &Delegation) -> Vec<Ready> {
        let by_id: BTreeMap<_, _> = self.tasks.iter().map(|task| (&task.id, task)).collect();
        let open = self.tasks.iter().filter(|task| !task.done);
        let busy = self.running(delegation).filter_map(|(member, _)| member.spec.task.as_ref());
        let waiting: BTreeSet<&Name> = open.clone().filter_map(|task| task.parent.as_ref()).chain(busy).collect();
        let ready = open.filter(|task| !waiting.contains(&task.id)).map(|task| Self::with_ancestors(&by_id, task));
        let ready: Vec<_> = ready
            .filter(|chain| chain.iter().flat_map(|it| &it.needs).all(|id| by_id.get(id).is_none_or(|need| need.done)))
            .collect();
        let mut siblings = BTreeMap::<_, usize>::new();
        for chain in &ready {
            *siblings.entry(&chain[0].parent).or_default() += 1;
        }
        let suggest = |chain: &Vec<&Task>| {
            let task = chain[0];
            let mode = match (siblings[&task.parent], chain.len()) {
                _ if !task.failures.is_empty() => Mode::Fresh,
                (3.., _) => Mode::Workflow,
                (_, 3..) => Mode::Continuable,
                _ => Mode::Subagent,
            };
            Ready { id: task.id.clone(), title: text::one_line(&task.title, 80), mode }
        };
        ready.iter().map(suggest).collect()
    }
}
