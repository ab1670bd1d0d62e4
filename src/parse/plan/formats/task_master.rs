//! Task Master's `tasks.json`: a list of `tasks`, alone or under each of several tags.

use jsonc_parser::{ast, common::Ranged, parse_to_ast};
use serde_json::Value;

use super::{Format, checklist, is_closed, plain_id};
use crate::{
    base::text,
    parse::{
        Fault, Line, data,
        plan::{
            files,
            outline::{Reading, Shape, Start},
        },
    },
};

/// The keys that say how far a task has come, or that its first line shows.
const LEFT_OUT: [&str; 5] = ["id", "title", "status", "updatedAt", "subtasks"];

pub fn read(lines: &[Line<'_>], wanted_tag: Option<&str>) -> Result<Option<Reading>, Fault> {
    let first = lines.iter().find(|line| !line.text.is_empty());
    if !first
        .is_some_and(|line| line.text.starts_with('{') || line.text.starts_with("//") || line.text.starts_with("/*"))
    {
        return Ok(None);
    }
    let json = String::from_iter(lines.iter().flat_map(|line| [line.text, "\n"]));
    let in_file = |fault: Fault| {
        let line = fault.line.and_then(|number| lines.get(number.saturating_sub(1)).or(lines.last()));
        Fault { line: line.map(|line| line.number), message: format!("this is not JSON: {}", fault.message) }
    };
    // The tree has no limit of its own on nesting, and it alone knows where each task stands.
    data::parse::<serde::de::IgnoredAny>(json.as_bytes()).map_err(in_file)?;
    let tree = parse_to_ast(&json, &Default::default(), &Default::default())
        .map_err(|error| in_file(Fault::at(error.line_display(), text::one_line(&error.kind().to_string(), 200))))?;
    let Some(ast::Value::Object(root)) = &tree.value else { return Ok(None) };

    let tagged =
        root.properties.iter().filter_map(|tag| Some((tag.name.as_str(), tag.value.as_object()?.get_array("tasks")?)));
    let untagged = root.get_array("tasks").map(|tasks| ("master", tasks));
    let tags: Vec<_> = untagged.into_iter().chain(tagged).filter(|(_, tasks)| !tasks.elements.is_empty()).collect();
    let names =
        |but: &str| text::list(tags.iter().filter(|(name, _)| *name != but).map(|(name, _)| text::one_line(name, 60)));
    let chosen = tags.iter().find(|(name, _)| *name == wanted_tag.unwrap_or("master"));
    let (tag, tasks) = match (chosen, &tags[..], wanted_tag) {
        (Some(chosen), ..) | (None, [chosen], None) => chosen,
        (None, [], _) => return Err(Fault::new("this JSON has no list of `tasks`, such as Task Master writes")),
        (None, ..) => {
            return Err(Fault::new(format!("the tags that have tasks are {}; choose one with --tag", names(""))));
        }
    };

    let line_ends = Vec::from_iter(json.match_indices('\n').map(|(offset, _)| offset));
    let line_of = |offset: usize| line_ends.partition_point(|end| *end < offset);
    let mut starts = Vec::new();
    for element in &tasks.elements {
        let (at, task) = (line_of(element.start()), Value::from(element.clone()));
        if !task.is_object() {
            return Err(Fault::at(lines[at].number, "a task must be an object, with an `id` and a `title`"));
        }
        starts.push(Start { at, holds_until: line_of(element.end()) + 1, ..start(&task) });
    }
    checklist::number_by_place(&mut starts);
    let others =
        format!("only the tag {} is read, and not {}; --tag chooses another", text::one_line(tag, 60), names(tag));
    let warnings = Vec::from_iter((tags.len() > 1 && wanted_tag.is_none()).then(|| Fault::new(others)));
    Ok(Reading::of(Format::TaskMaster, starts).map(|reading| Reading { warnings, ..reading }))
}

fn start(task: &Value) -> Start {
    let (id, title) = (plain_id(&plain(&task["id"])), plain(&task["title"]));
    let mut text = format!("## Task {id}: {title}\n{}", fields(task, ""));
    for subtask in task["subtasks"].as_array().into_iter().flatten() {
        let mark = if is_closed(&plain(&subtask["status"])) { 'x' } else { ' ' };
        let name = if subtask.is_object() {
            format!("{} {}", plain(&subtask["id"]), plain(&subtask["title"]))
        } else {
            plain(subtask)
        };
        text += &format!("\n- [{mark}] {name}\n{}", fields(subtask, "  "));
    }
    let needs = match &task["dependencies"] {
        Value::Null => None,
        list => Some(plain(list).split(',').map(plain_id).filter(|id| !id.is_empty()).collect()),
    };
    // It has no field for files, and a task that needs nothing may run beside any other.
    let files = files::mentioned(&text).filter(|path| path.contains('/')).map(String::from).collect();
    Start {
        ticked: is_closed(&plain(&task["status"])),
        needs,
        files,
        text: Some(text.trim_end().into()),
        ..Start::new(0, Shape::Block, &id, &title)
    }
}

/// A paragraph for each key, in the file's order.
fn fields(task: &Value, indent: &str) -> String {
    let shown = task.as_object().into_iter().flatten().filter(|(key, _)| !LEFT_OUT.contains(&key.as_str()));
    let filled = shown.map(|(key, value)| (key, plain(value))).filter(|(_, value)| !value.is_empty());
    let paragraph = |(key, value): (&String, String)| {
        let gap = if value.contains('\n') { '\n' } else { ' ' };
        format!("\n**{key}:**{gap}{value}").replace('\n', &format!("\n{indent}")) + "\n"
    };
    filled.map(paragraph).collect()
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().into(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        Value::Number(number) => number.to_string().trim_end_matches(".0").into(),
        other => other.to_string(),
    }
}
