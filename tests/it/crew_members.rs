//! Spawning, briefing, collecting and dismissing members.

use crate::support::{
    Repo,
    crews::{FILES, envelope},
    evaluation,
};

#[test]
fn a_spawn_that_breaks_a_rule_records_nothing() {
    let repo = Repo::crew("--models big,small");
    assert_eq!(repo.spawn("scout --allow src").ok()["agentName"], "perf-scout");
    repo.spawn("child --parent scout --allow src/a").ok();
    repo.ok("crew spawn owner --role explorer --brief-file ../brief.md --report-file ../owned.md");
    repo.sh("ln -s README.md ../link.md");
    let before = repo.ledger();
    for (options, token) in [
        ("scout", "member_exists"),
        ("x --role lead", "role_not_allowed"),
        ("x --role team:Supervisor", "role_not_allowed"),
        ("x --role implementer", "model_required"),
        ("x --model huge", "model_not_allowed"),
        ("x --parent child", "depth_exceeded"),
        ("x --parent scout --allow docs", "scope_exceeded"),
        ("x --parent nobody", "member_not_found"),
        ("x --task none", "task_not_found"),
        ("x --report-file ../owned.md", "report_file_invalid"),
        ("x --report-file ../link.md", "report_file_invalid"),
        ("x --report-file README.md", "report_file_invalid"),
    ] {
        repo.spawn(options).fails(1, token);
    }
    repo.refused("crew spawn x --role explorer --brief-file ../brief.md", "report_file_missing");
    for options in ["Upper", "a_b", &"x".repeat(41), "x --mode fork"] {
        repo.spawn(options).fails(2, "usage");
    }
    repo.spawn("x --brief-file 'inline text'").fails(2, "input_unreadable");
    assert_eq!(repo.ledger(), before);

    repo.spawn("one --role implementer --model big").ok();
    assert_eq!(repo.spawn("two --role implementer --mode fork --reason 'it needs all of it'").ok()["modelId"], "big");
}

#[test]
fn every_member_gets_the_routes_and_missing_ones_stop_the_spawn() {
    let repo = Repo::crew("--routes ../routes.md");
    repo.spawn("a").fails(1, "routes_missing");
    repo.write("../routes.md", "\n");
    repo.spawn("a").fails(1, "routes_missing");
    repo.write("../routes.md", "Tests go to the tester.\n");
    let round = repo.spawn("a").ok();
    assert_eq!(repo.read(round.text("routesPath")), "Tests go to the tester.\n");
    assert!(repo.brief(&round).contains(round.text("routesPath")));
}

#[test]
fn a_member_keeps_its_address_and_gets_only_its_new_brief() {
    let repo = Repo::new();
    repo.write("../brief.md", "First things.");
    repo.ok("crew open run-7 --supervisor boss");
    let first = repo.spawn("a").ok();
    assert_eq!(first["address"], "a");
    repo.refused(&format!("crew next a {FILES}"), "turn_open");
    repo.collect(&first, &envelope("needs_context", "")).ok();
    repo.refused(&format!("crew next a {FILES} --live b,c"), "agent_gone");
    repo.refused(&format!("crew next b {FILES}"), "member_not_found");

    repo.write("../brief.md", "Second things.");
    let second = repo.ok(&format!("crew next a {FILES} --live a"));
    assert!(
        second["spawn"] == false && repo.brief(&second).contains("Second") && !repo.brief(&second).contains("First")
    );
    repo.ok(&format!("attest {} --session id-1", second.text("ticket")));
    repo.refused(&format!("attest {} --session id-1", repo.spawn("b").ok().text("ticket")), "identity_collision");
    repo.delta("attest --session x").fails(2, "usage").says("several turns");
    repo.collect(&second, &envelope("done", "")).ok();

    let third = repo.ok(&format!("crew next a {FILES} --live b --supervisor new-boss"));
    third.says("crosses sessions");
    assert_eq!(third["address"], "id-1");
    repo.collect(&third, &envelope("done", "")).ok();
    repo.ok("crew dismiss a");
    repo.refused(&format!("crew next a {FILES}"), "member_dismissed");
    repo.refused("crew correct a --correct-file ../brief.md --report-file auto", "member_dismissed");
    repo.spawn("a").fails(1, "member_exists");
}

