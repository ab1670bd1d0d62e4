//! A BMAD story: the outer boxes under `Tasks / Subtasks`.

use super::{Format, checklist, task_headings};
use crate::parse::{
    plan::{
        markdown::{Heading, Markdown, after_word, has_word, undecorated},
        outline::{Reading, Shape},
    },
    words,
};

/// The sections in which agents record what they did. No implementer needs them.
const RECORDS: [&str; 4] = ["record", "results", "log", "review"];

pub fn read(plan: &Markdown<'_, '_>) -> Option<Reading> {
    let is_story = plan.headings.iter().take(4).any(|it| after_word(undecorated(it.text), "story").is_some());
    let is_list = |heading: &&Heading<'_>| match Vec::from_iter(words(heading.text).take(4).map(str::to_lowercase))
        .join(" ")
        .as_str()
    {
        "tasks subtasks" | "tasks and subtasks" | "tasks sub tasks" => true,
        "tasks" | "implementation tasks" | "technical tasks" | "tasks acceptance" => is_story,
        _ => false,
    };
    let list = plan.headings.iter().find(is_list)?;

    // Task headings are often written at the level of the list's own heading.
    let after = &plan.headings[plan.headings.partition_point(|it| it.at <= list.at)..];
    let is_inside = |it: &&Heading<'_>| {
        it.at < list.end || task_headings::after_task_word(it.text).is_some() || it.level > list.level
    };
    let mut starts = task_headings::starts(&after[..after.iter().take_while(is_inside).count()]);
    for start in &mut starts {
        let own = plan.above(start.at + 1).next().filter(|_| matches!(start.shape, Shape::Heading(_)));
        start.ticked |= own.is_some_and(|own| plan.is_all_ticked(own.section()));
    }
    if starts.is_empty() {
        starts = checklist::outer_items(plan, plan.boxes_in(list.section()));
    }

    let last = starts.last()?.at;
    let notes = after.iter().filter(|it| it.at > last && it.level <= list.level && !has_word(it.text, &RECORDS));
    let shared = notes.map(Heading::section).collect();
    Some(Reading { shared, ..Reading::of(Format::Bmad, starts)? })
}
