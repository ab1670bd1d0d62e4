//! A role that could not finish is not said to have passed, and its reason is shown.

use crate::support::{
    Repo,
    crews::{FILES, envelope},
    evaluation,
    plans::{review, work},
};

const VIEWS: &[&str] = &["next", "status", "status --all", "resume", "report"];

#[test]
fn a_blocked_writers_reason_is_shown_wherever_it_was_written() {
    for report in [
        "STATUS: BLOCKED\nCHANGES: none\nTESTS: none\nCONCERNS:\n- scope: the index is gone\n",
        "STATUS: BLOCKED\nCONCERNS:\n```\nthe index is gone\n```\n",
        "STATUS: BLOCKED - the index is gone\nCONCERNS: none\n",
        "STATUS: BLOCKED\nCHANGES: I stopped, as the index is gone\n",
        "STATUS: BLOCKED\nCHANGES: none\n\n## Why\n\nSadly the index is gone.\n",
        "I found that the index is gone.\n\nSTATUS: BLOCKED\n",
    ] {
        let repo = Repo::running(1, "");
        repo.write(repo.ok("dispatch").text("reportPath"), report);
        for line in ["check", "validate --session s"] {
            let said = repo.said(line);
            let first = said.lines().next().unwrap();
            assert!(
                first.contains("BLOCKED") && first.contains("the index is gone") && !said.contains("passed"),
                "{said}"
            );
        }
        repo.all_say(VIEWS, "the index is gone");
        repo.all_say(&["log", "report --all"], "the index is gone");
        assert!(repo.ok("status").text("stopReason").contains("implementer of task 1 reports BLOCKED"));
    }
}

#[test]
fn a_long_reason_keeps_its_start_and_names_the_way_to_the_rest() {
    let repo = Repo::running(1, "");
    repo.says(&work("BLOCKED", &"索引不见了".repeat(80)));
    repo.all_say(&["next", "resume"], "索引不见了");
    repo.all_say(&["next", "status"], "`show implementer` prints the rest");
    assert!(repo.delta("resume").stdout.len() <= 2_048);
}

#[test]
fn a_question_is_shown_until_it_is_answered() {
    let repo = Repo::running(1, "");
    assert_eq!(repo.says(&work("NEEDS_CONTEXT", "Which index?")).text("reportedStatus"), "NEEDS_CONTEXT");
    repo.all_say(&["next", "status", "resume"], "Which index?");
    repo.write("../answer.md", "The new one.");
    let turn = repo.ok("dispatch --context ../answer.md");
    assert!(repo.ok("status")["stopReason"].is_null());

    repo.answer(&turn, &work("DONE", "none")).ok();
    repo.says(&review(&["Important"], ""));
    repo.advance(1).says(&review(&[], "- F-1: NEEDS_CONTEXT. Which locale counts?"));
    repo.all_say(&["next", "status"], "Which locale counts?");
}

#[test]
fn a_run_that_uses_up_its_rounds_names_what_is_left() {
    let repo = Repo::running(1, "");
    repo.advance(1).says(&review(&["Critical"], ""));
    for _ in 0..5 {
        repo.advance(1).says(&review(&[], "- F-1: STILL_PRESENT. I looked."));
    }
    repo.all_say(VIEWS, "open after 5 fix rounds");
    repo.all_say(&["next"], "an Critical fault");
}

#[test]
fn an_end_by_a_ruling_a_recovery_or_a_wrong_tier_gives_its_reason() {
    let repo = Repo::running(1, "");
    repo.says(&work("DONE_WITH_CONCERNS", "- scope: it grew"));
    repo.ok("rule block --by owner --reason 'it is too large'");
    repo.all_say(VIEWS, "it is too large");

    let repo = Repo::running(1, "");
    let id = repo.ok("status").text("delegationId").to_owned();
    repo.ok(&format!("recover --delegation {id} --confirm {id} --reason 'the laptop died'"));
    repo.all_say(&["next", "status", "resume"], "the laptop died");

    let repo = Repo::running(1, "");
    repo.ok("dispatch");
    repo.refused("attest --session s --tier frontier", "DISPATCH_MISMATCH_BLOCKED");
    repo.all_say(VIEWS, "where fast was asked for");
}

#[test]
fn a_blocked_members_reason_is_shown_until_its_next_round() {
    let repo = Repo::crew("");
    let report = envelope("blocked", "").replace("remaining: []", "remaining: [the profiler is gone]");
    repo.collect(&repo.spawn("scout").ok(), &report).ok();
    repo.all_say(VIEWS, "the profiler is gone");
    repo.all_say(&["crew list", "crew peek scout", "log"], "the profiler is gone");
    repo.ok(&format!("crew next scout {FILES}"));
    assert!(!repo.said("status").contains("the profiler is gone"));
}

#[test]
fn a_passing_check_reads_as_a_pass_and_a_rejection_does_not() {
    let repo = Repo::new();
    repo.build("").write(repo.ok("dispatch").text("reportPath"), evaluation("repair"));
    let crew = Repo::crew("");
    crew.write(crew.spawn("scout").ok().text("reportPath"), envelope("done", ""));
    for said in [repo.said("check"), crew.said("check")] {
        assert!(said.starts_with("The check passed") && !said.contains("Nothing was recorded"), "{said}");
    }
    assert!(
        repo.said("validate --session e").starts_with("The evaluator's report is in order, and its verdict is repair.")
    );
}

#[test]
fn a_model_that_no_host_named_is_never_called_attested() {
    let repo = Repo::crew("");
    let round = repo.spawn("scout --model big --allow src").ok();
    assert!(!repo.said(&format!("attest {} --session s", round.text("ticket"))).contains("attested"));
    repo.collect(&round, &envelope("done", "")).ok();
    for line in ["log", "report", "metrics"] {
        let said = repo.said(line);
        assert!(said.contains("(requested)") && !said.contains("(host-attested)"), "{said}");
    }
}
