//! An answer that may be of any size comes in pages, since all of it lands in a model's context.

use serde_json::{Value, json};

use super::JsonObject;
use crate::base::{Error, Result};

pub const ARGUMENT: &str = "page";
/// For each text or list of an answer.
const PAGE_BYTES: usize = 64 << 10;

pub fn property() -> Value {
    json!({"type": "integer", "minimum": 1, "description": "Of a long answer"})
}

/// Takes the page's number out of a call's arguments.
pub fn requested(given: &mut JsonObject) -> Result<usize> {
    let number = match given.remove(ARGUMENT) {
        None | Some(Value::Null) => Some(1),
        Some(Value::String(digits)) => digits.parse().ok(),
        Some(other) => other.as_u64().and_then(|number| number.try_into().ok()),
    };
    let invalid = || Error::usage("`page` must be a number from 1").hint("Leave it out for the first page.");
    number.filter(|number| *number > 0).ok_or_else(invalid)
}

/// Each long text or list keeps only its part of this page. A short answer stays as it is.
pub fn select(mut answer: Value, page: usize) -> Result<Value> {
    let fields = answer.as_object_mut().into_iter().flat_map(|fields| fields.values_mut());
    let pages = fields.map(|field| keep_part(field, page)).max().unwrap_or(1);
    if page > pages {
        return Err(Error::usage(format!("there is no page {page}")).hint(format!("The last one is {pages}.")));
    }
    if pages > 1 {
        (answer[ARGUMENT], answer["pages"]) = (page.into(), pages.into());
    }
    if page < pages {
        let more = format!("This is page {page} of {pages}. For more, repeat the call with `page`: {}.", page + 1);
        match answer["warnings"].as_array_mut() {
            Some(warnings) => warnings.push(more.into()),
            None => answer["warnings"] = json!([more]),
        }
    }
    Ok(answer)
}

/// Returns how many parts there are. What fits on one page is on every page.
fn keep_part(field: &mut Value, page: usize) -> usize {
    let mut parts = match field {
        Value::String(text) => split_text(text),
        Value::Array(items) => split_list(items),
        _ => Vec::new(),
    };
    let count = parts.len().max(1);
    if count > 1 {
        let nothing = if field.is_string() { json!("") } else { json!([]) };
        *field = parts.get_mut(page - 1).map_or(nothing, Value::take);
    }
    count
}

/// At the ends of lines, where it can.
fn split_text(mut text: &str) -> Vec<Value> {
    let mut parts = Vec::new();
    while text.len() > PAGE_BYTES {
        let most = text.floor_char_boundary(PAGE_BYTES);
        let (part, rest) = text.split_at(text[..most].rfind('\n').map_or(most, |end| end + 1));
        parts.push(part.into());
        text = rest;
    }
    parts.push(text.into());
    parts
}

fn split_list(items: &[Value]) -> Vec<Value> {
    let (mut parts, mut start, mut bytes) = (Vec::new(), 0, 0);
    for (at, item) in items.iter().enumerate() {
        let size = item.to_string().len() + 1;
        if bytes + size > PAGE_BYTES && at > start {
            parts.push(items[start..at].into());
            (start, bytes) = (at, 0);
        }
        bytes += size;
    }
    parts.push(items[start..].into());
    parts
}
