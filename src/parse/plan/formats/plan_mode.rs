//! Plans as a host's plan mode writes them: `Step 1` or `Phase 1` headings.

use std::collections::{BTreeMap, BTreeSet};

use super::{Format, checklist, is_closed, is_in_commentary, numbered, spec_kit};
use crate::parse::{
    Kind,
    plan::{
        depends::Noun,
        markdown::{Heading, Markdown, after_word, has_word, prefix, split_box, split_id, title_after_id, undecorated},
        outline::{ITEM, Reading, Shape, Start},
    },
    words,
};

/// What headings call a piece of work.
#[rustfmt::skip]
const NOUNS: [(&str, Noun); 21] = [
    ("task", Noun::Task), ("任务", Noun::Task), ("タスク", Noun::Task),
    ("step", Noun::Step), ("sub-step", Noun::Step), ("步骤", Noun::Step), ("ステップ", Noun::Step), ("paso", Noun::Step),
    ("change", Noun::Step), ("fix", Noun::Step), ("commit", Noun::Step),
    ("phase", Noun::Phase), ("阶段", Noun::Phase), ("フェーズ", Noun::Phase), ("fase", Noun::Phase), ("stage", Noun::Phase),
    ("part", Noun::Phase), ("milestone", Noun::Phase), ("pr", Noun::Phase), ("feature", Noun::Phase), ("wave", Noun::Phase),
];

/// A heading such as `Step 2: Title`.
struct Named<'h, 'a> {
    heading: &'h Heading<'a>,
    noun: Noun,
    id: &'a str,
    title: &'a str,
    /// It is in a section such as `Verification`.
    is_aside: bool,
}

pub fn is_named(heading: &str) -> bool {
    name(heading).is_some()
}

/// The noun, the id and the title.
fn name(heading: &str) -> Option<(Noun, &str, &str)> {
    let text = undecorated(heading);
    if let Some((id, rest)) = split_id(text).filter(|(id, _)| spec_kit::is_t(prefix(id))) {
        return Some((Noun::Task, id, title_after_id(rest)?));
    }
    let (noun, rest) = NOUNS.iter().find_map(|(word, noun)| Some((*noun, after_word(text, word)?)))?;
    let rest = rest.trim_start_matches('#');
    // `Phase A` needs its colon or dash, or "Fix A Bug" would be one.
    let letter = rest.split_at_checked(1).filter(|(letter, rest)| {
        letter.starts_with(|c: char| c.is_ascii_uppercase()) && rest.trim_start().starts_with([':', '.', '–', '—', '-'])
    });
    let (id, rest) = split_id(rest).or(letter)?;
    Some((noun, id, title_after_id(rest)?))
}

fn named<'h, 'a>(plan: &'h Markdown<'_, 'a>) -> Vec<Named<'h, 'a>> {
    let read = |heading: &'h Heading<'a>| {
        let (noun, id, title) = name(heading.text).filter(|_| !plan.is_title(heading))?;
        Some(Named { heading, noun, id, title, is_aside: is_in_commentary(plan, heading.at) })
    };
    let mut all: Vec<_> = plan.headings.iter().filter_map(read).collect();
    // Beside `Phase 1: Title`, `Phase 1 checklist` is only about that phase.
    let is_set_off = |it: &Named<'_, '_>| !it.heading.text.trim_end_matches(it.title).trim_end().ends_with(it.id);
    let set_off: BTreeSet<_> = all.iter().filter(|it| is_set_off(it)).map(|it| (it.noun, it.id)).collect();
    all.retain(|it| is_set_off(it) || !set_off.contains(&(it.noun, it.id)));
    // `Task 1 results` and `Task 1 notes` are about a task, and neither is one.
    let is_loose = |it: &Named<'_, '_>| it.noun == Noun::Task && !is_set_off(it);
    let mut seen = BTreeSet::new();
    if all.iter().any(|it| is_loose(it) && !seen.insert(it.id)) {
        all.retain(|it| !is_loose(it));
    }
    all
}

/// Whether these checkboxes are only a list of checks, in a plan whose work is under `Step` or `Phase` headings.
pub fn are_afterthoughts(plan: &Markdown<'_, '_>, boxes: &[Start]) -> bool {
    let is_aside = |at| is_in_commentary(plan, at) && !plan.above(at).any(|heading| is_named(heading.text));
    boxes.iter().all(|start| is_aside(start.at)) && named(plan).iter().any(|it| !it.is_aside)
}

pub fn headings(plan: &Markdown<'_, '_>) -> Option<Reading> {
    let mut all = named(plan);
    // A step under `Testing` that carries the count on is work. One that starts it afresh is not.
    let sure: BTreeSet<_> = all.iter().filter(|it| !it.is_aside).map(|it| (it.noun, it.id)).collect();
    let nouns: BTreeSet<_> = sure.iter().map(|(noun, _)| *noun).collect();
    all.retain(|it| !it.is_aside || nouns.contains(&it.noun) && !sure.contains(&(it.noun, it.id)));
    let reading = smallest_pieces(plan, &all)?;
    let is_list_of_tasks = plan.headings.first().is_some_and(|title| has_word(title.text, &["tasks"]));
    let finer =
        (is_list_of_tasks && reading.noun == Noun::Phase).then(|| numbered::under_phases(plan, &reading.starts));
    finer.flatten().or(Some(reading))
}

