//! Nothing strands a plan run: lost children, doubtful dispatches, a wrong plan or scope, a moving base.

use crate::{
    base_moves::move_main,
    resolution::PRESETS,
    support::{
        Repo,
        plans::{plan, review, work},
    },
};

#[test]
fn a_child_can_be_lost_in_every_running_phase_and_no_round_is_spent() {
    let repo = Repo::running(1, "");
    let (done, found) = (work("DONE", "none"), review(&["Important"], ""));
    let turns = [
        &done,
        &found,
        &done,
        &review(&[], "- F-1: RESOLVED. Seen."),
        &found,
        &done,
        &review(&[], "- F-2: RESOLVED. Seen."),
    ];
    for (text, cause) in turns.into_iter().zip(["no-report", "spawn-failed"].into_iter().cycle()) {
        let first = repo.ok("dispatch");
        assert!(repo.ok(&format!("attest --session {}", first.text("ticket"))).text("phase").ends_with("_RUNNING"));
        assert_eq!(repo.ok(&format!("lost --cause {cause}"))["phase"], "RULING_REQUIRED");
        repo.follow_next();
        let second = repo.ok("dispatch");
        assert_eq!(
            ["role", "tier", "fixRound", "phase"].map(|key| &second[key]),
            ["role", "tier", "fixRound", "phase"].map(|key| &first[key])
        );
        repo.answer(&second, text).ok();
    }
    assert_eq!(repo.phase(), "COMPLETE");
}

#[test]
fn an_ambiguous_dispatch_is_adopted_with_its_work() {
    let repo = Repo::running(1, "");
    let turn = repo.ok("dispatch");
    assert_eq!(repo.ok("lost --cause unknown-session")["phase"], "DISPATCH_AMBIGUOUS");
    repo.ok(&format!("brief {}", turn.text("ticket")));
    repo.answer(&turn, &work("DONE", "none")).fails(1, "illegal_transition");
    for illegal in ["dispatch", "rule retry --reason x", "rule revert --reason x", "attest --session s"] {
        assert!(repo.refused(illegal, "illegal_transition").list("legal").contains(&"rule adopt"));
    }
    assert_eq!(repo.ok("rule adopt --session found --reason 'it is in the list'")["phase"], "IMPLEMENT_RUNNING");
    assert_eq!(repo.follow_next()["phase"], "IMPLEMENT_RESULT");
}

#[test]
fn a_reissue_sends_the_same_bytes() {
    let repo = Repo::running(2, "");
    let first = repo.ok("dispatch");
    let brief = repo.ok(&format!("brief {}", first.text("ticket")));
    repo.write("src/half.txt", "half");
    repo.write(first.text("reportPath"), work("BLOCKED", "an old answer"));
    repo.write("../amended.md", plan(2).replace("Build part 1", "Build something else"));
    repo.ok("rule amend --plan ../amended.md --by owner --reason x");
    repo.ok("lost --cause unknown-session");

    for again in [repo.follow_next(), repo.follow_next()] {
        assert_eq!(
            ["prompt", "dispatchKey", "phase"].map(|key| &again[key]),
            ["prompt", "dispatchKey", "phase"].map(|key| &first[key])
        );
    }
    assert_eq!(repo.ok(&format!("brief {}", first.text("ticket")))["brief"], brief["brief"]);
    repo.validate(&first).fails(1, "report_pending");
    repo.answer(&first, &work("DONE", "none")).ok();
}

#[test]
fn only_an_observed_mismatch_ends_the_run_and_a_successor_goes_on() {
    for observed in
        ["attest --session s --tier economy", "attest --session s --model small", "validate --session s --model small"]
    {
        let repo = Repo::new();
        repo.write("../p.md", plan(1));
        repo.write("../.config/git-delta/presets.yaml", PRESETS);
        let id = repo.ok("plan start ../p.md --preset laptop").text("delegationId").to_owned();
        assert_eq!(repo.advance(1).ok("dispatch")["modelId"], "mid");
        repo.ok("attest --session s --tier standard --model mid");
        assert_eq!(repo.refused(observed, "DISPATCH_MISMATCH_BLOCKED")["phase"], "DISPATCH_MISMATCH_BLOCKED");

        repo.ok(&format!("plan start --from {id}"));
        assert_eq!(repo.ok("dispatch")["role"], "task-reviewer");
        assert_eq!(repo.advance(2).phase(), "COMPLETE");
    }
}

#[test]
fn ticking_or_committing_the_plan_changes_nothing() {
    let repo = Repo::running(2, "--allow src");
    let tick = "sed -i '0,/\\[ \\]/s//[x]/' search.md && git add search.md && git commit -qm tick";
    repo.turn(&format!("echo work >> src/lib.txt && git add src && {tick}")).ok();
    repo.turn(tick).ok();
    repo.sh("echo 'A different plan.' > search.md && git commit -qam rewrite");
    assert!(repo.brief(&repo.ok("dispatch")).contains("- [ ] Build part 2."));
    assert_eq!(repo.advance(3).phase(), "COMPLETE");
}

