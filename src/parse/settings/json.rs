//! Our entries in a JSON file, which may have comments and trailing commas.

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode},
};
use serde_json::{Map, Value};

use super::{Fault, OUR_NAME, taken};

/// A JSON object, without its comments.
type Object = Map<String, Value>;

pub fn add(text: &str, ours: &str) -> Result<String, Fault> {
    if text.trim().is_empty() {
        return Ok(ours.into());
    }
    let root = parse(text)?;
    merge(&root.object_value_or_create().ok_or_else(|| Fault::new("expected a JSON object"))?, &object(ours))?;
    Ok(root.to_string())
}

pub fn remove(text: &str, ours: &str) -> Result<String, Fault> {
    let (root, ours) = (parse(text)?, object(ours));
    let Some(theirs) = root.object_value() else { return Ok(text.into()) };
    if !unmerge(&theirs, &ours)? {
        return Ok(text.into());
    }
    // A scalar such as `version` serves the user's entries too, and goes only with the file.
    let scalars: Object = ours.into_iter().filter(|(_, value)| value.is_number()).collect();
    let rest = root.to_string();
    Ok(if serde_json::from_str::<Object>(&rest).is_ok_and(|rest| rest == scalars) { String::new() } else { rest })
}

fn object(ours: &str) -> Object {
    serde_json::from_str(ours).expect("our own entries are a JSON object")
}

fn parse(text: &str) -> Result<CstRootNode, Fault> {
    // No host reads the looser forms, so a file that has them is broken already.
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(text, &options).map_err(|error| Fault::at(error.line_display(), error.kind().to_string()))
}

/// Hosts read the last of two equal keys, so an edit of the first would do nothing.
fn property(object: &CstObject, key: &str) -> Result<Option<CstObjectProp>, Fault> {
    let mut found = object.properties().into_iter().filter(|it| it.decoded_name().as_deref() == Some(key));
    match (found.next(), found.next()) {
        (first, None) => Ok(first),
        _ => Err(Fault::new(format!("`{key}` is there twice"))),
    }
}

fn merge(theirs: &CstObject, ours: &Object) -> Result<(), Fault> {
    for (key, value) in ours {
        let Some(present) = property(theirs, key)? else {
            theirs.append(key, to_cst(value));
            continue;
        };
        let expected = |what: &str| Fault::new(format!("`{key}` must be {what}"));
        match value {
            _ if to_value(present.value()).is_null() => present.set_value(to_cst(value)),
            Value::Object(server) if is_our_command(value) && is_our_command(&to_value(present.value())) => {
                if let Some(theirs) = present.object_value().filter(|_| is_untuned(&to_value(present.value()), value)) {
                    merge(&theirs, server)?;
                }
            }
            _ if is_our_command(value) => return Err(taken(key)),
            Value::Object(inner) => merge(&present.object_value().ok_or_else(|| expected("an object"))?, inner)?,
            Value::Array(items) => {
                let list = present.array_value().ok_or_else(|| expected("a list"))?;
                if let Some(line) = items.iter().find_map(hook_line) {
                    mend_bare_lines(list.elements(), line);
                }
                let held: Vec<_> = list.elements().into_iter().map(|item| to_value(Some(item))).collect();
                let is_held = |item: &Value| held.contains(item) || item.is_object() && held.iter().any(runs_us);
                for item in items.iter().filter(|item| !is_held(item)) {
                    list.append(to_cst(item));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// A server's entry that only lacks some of ours is an earlier release's.
fn is_untuned(theirs: &Value, ours: &Value) -> bool {
    theirs.as_object().is_some_and(|keys| keys.iter().all(|(key, value)| ours[key] == *value))
}

fn hook_line(item: &Value) -> Option<&str> {
    item["hooks"][0]["command"].as_str().or(item["command"].as_str())
}

/// Where the program is missing the bare line fails, and Copilot CLI then denies the call.
fn mend_bare_lines(held: Vec<CstNode>, line: &str) {
    const BARE: &str = "git-delta-team hook host";
    for hook in held.iter().filter_map(CstNode::as_object) {
        mend_bare_lines(hook.array_value("hooks").map(|group| group.elements()).unwrap_or_default(), line);
        if let Some(command) = hook.get("command").filter(|it| line != BARE && to_value(it.value()) == BARE) {
            command.set_value(CstInputValue::String(line.into()));
        }
    }
}

/// Returns whether anything was taken out. What that leaves empty goes too.
fn unmerge(theirs: &CstObject, ours: &Object) -> Result<bool, Fault> {
    let mut is_changed = false;
    for (key, value) in ours {
        let Some(present) = property(theirs, key)? else { continue };
        let should_go = match (value, present.object_value(), present.array_value()) {
            _ if is_our_command(value) => is_our_command(&to_value(present.value())),
            (Value::Object(inner), Some(object), _) if unmerge(&object, inner)? => {
                is_changed = true;
                object.properties().is_empty()
            }
            (Value::Array(items), _, Some(list)) if remove_items(list.elements(), items) => {
                is_changed = true;
                list.elements().is_empty()
            }
            _ => false,
        };
        if should_go {
            present.remove();
            is_changed = true;
        }
    }
    Ok(is_changed)
}

fn remove_items(held: Vec<CstNode>, ours: &[Value]) -> bool {
    let mut is_changed = false;
    for node in held {
        let value = to_value(Some(node.clone()));
        // The user may have put a hook of their own in our group.
        let mut is_emptied = false;
        if let Some(group) = node.as_object().and_then(|group| group.array_value("hooks"))
            && remove_items(group.elements(), &[])
        {
            is_changed = true;
            is_emptied = group.elements().is_empty();
        }
        if is_emptied || ours.contains(&value) || is_our_hook(&value) {
            node.remove();
            is_changed = true;
        }
    }
    is_changed
}

fn is_our_command(value: &Value) -> bool {
    value.get("command").is_some() && value.to_string().contains(OUR_NAME)
}

fn is_our_hook(value: &Value) -> bool {
    is_our_command(value) && value["command"].as_str().is_some_and(|command| command.contains("hook host"))
}

fn runs_us(item: &Value) -> bool {
    is_our_hook(item) || item["hooks"].as_array().is_some_and(|group| group.iter().any(is_our_hook))
}

fn to_value(node: Option<CstNode>) -> Value {
    node.and_then(|node| node.to_serde_value()).unwrap_or_default()
}

fn to_cst(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(truth) => CstInputValue::Bool(*truth),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_cst).collect()),
        Value::Object(keys) => CstInputValue::Object(keys.iter().map(|(key, it)| (key.clone(), to_cst(it))).collect()),
    }
}
