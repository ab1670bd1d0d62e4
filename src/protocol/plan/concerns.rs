//! A writer's concerns. A line that fits none is a fault, so that nothing a role raised can be passed over.

use strum::IntoEnumIterator;

use super::{Concern, ConcernKind};
use crate::{
    base::text,
    parse::{Fault, Line, split_label, words},
    protocol::lists::{MAX_ITEMS, is_item, is_structure, keyword, says_none},
};

const MAX_TEXT: usize = 600;

/// Adds a line to a text that has not yet been cut short.
fn continue_text(text: &mut String, more: &str) {
    if !(text.len() > MAX_TEXT && text.ends_with('…')) {
        *text = text::one_line(&format!("{text} {more}"), MAX_TEXT);
    }
}

pub fn read(lines: &[Line<'_>], faults: &mut Vec<Fault>) -> Vec<Concern> {
    let is_structure = is_structure(lines);
    let mut concerns: Vec<Concern> = Vec::new();
    let mut said_none = false;
    for line in lines {
        let (name, value) = split_label(line.text);
        let is_named = |word: &str| words(name).map(str::to_lowercase).eq([word]);
        // `- kind: note` is also taken at its word, as in `- kind: scope` with the note after it.
        let spelled = value.filter(|_| is_named("kind")).and_then(|value| {
            words(value).next().map(|word| (word, value[value.find(word).unwrap_or(0) + word.len()..].trim()))
        });
        let only_word = words(name).next().filter(|_| words(name).count() == 1);
        let (word, note) = spelled.unwrap_or((only_word.unwrap_or_default(), value.unwrap_or_default()));
        let is_full = concerns.len() >= MAX_ITEMS;
        match (keyword::<ConcernKind>(word).filter(|_| value.is_some() && is_structure(line)), concerns.last_mut()) {
            (Some(_), _) if is_full => {
                faults.push(Fault::at(line.number, format!("a report may have at most {MAX_ITEMS} concerns")))
            }
            (Some(_), _) if says_none(note) && !note.is_empty() && words(note).count() == 1 => {}
            (Some(kind), _) => concerns.push(Concern { kind, note: text::one_line(note, MAX_TEXT) }),
            (None, Some(last)) if !is_item(line) || line.is_indented() || is_named("note") => {
                continue_text(&mut last.note, value.filter(|_| is_named("note")).unwrap_or(line.text));
            }
            _ if says_none(line.text) => said_none = true,
            _ if said_none && !is_item(line) => {}
            _ => {
                let kinds = text::list(ConcernKind::iter());
                let message = format!("expected `none`, or an item `- KIND: note`, where KIND is one of {kinds}");
                faults.push(Fault::at(line.number, message));
            }
        }
    }
    concerns
}
