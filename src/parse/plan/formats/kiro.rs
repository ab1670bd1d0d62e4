//! Checkboxes with numbers: Kiro's `- [ ] 2. Group` and `- [ ] 2.1 Task`, and OpenSpec's `- [ ] 2.1 Task` under `## 2. Group`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{Format, plain_id, plan_mode, task_headings::after_task_word};
use crate::parse::{
    Fault, Kind, Line, data,
    plan::{
        MAX_TASKS,
        markdown::{Checkbox, Markdown, has_word, is_part_of, prefix, split_id, title_after_id},
        outline::{Reading, Shape, Start},
    },
};

pub fn read(plan: &Markdown<'_, '_>) -> Option<Reading> {
    let mut starts = numbered_boxes(plan);
    if plan_mode::are_afterthoughts(plan, &starts) {
        return None;
    }
    let is_kiro = starts.iter().any(|start| !start.id.contains('.'));
    if is_kiro {
        mark_groups(plan, &mut starts);
    } else {
        fold_parts(&mut starts);
    }
    let waves = waves(plan.lines);
    let mut reading = Reading::of(if is_kiro { Format::Kiro } else { Format::Openspec }, starts)?;
    match waves {
        // It will be refused for its size.
        Ok(_) if reading.starts.len() > 2 * MAX_TASKS => {}
        Ok(waves) => follow_waves(&mut reading.starts, &waves),
        Err(warning) => reading.warnings.push(warning),
    }
    Some(reading)
}

/// The id and the title. A whole number needs its full stop, or "3 tests pass" would be a task.
pub fn numbered<'a>(checkbox: &Checkbox<'a>) -> Option<(&'a str, &'a str)> {
    let text = checkbox.text.trim_start_matches(|c: char| c == '*' || c == '\\' || c.is_whitespace());
    let (id, rest) = after_task_word(text).or_else(|| {
        let (id, rest) = split_id(text).filter(|(id, _)| prefix(id).is_empty())?;
        let is_numbering = id.contains('.') || rest.starts_with(['.', ')', ':', '*', '\\', '、']);
        is_numbering.then_some((id, rest.trim_start_matches('\\')))
    })?;
    Some((id, title_after_id(rest)?))
}

fn numbered_boxes(plan: &Markdown<'_, '_>) -> Vec<Start> {
    let mut starts: Vec<Start> = Vec::new();
    let mut indent = 0;
    for checkbox in &plan.boxes {
        let Some((id, title)) = numbered(checkbox) else { continue };
        let is_related = |last: &Start| last.id.split('.').next() == id.split('.').next();
        let is_new_series = !starts.last().is_some_and(is_related);
        let is_measure = title.starts_with(char::is_lowercase) && id.contains('.') && !id.ends_with(".1");
        let is_own_step =
            starts.last().is_some_and(|last| checkbox.indent > indent + 1 && is_inside(plan, last, checkbox));
        // "2.5 seconds at most" is no task, nor is a task's own list from 1.
        if !(is_new_series && is_measure || is_own_step && !id.contains('.')) {
            indent = checkbox.indent;
            starts.push(Start::checkbox(checkbox, id, title));
        }
    }
    starts
}

fn is_inside(plan: &Markdown<'_, '_>, task: &Start, checkbox: &Checkbox<'_>) -> bool {
    plan.above(checkbox.at).next().is_none_or(|heading| heading.at < task.at)
}

/// In Kiro, each leaf is a task.
fn mark_groups(plan: &Markdown<'_, '_>, starts: &mut [Start]) {
    for place in 0..starts.len() {
        let (start, depth) = (&starts[place], starts[place].id.matches('.').count());
        let is_child = |next: &&Start| is_part_of(&next.id, &start.id) && next.id.matches('.').count() > depth;
        let mut children = starts[place + 1..].iter().take_while(is_child).peekable();
        // Kiro also writes the work itself in the outer item, with only its tests beneath.
        let is_test = |it: &Start| has_word(&it.title, &["test", "tests", "测试", "テスト"]);
        let has_details = |first: &&Start| plan.lines[start.at + 1..first.at].iter().any(|line| line.is_list_item());
        let is_leaf = children.peek().is_none();
        let has_own_work = children.peek().is_some_and(has_details) && !is_test(start) && children.all(is_test);
        starts[place].shape = if is_leaf || has_own_work { Shape::Item(depth) } else { Shape::Group(depth) };
    }
}

