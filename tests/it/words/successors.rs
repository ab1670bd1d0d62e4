//! Work that continues other work, or stands beside it, is not mistaken for it.

use crate::support::{
    Repo,
    plans::{POLICY, plan, work},
};

#[test]
fn what_a_successor_replaces_is_named() {
    let repo = Repo::new();
    repo.write("../first.md", "Add search.");
    repo.write("../second.md", "Also mend the typo.");
    let first = repo.ok("prepare US-7 --profile verified --spec ../first.md --ref docs --check true --allow src");
    let hold = || repo.ok("conclude --delivery-disposition owner_hold").text("delegationId").to_owned();
    hold();
    let from = format!("prepare --from {}", first.text("delegationId"));
    assert!(repo.ok(&format!("{from} --spec ../first.md --check true --check false"))["warnings"].is_null());
    hold();

    let second =
        repo.ok(&format!("{from} --spec ../second.md --ref src --check false --allow docs --profile standard"));
    for words in ["spec replaces", "dropped: `docs`", "dropped: `true`", "allowed paths", "had an evaluator"] {
        second.says(words);
    }
    assert_eq!(repo.said(&format!("show spec --delegation {}", first.text("delegationId"))), "Add search.");
}

#[test]
fn a_task_that_a_successors_plan_drops_is_named() {
    let repo = Repo::running(3, "");
    let first = repo.advance(2).says(&work("BLOCKED", "- scope: it cannot be done"));
    repo.write("search.md", plan(3).replace("Task 2: Part 2", "Task 2: Something else"));
    repo.ok(&format!("plan start search.md --from {}", first.text("delegationId")))
        .says("unfinished: task 2 (Part 2).");
}

#[test]
fn two_plans_with_one_file_name_are_told_to_name_their_stories() {
    let repo = Repo::new();
    repo.write("../policy.json", POLICY);
    repo.write("../search/tasks.md", plan(1));
    repo.write("../paging/tasks.md", plan(2));
    let start = |name: &str| format!("plan start ../{name}/tasks.md --policy ../policy.json --worktree");
    repo.ok(&start("search"));
    repo.refused(&start("paging"), "builder_lease_conflict").says("--story NAME");
    repo.ok(&format!("{} --story paging", start("paging")));
}
