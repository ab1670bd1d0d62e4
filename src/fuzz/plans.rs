//! Plans: every task is its own, and no text is lost without a warning.

use std::collections::BTreeSet;

use super::{Reading, Target, assert_safe, assert_same_however_saved, assert_well_refused, fixtures, listed};
use crate::{
    base::Tier,
    parse::{
        Document, decode,
        plan::{Dialect, Plan},
    },
};

pub(super) const TARGET: Target = Target { name: "plans", seeds, dictionary: DICTIONARY, read, check };

#[test]
fn properties() {
    TARGET.quick_run(1_500);
}

#[rustfmt::skip]
const DICTIONARY: &[&str] = &[
    "# ", "## ", "### ", "####### ", " ##", "## Phase", "## Global Constraints", "Task ", "## Task 1: A", "### Task 2.1a — B",
    "## Task 3", "## Task 4 C", "任务 1：", "- [ ] T001 D", "- [x] T2", "  - [ ] T3 E", "[x]", "**Implementer tier:** Fast",
    "Implementer tier: ", "Standard", " or ", "```", "````", "~~~", "```md", "- ```", "<!--", "-->", "    ", "prose",
];

fn seeds() -> Vec<Vec<u8>> {
    let is_plan = |seed: &Vec<u8>| read(seed).is_ok() && !seed.starts_with(b"{");
    fixtures("plans").into_iter().filter(is_plan).collect()
}

fn lenient() -> Dialect {
    Dialect { default_tier: Some(Tier::Economy), ..Dialect::default() }
}

fn read(bytes: &[u8]) -> Reading {
    let text = decode(bytes);
    let plan = Plan::parse(&text, &lenient()).map_err(|faults| listed(&faults))?;
    let tasks =
        plan.tasks.iter().map(|task| (&task.id, &task.title, task.implementer_tier, task.ticked, task.end_line));
    Ok(format!("{:?} {:?} {}", Vec::from_iter(tasks), briefs(&plan), listed(&plan.warnings)))
}

/// All the text that some role is given. Tasks share their context, so that of the first few stands for the rest.
fn briefs(plan: &Plan<'_>) -> Vec<String> {
    const CONTEXTS: usize = 20;
    let texts = plan.tasks.iter().map(|task| plan.task_text(&task.id));
    let contexts = plan.tasks.iter().take(CONTEXTS).map(|task| plan.context_of(&task.id));
    texts.chain(contexts).chain(plan.constraints()).chain([plan.closing()]).collect()
}

fn check(bytes: &[u8]) {
    assert_same_however_saved(bytes, read);
    let text = decode(bytes);
    let strict = Plan::parse(&text, &Dialect { strict: true, ..Dialect::default() });
    let plan = match Plan::parse(&text, &lenient()) {
        Ok(plan) => plan,
        Err(faults) => {
            assert!(strict.is_err(), "the strict form is a plan");
            return assert_well_refused(&faults, &text);
        }
    };

    let ids: BTreeSet<_> = plan.tasks.iter().map(|task| task.id.to_uppercase()).collect();
    assert!(!ids.is_empty() && ids.len() == plan.tasks.len(), "each task has an id of its own");
    assert!(plan.tasks.is_sorted_by(|one, next| one.end_line < next.start_line), "tasks overlap");

    let (lines, ticked) = (Vec::from_iter(text.lines().map(str::trim_end)), text.replace("- [ ] ", "- [x] "));
    let ticked = Plan::as_stored(&ticked);
    for task in &plan.tasks {
        assert_safe(&task.title);
        assert_eq!(plan.task_text(&task.id), lines[task.start_line - 1..task.end_line].join("\n"));
        assert_eq!(ticked.task_digest(&task.id), plan.task_digest(&task.id), "ticking a box changes the task");
    }

    if plan.warnings.is_empty() {
        let contexts = plan.tasks.iter().map(|task| plan.context_of(&task.id));
        let given = Vec::from_iter(briefs(&plan).into_iter().chain(contexts)).join("\n");
        for (number, line) in Document::parse(&text, &[]).all_prose() {
            let is_text = line.contains(char::is_alphanumeric) && !line.starts_with('#');
            assert!(!is_text || given.contains(line), "line {number} reaches no brief");
        }
    }
}
