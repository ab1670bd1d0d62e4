//! Team deliveries from `prepare` to `conclude`.

use crate::support::{Json, Repo, evaluation};

const WORK: &str = "echo work >> src/lib.txt && git commit -qam work";

fn roles(repo: &Repo) -> Vec<String> {
    let status = repo.ok("status");
    status["roles"]
        .as_array()
        .unwrap()
        .iter()
        .map(|role| format!("{} {}", role["role"], role["status"]).replace('"', ""))
        .collect()
}

fn recommend(repo: &Repo, recommendation: &str) -> Json {
    let turn = repo.ok("dispatch");
    repo.write(turn.text("reportPath"), evaluation(recommendation));
    repo.validate(&turn).ok()
}

#[test]
fn next_alone_leads_to_a_hand_off_that_plain_git_can_read() {
    let repo = Repo::new();
    repo.write("../spec.md", "Add search.\n");
    repo.ok("prepare US-7 --spec ../spec.md --ref docs/guide.md --peer");
    let mut actions = Vec::new();
    while let Some(command) = repo.ok("next")["next"]["command"].as_str() {
        let reply =
            repo.try_sh(&format!("{} --json", command.replace("SESSION_ID", &format!("s-{}", actions.len())))).ok();
        actions.push(command.split(' ').nth(1).unwrap().to_owned());
        if let Some(prompt) = reply["prompt"].as_str() {
            let brief = repo.sh(prompt.split('`').nth(1).unwrap());
            assert!(
                prompt.len() <= 300
                    && brief.contains(reply.text("reportPath"))
                    && brief.contains("spec.md")
                    && brief.contains("docs/guide.md")
            );
            repo.sh(if reply["role"] == "builder" { WORK } else { "true" });
            repo.report(&reply);
            repo.sh(&format!("git-delta-team check {}", reply.text("ticket")));
        }
    }
    assert_eq!(actions.join(" "), format!("{}conclude", "dispatch validate ".repeat(4)));

    let status = repo.ok("status");
    assert_eq!(
        (status.text("status"), status.text("kind"), status.text("totalCost")),
        ("handoff_ready", "team", "? (host_unobservable)")
    );
    let subjects = repo.sh("git log --format=%s refs/delta/ledger");
    assert!(subjects.contains("US-7: evaluator recommends merge"), "{subjects}");
    assert_eq!(status["revision"], subjects.lines().count());
    let note = repo.sh("git log -1 --notes=delta");
    assert!(note.contains("role=evaluator verdict=merge identity=host-attested model=? session=s-7"), "{note}");
    assert_eq!(
        repo.sh("git fsck --strict --no-dangling; git status --porcelain; git ls-tree refs/delta/ledger leases"),
        ""
    );
}

#[test]
fn the_standard_profile_ends_as_not_evaluated() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile standard --topology solo");
    repo.hand_off().fails(1, "stage_out_of_order");
    repo.turn(WORK).ok();
    assert_eq!(repo.hand_off().ok().at("/evaluation/label"), "not evaluated");
    assert_eq!(repo.ok("status")["visibleMode"], "solo-skill");
}

#[test]
fn stages_pass_in_order() {
    let repo = Repo::new();
    repo.ok("prepare US-7");
    let before = repo.ledger();
    for stage in ["builder", "evaluator", "peer"] {
        repo.refused(&format!("validate --stage {stage} --session s"), "stage_out_of_order");
    }
    assert_eq!(repo.ledger(), before);
}

#[test]
fn any_recommendation_is_valid_and_only_merge_hands_off() {
    for recommendation in ["repair", "resize", "hold", "escalate"] {
        let repo = Repo::new();
        let passed = recommend(repo.build(""), recommendation);
        assert_eq!((passed.text("recommendation"), &passed["next"]["needsOwner"]), (recommendation, &true.into()));
        repo.hand_off().fails(1, "evaluation_repair_required");
        repo.refused("dispatch", "stage_out_of_order");
    }
}

#[test]
fn a_repair_gives_a_fresh_builder_the_report_and_needs_a_fresh_evaluator() {
    let repo = Repo::new();
    repo.build("").refused("rule repair --reason early", "nothing_to_rule");
    recommend(&repo, "repair");
    repo.follow_next();

    let turn = repo.ok("dispatch");
    let given = repo.brief(&turn).split('`').find(|span| span.ends_with("eval-report.md")).unwrap().to_owned();
    assert_eq!((repo.read(given), &turn["attempt"]), (evaluation("repair"), &2.into()));
    repo.validate(&turn).fails(1, "report_pending");
    repo.sh(WORK);
    repo.report(&turn);
    repo.validate(&turn).ok();
    repo.hand_off().fails(1, "stage_out_of_order");
    recommend(&repo, "merge");
    repo.hand_off().ok();
}

