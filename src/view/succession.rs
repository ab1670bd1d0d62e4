//! What a delegation no longer has of the one that it continues.

use crate::{
    base::{PROGRAM, Role, text},
    kernel::Delegation,
    protocol::{
        plan::{StoredPlan, Task, TaskStatus},
        team::Team,
    },
};

/// One sentence for each thing that `earlier` asked for, and `later` does not.
pub fn dropped(earlier: &Delegation, later: &Delegation) -> Vec<String> {
    let (id, before, now) = (&earlier.id, &earlier.policy, &later.policy);
    let mut said = Vec::new();
    if let Some((old, new)) = earlier.team().zip(later.team()) {
        said.extend(of_team(earlier, old, new));
    }
    if let Some((old, new)) = earlier.plan().zip(later.plan()) {
        said.extend(
            tasks(&old.stored_plan, &new.stored_plan)
                .map(|tasks| format!("The plan no longer has what delegation {id} left unfinished: {tasks}.")),
        );
        if old.stored_plan.file.sha256 != new.stored_plan.file.sha256 {
            said.push(format!("This plan replaces that of delegation {id}, and the roles read only the new one."));
        }
    }
    let lists = [
        ("required checks", before.checks.clone(), now.checks.clone()),
        ("declared tests", before.tests.concat(), now.tests.concat()),
        ("allowed paths", before.scope.concat(), now.scope.concat()),
    ];
    for (what, old, new) in lists {
        said.extend(missing(old, &new).map(|gone| format!("These {what} of delegation {id} are dropped: {gone}.")));
    }
    said
}

/// The unfinished tasks of `old` that `new` lacks. A plan that was renumbered may have given an id to another task.
pub fn tasks(old: &StoredPlan, new: &StoredPlan) -> Option<String> {
    let unfinished = old.tasks.iter().filter(|task| !task.status.is_done() && task.status != TaskStatus::Dropped);
    let gone = unfinished.filter(|task| {
        let is_kept =
            |kept: &Task| kept.title == task.title && (kept.id == task.id || kept.status != TaskStatus::Complete);
        !new.tasks.iter().any(is_kept)
    });
    let gone = text::list(gone.map(|task| format!("task {} ({})", task.id, task.title)));
    (!gone.is_empty()).then_some(gone)
}

fn of_team(earlier: &Delegation, old: &Team, new: &Team) -> Vec<String> {
    let (id, mut said) = (&earlier.id, Vec::new());
    if old.spec.as_ref().zip(new.spec.as_ref()).is_some_and(|(old, new)| old.sha256 != new.sha256) {
        said.push(format!(
            "This spec replaces that of delegation {id}, so all the commits are judged against the new one alone. \
             `{PROGRAM} show spec --delegation {id}` prints the old one."
        ));
    }
    let paths = |team: &Team| Vec::from_iter(team.references.iter().map(|reference| reference.path.clone()));
    said.extend(
        missing(paths(old), &paths(new))
            .map(|gone| format!("These references of delegation {id} are dropped: {gone}.")),
    );
    if old.stages.contains(&Role::Evaluator) && !new.stages.contains(&Role::Evaluator) {
        said.push(format!("Delegation {id} had an evaluator, and this one has none."));
    }
    said
}

fn missing(old: Vec<String>, new: &[String]) -> Option<String> {
    let gone = text::list(old.iter().filter(|item| !new.contains(item)).map(|item| format!("`{item}`")));
    (!gone.is_empty()).then_some(gone)
}
