//! Reading plans, the tier formula, and the gates of `plan start`.

use serde_json::{Value, json};

use crate::{
    resolution::PRESETS,
    support::{
        Repo,
        plans::{POLICY, plan},
    },
};

pub fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("{}/fixtures/plans/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn every_sample_gives_its_answer_also_with_crlf_and_a_bom() {
    let here = Repo::nowhere();
    let answers: Value = serde_json::from_str(&sample("answers.json")).unwrap();
    for (name, answer) in answers.as_object().unwrap() {
        let flags: Vec<_> =
            answer["flags"].as_array().into_iter().flatten().map(|flag| flag.as_str().unwrap()).collect();
        for text in [
            sample(name),
            sample(name).replace("## Task", "\x1b[1m## Task\x1b[0m"),
            format!("\u{feff}{}", sample(name).replace('\n', "\r\n")),
        ] {
            here.write(name, text);
            let run = here.delta(&format!("plan validate {name} {}", flags.join(" ")));
            if let Some(token) = answer["error"].as_str() {
                run.fails(1, token).says("duplicate-id.md:7").says("line 3");
                continue;
            }
            let tasks: Value = run.ok()["tasks"]
                .as_array()
                .unwrap()
                .iter()
                .map(|task| json!([task["id"], task["implementerTier"]]))
                .collect();
            assert_eq!(tasks, answer["tasks"], "{name}");
        }
    }
}

#[test]
fn the_strict_form_gives_line_ranges_and_constraints_and_accepts_nothing_else() {
    let here = Repo::nowhere();
    here.write("p.md", sample("strict.md"));
    let read = here.ok("validate-plan p.md --strict");
    let ranges: Value =
        read["tasks"].as_array().unwrap().iter().map(|task| json!([task["startLine"], task["endLine"]])).collect();
    assert_eq!((ranges, read.text("globalConstraints")), (json!([[9, 21], [23, 29]]), "- No new dependencies."));
    assert!(here.sh("sha256sum p.md").starts_with(read.text("planDigest")));
    for (from, to) in [
        ("## Task 2", "### Task 2"),
        ("Task 2:", "Task 3:"),
        ("**Implementer tier:** Capable", "Implementer tier: Capable"),
    ] {
        here.write("p.md", sample("strict.md").replace(from, to));
        here.refused("plan validate p.md --strict", "PLAN_INVALID");
    }
}

