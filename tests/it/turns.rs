//! The turn kernel: tickets, identity, repeats, lost children and waiting.

use std::{thread, time::Duration};

use crate::support::{Json, Repo};

fn dispatched(options: &str) -> (Repo, Json) {
    let repo = Repo::new();
    repo.ok(&format!("prepare US-7 {options}"));
    let turn = repo.ok("dispatch");
    (repo, turn)
}

#[test]
fn dispatch_is_reissued_until_there_is_a_sign_of_a_child() {
    for sign in ["git delta attest --session s", "git delta brief TICKET", "echo x > 'REPORT'", "touch new"] {
        for (profile, token) in [("designed", "turn_open"), ("standard", "builder_lease_conflict")] {
            let (repo, turn) = dispatched(&format!("--profile {profile}"));
            let (before, again) = (repo.ledger(), repo.ok("dispatch"));
            assert_eq!((&again["prompt"], &again["reissued"], repo.ledger()), (&turn["prompt"], &true.into(), before));
            assert_eq!(repo.next_action(), "dispatch");

            repo.sh(&sign.replace("TICKET", turn.text("ticket")).replace("REPORT", turn.text("reportPath")));
            repo.refused("dispatch", token).says(turn.text("ticket")).says("s ago");
            assert_eq!(repo.next_action(), if sign.contains("REPORT") { "validate" } else { "wait" });
        }
    }
}

#[test]
fn a_ticket_ignores_case_and_a_mistyped_one_is_refused() {
    let (repo, turn) = dispatched("");
    let ticket = turn.text("ticket");
    assert!(ticket.len() <= 16);
    assert_eq!(repo.at("src").ok(&format!("brief {}", ticket.to_uppercase())).text("brief"), repo.brief(&turn));
    for at in (0..ticket.len()).filter(|at| *at != 6) {
        let wrong =
            format!("{}{}{}", &ticket[..at], if &ticket[at..=at] == "0" { "1" } else { "0" }, &ticket[at + 1..]);
        repo.delta(&format!("brief {wrong}")).fails(2, "ticket_unknown");
    }
    repo.delta(&format!("brief {}", &ticket[1..])).fails(2, "usage");
}

#[test]
fn a_session_must_be_given_agree_and_be_the_childs_own() {
    let (repo, turn) = dispatched("--supervisor boss");
    repo.report(&turn);
    for missing in ["validate", "validate --session ''", "validate --session SESSION_ID"] {
        repo.refused(missing, "host_attestation_invalid");
    }
    repo.refused("validate --session boss", "identity_collision");
    repo.ok("attest --session d --model big");
    repo.refused("validate --session other", "host_attestation_invalid");
    repo.refused("validate --model small", "host_attestation_invalid");
    repo.ok("validate");

    repo.ok("dispatch");
    repo.refused("attest --session d", "identity_collision");
    repo.ok("attest --session b");
    repo.ok("lost --cause no-report");
    repo.follow_next();
    repo.ok("dispatch");
    repo.refused("attest --session b", "identity_collision");
    assert!(repo.ok("attest --session b2").text("roleInstanceId").ends_with("#2"));
}

#[test]
fn a_missing_report_and_a_repeat_record_nothing() {
    let (repo, turn) = dispatched("");
    let before = repo.ledger();
    repo.validate(&turn).fails(1, "report_pending");
    assert_eq!(repo.ledger(), before);

    repo.report(&turn);
    repo.ok("validate --session d");
    let passed = repo.ledger();
    for repeat in
        ["validate --session d", "validate --stage designer --session d", &format!("validate {}", turn.text("ticket"))]
    {
        assert_eq!(repo.ok(repeat)["repeated"], true);
    }
    repo.refused("validate --session b", "report_pending");
    repo.refused("validate --stage designer --session other", "stage_out_of_order");
    repo.write(turn.text("reportPath"), "Second thoughts.\n");
    repo.refused("validate --stage designer --session d", "artifact_invalid");
    assert_eq!(repo.ledger(), passed);
}

#[test]
fn a_role_that_can_only_answer_in_text_is_validated_from_standard_input() {
    let (repo, turn) = dispatched("");
    repo.sh("echo 'The design.' | git delta validate --session d --report -");
    assert_eq!(
        (repo.read(turn.text("reportPath")).as_str(), repo.ok("show designer").text("content")),
        ("The design.\n", "The design.\n")
    );
}

#[test]
fn without_a_dispatch_the_author_of_a_change_is_inferred() {
    let repo = Repo::new();
    repo.ok("prepare US-7");
    repo.sh("touch stray && echo design > ../design.md");
    repo.refused("validate --session d --report ../design.md", "role_write_violation").says("inferred");
}

