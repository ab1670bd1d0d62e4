//! spec-kit's `- [ ] T001 [P] Title`, and other lists whose ids have a letter.

use std::collections::{BTreeMap, BTreeSet};

use super::{Format, kiro, plan_mode};
use crate::parse::plan::{
    markdown::{Checkbox, Markdown, prefix, split_id, title_after_id, undecorated},
    outline::{Reading, Start},
};

pub fn read(plan: &Markdown<'_, '_>) -> Option<Reading> {
    let mut starts: Vec<_> = plan.boxes.iter().filter_map(start).collect();
    let mut series: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for start in &starts {
        series.entry(prefix(&start.id).to_uppercase()).or_default().insert(start.id.clone());
    }
    let last_t = starts.iter().rfind(|start| is_t(prefix(&start.id))).map(|start| start.at);
    let has_t = last_t.is_some();
    starts.retain(|start| {
        let is_closing = last_t.is_some_and(|last| {
            plan.above(start.at).next().is_some_and(|it| it.at > last && !plan_mode::is_named(it.text))
        });
        is_task_id(&start.id, series[&prefix(&start.id).to_uppercase()].len(), has_t, is_closing)
    });
    let is_outnumbered = !has_t && plan.boxes.iter().filter(|it| kiro::numbered(it).is_some()).count() > starts.len();
    if is_outnumbered || plan_mode::are_afterthoughts(plan, &starts) && !has_t {
        return None;
    }
    // Some lists are followed by a section on each task, as in `### T001: Title`.
    let mut details = BTreeMap::new();
    for heading in &plan.headings {
        details.extend(split_id(undecorated(heading.text)).map(|(id, _)| (id, heading.section())));
    }
    for start in &mut starts {
        start.details = details.get(start.id.as_str()).filter(|section| !section.contains(&start.at)).cloned();
    }
    Reading::of(Format::SpecKit, starts)
}

fn start(checkbox: &Checkbox<'_>) -> Option<Start> {
    let marked = checkbox.text.strip_prefix("[P]").map(str::trim_start);
    let (id, rest) = split_id(marked.unwrap_or(checkbox.text).trim_start_matches(['*', '\\', '`', '[']).trim_start())?;
    let title = title_after_id(rest).filter(|_| !prefix(id).is_empty())?;
    let title = if marked.is_some() { &format!("[P] {title}") } else { title };
    Some(Start::checkbox(checkbox, id, title))
}

pub fn is_t(prefix: &str) -> bool {
    prefix.eq_ignore_ascii_case("t") || prefix == "TASK"
}

/// `E2E`, `S3` and `P0` are words, and `FR-001` is a requirement. A task's id is one of a series, or begins one.
fn is_task_id(id: &str, in_series: usize, has_t: bool, is_closing: bool) -> bool {
    let prefix = prefix(id);
    let number = id.rsplit('-').next().unwrap_or(id).trim_start_matches(|c: char| !c.is_ascii_digit());
    let is_padded = number.len() > 1 && number.starts_with('0');
    match prefix {
        _ if is_t(prefix) => true,
        "AC" | "FR" | "NFR" | "SC" | "REQ" | "CHK" => false,
        _ if is_closing => is_padded && prefix.len() == 1,
        _ => in_series > 1 || is_padded || !has_t && matches!(number, "1" | "1.1"),
    }
}
