//! What a task needs, the files that it lists, and whether it is expected to be red.

use serde_json::{Value, json};

use crate::support::{Json, Repo, plans::POLICY};

fn read(text: &str, flags: &str) -> Json {
    let here = Repo::nowhere();
    here.write("p.md", text);
    here.ok(&format!("plan validate p.md --default-tier fast {flags}"))
}

fn column(plan: &Json, key: &str) -> Value {
    plan["tasks"].as_array().unwrap().iter().map(|task| task[key].clone()).collect()
}

/// Four tasks that need nothing, and a fifth with this text.
fn fifth_says(text: &str) -> String {
    let free = |n| format!("### Task {n}: a\nDepends on: none\n");
    format!("## Phase 1\n{}{}## Phase 2\n{}{}### Task 5: b\n{text}\n", free(1), free(2), free(3), free(4))
}

#[test]
fn the_usual_spellings_of_a_dependency_are_read() {
    for (text, needs) in [
        ("Depends on: Task 1, Task 3", "1 3"),
        ("**Depends on:** Tasks 1 and 3.", "1 3"),
        ("- **Dependencies**: 1, 3", "1 3"),
        ("_Blocked by: T1 & T3_", "1 3"),
        ("**Depends on:** Task 1 (its 2 tables), Task 3 for the 4 routes", "1 3"),
        ("Depends on: Tasks 1–3", "1 2 3"),
        ("Prerequisites: Task 2 through Task 4", "2 3 4"),
        ("**Depends on:**\n- Task 1: the schema\n- Task 3\n\nThen see Task 2.", "1 3"),
        ("#### Dependencies\n\nTask 2", "2"),
        ("**Size:** S | **Depends on:** Task 2 | **Blocks:** Task 4", "2"),
        ("This task depends on Task 2, not on Task 3. Task 4 is alike.", "2"),
        ("Depends on: Phase 1", "1 2"),
        ("依赖：任务 1、任务 3", "1 3"),
        ("Depends on: none", ""),
        ("**Dependencies:** None (can run beside Task 2)", ""),
    ] {
        let plan = read(&fifth_says(text), "");
        assert_eq!(plan["tasks"][4]["needs"], json!(Vec::from_iter(needs.split_whitespace())), "{text}");
    }
}

#[test]
fn a_dependency_is_never_guessed() {
    for text in [
        "Use what Task 1 built.",
        "Dependencies: serde 1.0, tokio",
        "Requires: 2 replicas",
        "Nothing here depends on Task 1.",
        "Depends on: Task 1 and all the others",
        "Depends on: Step 2",
        "```\nDepends on: none\n```",
        "#### Task 5a: c\n#### Task 5b: d\nDepends on: Task 5a",
    ] {
        assert_eq!(read(&fifth_says(text), "")["tasks"][4]["needs"], json!(["1", "2", "3", "4"]), "{text}");
    }
    read(&fifth_says("Depends on: the schema"), "").says("p.md:12: this does not name tasks by id");
}

#[test]
fn marked_tasks_run_side_by_side_within_their_phase() {
    let plan = read(
        "## Phase 1\n- [ ] T1 a\n- [ ] T2 [P] b\n## Phase 2\n### Tests\n- [ ] T3 [P] c\n### Code\n- [ ] T4 [P] d\n\
         - [ ] T5 e (depends on T4)\n- [ ] T6 f\n## Phase 3\n- [ ] T7 g (depends on T1)\n",
        "",
    );
    assert_eq!(column(&plan, "needs"), json!([[], ["T1"], ["T2"], ["T2"], ["T4"], ["T3", "T5"], ["T1", "T6"]]));
    assert_eq!(plan["depth"], 6);
}

#[test]
fn a_cycle_and_an_unknown_id_are_warnings() {
    let plan = read("## Task 1: a\nDepends on: Task 2, Task 9\n## Task 2: b\nDepends on: Task 1\n", "");
    plan.says("task 1 needs 9, which the plan does not have").says("cycle: 1 needs 2, 2 needs 1");
    assert_eq!(plan["depth"], Value::Null);
}

#[test]
fn files_are_listed_without_their_lines() {
    let plan = read(
        "## Task 1: a\n**Files:**\n- Create: `src/a.rs`\n- Modify: `app/(shop)/[id].tsx:12-30` (see `b.rs`)\n\
         - Test: tests/a.rs — like c.rs\n\nRead `d.rs`.\n## Task 2: b\nFiles: `Makefile`, ./e.py\n## Task 3: c\n",
        "",
    );
    assert_eq!(
        column(&plan, "files"),
        json!([["src/a.rs", "app/(shop)/[id].tsx", "tests/a.rs"], ["Makefile", "e.py"], []])
    );
    assert_eq!(column(&read("- [ ] T1 Use Node.js, e.g. in src/a.js.\n", ""), "files"), json!([["src/a.js"]]));
}

#[test]
fn flags_overrule_the_plan_and_are_recorded() {
    let text = "## Task 1: a\n**Expect:** red\n## Task 2: b\nExpect: red text\n## Task 3: c\nDepends on: Task 2\n";
    let plan = read(text, "--needs 2=none --needs 3=1 --red 3");
    assert_eq!((column(&plan, "needs"), &plan["depth"]), (json!([[], [], ["1"]]), &json!(2)));
    assert_eq!(column(&plan, "expectRed"), json!([true, false, true]));

    let repo = Repo::new();
    repo.write("../p.md", text);
    repo.write("../policy.json", POLICY);
    let start = "plan start ../p.md --policy ../policy.json --default-tier fast";
    repo.refused(&format!("{start} --red 9"), "PLAN_INVALID").says("--red names the task `9`");
    repo.delta(&format!("{start} --needs 2=")).fails(2, "usage");
    repo.ok(&format!("{start} --needs 2=none --needs 3=1"));
    repo.write("../p.md", "## Task 1: a\n## Task 2: b\n");
    repo.ok("rule amend --plan ../p.md --by owner --reason shorter");
    let state = repo.sh("git show \"$(git for-each-ref --format='%(refname)' refs/delta | head -n1)\" | tr -d ' \\n+'");
    assert!(state.contains(r#""needs":[]"#), "{state}");
}