#[test]
fn the_end_is_final_and_frees_the_story() {
    let repo = Repo::new();
    repo.ok("prepare US-7");
    let turn = repo.ok("dispatch");
    repo.refused("conclude", "terminal_path_unselected");
    assert_eq!(repo.ok("conclude --delivery-disposition owner_hold")["outcome"], "blocked");
    let ended = repo.ledger();
    repo.ok("conclude --delivery-disposition owner_hold");
    for late in [
        "conclude --delivery-disposition owner_redelegate",
        "dispatch",
        "rule note --reason x",
        "validate --session s",
        &format!("brief {}", turn.text("ticket")),
    ] {
        repo.refused(late, "terminal_immutable");
    }
    assert_eq!((repo.ledger(), repo.next_action().as_str()), (ended, "none"));
    repo.ok("prepare us-7");
    assert_eq!(repo.ok("status --story Us-7")["delegations"].as_array().unwrap().len(), 2);
}

#[test]
fn a_peer_that_never_started_is_passed_over_and_may_report_late() {
    let repo = Repo::new();
    let peer = repo.build("--peer").ok("dispatch");
    repo.write("../eval.md", evaluation("merge"));
    repo.ok("validate --stage evaluator --session e --report ../eval.md");
    assert_eq!(roles(&repo), ["builder artifact_published", "peer skipped", "evaluator artifact_published"]);

    repo.write(peer.text("reportPath"), "");
    repo.validate(&peer).fails(1, "artifact_invalid");
    assert_eq!(repo.next_action(), "conclude");
    repo.write(peer.text("reportPath"), "Recommendation: hold\n");
    assert_eq!(repo.validate(&peer).ok()["late"], true);
    assert_eq!(repo.hand_off().ok().at("/evaluation/recommendation"), "merge");
}

#[test]
fn a_peer_that_fails_is_skipped_with_the_reason_but_one_that_writes_is_not() {
    let repo = Repo::new();
    repo.build("--peer").turn("touch stray").fails(1, "role_write_violation");
    repo.refused("rule skip-peer --reason x", "role_write_violation");
    repo.follow_next();
    repo.ok("dispatch");
    repo.ok("lost --cause spawn-failed");
    assert_eq!(roles(&repo)[1], "peer blocked");
    repo.ok("rule skip-peer --reason 'no model is free'");
    assert_eq!(repo.ok("status").at("/roles/1/reason"), "no model is free");
    assert_eq!(repo.turn("true").ok()["role"], "evaluator");
}

#[test]
fn a_successor_inherits_the_contract_the_commits_the_settings_and_the_report() {
    let repo = Repo::new();
    repo.write("../spec.md", "Add search.\n");
    let first = repo.ok("prepare US-7 --spec ../spec.md --allow src");
    let from = format!("prepare --from {}", first.text("delegationId"));
    repo.turn("true").ok();
    let builder = repo.turn(WORK).ok();
    recommend(&repo, "resize");
    repo.refused(&from, "builder_lease_conflict");
    repo.ok("conclude --delivery-disposition owner_redelegate");

    assert_eq!(repo.ok(&from)["mergeBase"], first["mergeBase"]);
    let turn = repo.ok("dispatch");
    for part in [
        "You are the builder",
        "inputs/spec.md",
        "inputs/design-contract.md",
        "inputs/eval-report.md",
        "only paths that match `src`",
    ] {
        assert!(repo.brief(&turn).contains(part), "{part}");
    }
    repo.report(&turn);
    repo.validate(&turn).ok();
    repo.ok("dispatch");
    repo.refused(&format!("attest --session {}", builder.text("ticket")), "identity_collision");
    assert_eq!(repo.ok("diff").list("paths"), ["src/lib.txt"]);
}

#[test]
fn a_review_has_the_evaluator_alone_on_commits_that_exist() {
    let repo = Repo::new();
    repo.delta("prepare R --review main..HEAD").fails(2, "usage");
    repo.sh(&format!("{WORK} && git switch -q main"));
    repo.delta("prepare R --review main..story").fails(2, "usage").says("--worktree");

    let there = repo.at(repo.ok("prepare R --review main..story --worktree").text("worktree"));
    assert_eq!(roles(&there), ["evaluator resolved"]);
    recommend(&there, "repair");
    assert_eq!(there.ok("diff evaluator").list("paths"), ["src/lib.txt"]);
    there.follow_next();
    assert_eq!(there.turn(WORK).ok()["role"], "builder");
    recommend(&there, "merge");
    there.hand_off().ok();
}

#[test]
fn the_demo_runs_and_its_last_lines_show_the_record() {
    let here = Repo::nowhere();
    let output = here.sh("git delta demo");
    for part in ["each role is a script", "error[role_write_violation]", "error[push_refused]", "handoff_ready"] {
        assert!(output.contains(part), "{part} is not in {output}");
    }
    let record: String = output.lines().rev().take(2).map(|command| here.sh(command)).collect();
    assert!(record.contains("US-7: supervisor rules revert") && record.contains("verdict=merge"), "{record}");
}
