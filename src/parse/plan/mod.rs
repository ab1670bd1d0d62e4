//! Implementation plans, in the strict form and as people really write them.

mod depends;
mod files;
mod formats;
mod markdown;
mod marks;
pub mod needs;
mod order;
mod outline;
mod tiers;
mod warnings;

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use serde::{Deserialize, Serialize};

use super::{
    Fault,
    lines::{Line, lines},
};
use crate::base::{Digest, Tier, text};

pub use formats::Format;
use markdown::{Checkbox, Markdown};
use needs::{Needs, Node};
use outline::{Outline, Shape, TaskSection};
use tiers::{strict_fault, tier};

pub const MAX_BYTES: u64 = 4 * super::MIB;
const MAX_TASKS: usize = 1_000;
/// A line costs far more memory than its one byte in the file.
const MAX_LINES: usize = 1_000_000;

/// How the owner wants a plan read. A tier is never guessed.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Dialect {
    pub strict: bool,
    pub default_tier: Option<Tier>,
    pub tier_aliases: BTreeMap<String, Tier>,
    /// What these tasks need, whatever the plan says.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub needs: BTreeMap<String, Vec<String>>,
    /// The tasks whose checks should fail.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub red: BTreeSet<String>,
    /// Which of a Task Master file's lists is the plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
}

/// A plan, cut into its tasks and the text around them.
pub struct Plan<'a> {
    lines: Vec<Line<'a>>,
    outline: Outline,
    pub tasks: Vec<Task>,
    pub warnings: Vec<Fault>,
}

/// A task, as `plan validate` lists it.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: String,
    pub title: String,
    /// None only for a ticked task, which nobody will work on.
    pub implementer_tier: Option<Tier>,
    pub start_line: usize,
    pub end_line: usize,
    pub ticked: bool,
    /// None for a task that says nothing, and so needs every earlier one.
    #[serde(skip)]
    pub needs: Option<Vec<String>>,
    pub files: Vec<String>,
    /// It writes tests that should fail.
    pub expect_red: bool,
    /// It is a check that the owner makes, and no work for an implementer.
    pub for_owner: bool,
}

impl<'a> Plan<'a> {
    /// For the text of a plan that was checked when a run took it in, and whose tasks have these ids.
    /// An older release may have read it in another format.
    pub fn as_stored(text: &'a str, dialect: &Dialect, ids: &[&str]) -> Self {
        let lines = lines(text.trim_end());
        let markdown = Markdown::of(&lines);
        let outlines = || formats::readings(&markdown, dialect).flatten().map(|reading| Outline::cut(&lines, reading));
        let has_all = |outline: &Outline| ids.iter().all(|id| outline.tasks.iter().any(|task| task.start.id == *id));
        let outline = outlines().find(has_all).or_else(|| outlines().next()).unwrap_or_default();
        Self { outline, lines, tasks: Vec::new(), warnings: Vec::new() }
    }

    pub fn parse(text: &'a str, dialect: &Dialect) -> Result<Self, Vec<Fault>> {
        let text = text.trim_end();
        if text.lines().count() > MAX_LINES {
            return Err(vec![Fault::new(format!("a plan may have at most {MAX_LINES} lines"))]);
        }
        if text.is_empty() {
            return Err(vec![Fault::new("the file is empty, so there is no task")]);
        }
        let lines = lines(text);
        let reading =
            formats::readings(&Markdown::of(&lines), dialect).next().transpose().map_err(|fault| vec![fault])?;
        let whole = || Outline { closing: 0..lines.len(), ..Outline::default() };
        let outline = reading.map_or_else(whole, |reading| Outline::cut(&lines, reading));
        if let Some(extra) = outline.tasks.get(MAX_TASKS) {
            let message = format!("a plan may have at most {MAX_TASKS} tasks; split it");
            return Err(vec![Fault::at(lines[extra.lines.start].number, message)]);
        }
        let mut plan = Self { outline, lines, tasks: Vec::new(), warnings: Vec::new() };
        let mut faults = plan.id_faults();
        for (found, place) in plan.outline.tasks.iter().zip(1..) {
            let (start, own) = (&found.start, plan.own_lines(found));
            if dialect.strict {
                faults.extend(strict_fault(&own, place));
            }
            let implementer_tier = tier(found, &own, dialect).unwrap_or_else(|fault| {
                faults.push(fault);
                None
            });
            let task = Task {
                id: start.id.clone(),
                title: text::one_line(&start.title, 120),
                implementer_tier,
                start_line: plan.lines[found.lines.start].number,
                end_line: plan.lines[found.lines.end - 1].number,
                ticked: start.ticked,
                needs: None,
                files: files::of(found, &own, plan.outline.format),
                expect_red: marks::expects_red(&own) || dialect.red.contains(&start.id.to_uppercase()),
                for_owner: start.for_owner || marks::is_for_owner(&start.title, &own, plan.outline.format),
            };
            plan.tasks.push(task);
        }
        plan.warnings = plan.find_warnings();
        if faults.is_empty() {
            plan.fill_in_needs(dialect);
        }
        if dialect.strict
            && let (Some(constraints), Some(first)) = (&plan.outline.constraints, plan.outline.tasks.first())
            && first.lines.start < constraints.start
        {
            let line = plan.lines[constraints.start].number;
            faults.push(Fault::at(line, "the strict form has Global Constraints before the first task"));
        }
        if plan.tasks.is_empty() {
            faults.push(Fault::new(
                "there is no task; expected headings such as `## Task 1: Title` or `## Step 1: Title`, or a list such as \
                 `- [ ] T001 …` or `- [ ] 1.1 …`",
            ));
            faults.append(&mut plan.warnings);
        }
        faults.sort_by_key(|fault| fault.line);
        if faults.is_empty() { Ok(plan) } else { Err(faults) }
    }

