//! Plan mode's plans that have no word for a step: `### 1. Title`, a numbered list, or a section for each change.
//!
//! A plan numbers its problems and its decisions too, so the heading above says which are the work.

use std::collections::BTreeSet;

use super::{COMMENTARY, Format, checklist, is_in_commentary, lists_work, plan_mode::start_at};
use crate::parse::{
    Fault, Line,
    plan::{
        depends::Noun,
        markdown::{Checkbox, Heading, Markdown, has_word, prefix, split_id, title_after_id, undecorated},
        outline::{Reading, Shape, Start},
    },
    without_bullet, words,
};

/// A heading such as `2. Title`.
struct Numbered<'h, 'a> {
    heading: &'h Heading<'a>,
    id: &'a str,
    title: &'a str,
}

impl Numbered<'_, '_> {
    fn follows(&self, last: &Self) -> bool {
        let number = |it: &Self| it.id.parse::<u32>().ok().map(u64::from);
        self.heading.level == last.heading.level && number(last).is_some_and(|last| number(self) == Some(last + 1))
    }
}

fn all<'h, 'a>(plan: &'h Markdown<'_, 'a>) -> impl Iterator<Item = Numbered<'h, 'a>> {
    plan.headings.iter().filter(|it| !plan.is_title(it)).filter_map(|heading| {
        let (id, rest) = split_id(undecorated(heading.text)).filter(|(id, _)| prefix(id).is_empty())?;
        let title = title_after_id(rest).filter(|_| id.contains('.') || !rest.starts_with(char::is_whitespace))?;
        Some(Numbered { heading, id, title })
    })
}

/// The outermost headings that `is_wanted` takes, and those that carry their count on.
fn series<'h, 'a>(plan: &'h Markdown<'_, 'a>, is_wanted: impl Fn(&Numbered<'h, 'a>) -> bool) -> Vec<Numbered<'h, 'a>> {
    let mut found: Vec<Numbered<'h, 'a>> = Vec::new();
    for next in all(plan) {
        let is_part = found.last().is_some_and(|last| next.heading.at < last.heading.end);
        if !is_part
            && (is_wanted(&next) || found.last().is_some_and(|last| next.follows(last)) && !is_chapter(plan, &next))
        {
            found.push(next);
        }
    }
    found
}

fn is_chapter(plan: &Markdown<'_, '_>, it: &Numbered<'_, '_>) -> bool {
    plan.above(it.heading.at).all(|above| plan.is_title(above))
}

fn is_under_work(plan: &Markdown<'_, '_>, at: usize) -> bool {
    plan.above(at).any(|it| !plan.is_title(it) && lists_work(it.text)) && !is_in_commentary(plan, at)
}

pub fn headings_of_work(plan: &Markdown<'_, '_>) -> Option<Reading> {
    let is_under_plan = |at| {
        let says_plan = |it: &Heading<'_>| !plan.is_title(it) && has_word(it.text, &["plan", "approach", "solution"]);
        plan.above(at).any(says_plan) && !is_in_commentary(plan, at)
    };
    let under_work = reading(plan, &series(plan, |it| is_under_work(plan, it.heading.at)));
    under_work.or_else(|| reading(plan, &series(plan, |it| is_under_plan(it.heading.at))))
}

/// Only if every phase has some.
pub fn under_phases(plan: &Markdown<'_, '_>, phases: &[Start]) -> Option<Reading> {
    let phases: BTreeSet<_> = phases.iter().map(|phase| phase.at).collect();
    let phase_of =
        |it: &Numbered<'_, '_>| plan.above(it.heading.at).map(|above| above.at).find(|at| phases.contains(at));
    let found = series(plan, |it| phase_of(it).is_some());
    reading(plan, &found).filter(|_| BTreeSet::from_iter(found.iter().filter_map(phase_of)) == phases)
}

/// Where no heading says what the work is, one series of numbered headings is taken for it, with a warning.
pub fn other_headings(plan: &Markdown<'_, '_>) -> Option<Reading> {
    let found = series(plan, |it| {
        let is_commentary =
            words(it.title).count() <= 3 && has_word(it.title, COMMENTARY) && !has_word(it.title, &["test", "testing"]);
        !(is_commentary && is_chapter(plan, it) || is_in_commentary(plan, it.heading.at))
    });
    if restarts(&found) || !list(plan).is_empty() && !found.iter().all(|it| is_chapter(plan, it)) {
        return None;
    }
    let reading = reading(plan, &found).filter(|_| found.len() > 1)?;
    let message =
        "the numbered headings from here are read as the tasks; if they are not, put the tasks under `## Steps`";
    Some(Reading { warnings: vec![Fault::at(plan.lines[found[0].heading.at].number, message)], ..reading })
}

fn restarts(found: &[Numbered<'_, '_>]) -> bool {
    BTreeSet::from_iter(found.iter().map(|it| it.id)).len() < found.len()
}

fn reading(plan: &Markdown<'_, '_>, found: &[Numbered<'_, '_>]) -> Option<Reading> {
    let restarts = restarts(found);
    let start = |it: &Numbered<'_, '_>| start_at(plan, it.heading, if restarts { "" } else { it.id }, it.title);
    let mut starts = Vec::from_iter(found.iter().map(start));
    checklist::number_by_place(&mut starts);
    Some(Reading { noun: if restarts { Noun::Task } else { Noun::Step }, ..Reading::of(Format::PlanMode, starts)? })
}

/// The sections, or else the numbered items, right under a heading such as `Changes`.
pub fn list_or_sections(plan: &Markdown<'_, '_>) -> Option<Reading> {
    let (list, sections) = (list(plan), sections(plan));
    let is_steps =
        |start: &Start| plan.above(start.at).next().is_some_and(|it| has_word(it.text, &["steps", "tasks", "order"]));
    let mut starts = if sections.is_empty() || list.first().is_some_and(is_steps) { list } else { sections };
    checklist::number_by_place(&mut starts);
    Reading::of(Format::PlanMode, starts)
}

fn is_right_under_work(plan: &Markdown<'_, '_>, at: usize) -> bool {
    plan.above(at).next().is_some_and(|it| lists_work(it.text)) && !is_in_commentary(plan, at)
}

fn list(plan: &Markdown<'_, '_>) -> Vec<Start> {
    let is_item = |line: &Line<'_>| {
        line.is_list_item() && line.indent() < 2 && line.text.starts_with(|c: char| c.is_ascii_digit())
    };
    let items = plan.lines.iter().enumerate().filter(|(at, line)| is_item(line) && is_right_under_work(plan, *at));
    let start = |(at, line): (usize, &Line<'_>)| match Checkbox::read(line, at) {
        Some(checkbox) => Start::checkbox(&checkbox, "", checkbox.text),
        None => Start::new(at, Shape::Item(0), "", &without_bullet(line.text).replace("**", "")),
    };
    items.map(start).collect()
}

fn sections(plan: &Markdown<'_, '_>) -> Vec<Start> {
    let is_change = |it: &&Heading<'_>| is_under_work(plan, it.at) && is_right_under_work(plan, it.at);
    let mut found = Vec::from_iter(plan.headings.iter().filter(is_change));
    found.dedup_by(|inner, outer| inner.at < outer.end);
    if found.len() < 2 {
        return Vec::new();
    }
    found.into_iter().map(|heading| start_at(plan, heading, "", heading.text)).collect()
}
