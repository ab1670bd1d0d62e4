//! `step` in every protocol.

use super::{items, names};
use crate::support::{Repo, crews::envelope, plans::work};

#[test]
fn a_team_is_driven_by_step_up_to_the_owners_decision() {
    let repo = Repo::new();
    repo.ok("prepare S");
    for role in ["-:designer", "-:builder", "-:evaluator"] {
        let [turn] = repo.starts([role]);
        repo.ok(&format!("attest {0} --session child-{0}", turn.text("ticket")));
        if role.ends_with("builder") {
            repo.sh("echo new >> src/lib.txt && git commit -qam work");
        }
        repo.report(&turn);
    }
    let step = repo.ok("step");
    assert_eq!((&step["done"], &step["questions"][0]["needsOwner"]), (&true.into(), &true.into()));
    assert!(step.at("/questions/0/commands/0").contains(" conclude "), "{step:?}");
    repo.follow_next();
    let step = repo.ok("step");
    assert_eq!((&step["done"], items(&step, "questions").len()), (&true.into(), 0));
}

#[test]
fn a_repeat_starts_no_second_child_and_records_nothing() {
    let repo = Repo::running(2, "");
    let [turn] = repo.starts(["1:implementer"]);
    let ledger = repo.ledger();
    let again = repo.ok("step");
    assert_eq!(
        (names(&items(&again, "spawn")), names(&items(&again, "running"))),
        (vec![], vec!["1:implementer".into()])
    );
    assert_eq!((again.at("/running/0/dispatch/prompt"), again.at("/next/action")), (turn.text("prompt"), "wait"));
    assert_eq!((repo.ledger(), &again["done"]), (ledger, &false.into()));
}

#[test]
fn a_prompt_is_given_out_again_only_if_it_never_was() {
    let repo = Repo::running(1, "");
    let turn = repo.ok("dispatch");
    repo.starts([]);
    repo.sh("rm .delta/*/turns/1-implementer/handed-out");
    assert_eq!(repo.starts(["1:implementer"])[0]["ticket"], turn["ticket"]);
}

#[test]
fn a_plain_plan_stays_serial_in_its_own_worktree_and_supervised() {
    let repo = Repo::overnight(&[super::ALONE, super::ALONE], "");
    let [turn] = repo.starts(["1:implementer"]);
    assert_eq!(turn.text("worktree"), repo.dir.to_str().unwrap());
    repo.ok("lost --cause no-report");
    let step = repo.ok("step");
    assert_eq!((&step["done"], items(&step, "ruled").len()), (&true.into(), 0));
    assert!(step.at("/questions/0/commands/0").contains("rule retry"), "{step:?}");
    repo.follow_next();
    repo.refused("rule defer --task 1 --reason later", "illegal_transition").says("serial run");
    repo.runs_on();
    repo.is_complete();
}

#[test]
fn a_report_whose_child_nobody_knows_is_left_for_validate() {
    let repo = Repo::running(1, "");
    let [turn] = repo.starts(["1:implementer"]);
    repo.write(turn.text("reportPath"), work("DONE", "none"));
    let ledger = repo.ledger();
    assert!(repo.ok("step").at("/next/command").contains("--session"));
    assert_eq!(repo.ledger(), ledger);
}

#[test]
fn an_owners_own_task_is_a_question_and_no_implementers_work() {
    for options in ["", "--lanes 2"] {
        let repo = Repo::new();
        let tasks =
            "- [ ] T001 Build the first part\n- [ ] T002 [human] Look at the page\n- [ ] T003 Build the last part\n";
        repo.write("../tasks.md", tasks);
        repo.write("../policy.json", crate::support::plans::POLICY);
        repo.ok(&format!("plan start ../tasks.md --policy ../policy.json --default-tier fast {options}"));
        let step = repo.runs_on();
        assert_eq!((step.at("/questions/0/task"), &step["questions"][0]["needsOwner"]), ("T002", &true.into()));
        repo.follow_next();
        repo.runs_on();
        repo.is_complete();
        assert_eq!(repo.sh("ls part-*").trim(), "part-T001.txt\npart-T003.txt");
    }
}

#[test]
fn a_crews_isolated_work_is_collected_and_merged_and_a_conflict_is_a_question() {
    let repo = Repo::crew("");
    let rounds = ["one", "two", "three"].map(|name| repo.spawn(&format!("{name} --isolation worktree")).ok());
    let scripts = ["echo 1 > src/lib.txt && git commit -qam one", "echo 2 > two.txt", "echo 3 > src/lib.txt"];
    for ((round, script), changed) in rounds.iter().zip(scripts).zip(["src/lib.txt", "two.txt", "src/lib.txt"]) {
        repo.at(round.text("worktree")).sh(script);
        repo.write(round.text("reportPath"), envelope("done", changed));
    }
    let step = repo.ok("step");
    assert_eq!((items(&step, "validated").len(), items(&step, "integrated").len()), (3, 2), "{step:?}");
    assert_eq!(repo.sh("cat src/lib.txt two.txt; git status --porcelain").trim(), "1\n2");
    assert!(step.at("/questions/0/why").contains("conflicts in src/lib.txt"), "{step:?}");
    assert_eq!(repo.next_action(), "merge");
    repo.ok("crew dismiss three");
    assert!(repo.ok("step").at("/questions/0/commands/0").contains("crew close"));
    repo.follow_next();
    repo.ok("fsck");
}
