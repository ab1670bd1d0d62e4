//! Implementation plans, in the strict form and as people really write them.

mod outline;

use std::{collections::BTreeMap, ops::Range};

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::{
    Fault,
    fields::{labelled, words},
    lines::{Kind, Line, lines, unclosed},
};
use crate::{
    base::{Digest, text},
    protocol::Tier,
};
use outline::{Found, Outline, after_task_word, heading, task_heading};

pub const MAX_BYTES: u64 = 4 * super::MIB;
const MAX_TASKS: usize = 1_000;

/// How the owner wants a plan read. A tier is never guessed.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Dialect {
    pub strict: bool,
    pub default_tier: Option<Tier>,
    pub tier_aliases: BTreeMap<String, Tier>,
}

pub struct Plan<'a> {
    lines: Vec<Line<'a>>,
    outline: Outline<'a>,
    pub tasks: Vec<Task>,
    pub warnings: Vec<Fault>,
}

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
            faults.extend((first != line).then(|| {
                Fault::at(line, format!("task {} is also on line {first}; give each an id of its own", found.id))
            }));
            faults.extend((found.id.len() > 32).then(|| Fault::at(line, "a task's id may have at most 32 characters")));
            faults.extend(dialect.strict.then(|| plan.strict_fault(found, place)).flatten());
            plan.tasks.push(Task {
                id: found.id.into(),
                title: text::one_line(found.title, 120),
                implementer_tier: plan.tier(found, dialect).map_err(|fault| faults.push(fault)).unwrap_or_default(),
                start_line: line,
                end_line: plan.lines[found.lines.end - 1].number,
                ticked: found.ticked,
            });
        }
        plan.warnings = plan.doubts();
        let late = plan
            .outline
            .constraints
            .as_ref()
            .filter(|lines| plan.outline.tasks.first().is_some_and(|first| first.lines.start < lines.start));
        faults.extend(late.filter(|_| dialect.strict).map(|lines| {
            Fault::at(plan.lines[lines.start].number, "the strict form has Global Constraints before the first task")
        }));
        if plan.tasks.is_empty() {
            faults.push(Fault::new(
                "there is no task; expected headings such as `## Task 1: Title`, or a list such as `- [ ] T001 …`",
            ));
            faults.append(&mut plan.warnings);
        }
        faults.sort_by_key(|fault| fault.line);
        if faults.is_empty() { Ok(plan) } else { Err(faults) }
    }

    fn tier_lines(&self, task: &Found<'a>) -> impl Iterator<Item = (&Line<'a>, &'a str)> {
        let prose = self.lines[task.lines.clone()].iter().filter(|line| line.kind == Kind::Prose);
        prose.filter_map(|line| Some((line, labelled(line.text, &["Implementer tier"])?)))
    }

    fn tier(&self, task: &Found<'a>, dialect: &Dialect) -> Result<Option<Tier>, Fault> {
        let tiers = || text::list(Tier::value_variants());
        let named =
            |word: &str| Tier::from_str(word, true).ok().or(dialect.tier_aliases.get(&word.to_lowercase()).copied());
        let mut chosen: Option<(usize, Tier)> = None;
        for (line, value) in self.tier_lines(task) {
            let first =
                value.split_whitespace().next().unwrap_or_default().trim_matches(|c: char| !c.is_alphanumeric());
            let is_choice = value.starts_with(['<', '['])
                || words(value).nth(1).is_some_and(|second| {
                    second == "or" || Tier::from_str(second, true).is_ok() && !value.contains('(')
                });
            let Some(tier) = named(first).filter(|_| !is_choice) else {
                let found = text::one_line(value, 40);
                return Err(Fault::at(
                    line.number,
                    format!(
                        "task {} has the tier `{found}`; expected one of {}, or a word that --tier-alias maps",
                        task.id,
                        tiers()
                    ),
                ));
            };
            match *chosen.get_or_insert((line.number, tier)) {
                (at, other) if other != tier => {
                    return Err(Fault::at(
                        line.number,
                        format!("task {} has the tier {tier} here, but {other} on line {at}", task.id),
                    ));
                }
                _ => {}
            }
        }
        match chosen.map(|(_, tier)| tier).or(dialect.default_tier) {
            None if !task.ticked => Err(Fault::at(
                self.lines[task.lines.start].number,
                format!(
                    "task {} has no tier; add a line such as `**Implementer tier:** Standard`, or pass --default-tier",
                    task.id
                ),
            )),
            tier => Ok(tier),
        }
    }

    fn strict_fault(&self, task: &Found<'a>, place: usize) -> Option<Fault> {
        let first = &self.lines[task.lines.start];
        let is_exact = |line: &Line<'_>| {
            line.text.strip_prefix("**Implementer tier:** ").is_some_and(|tier| Tier::from_str(tier, true).is_ok())
        };
        match self.tier_lines(task).collect::<Vec<_>>()[..] {
            _ if !first.text.starts_with(&format!("## Task {place}: ")) => {
                Some(Fault::at(first.number, format!("the strict form has `## Task {place}: Title` here")))
            }
            [(line, _)] if is_exact(line) => None,
            [] => None,
            [.., (line, _)] => Some(Fault::at(
                line.number,
                "the strict form has exactly one line `**Implementer tier:** TIER` in each task",
            )),
        }
    }

    /// What may not have been read as its author meant.
    fn doubts(&self) -> Vec<Fault> {
        let open = unclosed(&self.lines).map(|line| {
            Fault::at(line, "this fence or comment is never closed, so the rest of the plan reads as part of it")
        });
        let orphans = self.outline.orphans.iter().filter_map(|gap| {
            let first = self.outside_constraints(gap.clone()).find(|line| {
                line.kind != Kind::Markup && line.text.contains(char::is_alphanumeric) && heading(line).is_none()
            })?;
            Some(Fault::at(first.number, "this text stands between tasks, and reaches no task's brief"))
        });
        let near_misses = self.lines.iter().filter(|line| {
            heading(line).is_some_and(|(_, text)| after_task_word(text).is_some() && task_heading(text).is_none())
        });
        let near_misses = near_misses
            .map(|line| Fault::at(line.number, "this is not read as a task, because no colon or dash follows its id"));
        open.into_iter().chain(orphans).chain(near_misses).take(MAX_TASKS).collect()
    }

    fn outside_constraints(&self, range: Range<usize>) -> impl Iterator<Item = &Line<'a>> {
        range
            .filter(|at| !self.outline.constraints.as_ref().is_some_and(|constraints| constraints.contains(at)))
            .map(|at| &self.lines[at])
    }

    fn find(&self, id: &str) -> Option<&Found<'a>> {
        self.outline.tasks.iter().find(|task| task.id == id)
    }

    pub fn task_text(&self, id: &str) -> String {
        join(self.find(id).iter().flat_map(|task| &self.lines[task.lines.clone()]))
    }

    /// The preamble, and the opening text of each heading above the task.
    pub fn context_of(&self, id: &str) -> String {
        let phases = self.find(id).into_iter().flat_map(|task| task.phases.iter().cloned());
        join(
            [self.outline.preamble.clone()].into_iter().chain(phases).flat_map(|range| self.outside_constraints(range)),
        )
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

fn join<'a, 'b: 'a>(lines: impl IntoIterator<Item = &'a Line<'b>>) -> String {
    String::from_iter(lines.into_iter().flat_map(|line| [line.raw.trim_end(), "\n"])).trim_matches('\n').into()
}