#[test]
fn check_judges_as_validate_does_and_writes_nothing() {
    let repo = Repo::new();
    let turn = repo.build("").ok("dispatch");
    let files = "find . -type f | sort | xargs cksum";
    for (deed, report, token) in
        [("true", "nonsense", "artifact_invalid"), ("echo new > stray", "nonsense", "role_write_violation")]
    {
        repo.sh(deed);
        repo.write(turn.text("reportPath"), report);
        let before = repo.sh(files);
        assert_eq!(repo.refused("check", token).at("/next/action"), "none");
        assert_eq!(repo.sh(files), before);
    }
    repo.sh("rm stray");
    repo.report(&turn);
    let before = repo.sh(files);
    assert_eq!(repo.ok("check")["recorded"], false);
    assert_eq!(repo.sh(files), before);
}

#[test]
fn a_lost_child_needs_a_ruling_and_its_ticket_and_report_are_spent() {
    for (cause, token) in
        [("spawn-failed", "host_spawn_failed"), ("no-report", "child_lost"), ("unknown-session", "child_lost")]
    {
        let (repo, first) = dispatched("");
        repo.refused("rule retry --reason early", "nothing_to_rule");
        repo.report(&first);
        repo.ok(&format!("lost --cause {cause}"));
        assert_eq!(repo.ok("status")["blockReason"], token);
        repo.refused("dispatch", token);
        assert_eq!(repo.follow_next()["decision"], "retry");

        repo.write(first.text("reportPath"), "The old child wakes up.\n");
        let second = repo.ok("dispatch");
        repo.refused(&format!("brief {}", first.text("ticket")), "ticket_closed");
        repo.validate(&first).fails(1, "ticket_closed");
        repo.validate(&second).fails(1, "report_pending");
        assert_eq!(repo.sh("cat .delta/*/set-aside/*/design-contract.md | wc -l"), "2");
    }
}

#[test]
fn going_silent_is_no_way_past_the_write_gate() {
    let (repo, _) = dispatched("");
    repo.write("stray", "x");
    repo.ok("lost --cause no-report").says("role_write_violation");
    repo.refused("rule retry --reason x", "role_write_violation");
    repo.follow_next();
    repo.turn("test ! -e stray").ok();
}

#[test]
fn next_says_lost_only_after_the_timeout_passes_with_no_activity() {
    let (repo, _) = dispatched("--profile standard");
    repo.ok("attest --session s");
    assert_eq!(repo.next_action(), "wait");
    repo.sh("git config delta.turnTimeout 50ms && touch -d '1 hour' at-work");
    thread::sleep(Duration::from_millis(60));
    assert_eq!(repo.next_action(), "wait");
    repo.sh("touch -d '1 hour ago' at-work");
    assert_eq!(repo.ok("wait")["woke"], "overdue");
    assert_eq!(repo.follow_next()["cause"], "no-report");
}

#[test]
fn wait_returns_on_a_report_or_a_change_of_state() {
    let (repo, turn) = dispatched("");
    assert_eq!(repo.refused("wait --timeout 0.1", "report_pending")["timedOut"], true);
    thread::scope(|threads| {
        let waiter = threads.spawn(|| repo.ok("wait --timeout 60"));
        while !waiter.is_finished() {
            repo.ok("rule note --reason tick");
        }
        assert_eq!(waiter.join().unwrap()["woke"], "state_changed");

        let waiter = threads.spawn(|| repo.ok("wait --timeout 60"));
        repo.report(&turn);
        assert_eq!(waiter.join().unwrap().at("/next/action"), "validate");
    });
}

#[test]
fn a_write_can_insist_on_a_revision() {
    let (repo, turn) = dispatched("");
    let revision = turn["revision"].as_u64().unwrap();
    repo.ok(&format!("attest --session s --expect-revision {revision}"));
    for write in [
        "dispatch",
        "validate",
        "lost --cause no-report",
        "rule note --reason x",
        "rule revert --reason x",
        "conclude --delivery-disposition owner_hold",
    ] {
        repo.refused(&format!("{write} --expect-revision {revision}"), "revision_mismatch");
    }
}

#[test]
fn the_frame_is_laid_out_again_after_git_clean() {
    let repo = Repo::new();
    let turn = repo.build("").ok("dispatch");
    let files =
        "cd .delta && find . -type f ! -name handed-out ! -name started ! -path '*/1-builder/*' | sort | xargs cksum";
    let before = repo.sh(files);
    repo.sh("git clean -qfdx");
    repo.ok(&format!("brief {}", turn.text("ticket")));
    assert_eq!(repo.sh(files), before);
}

#[test]
fn resume_stays_within_two_kibibytes() {
    let repo = Repo::new();
    repo.ok(&format!("prepare '{}' --peer", "修\"".repeat(50)));
    let turn = repo.ok("dispatch");
    repo.ok(&format!("attest --session {}", "s".repeat(200)));
    assert!(repo.sh("git delta resume").contains(turn.text("ticket")));
    repo.sh("for n in $(seq 300); do touch a-rather-long-file-name-$n; done");
    repo.report(&turn);
    repo.refused("validate", "role_write_violation");
    for resume in ["git delta resume 2>&1", "git delta resume --json"] {
        let text = repo.sh(resume);
        assert!(text.len() <= 2_048 && text.contains("rule revert"), "{text}");
    }
}
