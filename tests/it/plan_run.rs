//! Plan runs: reviews, fix rounds, findings and the final review.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{
    Json, Repo,
    plans::{plan, review, work},
};

/// Plays the child of a dispatch, from what the dispatch says and nothing else.
fn child(repo: &Repo, turn: &Json) {
    let (task, brief) =
        (turn["task"].as_str().unwrap_or("final"), repo.sh(turn.text("prompt").split('`').nth(1).unwrap()));
    let is_first_try = !brief.contains("Earlier attempts");
    let text = match (turn.text("role"), task) {
        ("implementer", "2") if !brief.contains("context.md") => work("NEEDS_CONTEXT", "Which table?"),
        ("implementer", "3") => work("DONE_WITH_CONCERNS", "- correctness: it may overflow"),
        ("task-reviewer", "4") | ("final-reviewer", _) => review(&["Important", "Minor"], ""),
        ("re-reviewer", _) if turn["fixRound"] != 5 => review(&[], &repo.verdicts(turn, "STILL_PRESENT")),
        ("implementer", "5") if is_first_try => return,
        ("task-reviewer", "6") if is_first_try => repo.sh("git switch -q --detach HEAD~") + &review(&[], ""),
        ("task-reviewer", "7") => {
            repo.sh("git delta rule amend --plan ../amended.md --by owner --reason more >&2") + &review(&[], "")
        }
        (role, _) if role.ends_with("reviewer") => review(&[], &repo.verdicts(turn, "RESOLVED")),
        _ => work("DONE", "none"),
    };
    if text.starts_with("STATUS: DONE") {
        repo.sh(&format!("echo {} >> src/lib.txt && git commit -qam 'task {task}'", turn.text("ticket")));
    }
    repo.write(turn.text("reportPath"), text);
}

#[test]
fn a_driver_that_keeps_no_state_takes_ten_tasks_through_every_trouble() {
    let repo = Repo::running(9, "");
    repo.write("../amended.md", plan(10));
    repo.write("../FILE", "The tags table.\n");
    repo.sh("git config delta.turnTimeout 0.3");
    let (mut phases, mut fixer_tiers) = (BTreeSet::new(), Vec::new());
    for step in 0.. {
        assert!(step < 200);
        let next = repo.ok("next");
        phases.insert(next.text("phase").to_owned());
        let Some(command) = next["next"]["command"].as_str() else { break };
        let reply = repo
            .try_sh(&format!(
                "{} --json",
                command.replace("SESSION_ID", &format!("s{step}")).replace("FILE", "../FILE")
            ))
            .json();
        if reply["ticket"].is_string() && command.contains(" dispatch ") {
            fixer_tiers.extend((reply["role"] == "fixer").then(|| reply.text("tier").to_owned()));
            child(&repo, &reply);
        }
    }

    let status = repo.ok("status");
    assert_eq!(
        (status.text("phase"), status["tasks"].as_array().unwrap().len(), &status["tasks"][3]["fixRounds"]),
        ("COMPLETE", 10, &json!(5))
    );
    assert_eq!(fixer_tiers, ["fast", "fast", "fast", "standard", "advanced"]);
    for phase in ["CONTEXT_REQUIRED", "CONCERN_DECISION_REQUIRED", "RULING_REQUIRED", "FINAL_FIX_DISPATCH_INTENT"] {
        assert!(phases.contains(phase), "{phase} is not in {phases:?}");
    }
    let findings = repo.sh("git delta plan findings | cut -d' ' -f1-3");
    assert_eq!(
        findings,
        "F-1 (Important, resolved)\nF-2 (Minor, parked)\nF-3 (Important, resolved)\nF-4 (Minor, parked)"
    );
    let story = repo.sh("git log --format=%s refs/delta/ledger");
    assert!(
        story.contains("implementer lost (no-report)") && story.contains("task-reviewer blocked: role_write_violation"),
        "{story}"
    );
    assert_eq!(repo.sh("git log --notes=delta main.. | grep -c 'role=implementer'"), "10");
    assert_eq!(repo.ok("diff 1").list("commits").len(), 1, "a turn of a finished task can still be looked at");
}

#[test]
fn each_step_prints_its_phase_and_an_illegal_one_lists_the_legal() {
    let repo = Repo::running(1, "");
    for illegal in [
        "validate --session s",
        "attest --session s",
        "lost --cause no-report",
        "rule proceed --reason x",
        "rule extra-wave --reason x",
        "rule repair --reason x",
        "conclude --delivery-disposition owner_continue",
        "dispatch --context search.md",
    ] {
        let refused = repo.refused(illegal, "illegal_transition");
        assert!(refused["phase"] == "WORKSPACE_READY" && refused.list("legal").contains(&"dispatch"), "{illegal}");
    }
    let turn = repo.ok("dispatch");
    assert_eq!(
        [&turn["phase"], &turn["task"], &turn["tier"], &turn["fixRound"]],
        [&json!("IMPLEMENT_DISPATCH_INTENT"), &json!("1"), &json!("fast"), &json!(0)]
    );
    assert_eq!(repo.ok(&format!("attest --session {}", turn.text("ticket")))["phase"], "IMPLEMENT_RUNNING");
    assert!(repo.sh("git delta status").contains("0 of 1 task complete"));
    assert_eq!(repo.answer(&turn, &work("DONE", "none")).ok()["phase"], "IMPLEMENT_RESULT");
    assert_eq!(repo.ok("validate")["repeated"], true);
    assert_eq!(repo.advance(1).phase(), "TASK_COMPLETE");
    repo.ok("dispatch");
    repo.refused(&format!("attest --session {}", turn.text("ticket")), "identity_collision");
    repo.validate(&turn).fails(1, "ticket_closed");
}

