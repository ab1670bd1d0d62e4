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

#[test]
fn a_report_keeps_the_history_of_each_run_before_it() {
    for finished_turns in [0, 2] {
        let repo = Repo::running(3, "");
        repo.advance(finished_turns).ok("rule note --reason 'mind the locale'");
        let first = repo.says(&work("BLOCKED", "- scope: the index is gone"));
        repo.write("search.md", plan(2));
        repo.ok(&format!("plan start search.md --from {}", first.text("delegationId")));
        let second = repo.ok("rule block --by owner --reason 'not this week'");
        repo.ok(&format!("plan start --from {}", second.text("delegationId")));
        assert_eq!(repo.advance(5 - finished_turns).phase(), "COMPLETE");
        assert!(!repo.ok("report")["pullRequest"]["changes"].to_string().contains("the index is gone"));
        for words in
            ["task 3 (Part 3)", "the index is gone", "not this week", "mind the locale", first.text("delegationId")]
        {
            repo.all_say(&["report", "report --format html", "report --range main..HEAD"], words);
        }
    }
}

#[test]
fn a_deliverys_report_says_that_it_was_held_and_given_another_spec() {
    let repo = Repo::new();
    repo.write("../first.md", "Add search.");
    repo.write("../second.md", "Also mend the typo.");
    let first = repo.build("--spec ../first.md").ok("conclude --delivery-disposition owner_redelegate");
    repo.ok(&format!("prepare --from {} --spec ../second.md", first.text("delegationId")));
    repo.all_say(&["report"], "which ended as blocked");
    repo.all_say(&["report"], "spec replaces");
}

#[test]
fn a_task_that_an_amendment_drops_is_named_then_and_in_the_report() {
    let repo = Repo::running(3, "");
    repo.write("search.md", plan(3).replace("Build part 3", "Build it well"));
    assert!(repo.ok("rule amend --plan search.md --by owner --reason clearer")["warnings"].is_null());
    repo.write("search.md", plan(2));
    repo.ok("rule amend --plan search.md --by owner --reason shorter").says("no longer has task 3 (Part 3)");
    repo.all_say(&["report"], "no longer has task 3 (Part 3)");
}