#[test]
fn a_file_from_before_the_round_is_not_its_report_and_a_bad_one_is_kept() {
    let repo = Repo::crew("");
    repo.write("../r.md", envelope("done", ""));
    let round = repo.spawn("a --report-file ../r.md").ok();
    let before = repo.ledger();
    assert_eq!(repo.ok("crew peek a")["ready"], false);
    repo.refused("crew collect a", "report_pending");
    assert_eq!(repo.ledger(), before);

    repo.collect(&round, "I forgot the envelope.").fails(1, "artifact_invalid").says("no envelope");
    assert_eq!(repo.ok("crew peek a")["ready"], true);
    repo.write("../fix.md", "Add the envelope.");
    assert_eq!(repo.ok("crew correct a --correct-file ../fix.md --report-file ../r.md")["reminder"], true);
    let corrected = repo.ok("crew correct a --correct-file ../fix.md --report-file ../r2.md");
    assert_eq!((&corrected["reminder"], &repo.ok("crew peek a")["ready"]), (&false.into(), &false.into()));
    repo.ok(&format!("brief {}", round.text("ticket"))).says("Add the envelope.").says("r2.md");

    repo.sh("ln -s r.md ../r2.md");
    repo.refused("crew collect a", "artifact_invalid").says("symlink");
    repo.sh("rm ../r2.md");
    assert_eq!(
        repo.collect(&corrected, &envelope("blocked", "").replace("status", "from: b\nstatus")).exits(1).json()["name"],
        "a"
    );
    assert_eq!(repo.collect(&corrected, &envelope("blocked", "")).ok()["status"], "blocked");
    assert_eq!(repo.read("../r.md"), "I forgot the envelope.");
}

#[test]
fn a_result_must_satisfy_its_schema_and_no_url_is_followed() {
    let repo = Repo::crew("");
    repo.write("../s.json", r#"{"properties": {"a": {"$ref": "https://example.invalid/s.json"}}}"#);
    repo.spawn("a --result-schema ../s.json").fails(2, "input_unreadable").says("nothing outside the schema");
    repo.write("../s.json", r##"{"type": "object", "required": ["ms"], "properties": {"ms": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"type": "integer"}}}"##);
    let round = repo.spawn("a --result-schema ../s.json").ok();
    repo.collect(&round, r#"{"ms": "slow"}"#).fails(1, "artifact_invalid").says("/ms");
    assert_eq!(repo.collect(&round, "```json\n{\"ms\": 12}\n```\n").ok()["result"]["ms"], 12);
}

#[test]
fn a_review_is_an_evaluators_report_noted_on_the_commit_that_it_judged() {
    let repo = Repo::crew("--own README.md");
    repo.sh("echo x >> README.md && git commit -qam one && echo y >> README.md && git commit -qam two");
    let round = repo.ok("crew spawn judge --review main..HEAD~ --report-file auto");
    assert!(repo.brief(&round).contains("changes.diff"));
    repo.collect(&round, &envelope("done", "")).fails(1, "artifact_invalid");
    repo.write(round.text("reportPath"), evaluation("merge"));
    assert_eq!(repo.ok(&format!("validate {} --session j", round.text("ticket")))["recommendation"], "merge");
    let (note, tree) = (repo.sh("git notes --ref=delta show HEAD~"), repo.sh("git rev-parse 'HEAD~^{tree}'"));
    assert!(note.contains("verdict=merge") && note.contains("member=judge") && note.contains(&tree), "{note}");
}

#[test]
fn a_silent_member_is_lost_without_holding_up_the_others() {
    let repo = Repo::crew("");
    let (silent, other) = (repo.spawn("silent").ok(), repo.spawn("other").ok());
    assert_eq!(repo.next_action(), "wait");
    repo.sh("git config delta.turnTimeout 1ms");
    assert_eq!(repo.follow_next()["ticket"], silent["ticket"]);
    repo.collect(&other, &envelope("done", "")).ok();
    assert_eq!(repo.ok("crew list").at("/members/0/state"), "lost");
    repo.follow_next();
    assert_eq!(repo.follow_next().at("/next/action"), "none");
}