#[test]
fn an_amendment_may_change_only_what_is_not_finished() {
    let repo = Repo::running(3, "");
    let amend = |text: String| {
        repo.write("search.md", text);
        repo.delta("rule amend --plan search.md --by owner --reason x")
    };
    repo.advance(3);
    amend(plan(3).replace("Build part 1", "Rebuild")).fails(1, "PLAN_INVALID").says("task 1 is finished");
    amend(plan(1)).fails(1, "PLAN_INVALID").says("task 2 is in hand");
    amend(plan(3).replace("Fast", "")).fails(1, "PLAN_INVALID").says("search.md:11");
    amend(plan(2).replace("[ ]", "[x]")).ok();
    repo.advance(1).says(&review(&["Important"], ""));

    assert_eq!(amend(plan(3)).ok()["task"], "3");
    assert_eq!(repo.advance(4).phase(), "COMPLETE");
    repo.ok("plan findings").says("resolved");
}

#[test]
fn an_answer_or_an_amended_plan_may_be_saved_in_the_worktree() {
    let repo = Repo::running(1, "");
    repo.says(&work("NEEDS_CONTEXT", "Which table?"));
    repo.write("answer.md", "The tags table.");
    repo.write("second.md", plan(2));
    repo.ok("rule amend --plan second.md --by owner --reason more");
    repo.ok("dispatch --context answer.md");
    assert_eq!(repo.advance(5).phase(), "COMPLETE");
}

#[test]
fn a_task_cannot_be_rewritten_under_its_reviewer() {
    let repo = Repo::running(1, "");
    repo.advance(1).ok("dispatch");
    repo.write("../p.md", plan(1).replace("Build part 1", "Build more"));
    let refused = repo.refused("rule amend --plan ../p.md --by owner --reason x", "illegal_transition");
    assert!(!refused.list("legal").contains(&"rule accept"));
    repo.ok("lost --cause no-report");
    repo.ok("rule amend --plan ../p.md --by owner --reason x");
    repo.follow_next();
    assert!(repo.brief(&repo.ok("dispatch")).contains("Build more"));
}

#[test]
fn a_successor_needs_the_finished_commits_and_takes_over_the_unfinished_files() {
    let repo = Repo::running(2, "");
    let turn = repo.advance(2).ok("dispatch");
    repo.write("src/half.txt", "half");
    let from = format!("plan start --from {}", repo.answer(&turn, &work("BLOCKED", "stuck")).ok().text("delegationId"));
    repo.sh("git reset -q --hard main");
    repo.delta(&from).fails(2, "usage").says("does not hold the commits");

    move_main(&repo, "1d");
    repo.sh("git reset -q --hard ORIG_HEAD && git rebase -q origin/main");
    repo.ok(&from);
    repo.follow_next();
    assert!(repo.brief(&repo.ok("dispatch")).contains("yours to check and commit: `src/half.txt`"));
    assert_eq!(repo.advance(3).phase(), "COMPLETE");
}

#[test]
fn a_frozen_scope_is_widened() {
    let repo = Repo::running(1, "--allow docs");
    assert_eq!(
        repo.answer(&repo.ok("dispatch"), &work("DONE", "none")).fails(1, "role_write_violation")["phase"],
        "RULING_REQUIRED"
    );
    repo.ok("rule widen --allow src --by owner --reason 'the plan forgot it'");
    assert_eq!(repo.follow_next()["phase"], "IMPLEMENT_RESULT");
}

#[test]
fn a_rebase_between_any_two_turns_needs_one_ruling() {
    let repo = Repo::running(2, "");
    for line in 1..=4 {
        repo.advance(1);
        move_main(&repo, &format!("s/^line {line}$/moved/"));
        repo.sh("git rebase -q origin/main");
        repo.refused("dispatch", "unattributed_change");
        repo.follow_next();
    }
    repo.ok("dispatch");
    assert_eq!(repo.sh("grep -c '^[+-]moved' .delta/*/turns/*-final-reviewer/changes.diff || true"), "0");
    assert_eq!(repo.advance(1).phase(), "COMPLETE");
}

#[test]
fn a_run_can_be_stopped_or_recovered_at_any_point() {
    let repo = Repo::running(1, "");
    repo.ok("dispatch");
    assert_eq!(repo.ok("conclude --delivery-disposition owner_hold")["phase"], "TASK_BLOCKED");
    let id = repo.ok("plan start search.md --policy ../policy.json").text("delegationId").to_owned();
    assert_eq!(repo.ok(&format!("recover --delegation {id} --confirm {id} --reason dead"))["phase"], "ABANDONED");
}
