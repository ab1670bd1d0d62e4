//! Implementation plans, in the strict form and as people really write them.

mod depends;
mod files;
pub mod needs;
mod order;
mod outline;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::{
    Fault,
    fields::{answer, labelled, words},
    lines::{Kind, Line, lines, unclosed},
};
use crate::base::{Digest, Tier, text};

use needs::{Needs, Node};
use outline::{Outline, TaskSection, after_task_word, heading, task_heading};

pub const MAX_BYTES: u64 = 4 * super::MIB;
const MAX_TASKS: usize = 1_000;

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
}

/// A plan, cut into its tasks and the text around them.
pub struct Plan<'a> {
    lines: Vec<Line<'a>>,
    outline: Outline<'a>,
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
    /// For the text of a plan that was checked when a run took it in.
    pub fn as_stored(text: &'a str) -> Self {
        let lines = lines(text);
        Self { outline: Outline::of(&lines), lines, tasks: Vec::new(), warnings: Vec::new() }
    }

    pub fn parse(text: &'a str, dialect: &Dialect) -> Result<Self, Vec<Fault>> {
        let mut plan = Self::as_stored(text);
        let mut faults = Vec::new();
        let mut seen = BTreeMap::new();
        for (found, place) in plan.outline.tasks.iter().zip(1..) {
            let line = plan.lines[found.lines.start].number;
            if place > MAX_TASKS {
                faults.push(Fault::at(line, format!("a plan may have at most {MAX_TASKS} tasks; split it")));
                break;
            }
            let first = *seen.entry(found.id.to_uppercase()).or_insert(line);
            if first != line {
                let message = format!("task {} is also on line {first}; give each an id of its own", found.id);
                faults.push(Fault::at(line, message));
            }
            if found.id.len() > 32 {
                faults.push(Fault::at(line, "a task's id may have at most 32 characters"));
            }
            if dialect.strict {
                faults.extend(plan.strict_fault(found, place));
            }
            let implementer_tier = plan.tier(found, dialect).unwrap_or_else(|fault| {
                faults.push(fault);
                None
            });
            let own = &plan.lines[found.lines.clone()];
            plan.tasks.push(Task {
                id: found.id.into(),
                title: text::one_line(found.title, 120),
                implementer_tier,
                start_line: line,
                end_line: plan.lines[found.lines.end - 1].number,
                ticked: found.ticked,
                needs: None,
                files: files::listed(own, plan.outline.is_checklist),
                expect_red: own.iter().any(expects_red) || dialect.red.contains(&found.id.to_uppercase()),
                for_owner: false,
            });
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
                "there is no task; expected headings such as `## Task 1: Title`, or a list such as `- [ ] T001 …`",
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

    fn tier_lines(&self, task: &TaskSection<'a>) -> impl Iterator<Item = (&Line<'a>, &'a str)> {
        let prose = self.lines[task.lines.clone()].iter().filter(|line| line.kind == Kind::Prose);
        prose.filter_map(|line| Some((line, labelled(line.text, &["Implementer tier"])?)))
    }

    fn tier(&self, task: &TaskSection<'a>, dialect: &Dialect) -> Result<Option<Tier>, Fault> {
        let id = task.id;
        let named =
            |word: &str| Tier::from_str(word, true).ok().or(dialect.tier_aliases.get(&word.to_lowercase()).copied());
        let mut chosen: Option<(usize, Tier)> = None;
        for (line, value) in self.tier_lines(task) {
            let first =
                value.split_whitespace().next().unwrap_or_default().trim_matches(|c: char| !c.is_alphanumeric());
            let is_alternative = |word| word == "or" || Tier::from_str(word, true).is_ok() && !value.contains('(');
            let is_choice = value.starts_with(['<', '[']) || words(value).nth(1).is_some_and(is_alternative);
            let (Some(tier), false) = (named(first), is_choice) else {
                let (found, tiers) = (text::one_line(value, 40), text::list(Tier::value_variants()));
                let message = format!(
                    "task {id} has the tier `{found}`; expected one of {tiers}, or a word that --tier-alias maps"
                );
                return Err(Fault::at(line.number, message));
            };
            let (at, other) = *chosen.get_or_insert((line.number, tier));
            if other != tier {
                let message = format!("task {id} has the tier {tier} here, but {other} on line {at}");
                return Err(Fault::at(line.number, message));
            }
        }
        let tier = chosen.map(|(_, tier)| tier).or(dialect.default_tier);
        if tier.is_none() && !task.ticked {
            let advice = "add a line such as `**Implementer tier:** Standard`, or pass --default-tier";
            return Err(Fault::at(self.lines[task.lines.start].number, format!("task {id} has no tier; {advice}")));
        }
        Ok(tier)
    }

    fn strict_fault(&self, task: &TaskSection<'a>, place: usize) -> Option<Fault> {
        let first = &self.lines[task.lines.start];
        if !first.text.starts_with(&format!("## Task {place}: ")) {
            return Some(Fault::at(first.number, format!("the strict form has `## Task {place}: Title` here")));
        }
        let (last, _) = self.tier_lines(task).last()?;
        let value = last.text.strip_prefix("**Implementer tier:** ");
        if self.tier_lines(task).count() == 1 && value.is_some_and(|tier| Tier::from_str(tier, true).is_ok()) {
            return None;
        }
        Some(Fault::at(last.number, "the strict form has exactly one line `**Implementer tier:** TIER` in each task"))
    }

    /// What may not have been read as its author meant.
    fn find_warnings(&self) -> Vec<Fault> {
        let mut found = Vec::new();
        if let Some(line) = unclosed(&self.lines) {
            found.push((line, "this fence or comment is never closed, so the rest of the plan reads as part of it"));
        }
        let is_text = |line: &&Line<'_>| {
            line.kind != Kind::Markup && line.text.contains(char::is_alphanumeric) && heading(line).is_none()
        };
        for gap in &self.outline.gaps {
            if let Some(line) = self.outside_constraints(gap.clone()).find(is_text) {
                found.push((line.number, "this text stands between tasks, and reaches no task's brief"));
            }
        }
        for line in &self.lines {
            if heading(line).is_some_and(|(_, text)| after_task_word(text).is_some() && task_heading(text).is_none()) {
                found.push((line.number, "this is not read as a task, because no colon or dash follows its id"));
            }
        }
        found.into_iter().take(MAX_TASKS).map(|(line, message)| Fault::at(line, message)).collect()
    }

    fn outside_constraints(&self, range: Range<usize>) -> impl Iterator<Item = &Line<'a>> {
        let constraints = self.outline.constraints.clone().unwrap_or_default();
        range.filter(move |at| !constraints.contains(at)).map(|at| &self.lines[at])
    }

    fn find(&self, id: &str) -> Option<&TaskSection<'a>> {
        self.outline.tasks.iter().find(|task| task.id == id)
    }

    pub fn task_text(&self, id: &str) -> String {
        join(self.find(id).iter().flat_map(|task| &self.lines[task.lines.clone()]))
    }

    /// The preamble, and the opening text of each heading above the task.
    pub fn context_of(&self, id: &str) -> String {
        let mut ranges = vec![self.outline.preamble.clone()];
        if let Some(task) = self.find(id) {
            ranges.extend_from_slice(&task.phases);
        }
        join(ranges.into_iter().flat_map(|range| self.outside_constraints(range)))
    }

    pub fn constraints(&self) -> Option<String> {
        self.outline.constraints.as_ref().map(|range| join(&self.lines[range.start + 1..range.end]))
    }

    pub fn closing(&self) -> String {
        join(self.outside_constraints(self.outline.closing.clone()))
    }

    /// The same for a task whose boxes have been ticked since.
    pub fn task_digest(&self, id: &str) -> String {
        Digest::of(self.task_text(id).replace("[x]", "[ ]").replace("[X]", "[ ]")).prefix(16)
    }
}

fn expects_red(line: &Line<'_>) -> bool {
    let value = labelled(line.text, &["Expect"]).filter(|_| line.kind == Kind::Prose);
    value.is_some_and(|value| answer(value, &["red"]).is_some())
}

fn join<'a, 'b: 'a>(lines: impl IntoIterator<Item = &'a Line<'b>>) -> String {
    String::from_iter(lines.into_iter().flat_map(|line| [line.raw.trim_end(), "\n"])).trim_matches('\n').into()
}
