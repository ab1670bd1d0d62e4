//! Review sized by the policy: several reviewers at once, and none for a task that needs none.

use crate::{
    findings::{approval, finding, rejection},
    policy::project,
    support::{
        EVIDENCE, Json, Repo, evaluation,
        plans::{POLICY, plan, review, work},
    },
};

const TWO_FOR_SRC: &str = "[[path]]\nmatch = [\"src\"]\nreviewers = 2\n";
const NONE_FOR_DOCS: &str = "[[path]]\nmatch = [\"docs\", \"tests\"]\nreviewers = 0\n";

impl Repo {
    /// One dispatch, which must issue `N` turns of several reviewers.
    #[track_caller]
    fn dispatches<const N: usize>(&self) -> [Json; N] {
        let all = self.ok("dispatch");
        assert_eq!(all["ticket"], all["dispatches"][0]["ticket"], "{all:?}");
        Vec::from_iter(all["dispatches"].as_array().unwrap().iter().cloned().map(Json)).try_into().unwrap()
    }

    /// Two evaluators have been dispatched.
    pub fn with_two_evaluators() -> (Self, [Json; 2]) {
        let repo = project(TWO_FOR_SRC);
        let turns = repo.build("").dispatches();
        (repo, turns)
    }

    fn planned(policy: &str, tasks: usize) -> Self {
        let repo = project(policy);
        repo.write("../search.md", plan(tasks));
        repo.write("../policy.json", POLICY);
        repo.ok("plan start ../search.md --policy ../policy.json");
        repo
    }

    fn approves(&self, turn: &Json) {
        self.report(turn);
        self.validate(turn).ok();
    }

    fn loses(&self, turn: &Json) {
        self.ok(&format!("lost {} --cause no-report", turn.text("ticket")));
    }
}

#[test]
fn one_dispatch_opens_both_evaluators_and_the_hand_off_waits_for_both() {
    let (repo, [first, second]) = Repo::with_two_evaluators();
    for key in ["ticket", "reportPath", "briefPath", "dispatchKey", "prompt"] {
        assert_ne!(first[key], second[key], "{key}");
    }
    assert!(!repo.brief(&second).contains("Earlier attempts"));
    assert_eq!(repo.dispatches::<2>().map(|again| again["reissued"].clone()), [true, true]);
    repo.ok(&format!("brief {}", first.text("ticket")));
    assert_eq!(repo.dispatches::<1>()[0]["ticket"], second["ticket"]);

    repo.report(&second);
    assert_eq!(repo.ok("wait --timeout 5")["woke"], "report");
    repo.ok("next").says(second.text("ticket"));
    repo.validate(&second).ok();
    repo.hand_off().fails(1, "stage_out_of_order");
    assert_eq!(repo.next_action(), "wait");

    repo.report(&first);
    let same_session = format!("validate {} --session {}", first.text("ticket"), second.text("ticket"));
    repo.refused(&same_session, "identity_collision");
    repo.validate(&first).ok();
    repo.hand_off().ok();
    repo.ok("verify main..HEAD");
    repo.ok("fsck");
}

#[test]
fn a_change_elsewhere_has_one_evaluator_and_a_branch_cannot_lower_the_count() {
    let repo = project(TWO_FOR_SRC);
    repo.ok("prepare US-7 --profile verified");
    repo.turn("echo more >> docs/guide.md; git commit -qam docs").ok();
    assert!(repo.ok("dispatch")["dispatches"].is_null());

    let repo = project(TWO_FOR_SRC);
    repo.sh("git mv src/lib.txt docs/; git rm -q .git-delta.toml; git commit -qm loosen");
    repo.ok("prepare US-7 --review main..HEAD");
    repo.write("../approval.md", evaluation("merge"));
    repo.refused("validate --stage evaluator --session one --report ../approval.md", "stage_out_of_order");
    repo.dispatches::<2>();
}

#[test]
fn a_rejection_by_either_evaluator_leads_to_a_repair_with_the_findings_of_both() {
    for rejecting in [0, 1] {
        let (repo, turns) = Repo::with_two_evaluators();
        let remark = format!("{}FINDINGS:\n{}", evaluation("merge"), finding("Minor", "src/lib.txt:1", "a typo"));
        for (seat, turn) in turns.iter().enumerate() {
            repo.refused("rule repair --reason x --by owner", "nothing_to_rule");
            repo.hands_in(turn, &if seat == rejecting { rejection("it leaks") } else { remark.clone() }).ok();
        }
        repo.hand_off().fails(1, "evaluation_repair_required");
        repo.ok("show evaluator").says("it leaks");
        repo.delta("verify main..HEAD").exits(1);

        repo.follow_next();
        let builder = repo.ok("dispatch");
        let brief = repo.brief(&builder);
        assert!(brief.contains("it leaks") && brief.contains("a typo"), "{brief}");
        assert_eq!(brief.matches("eval-report.md").count(), 2);
        repo.sh("echo fix >> src/lib.txt; git commit -qam fix");
        repo.hands_in(&builder, EVIDENCE).ok();

        let [first, second] = repo.dispatches();
        repo.hands_in(&first, &approval(&repo.verdicts(&first, "RESOLVED"))).ok();
        assert_eq!(repo.statuses(), "F-1 open, F-2 open", "one of two closes nothing");
        repo.hands_in(&second, &evaluation("merge")).fails(1, "artifact_invalid");
        repo.hands_in(&second, &approval(&repo.verdicts(&second, "RESOLVED"))).ok();
        assert_eq!(repo.statuses(), "F-1 resolved, F-2 resolved");
        repo.hand_off().ok();
        repo.ok("verify main..HEAD");
    }
}