    pub fn needs(&self) -> Needs {
        Needs::of(self.tasks.iter().map(|task| Node {
            id: &task.id,
            needs: task.needs.as_deref(),
            is_done: task.ticked,
        }))
    }

    pub fn format(&self) -> Format {
        self.outline.format
    }

    fn id_faults(&self) -> Vec<Fault> {
        let (mut faults, mut seen) = (Vec::new(), BTreeMap::new());
        for task in &self.outline.tasks {
            let (id, line) = (&task.start.id, self.lines[task.lines.start].number);
            // Where the id is a field of its own, it is often a phrase.
            let limit = if task.start.shape == Shape::Block { 128 } else { 32 };
            if id.len() > limit {
                faults.push(Fault::at(line, format!("a task's id may have at most {limit} characters")));
            }
            match seen.get(&id.to_uppercase()) {
                Some(first) => faults
                    .push(Fault::at(line, format!("task {id} is also on line {first}; give each an id of its own"))),
                None => drop(seen.insert(id.to_uppercase(), line)),
            }
        }
        faults
    }

    fn own_lines<'s>(&'s self, task: &'s TaskSection) -> Cow<'s, [Line<'s>]> {
        let Some(text) = &task.start.text else { return self.lines[task.lines.clone()].into() };
        let number = self.lines[task.lines.start].number;
        lines(text).into_iter().map(|line| Line { number, ..line }).collect()
    }

    /// The lines of these ranges that are not the constraints, each once and in order.
    fn text_of(&self, mut ranges: Vec<Range<usize>>) -> String {
        if self.outline.format == Format::TaskMaster {
            // Around its tasks there is only punctuation, and other plans.
            return String::new();
        }
        let constraints = self.outline.constraints.clone().unwrap_or_default();
        ranges.sort_by_key(|range| range.start);
        let mut end = 0;
        let unseen = ranges.into_iter().flat_map(|range| {
            let start = range.start.max(end);
            end = range.end.max(end);
            start..range.end
        });
        join(unseen.filter(|at| !constraints.contains(at)).map(|at| &self.lines[at]))
    }

    fn find(&self, id: &str) -> Option<&TaskSection> {
        self.outline.tasks.iter().find(|task| task.start.id == id)
    }

    /// A task that only an older release found is given the whole plan.
    pub fn task_text(&self, id: &str) -> String {
        self.find(id).map_or_else(|| join(&self.lines), |task| join(self.own_lines(task).iter()))
    }

    /// The preamble, the opening text of each heading above the task, and what its format gives to every task.
    pub fn context_of(&self, id: &str) -> String {
        let own = self.find(id).into_iter().flat_map(|task| task.phases.iter().chain(&task.beside));
        self.text_of([&self.outline.preamble].into_iter().chain(own).chain(&self.outline.shared).cloned().collect())
    }

    pub fn constraints(&self) -> Option<String> {
        self.outline.constraints.as_ref().map(|range| join(&self.lines[range.start + 1..range.end]))
    }

    pub fn closing(&self) -> String {
        self.text_of(Vec::from([self.outline.closing.clone()]))
    }

    /// The same for a task that has been marked as begun or done since.
    pub fn task_digest(&self, id: &str) -> String {
        let mut text = self.task_text(id).replace("[x]", "[ ]").replace("[X]", "[ ]");
        let first = self.find(id).filter(|task| task.is_item()).map(|task| &self.lines[task.lines.start]);
        if first.is_some_and(|line| Checkbox::read(line, 0).is_some())
            && let (Some(open), Some(close)) = (text.find('['), text.find(']'))
        {
            text.replace_range(open..=close, "[ ]");
        }
        if self.outline.format == Format::Cursor {
            text = text.lines().filter(|line| !line.trim_start().starts_with("status:")).collect();
        }
        Digest::of(text).prefix(16)
    }
}

fn join<'a, 'b: 'a>(lines: impl IntoIterator<Item = &'a Line<'b>>) -> String {
    String::from_iter(lines.into_iter().flat_map(|line| [line.raw.trim_end(), "\n"])).trim_matches('\n').into()
}