#[test]
fn each_review_is_shown_its_own_range() {
    let repo = Repo::running(2, "");
    let commits_shown = || {
        let turn = repo.ok("dispatch");
        let package = repo.read(repo.brief(&turn).split('`').find(|span| span.ends_with("changes.diff")).unwrap());
        package.lines().filter(|line| line.ends_with(" work")).count()
    };
    repo.advance(3);
    assert_eq!(commits_shown(), 1);
    repo.says(&review(&["Critical"], ""));
    repo.advance(1);
    assert_eq!(commits_shown(), 1);
    repo.advance(1);
    assert_eq!(commits_shown(), 3);
    assert!(repo.brief(&repo.ok("dispatch")).contains("Ship it."));
}

#[test]
fn a_brief_carries_what_earlier_tasks_and_rounds_reported() {
    let repo = Repo::running(2, "");
    repo.says(&work("DONE_WITH_CONCERNS", "- observational: the index is lazy"));
    assert!(repo.brief(&repo.ok("dispatch")).contains("observational: the index is lazy"));
    repo.advance(1);
    assert!(repo.brief(&repo.ok("dispatch")).contains("Task 1 (Part 1): added fn part() Concern: the index is lazy"));
    repo.advance(1).says(&review(&["Important"], ""));
    repo.advance(1).says(&review(&[], "- F-1: STILL_PRESENT, the loop is unchanged"));

    let brief = repo.brief(&repo.ok("dispatch"));
    for part in [
        "round 2 of 5",
        "F-1 (Important, open)",
        "F-1 STILL_PRESENT: the loop is unchanged",
        "fixer: DONE. added fn part()",
    ] {
        assert!(brief.contains(part), "{part} is not in {brief}");
    }
}

#[test]
fn the_third_request_for_context_blocks_the_task_and_spends_no_round() {
    let repo = Repo::running(1, "");
    repo.write("../answer.md", "Use the tags table.\n");
    let mut dispatch = "dispatch";
    for (attempts, phase) in [(1, "CONTEXT_REQUIRED"), (2, "CONTEXT_REQUIRED"), (3, "TASK_BLOCKED")] {
        let turn = repo.ok(dispatch);
        repo.write("src/half.txt", format!("attempt {attempts}"));
        let asked = repo.answer(&turn, &work("NEEDS_CONTEXT", "Which table?")).ok();
        assert_eq!(
            [&asked["phase"], &asked["contextAttempts"], &asked["fixRound"]],
            [&json!(phase), &json!(attempts), &json!(0)]
        );
        repo.delta("dispatch").exits(1);
        dispatch = "dispatch --context ../answer.md";
    }
    assert_eq!(repo.sh("git ls-tree refs/delta/ledger leases"), "");
}

#[test]
fn work_left_by_a_role_that_asked_is_the_next_ones_to_commit() {
    let repo = Repo::running(1, "");
    let turn = repo.ok("dispatch");
    repo.write("src/half.txt", "half");
    repo.answer(&turn, &work("NEEDS_CONTEXT", "Which table?")).ok();
    let turn = repo.ok("dispatch --context README.md");
    assert!(repo.brief(&turn).contains("src/half.txt"));
    assert_eq!(repo.answer(&turn, &work("DONE", "none")).ok()["phase"], "IMPLEMENT_RESULT");
}

#[test]
fn a_grave_concern_or_no_commit_needs_a_ruling() {
    let repo = Repo::running(1, "");
    repo.answer(&repo.ok("dispatch"), &work("DONE_WITH_CONCERNS", "none"))
        .fails(1, "artifact_invalid")
        .says("needs an item");

    let repo = Repo::running(1, "");
    assert_eq!(repo.says(&work("DONE", "- scope: it needs task 2"))["phase"], "CONCERN_DECISION_REQUIRED");
    assert_eq!(repo.ok("rule block --by owner --reason no")["phase"], "TASK_BLOCKED");

    let repo = Repo::running(1, "");
    assert_eq!(repo.turn("true").ok()["phase"], "CONCERN_DECISION_REQUIRED");
    repo.follow_next();
    assert_eq!(repo.advance(2).phase(), "COMPLETE");
}

