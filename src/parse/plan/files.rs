//! The files that a task lists.

use super::{formats::Format, markdown::heading, outline::TaskSection};
use crate::parse::{Kind, Line, split_label, without_bullet, words};

/// A label that has only these words, one of them `file`, lists files.
#[rustfmt::skip]
const LABEL_WORDS: [&str; 27] = [
    "file", "files", "s", "文件", "to", "and", "or", "new", "key", "target", "affected", "involved", "test", "create",
    "created", "modify", "modified", "change", "changed", "edit", "update", "touch", "touched", "delete", "add",
    "likely", "涉及文件",
];
const VERBS: [&str; 7] = ["create", "modify", "edit", "update", "delete", "remove", "test"];

/// Those that its format lists, and those under a label such as `Files:` or `Modify:`.
/// Where a task is one sentence, or a numbered heading, they are in its title.
pub fn of(task: &TaskSection, lines: &[Line<'_>], format: Format) -> Vec<String> {
    let mut files = Vec::from_iter(task.start.files.iter().map(String::as_str));
    if format != Format::TaskHeadings {
        files.extend(mentioned(&task.start.title));
    }
    for (at, line) in lines.iter().enumerate().filter(|(_, line)| line.kind == Kind::Prose) {
        let (label, value) = split_label(heading(line).map_or(line.text, |(_, text)| text));
        if is_files_label(label) {
            files.extend(paths(value.unwrap_or_default()));
            for item in line.list_among(&lines[at + 1..]) {
                files.extend(paths(without_bullet(item.text)));
            }
        } else if let Some(value) = value
            && VERBS.iter().any(|verb| label.trim_matches('*').eq_ignore_ascii_case(verb))
        {
            files.extend(value.split_whitespace().next().and_then(path));
        }
    }
    let mut seen = std::collections::BTreeSet::new();
    files.into_iter().filter(|file| seen.insert(*file)).map(String::from).collect()
}

pub fn mentioned(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_gap).filter_map(path)
}

fn is_gap(c: char) -> bool {
    c.is_whitespace() || "，、：（）。".contains(c)
}

fn is_files_label(label: &str) -> bool {
    let is_known = |word: &str| LABEL_WORDS.iter().any(|known| known.eq_ignore_ascii_case(word));
    words(label).all(is_known) && (label.to_ascii_lowercase().contains("file") || label.contains("文件"))
}

/// The paths in a list of them, without the remarks in brackets or after a dash.
pub fn paths(text: &str) -> Vec<&str> {
    let (mut found, mut in_remark) = (Vec::new(), false);
    for word in text.split(is_gap).flat_map(|word| word.split_inclusive(',')) {
        if ["-", "--", "–", "—"].contains(&word) && !found.is_empty() && !in_remark {
            break;
        }
        in_remark |= word.starts_with('(') && !found.is_empty();
        if !in_remark {
            found.extend(path(word));
        }
        in_remark &= !word.trim_end_matches([',', ';', '.']).ends_with(')');
    }
    found
}

/// The path that a word spells, without its markup and its line numbers.
fn path(word: &str) -> Option<&str> {
    let quoted = word.split('`').nth(1);
    let bare = || {
        let text = word.split_once("](").map_or(word, |(text, _)| text);
        text.trim_start_matches(['(', '[', '"', '\'', '*'])
            .trim_end_matches([')', ']', '"', '\'', '*', ',', ';', '.', ':'])
    };
    let spelled = quoted.unwrap_or_else(bare);
    let path = spelled.split([':', '#']).next()?.trim_start_matches("./");
    let name = path.rsplit('/').next()?;
    let has_extension = name.rsplit_once('.').is_some_and(|(_, extension)| {
        extension.starts_with(|c: char| c.is_ascii_lowercase()) && extension.chars().all(char::is_alphanumeric)
    });
    let is_build_file = name.starts_with(char::is_uppercase) && name.ends_with("file") && name != "Profile";
    let is_folder = path.contains('/') && (quoted.is_some() || name.is_empty()) && !path.starts_with('/');
    let is_prose = ["e.g", "i.e"].contains(&path)
        || quoted.is_none() && path == name && name.starts_with(char::is_uppercase) && name.ends_with(".js");
    let is_route = path.rfind('/') == Some(0);
    let is_plain =
        !spelled.contains("://") && !path.contains(|c| crate::base::text::is_unsafe(c) || "<>=\"".contains(c));
    ((has_extension || is_build_file || is_folder) && is_plain && !is_prose && !is_route).then_some(path)
}