#[test]
fn an_invalid_plan_lists_every_fault_and_no_tier_is_guessed() {
    let here = Repo::nowhere();
    here.write("p.md", sample("phases-and-odd-ids.md"));
    let lines: Value = here.refused("plan validate p.md", "PLAN_INVALID")["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["line"].clone())
        .collect();
    assert_eq!(lines, json!([9, 11, 13, 17, 19]));
    for tier in ["opus", "fast or capable", "Fast | Standard", "<tier>", "Fast\nImplementer tier: Capable"] {
        here.write("p.md", format!("## Task 1: x\nImplementer tier: {tier}\n"));
        here.refused("plan validate p.md --default-tier fast", "PLAN_INVALID");
    }
    here.write("p.md", plan(1_001));
    here.refused("plan validate p.md", "PLAN_INVALID").says("at most 1000 tasks");
    here.write("p.md", "\n".repeat(1_000_000) + &plan(1));
    here.refused("plan validate p.md", "PLAN_INVALID").says("at most 1000000 lines");
    here.write("p.md", "x".repeat((4 << 20) + 1));
    here.delta("plan validate p.md").fails(2, "input_unreadable");
}

#[test]
fn what_may_have_been_misread_is_warned_of() {
    let here = Repo::nowhere();
    here.write("p.md", "## Task 1: a\n## Checkpoint\nStop here.\n## Task 2. b\n## Task 3: c\n```sh\n## Task 4: d\n");
    let read = here.ok("plan validate p.md --default-tier fast");
    read.says("p.md:3: this text stands between tasks")
        .says("p.md:4: this is not read as a task")
        .says("p.md:6: this fence");
}

#[test]
fn a_brief_has_its_own_task_and_phase_and_no_other() {
    for (name, has, lacks) in [
        ("nested-fence.md", &["Then log in again.", "# Docs refresh"][..], &["Task 2"][..]),
        (
            "phases-and-odd-ids.md",
            &["Task 0", "Phase A", "Five tasks in two phases."],
            &["Phase B", "Task 1.1", "Self-review"],
        ),
        ("checklist.md", &["T002 [P]", "Phase 1: Setup"], &["T001", "Phase 2"]),
        (
            "strict.md",
            &["Task 9: Example", "No new dependencies.", "find bookmarks by tag"],
            &["Task 2", "Completion Gate"],
        ),
    ] {
        let repo = Repo::new();
        repo.write("../p.md", sample(name));
        repo.write("../policy.json", POLICY);
        let started = repo.ok("plan start ../p.md --policy ../policy.json --default-tier fast");
        assert_eq!(started.0.to_string().contains("ticked already, and are skipped: T001"), name == "checklist.md");
        let brief = repo.brief(&repo.ok("dispatch"));
        assert!(
            has.iter().all(|part| brief.contains(part)) && !lacks.iter().any(|part| brief.contains(part)),
            "{brief}"
        );
    }
}

#[test]
fn the_formula_gives_each_roles_tier() {
    let here = Repo::nowhere();
    for (words, tier) in [
        ("economy --role implementer", "economy"),
        ("economy --role task-reviewer", "standard"),
        ("Advanced --role re-reviewer", "capable"),
        ("frontier --role task-reviewer", "frontier"),
        ("fast --role fixer --round 3", "fast"),
        ("fast --role fixer --round 4", "standard"),
        ("fast --role fixer --round 5", "advanced"),
        ("capable --role fixer --round 5", "frontier"),
        ("economy --role final", "frontier"),
        ("economy --role final-fixer", "frontier"),
    ] {
        assert_eq!(here.ok(&format!("plan role-tier --implementer {words}"))["tier"], tier);
    }
    for words in ["fixer", "fixer --round 6", "builder"] {
        here.delta(&format!("plan role-tier --implementer fast --role {words}")).fails(2, "usage");
    }
}

#[test]
fn the_gates_come_in_order_and_write_nothing() {
    let repo = Repo::new();
    repo.delta("plan start missing.md").fails(2, "input_unreadable");
    repo.write("../p.md", "- [x] T001 all done\n");
    repo.write("../.config/git-delta/presets.yaml", PRESETS.replace("frontier: big", ""));
    repo.refused("plan start ../p.md", "CAPABILITY_BLOCKED");
    repo.refused("plan start ../p.md --preset laptop", "CAPABILITY_BLOCKED").says("frontier");
    for (from, to, cause) in [
        ("Version\": 1", "Version\": 2", "contractVersion"),
        ("tiered", "exact", "currentTier"),
        ("\"valid\": true", "\"valid\": false", "ladder.valid"),
        ("tierField", "other", "tierField"),
        ("\"mode\"", "\"blockedReason\": \"no quota\", \"mode\"", "no quota"),
        ("Resolved\": true", "Resolved\": null", "nextRequestResolved"),
    ] {
        repo.write("../policy.json", POLICY.replace(from, to));
        assert_eq!(
            repo.refused("plan start ../p.md --policy ../policy.json", "CAPABILITY_BLOCKED").says(cause)["phase"],
            "CAPABILITY_BLOCKED"
        );
    }
    repo.write("../policy.json", POLICY.replace("tiered", "exact").replace("\"capable\"", "null"));
    assert_eq!(repo.refused("plan start ../p.md --policy ../policy.json", "PLAN_INVALID")["phase"], "PLAN_INVALID");
    assert_eq!(repo.sh("git for-each-ref refs/delta; ls -d .delta 2>/dev/null || true"), "");
}

#[test]
fn uncommitted_work_other_than_the_plan_needs_a_ruling() {
    assert_eq!(Repo::running(1, "").phase(), "WORKSPACE_READY");
    for (ruling, phase) in [("proceed", "WORKSPACE_READY"), ("block", "FINAL_BLOCKED")] {
        let repo = Repo::new();
        repo.write("p.md", plan(1));
        repo.write("notes.txt", "mine");
        repo.write("../policy.json", POLICY);
        let started = repo.ok("plan start p.md --policy ../policy.json");
        assert_eq!(
            (started.text("phase"), &started["next"]["needsOwner"]),
            ("PREFLIGHT_DECISION_REQUIRED", &json!(true))
        );
        assert!(repo.refused("dispatch", "illegal_transition").list("legal").contains(&"rule proceed"));
        assert_eq!(repo.ok(&format!("rule {ruling} --by owner --reason x"))["phase"], phase);
    }
}

#[test]
fn an_example_credential_in_a_plan_needs_the_owners_word() {
    let repo = Repo::new();
    repo.write("../p.md", plan(1) + "Use AKIA" + "IOSFODNN7EXAMPLE.\n");
    repo.write("../policy.json", POLICY);
    repo.refused("plan start ../p.md --policy ../policy.json", "credential_detected").says("--accept-credentials");
    repo.ok("plan start ../p.md --policy ../policy.json --accept-credentials 'it is the documented example'");
    repo.ok("log").says("owner rules accept");
}