#[test]
fn a_report_that_contradicts_itself_is_no_approval_and_can_be_mended() {
    let repo = Repo::running(1, "");
    let turn = repo.advance(1).ok("dispatch");
    let two = review(&["Critical", "Important"], "");
    repo.answer(&turn, &two.replace("CHANGES_REQUESTED", "APPROVED"))
        .fails(1, "artifact_invalid")
        .says("contradict this Critical finding");
    assert_eq!(repo.answer(&turn, &two).ok()["fixRound"], 1);

    let turn = repo.advance(1).ok("dispatch");
    for (verdicts, fault) in [
        ("- F-1: RESOLVED\n- F-2: RESOLVED. Seen.", "how you know that F-1 is"),
        ("- F-1: RESOLVED. <evidence>\n- F-2: RESOLVED. Seen.", "how you know that F-1 is"),
        ("- F-1: RESOLVED. Seen.\n- F-2: RESOLVED? No, it is not", "F-2 needs exactly one"),
        ("- F-1: RESOLVED. Seen.", "none for F-2"),
        ("- F-1: RESOLVED. Seen.\n- F-2: RESOLVED. Seen.\n- F-9: RESOLVED. Seen.", "F-9 is not one"),
        ("- F-1: RESOLVED. Seen.\n- F-2: REGRESSION", "contradict F-2"),
        ("- F-1: RESOLVED. Seen.\n- F-2: NOT RESOLVED", "F-2 needs exactly one"),
        ("- F-1: RESOLVED. Seen.\n- F-2: RESOLVED. Seen.\n- F-2: REGRESSION", "but RESOLVED on line"),
    ] {
        repo.answer(&turn, &review(&[], verdicts)).fails(1, "artifact_invalid").says(fault);
    }
    repo.refused("rule park F-1 --reason x", "illegal_transition").says("only a re-reviewer");
    assert_eq!(
        repo.answer(
            &turn,
            &review(&[], "- **F-1** (Critical): `RESOLVED` — see line 3\n- F-2: resolved\n  evidence: line 4")
        )
        .ok()["phase"],
        "TASK_COMPLETE"
    );
}

#[test]
fn after_five_rounds_the_task_is_blocked_and_a_successor_goes_on_from_there() {
    let repo = Repo::running(2, "");
    repo.advance(3).says(&review(&["Important"], ""));
    for _ in 0..5 {
        repo.advance(1).says(&review(&[], "- F-1: STILL_PRESENT, round after round"));
    }
    let ended = repo.ok("status");
    assert_eq!(
        [&ended["phase"], &ended["fixRound"], &ended["status"]],
        [&json!("TASK_BLOCKED"), &json!(5), &json!("blocked")]
    );

    let started = repo.ok(&format!("plan start --from {}", ended.text("delegationId")));
    assert_eq!([&started["task"], &started["mergeBase"]], [&json!("2"), &ended["mergeBase"]]);
    let turn = repo.ok("dispatch");
    assert!(turn["role"] == "fixer" && repo.brief(&turn).matches("round after round").count() == 5);
    assert_eq!(repo.advance(3).phase(), "COMPLETE");
    repo.refused(&format!("plan start --from {}", started.text("delegationId")), "PLAN_INVALID");
}

#[test]
fn findings_left_after_the_final_wave_are_the_owners_to_rule_on() {
    for (ruling, turns, end) in [("extra-wave", 2, "COMPLETE"), ("block", 0, "FINAL_BLOCKED")] {
        let repo = Repo::running(1, "");
        repo.advance(1).says(&review(&["Important"], ""));
        repo.advance(2).says(&review(&[], "- F-1: STILL_PRESENT. It came back."));
        repo.ok("plan findings").says("\"id\":\"F-2\"").says("Critical").says("F-1 was marked as resolved");
        let left = repo.advance(1).says(&review(&[], "- F-2: STILL_PRESENT"));
        assert_eq!((left.text("phase"), &left["next"]["needsOwner"]), ("RULING_REQUIRED", &json!(true)));
        repo.ok(&format!("rule {ruling} --by owner --reason x"));
        assert_eq!(repo.advance(turns).phase(), end);
    }
}

#[test]
fn a_run_does_not_complete_on_code_that_changed_after_the_final_review() {
    for (ruling, turns) in [("accept", 1), ("revert", 0)] {
        let repo = Repo::running(1, "");
        repo.advance(2).says(&review(&["Minor"], ""));
        repo.sh("echo late >> README.md && git commit -qam late");
        assert_eq!(repo.follow_next()["phase"], "RULING_REQUIRED");
        repo.ok(&format!("rule {ruling} --by owner --reason x"));
        assert_eq!(repo.advance(turns).phase(), "COMPLETE");
        assert_eq!(repo.ok("status").at("/evaluation/commit"), repo.head());
    }
}

#[test]
fn every_writer_needs_its_checks_witnessed() {
    let repo = Repo::running(1, "--check true");
    for after in [review(&["Important"], ""), review(&[], "- F-1: RESOLVED. Seen.")] {
        let turn = repo.ok("dispatch");
        repo.answer(&turn, &work("DONE", "none")).fails(1, "evidence_missing");
        repo.ok("witness -- true");
        repo.validate(&turn).ok();
        repo.says(&after);
    }
    assert_eq!(repo.advance(1).ok("status").at("/checks/0/status"), "passed");
}
