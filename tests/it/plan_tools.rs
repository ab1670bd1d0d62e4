//! Plans as other tools write them, and the forms of Markdown that could lose or invent a task.

use serde_json::{Value, json};

use crate::{
    plan_format::sample,
    support::{Json, Repo, plans::POLICY},
};

const START: &str = "plan start ../p.md --policy ../policy.json --default-tier fast";

fn read(text: &str) -> Json {
    let here = Repo::nowhere();
    here.write("p.md", text);
    here.ok("plan validate p.md --default-tier fast")
}

fn tasks(plan: &Json) -> impl Iterator<Item = &Value> {
    plan["tasks"].as_array().unwrap().iter()
}

/// The ids, each after an `x` if it is ticked.
fn ids(text: &str) -> String {
    let id =
        |task: &Value| format!("{}{}", if task["ticked"] == true { "x" } else { "" }, task["id"].as_str().unwrap());
    Vec::from_iter(tasks(&read(text)).map(id)).join(" ")
}

fn with_plan(text: &str) -> Repo {
    let repo = Repo::new();
    repo.write("../p.md", text);
    repo.write("../policy.json", POLICY);
    repo
}

#[test]
fn each_format_gives_its_needs_files_and_marks_also_with_tabs_and_no_break_spaces() {
    let answers: Value = serde_json::from_str(&sample("answers.json")).unwrap();
    let formats =
        Vec::from_iter(answers.as_object().unwrap().iter().filter(|(_, answer)| answer["format"].is_string()));
    assert_eq!(formats.len(), 7);
    for (name, answer) in formats {
        let plain = sample(name);
        for text in [plain.replace(' ', "\u{a0}"), plain.replace("  ", "\t"), plain] {
            let plan = read(&text);
            assert_eq!(plan["format"], answer["format"], "{text}");
            assert_eq!(Value::from_iter(tasks(&plan).map(|task| task["needs"].clone())), answer["needs"], "{text}");
            let files = Value::from_iter(tasks(&plan).flat_map(|task| task["files"].as_array().unwrap().clone()));
            assert_eq!(files, answer["files"], "{text}");
            for mark in ["ticked", "forOwner"] {
                let marked =
                    Value::from_iter(tasks(&plan).filter(|task| task[mark] == true).map(|task| task["id"].clone()));
                assert_eq!(&marked, answer.get(mark).unwrap_or(&json!([])), "{mark} in {text}");
            }
        }
    }
}

#[test]
fn a_brief_has_what_its_format_gives_to_the_task() {
    for (name, has, lacks) in [
        ("kiro.md", &["Hold a seat", "A ticket names one sailing"][..], &["Take the payment", "by deck"][..]),
        ("openspec.md", &["Allow for a replaced meter", "1. Readings"], &["Word the bill"]),
        (
            "bmad.md",
            &["Refuse a double shift", "Both nurses agree", "Shifts are in"],
            &["night shifts", "ward manager"],
        ),
        ("gsd.md", &["Hire out the lockers", "Vec<Locker>"], &["The hire screen"]),
        ("cursor.md", &["Find high water", "Heights are in metres"], &["Draw the page"]),
        ("plan-mode.md", &["Keep a diary", "Bands book"], &["Refuse a clash", "Book twice"]),
    ] {
        let repo = with_plan(&sample(name));
        repo.ok(START);
        let brief = repo.brief(&repo.ok("dispatch"));
        assert!(has.iter().all(|it| brief.contains(it)) && !lacks.iter().any(|it| brief.contains(it)), "{brief}");
    }
}

#[test]
fn task_master_has_one_plan_for_each_tag() {
    let text = sample("task-master.json");
    read(&text).says("only the tag master is read, and not winter");
    assert_eq!(ids(&text.replace('\n', "")), "x1 2 3");
    assert_eq!(ids(&text.replace("\"id\": 3", "\"id\": 3.0")), "x1 2 3");

    let repo = with_plan(&text.replace("master", "summer"));
    repo.refused(START, "PLAN_INVALID").says("summer, winter; choose one with --tag");
    repo.ok(&format!("{START} --tag winter"));
    let brief = repo.brief(&repo.ok("dispatch"));
    assert!(brief.contains("## Task 1: Weigh the stores") && !brief.contains("hives"), "{brief}");

    repo.write("../p.md", text.replace("\"done\"}", "\"done\""));
    repo.refused("plan validate ../p.md", "PLAN_INVALID").says("this is not JSON");
}

