//! Plans: every task is its own, and no text is lost without a warning.

use std::collections::BTreeSet;

use super::{Reading, Target, assert_safe, assert_same_however_saved, assert_well_refused, fixtures, listed};
use crate::{
    base::Tier,
    parse::{
        Fault, decode,
        plan::{Dialect, Format, Plan},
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
    "- [ ] 1. F", "- [ ]* 2.1 G", "1. [~] ", "### Step 1: H", "### 2. I", "## Phase 2", "## Changes", "## Tasks / Subtasks", "## Verification",
    "<task>", "</task>", "<tasks>", "<name>", "---", "todos:", "  - id: j", "status: done", "[P]", "Depends on: ", "Task 1", "none", "1-3",
    "**Files:** a/b.rs", "Expect: red", "{", "}", "\"tasks\": [", "\"waves\"",
];

fn seeds() -> Vec<Vec<u8>> {
    let is_plan = |seed: &Vec<u8>| read(seed).is_ok();
    fixtures("plans").into_iter().filter(is_plan).collect()
}

fn lenient() -> Dialect {
    Dialect { default_tier: Some(Tier::Economy), ..Dialect::default() }
}

fn read(bytes: &[u8]) -> Reading {
    let text = decode(bytes);
    let plan = Plan::parse(&text, &lenient()).map_err(|faults| listed(&faults))?;
    let tasks = plan.tasks.iter().map(|task| {
        (&task.id, &task.title, task.implementer_tier, task.ticked, task.end_line, &task.needs, &task.files)
    });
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
    plan.tasks.iter().for_each(|task| assert_safe(&task.title));
    // Its tasks are fields, and not lines.
    if plan.format() == Format::TaskMaster {
        return;
    }
    assert!(plan.tasks.is_sorted_by(|one, next| one.end_line < next.start_line), "tasks overlap");

    let (lines, ticked) = (Vec::from_iter(text.lines().map(str::trim_end)), text.replace("- [ ] ", "- [x] "));
    let ticked = Plan::as_stored(&ticked, &lenient(), &Vec::from_iter(plan.tasks.iter().map(|task| task.id.as_str())));
    for task in &plan.tasks {
        assert_eq!(plan.task_text(&task.id), lines[task.start_line - 1..task.end_line].join("\n"));
        assert_eq!(ticked.task_digest(&task.id), plan.task_digest(&task.id), "ticking a box changes the task");
    }
}

/// Each `@` becomes a word that stands nowhere else in the plan, and each `%` a number.
#[rustfmt::skip]
const PIECES: &[&[&str]] = &[
    &["## Task %: @", "### Task %: @", "### Task % @", "**Task %: @**"],
    &["- [ ] T% @", "- [x] T% [P] @", "1. [~] T% @", "  - [ ] T% @", "- [ ] E2E @"],
    &["- [ ] %. @", "- [x] %. @", "- [ ] 1.% @", "  - [ ]* 1.% @", "- [x] 1.% @"],
    &["### Step %: @", "## Phase %: @", "### Phase %: @ ✅", "**Step %: @**"],
    &["## Changes @", "### %. @", "%. @"],
    &["## Tasks / Subtasks", "- [ ] Task %: @", "- [x] @", "## Dev Notes @"],
    &["<task type=\"auto\">\n<name>@</name>", "</task>", "<task status=\"done\">@", "<tasks>"],
    &["---\ntodos:\n  - id: a%\n    content: @", "  - id: a%\n    content: @\n    status: completed", "---", "### To-dos"],
];
#[rustfmt::skip]
const FILLING: &[&str] = &[
    "", "@", "  @", "- @", "- [ ] @", "  - [ ] @", "\t* [-] @", "- [x] @", "# @", "## @", "### @", "## Verification @",
    "## Global Constraints", "```\n@\n```", "1. ```sh\n   @\n   ```",
];

fn random_plan(random: &mut fastrand::Rng) -> String {
    let kinds = [PIECES[random.usize(..PIECES.len())], PIECES[random.usize(..PIECES.len())]];
    let mut text = format!("{}\n", kinds[0][0]);
    for _ in 0..random.usize(..25) {
        let pieces = [kinds[0], kinds[0], kinds[1], FILLING, FILLING, FILLING][random.usize(..6)];
        text += &format!("{}\n", pieces[random.usize(..pieces.len())]);
    }
    let numbered = |(line, n): (&str, usize)| line.replace('@', &format!("W{n}q")).replace('%', &n.to_string()) + "\n";
    text.lines().zip(1..).map(numbered).collect()
}

/// Whether a warning has `words`, and ends with a span such as `(lines 3-5)` that holds the line.
fn is_warned_of(warnings: &[Fault], words: &str, line: usize) -> bool {
    warnings.iter().filter(|warning| warning.message.contains(words)).any(|warning| {
        let (_, span) = warning.message.rsplit_once("(line").expect("it names its lines");
        let ends =
            Vec::from_iter(span.split(|c: char| !c.is_ascii_digit()).filter_map(|end| end.parse::<usize>().ok()));
        (ends[0]..=ends[ends.len() - 1]).contains(&line)
    })
}

#[test]
fn every_line_and_every_unticked_box_reaches_a_brief_or_a_warning() {
    let mut formats = BTreeSet::new();
    for seed in 0..3_000 {
        let text = random_plan(&mut fastrand::Rng::with_seed(seed));
        let Ok(plan) = Plan::parse(&text, &lenient()) else { continue };
        formats.insert(plan.format().to_string());
        let open = || plan.tasks.iter().filter(|task| !task.ticked);
        let work = String::from_iter(open().map(|task| plan.task_text(&task.id)));
        let around_work = String::from_iter(open().map(|task| plan.context_of(&task.id)));
        let given =
            String::from_iter(briefs(&plan).into_iter().chain(plan.tasks.iter().map(|task| plan.context_of(&task.id))));
        for (line, number) in text.lines().zip(1..) {
            let word = format!("W{number}q");
            if !line.contains(&word) {
                continue;
            }
            let is_lost = !given.contains(&word) && !is_warned_of(&plan.warnings, "between tasks", number);
            assert!(!is_lost, "seed {seed}: line {number} is lost:\n{text}");

            let is_open_box = ["[ ]", "[~]", "[-]"].iter().any(|mark| line.contains(mark));
            let is_group =
                plan.format() == Format::Kiro && line.contains(&format!("] {number}. ")) && around_work.contains(&word);
            let is_seen = work.contains(&word) || is_group || is_warned_of(&plan.warnings, "unticked", number);
            assert!(!is_open_box || is_seen, "seed {seed}: the box on line {number} is dropped:\n{text}");
        }
    }
    assert_eq!(formats.len(), 9, "each format but Task Master's JSON is tried: {formats:?}");
}