/// For a plan whose only steps are under a heading such as `Login flow`.
pub fn headings_anywhere(plan: &Markdown<'_, '_>) -> Option<Reading> {
    smallest_pieces(plan, &named(plan))
}

/// The tasks are the steps, and each phase that has none.
fn smallest_pieces(plan: &Markdown<'_, '_>, all: &[Named<'_, '_>]) -> Option<Reading> {
    let noun = all.iter().map(|it| it.noun).min()?;
    let mut chosen: Vec<&Named<'_, '_>> = Vec::new();
    for (place, it) in all.iter().enumerate() {
        let is_part = chosen.last().is_some_and(|last| it.heading.at < last.heading.end);
        let mut inside = all[place + 1..].iter().take_while(|next| next.heading.at < it.heading.end);
        let heads_next =
            all.get(place + 1).is_some_and(|next| next.noun == noun && next.heading.level == it.heading.level);
        let is_group = it.noun != noun && (heads_next || inside.any(|next| next.noun == noun));
        if !is_part && !is_group {
            chosen.push(it);
        }
    }
    if noun == Noun::Phase {
        drop_recaps(plan, &mut chosen);
    }
    let mut seen = BTreeSet::new();
    let restarts = chosen.iter().any(|it| it.noun == noun && !seen.insert(it.id));
    let has_several_parents = chosen.iter().any(|it| parent(plan, it) != parent(plan, chosen[0]));
    let start = |it: &&Named<'_, '_>| {
        let phase = plan.above(it.heading.at).filter(|above| !plan.is_title(above)).find_map(|above| name(above.text));
        let id = match phase {
            _ if it.noun != noun => {
                format!("{}-{}", words(it.heading.text).next().unwrap_or_default().to_lowercase(), it.id)
            }
            Some((_, phase, _)) if restarts => format!("{phase}.{}", it.id),
            None if restarts && has_several_parents => String::new(),
            _ => it.id.into(),
        };
        start_at(plan, it.heading, &id, it.title)
    };
    let mut starts = Vec::from_iter(chosen.iter().map(start));
    checklist::number_by_place(&mut starts);
    let reading = Reading::of(if noun == Noun::Task { Format::TaskHeadings } else { Format::PlanMode }, starts)?;
    // Where each phase has a step 1, those words name no one task.
    Some(Reading { noun: if restarts { Noun::Task } else { noun }, ..reading })
}

fn parent(plan: &Markdown<'_, '_>, it: &Named<'_, '_>) -> Option<usize> {
    plan.above(it.heading.at).next().map(|heading| heading.at)
}

/// An outline or a schedule lists the phases once more. The longest section on each is the task.
fn drop_recaps(plan: &Markdown<'_, '_>, phases: &mut Vec<&Named<'_, '_>>) {
    let mut lengths: BTreeMap<_, usize> = BTreeMap::new();
    for it in phases.iter() {
        *lengths.entry(parent(plan, it)).or_default() += it.heading.section().len();
    }
    let Some((&longest, _)) = lengths.iter().max_by_key(|(_, length)| **length) else { return };
    let kept: BTreeSet<_> = phases.iter().filter(|it| parent(plan, it) == longest).map(|it| it.id).collect();
    let with_others: BTreeSet<_> =
        phases.iter().filter(|it| !kept.contains(it.id)).map(|it| parent(plan, it)).collect();
    phases.retain(|it| parent(plan, it) == longest || with_others.contains(&parent(plan, it)));
}

pub fn start_at(plan: &Markdown<'_, '_>, heading: &Heading<'_>, id: &str, title: &str) -> Start {
    let is_done_word = |word: &str| has_word(word, &["done", "complete", "completed"]);
    let says_done = heading.text.starts_with('✅')
        || heading.text.rsplit_once('✅').is_some_and(|(_, after)| words(after).all(is_done_word))
        || split_box(heading.text).is_some_and(|(ticked, _)| ticked)
        || heading
            .text
            .strip_suffix([')', ']'])
            .and_then(|text| text.rsplit_once(['(', '[']))
            .is_some_and(|(_, mark)| is_closed(mark));
    let ticked = says_done || plan.is_all_ticked(heading.section());
    Start { ticked, ..Start::new(heading.at, Shape::Heading(heading.level), id, &title.replace("**", "")) }
}

/// `**Step 1: Title**` on a line of its own, or underlined, in place of a heading.
pub fn bold_lines(plan: &Markdown<'_, '_>) -> Option<Reading> {
    let is_underlined = |at: usize| {
        plan.lines.get(at + 1).is_some_and(|next| next.text.starts_with("---") || next.text.starts_with("==="))
    };
    let mut found = plan
        .lines
        .iter()
        .enumerate()
        .filter_map(|(at, line)| {
            let is_set_off =
                line.kind == Kind::Prose && !line.is_indented() && (line.text.starts_with("**") || is_underlined(at));
            let (noun, id, title) = name(line.text).filter(|_| is_set_off && !is_in_commentary(plan, at))?;
            Some((noun, Start::new(at, Shape::Heading(ITEM), id, &title.replace("**", ""))))
        })
        .peekable();
    let noun = found.peek()?.0;
    let starts = found.filter(|(own, _)| *own == noun).map(|(_, start)| start).collect();
    Some(Reading { noun, ..Reading::of(Format::PlanMode, starts)? })
}