#[test]
fn a_lost_evaluator_stops_only_itself_and_its_successor_is_not_given_the_others_report() {
    let (repo, [first, second]) = Repo::with_two_evaluators();
    repo.loses(&first);
    repo.ok(&format!("brief {}", second.text("ticket")));
    repo.hands_in(&second, &rejection("it leaks")).ok();
    repo.refused("dispatch", "child_lost");
    repo.follow_next();
    repo.write("../approval.md", evaluation("merge"));
    repo.refused("validate --stage evaluator --session one --report ../approval.md", "stage_out_of_order");

    let [third] = repo.dispatches();
    assert_eq!(third["reportPath"], first["reportPath"]);
    let brief = repo.brief(&third);
    assert!(!brief.contains("it leaks") && !brief.contains("evaluator-2"), "{brief}");
    repo.approves(&third);
    repo.hand_off().fails(1, "evaluation_repair_required");
    repo.ok("fsck");
}

#[test]
fn a_stray_edit_names_neither_evaluator_and_a_revert_keeps_the_edit_and_both_reports() {
    let (repo, [first, second]) = Repo::with_two_evaluators();
    repo.sh("echo stray >> src/lib.txt");
    repo.write(second.text("reportPath"), rejection("worth keeping"));
    repo.report(&first);
    repo.validate(&first).fails(1, "role_write_violation").says("cannot tell which");
    repo.validate(&second).fails(1, "role_write_violation");

    let kept = repo.follow_next();
    assert_eq!(
        repo.sh(&format!("git status --porcelain; git show {}:src/lib.txt | tail -1", kept.text("keptRef"))),
        "stray"
    );
    assert_eq!(
        repo.sh("grep -rl -e 'worth keeping' -e 'Recommendation: merge' .delta/*/set-aside | wc -l").trim(),
        "2"
    );
    repo.validate(&second).fails(1, "ticket_closed");
    for turn in repo.dispatches::<2>() {
        repo.approves(&turn);
    }
    repo.hand_off().ok();
    repo.ok("fsck");
}

#[test]
fn an_approval_from_before_a_stray_edit_outlives_its_revert_and_its_acceptance() {
    for ruling in ["revert", "accept"] {
        let (repo, [first, second]) = Repo::with_two_evaluators();
        repo.approves(&first);
        repo.sh("echo stray >> src/lib.txt; git commit -qam stray");
        repo.hands_in(&second, &evaluation("merge"))
            .fails(1, "role_write_violation")
            .says("the evaluator is read-only");
        repo.ok(&format!("rule {ruling} --reason x --by owner"));
        if ruling == "revert" {
            assert_eq!(repo.ok("dispatch")["dispatches"].as_array().unwrap().len(), 1);
        } else {
            repo.follow_next();
            repo.ok("verify main..HEAD~ --require-review");
            repo.refused("verify main..HEAD --require-review", "review_missing");
        }
    }
}

#[test]
fn an_edit_by_the_evaluator_at_work_is_found_before_a_fresh_one_joins_it() {
    let (repo, [first, _]) = Repo::with_two_evaluators();
    repo.loses(&first);
    repo.follow_next();
    repo.sh("echo stray >> src/lib.txt");
    repo.refused("dispatch", "role_write_violation");
}

#[test]
fn both_reviewers_are_given_an_earlier_rejection_under_one_id() {
    let (repo, [first, second]) = Repo::with_two_evaluators();
    repo.hands_in(&first, &rejection("it leaks")).ok();
    repo.approves(&second);
    repo.ok("conclude --delivery-disposition owner_hold");

    repo.ok("prepare US-8 --review main..HEAD");
    for turn in repo.dispatches::<2>() {
        assert!(repo.brief(&turn).contains("it leaks"), "the approval beside it did not answer it");
        repo.hands_in(&turn, &approval("- F-1: WITHDRAWN. It is freed on exit.")).ok();
    }
    assert_eq!(repo.statuses(), "F-1 withdrawn");
}

#[test]
fn a_follow_up_review_dispatches_the_reviewers_that_are_lacking() {
    let repo = project(TWO_FOR_SRC);
    repo.sh("echo more >> src/lib.txt; git commit -qam more");
    let both = repo.ok("review main..HEAD");
    for turn in both["dispatches"].as_array().unwrap() {
        repo.delta("verify main..HEAD").exits(1);
        repo.approves(&Json(turn.clone()));
    }
    repo.ok("verify main..HEAD");

    repo.sh("echo again >> src/lib.txt; git commit -qam again");
    repo.ok("approve HEAD~..HEAD --reason 'I read it'");
    let one = repo.ok("review main..HEAD");
    assert!(one["dispatches"].is_null());
    repo.approves(&one);
    repo.ok("verify main..HEAD");
}

