//! Our one entry in a TOML file: the table `[mcp_servers.delta]`.

use toml_edit::{DocumentMut, Item};

use super::{Fault, OUR_NAME, taken};
use crate::parse::data::line_at;

const SERVERS: &str = "mcp_servers";
const SERVER: &str = "delta";

pub fn add(text: &str, ours: &str) -> Result<String, Fault> {
    let mut document = parse(text)?;
    match document.get(SERVERS).and_then(|servers| servers.get(SERVER)) {
        Some(server) if is_ours(server) => return with_missing_variables(text, document, ours),
        Some(_) => return Err(taken(&format!("{SERVERS}.{SERVER}"))),
        None => {}
    }
    match document.get_mut(SERVERS) {
        // TOML lets no header extend an inline table.
        Some(servers) if servers.is_inline_table() => {
            let server = parse(ours)?[SERVERS][SERVER].clone().into_value();
            servers[SERVER] = server.map_or(Item::None, Item::Value);
            Ok(document.to_string())
        }
        Some(servers) if !servers.is_table() => Err(Fault::new(format!("`{SERVERS}` must be a table"))),
        _ if text.trim().is_empty() => Ok(ours.into()),
        _ => Ok(format!("{text}\n{ours}")),
    }
}

/// An earlier release named no variables for the host to pass on.
fn with_missing_variables(text: &str, mut document: DocumentMut, ours: &str) -> Result<String, Fault> {
    const KEY: &str = "env_vars";
    let Some(server) = document[SERVERS][SERVER].as_table_like_mut().filter(|server| !server.contains_key(KEY)) else {
        return Ok(text.into());
    };
    server.insert(KEY, parse(ours)?[SERVERS][SERVER][KEY].clone());
    Ok(document.to_string())
}

pub fn remove(text: &str, ours: &str) -> Result<String, Fault> {
    let mut document = parse(text)?;
    let Some(servers) = document.get_mut(SERVERS).and_then(Item::as_table_like_mut) else { return Ok(text.into()) };
    if !servers.get(SERVER).is_some_and(is_ours) {
        return Ok(text.into());
    }
    // The parser takes a comment above our header for ours, so what `add` appended is cut off as text.
    if let Some(before) = text.strip_suffix(ours) {
        return Ok(before.strip_suffix('\n').unwrap_or(before).into());
    }
    let removed = servers.remove(SERVER);
    let above = removed.as_ref().and_then(|server| server.as_table()?.decor().prefix()?.as_str());
    Ok(format!("{document}{}", above.filter(|above| above.contains('#')).unwrap_or_default()))
}

fn is_ours(server: &Item) -> bool {
    ["command", "args"].iter().filter_map(|key| server.get(key)).any(|value| value.to_string().contains(OUR_NAME))
}

fn parse(text: &str) -> Result<DocumentMut, Fault> {
    text.parse().map_err(|error: toml_edit::TomlError| Fault {
        line: error.span().map(|span| line_at(text, span.start)),
        message: error.message().trim().replace('\n', "; "),
    })
}