#[test]
fn ordinary_markdown_neither_loses_nor_invents_a_task() {
    for (text, expected) in [
        ("## Task 1: a\n```py\n    ```sh\n```\n## Task 2: b\n```py\n\t```\n## Task 9: z\n```\n## Task 3: c\n", "1 2 3"),
        ("## Task 1: a\n1. ```sh\n   x\n   ```\n## Task 2: b\n* ~~~\n  ## Task 9: z\n  ~~~\n## Task 3: c\n", "1 2 3"),
        ("## Task 1: a\n```diff\n- ```sh\n+ ```\n```\n## Task 2: b\n", "1 2"),
        ("## ✅ Task 1: a\n## [ ] Task 2: b\n## Task 3 (optional): c\n## Task API-4: d\n", "x1 2 3 API-4"),
        ("## Task 1: a\n## Task 1 (continued): b\n", "1"),
        ("- [X] T1 a\n- [~] T2 b\n1. [ ] T3 c\n2) [-] **T4**: d\n- [] [T5] e\n- [ ] [P] T6. f\n", "xT1 T2 T3 T4 T5 T6"),
        (
            "- [ ] T1 a\n- [ ] S3 is set up\n## Release\n- [ ] E2E passes\n- [ ] P0 bugs\n- [ ] P1 bugs\n- [ ] SC-001 holds\n",
            "T1",
        ),
        ("- [ ] A1 a\n- [ ] A2 b\n- [ ] B1 c\n", "A1 A2 B1"),
        ("- [ ] 1. a\n  - [ ] 1. its step\n- [ ] 2. b\n- [ ] 3 tests pass\n", "1 2"),
        ("# P\n## Phase A: a\n### Step 1: b\n## Phase B: c\n### Step 1: d\n", "A.1 B.1"),
        ("# P\n## Data\n### Step 1: a\n## Login flow\n### Step 2: b\n", "1 2"),
        ("# P\n## Phase 1: a\n- [x] b\n## Phase 1 checklist\n## Phase 2: c\n- [ ] d\n", "x1 2"),
        (
            "# P\n## Problems\n### 1. a\n## Changes\n### 1. b\n### 2. c\n## Tests\n### 3. d\n## Risks\n### 1. e\n",
            "1 2 3",
        ),
        ("# P\n## Server\n### Step 1: a\n## Client\n### Step 1: b\n", "1 2"),
        ("# P\n## Phase 1: a\nb\n## Phase 2: c\nd\n## Order\n### Phase 1: a\n### Phase 2: c\n", "1 2"),
        ("# P\n## Step 1: a ✅ DONE\n## Step 2: Show a ✅ on success\n", "x1 2"),
        ("# P\n## Plan\n### 1. a\n### 2. b\n## Files to modify\n1. c\n", "1 2"),
        ("- [ ] TEST-US1-001 a\n- [ ] T001 b\n", "TEST-US1-001 T001"),
        ("# P\n## Task 1 a\n## Task 2. b\n", "1 2"),
        ("# P\n## Files to modify\n### `a.rs`\n### `b.rs`\n", "1 2"),
        ("# P\n## Steps\n1. a\n2. b\n## Verification\n1. c\n", "1 2"),
        ("# P\n**Step 1: a**\ntext\n**Step 2: b**\n", "1 2"),
        ("# Tasks\n- [x] a\n- [ ] b\n  - [ ] c\n", "x1 2"),
        ("# P\n## Step 1: a\n### To-dos\n- [ ] b\n- [ ] c\n", "1 2"),
    ] {
        assert_eq!(ids(text), expected, "{text}");
    }
    let here = Repo::nowhere();
    here.write("p.md", "# Notes\n## Acceptance criteria\n- [ ] It is fast\n");
    here.refused("plan validate p.md --default-tier fast", "PLAN_INVALID").says("there is no task");
}

#[test]
fn work_that_no_implementer_gets_is_warned_of() {
    for (text, warning) in [
        ("- [ ] T1 a\n## Later\n- [ ] b\n- [~] c\n", "p.md:3: no implementer is given 2 unticked items (lines 3-4)"),
        (
            "- [x] T1 a\n  - [ ] b\n- [ ] T2 c\n",
            "p.md:1: task T1 is ticked, so no implementer is given 1 unticked item",
        ),
        ("- [ ] 1. a\n- [x] 1.1 b\n- [ ] 2. c\n", "p.md:1: no implementer is given 1 unticked item"),
        ("# P\n## Step 1: a ✅\n## Step 2: b\n", "p.md:2: task 1 is read as done"),
        ("## Task 1: a\n### Task 2: b\n", "p.md:2: this is read as part of task 1"),
        ("## Task 1: a\n**Task 2: b**\n", "p.md:2: this is not read as a task"),
        ("## Task 1: a\n\nTask 2: b\n---------\n", "p.md:3: this is not read as a task"),
        ("# P\n## 1. Pages\n## 2. Menus\n", "p.md:2: the numbered headings from here are read as the tasks"),
    ] {
        read(text).says(warning);
    }
}

#[test]
fn only_a_check_that_says_so_is_the_owners() {
    let is_owners = |text: &str| read(text)["tasks"][0]["forOwner"] == true;
    for text in ["## Task 1: Try it [human]", "## Task 1: a\n**For:** owner", "- [ ] T1 [US1] Manually verify the menu"]
    {
        assert!(is_owners(text), "{text}");
    }
    for text in [
        "## Task 1: Manual verification",
        "- [ ] T1 Manual testing guide",
        "- [ ] T1 Add a manual check of the totals",
        "- [ ] 1. Checkpoint - Ensure all tests pass",
    ] {
        assert!(!is_owners(text), "{text}");
    }
}

#[test]
fn where_only_tiers_are_missing_the_refusal_has_the_command_that_works() {
    let repo = with_plan(&sample("kiro.md"));
    let refused = repo.refused("plan start ../p.md --policy ../policy.json --check 'true && true'", "PLAN_INVALID");
    assert_eq!(refused["next"]["needsOwner"], true);
    repo.sh(refused["next"]["command"].as_str().unwrap());
    assert_eq!(repo.phase(), "WORKSPACE_READY");

    repo.write("../p.md", "## Task 1: a\n## Task 1: b\n");
    assert_eq!(repo.refused("plan validate ../p.md", "PLAN_INVALID")["next"]["command"], Value::Null);
}

#[test]
fn marking_a_finished_task_as_done_does_not_change_it() {
    for (name, from, to) in [("kiro.md", "[-] 2.1", "[x] 2.1"), ("cursor.md", "in_progress", "completed")] {
        let repo = with_plan(&sample(name));
        repo.ok(START);
        repo.advance(2);
        repo.write("../p.md", sample(name).replace(from, to));
        repo.ok("rule amend --plan ../p.md --by owner --reason ticked");
    }
}
