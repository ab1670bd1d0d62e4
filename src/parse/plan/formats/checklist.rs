//! Checkboxes that have no ids, under a heading that says that they are the work.

use std::collections::BTreeSet;

use super::{Format, is_in_commentary, kiro, lists_work};
use crate::parse::{
    plan::{
        markdown::{Checkbox, Markdown, is_part_of, split_id, title_after_id},
        outline::{Reading, Start},
    },
    words,
};

pub fn read(plan: &Markdown<'_, '_>) -> Option<Reading> {
    let is_work = |at: usize| {
        let mut above = plan.above(at);
        above.any(|it| lists_work(it.text) && (!plan.is_title(it) || !is_in_commentary(plan, at)))
    };
    // A file of tasks has its tests and checks among them.
    let is_all_work = plan
        .headings
        .first()
        .is_none_or(|first| split_id(first.text).is_some() || words(first.text).next().is_some_and(lists_work));
    let boxes: Vec<_> = plan.boxes.iter().filter(|it| is_all_work || is_work(it.at)).copied().collect();
    Reading::of(Format::Checklist, outer_items(plan, &boxes))
}

/// The boxes that stand in no other. One without an id is numbered by its place.
pub fn outer_items(plan: &Markdown<'_, '_>, boxes: &[Checkbox<'_>]) -> Vec<Start> {
    let mut starts: Vec<Start> = Vec::new();
    let mut indent = 0;
    for checkbox in boxes {
        let (id, title) = own_id(checkbox).unwrap_or(("", checkbox.text));
        let section = plan.above(checkbox.at).next().map(|heading| heading.at);
        match starts.last_mut().filter(|last| section.is_none_or(|section| section < last.at)) {
            Some(last)
                if checkbox.indent > indent + 1
                    || !last.id.is_empty() && is_part_of(id, &last.id) && id.contains('.') =>
            {
                last.holds_until = checkbox.at + 1;
            }
            _ => {
                indent = checkbox.indent;
                starts.push(Start::checkbox(checkbox, id, title));
            }
        }
    }
    number_by_place(&mut starts);
    starts
}

fn own_id<'a>(checkbox: &Checkbox<'a>) -> Option<(&'a str, &'a str)> {
    let text = checkbox.text.trim_start_matches('*');
    let lettered = text.strip_prefix("Subtask").map(str::trim_start).or(text.starts_with('T').then_some(text));
    kiro::numbered(checkbox).or_else(|| split_id(lettered?).and_then(|(id, rest)| Some((id, title_after_id(rest)?))))
}

/// Gives each task that has no id its place. Where another task has that number, the one after task 2 is `2a`.
pub fn number_by_place(starts: &mut [Start]) {
    let taken: BTreeSet<_> = starts.iter().map(|start| start.id.clone()).collect();
    let (mut last_number, mut letters) = (String::from("0"), 'a'..='z');
    for (place, start) in starts.iter_mut().enumerate() {
        let place = (place + 1).to_string();
        if start.id.is_empty() && taken.contains(&place) {
            start.id = format!("{last_number}{}", letters.next().unwrap_or('z'));
            continue;
        }
        if start.id.is_empty() {
            start.id = place;
        }
        (last_number, letters) = (start.id.clone(), 'a'..='z');
    }
}