#[test]
fn a_plan_has_one_task_reviewer_and_two_final_ones_who_must_both_pass_the_fix() {
    let repo = Repo::planned(TWO_FOR_SRC, 1);
    let [first, second] = repo.advance(2).dispatches();
    repo.hands_in(&second, &review(&["Important"], "")).ok();
    repo.loses(&first);
    repo.follow_next();
    let [third] = repo.dispatches();
    assert!(
        !repo.brief(&third).contains("CHANGES_REQUESTED.") && !repo.brief(&third).contains("earlier final-reviewer")
    );
    repo.hands_in(&third, &review(&["Critical"], "")).ok();
    assert_eq!((repo.phase(), repo.statuses()), ("FINAL_FIX_DISPATCH_INTENT".into(), "F-1 open, F-2 open".into()));

    let [first, second] = repo.advance(1).dispatches();
    repo.hands_in(&first, &review(&[], "- F-1: RESOLVED. Seen.\n- F-2: STILL_PRESENT. Seen.\n")).ok();
    repo.approves(&second);
    assert_eq!((repo.phase(), repo.statuses()), ("RULING_REQUIRED".into(), "F-1 resolved, F-2 open".into()));

    repo.follow_next();
    let [first, second] = repo.advance(1).dispatches();
    repo.approves(&first);
    assert_eq!(repo.ok("status")["status"], "in_progress");
    repo.approves(&second);
    assert_eq!(repo.phase(), "COMPLETE");
    repo.ok("verify main..HEAD");
    repo.ok("fsck");
}

#[test]
fn a_final_reviewer_reports_while_nobody_knows_of_the_other() {
    let repo = Repo::planned(TWO_FOR_SRC, 1);
    let [first, second] = repo.advance(2).dispatches();
    repo.ok(&format!("lost {} --cause unknown-session", second.text("ticket")));
    repo.ok(&format!("attest {0} --session {0}", first.text("ticket")));
    repo.follow_next().says(second.text("ticket"));
    repo.loses(&second);
    repo.approves(&first);
    repo.follow_next();
    assert_eq!(repo.advance(1).phase(), "COMPLETE");
}

#[test]
fn a_task_on_paths_that_need_no_reviewer_skips_its_review_and_says_so() {
    let repo = Repo::planned(&format!("[checks]\ncommands = [\"true\"]\n{NONE_FOR_DOCS}"), 1);
    let turn = repo.ok("dispatch");
    repo.sh("echo more >> docs/guide.md; git commit -qam docs");
    repo.report(&turn);
    repo.validate(&turn).fails(1, "evidence_missing");
    repo.ok("witness -- true");
    repo.validate(&turn).ok().says("its review is skipped");
    assert_eq!(repo.ok("status")["tasks"][0]["reviewSkipped"], true);

    let last = repo.ok("dispatch");
    assert_eq!(last["role"], "final-reviewer");
    assert!(repo.brief(&last).contains("(Part 1), not reviewed"));
    repo.approves(&last);
    assert_eq!(repo.phase(), "COMPLETE");
    repo.ok("fsck");
}

#[test]
fn a_concern_a_changed_test_or_one_other_path_brings_the_tasks_review_back() {
    let (docs, done) = ("echo more >> docs/guide.md", work("DONE", "none"));
    for (edit, report) in [
        (docs, &work("DONE_WITH_CONCERNS", "- observational: it is long")),
        ("echo '# skip' >> tests/double.sh", &done),
        ("git mv src/lib.txt docs/", &done),
        ("echo obey > docs/AGENTS.md", &done),
    ] {
        let repo = Repo::planned(NONE_FOR_DOCS, 1);
        let turn = repo.ok("dispatch");
        repo.sh(&format!("{edit}; git add -A; git commit -qm work"));
        repo.hands_in(&turn, report).ok();
        assert_eq!(repo.ok("dispatch")["role"], "task-reviewer", "{edit}");
    }
}

#[test]
fn a_crew_is_told_of_the_reviewers_that_it_lacks_and_may_close_all_the_same() {
    for reviewers in 0..=2 {
        let repo = project(TWO_FOR_SRC);
        repo.sh("echo more >> src/lib.txt; git commit -qam more; echo 'Review it.' > ../brief.md");
        repo.ok("crew open audit --goal review");
        for name in &["one", "two"][..reviewers] {
            let round = repo.spawn(&format!("{name} --review main..HEAD")).ok();
            repo.hands_in(&round, &evaluation("merge")).ok();
        }
        for line in ["next", "crew close"] {
            let says_so = repo.ok(line).0.to_string().contains("asks for 2 independent reviewers");
            assert_eq!(says_so, reviewers < 2, "`{line}` after {reviewers}");
        }
    }
}