/// In OpenSpec, `2.1.1` is part of `2.1`.
fn fold_parts(starts: &mut Vec<Start>) {
    starts.dedup_by(|part, whole| {
        let is_part = part.id.strip_prefix(&whole.id).is_some_and(|rest| rest.starts_with('.'));
        if is_part {
            whole.holds_until = part.at + 1;
        }
        is_part
    });
}

/// Kiro's dependency graph.
#[derive(Deserialize)]
struct Graph {
    waves: Vec<Wave>,
}

/// Tasks that can run side by side.
#[derive(Deserialize)]
#[serde(untagged)]
enum Wave {
    Named { tasks: Vec<Value> },
    Bare(Vec<Value>),
}

/// The ids in each wave of the last code block that has `"waves"`.
fn waves(lines: &[Line<'_>]) -> Result<Vec<Vec<String>>, Fault> {
    let mut blocks = lines.split(|line| line.kind != Kind::Code);
    let Some(block) = blocks.rfind(|block| block.iter().any(|line| line.text.contains("\"waves\""))) else {
        return Ok(Vec::new());
    };
    let json = String::from_iter(block.iter().flat_map(|line| [line.text, "\n"]));
    let graph: Graph = data::parse(json.as_bytes()).map_err(|_| {
        Fault::at(block[0].number, "these waves are not JSON lists of task ids, so each task needs all earlier ones")
    })?;
    let id = |id: &Value| plain_id(&id.to_string());
    Ok(graph.waves.iter().map(|(Wave::Named { tasks } | Wave::Bare(tasks))| tasks.iter().map(id).collect()).collect())
}

/// Each wave needs the one before it. A task in no wave needs every earlier task.
fn follow_waves(starts: &mut [Start], waves: &[Vec<String>]) {
    let named: BTreeMap<&str, usize> =
        waves.iter().zip(0..).flat_map(|(ids, wave)| ids.iter().map(move |id| (id.as_str(), wave))).collect();
    let is_task = |start: &Start| !matches!(start.shape, Shape::Group(_));
    let wave_of = |id: &str| {
        let mut groups = std::iter::successors(Some(id), |id| Some(id.rsplit_once('.')?.0));
        groups.find_map(|id| named.get(id).copied())
    };
    // An outer item with work of its own goes just before the first of its tests.
    let mut stages: BTreeMap<(usize, bool), Vec<usize>> = BTreeMap::new();
    for (place, start) in starts.iter().enumerate().filter(|(_, start)| is_task(start)) {
        let children = starts[place + 1..].iter().take_while(|next| is_part_of(&next.id, &start.id));
        let before_children = || Some((children.filter_map(|child| wave_of(&child.id)).min()?, false));
        if let Some(stage) = wave_of(&start.id).map(|wave| (wave, true)).or_else(before_children) {
            stages.entry(stage).or_default().push(place);
        }
    }
    let mut awaited: Vec<String> = Vec::new();
    for places in stages.values() {
        for place in places {
            starts[*place].needs = Some(awaited.clone());
        }
        // A wave that is all ticked holds nothing up, and so cannot stand for the one before it.
        if places.iter().any(|place| !starts[*place].ticked) {
            awaited.clear();
        } else {
            awaited.retain(|id| starts.iter().any(|start| start.id == *id && !start.ticked));
        }
        awaited.extend(places.iter().map(|place| starts[*place].id.clone()));
    }
}
