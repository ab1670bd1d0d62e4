//! What a task's own words say that it depends on.

use super::markdown::{heading, split_id};
use crate::parse::{Kind, Line, without_bullet};

/// The word before an id. The one that is most surely a task comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub enum Noun {
    #[default]
    Task,
    Step,
    Phase,
}

impl Noun {
    fn read(word: &str) -> Option<Self> {
        match word.to_lowercase().trim_end_matches('s') {
            "task" | "subtask" | "任务" => Some(Self::Task),
            "step" | "步骤" => Some(Self::Step),
            "phase" | "阶段" => Some(Self::Phase),
            _ => None,
        }
    }
}

/// `Task 3`, `T003`, `Phase 2` or `Tasks 1-3`.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Reference<'a> {
    pub noun: Option<Noun>,
    pub first: &'a str,
    pub last: Option<&'a str>,
}

/// One `Depends on`, and its line.
pub struct Statement<'a> {
    pub line: usize,
    /// Empty for `none`. None where the words cannot be read as a list of tasks.
    pub references: Option<Vec<Reference<'a>>>,
}

/// These speak of tasks, with or without a colon.
const PHRASES: [&str; 4] = ["depends on", "depends upon", "dependent on", "blocked by"];
/// These need a colon, and may list packages or tools instead.
#[rustfmt::skip]
const LABELS: [&str; 12] = [
    "dependencies", "dependency", "depends", "depends_on", "depends-on", "deps", "prerequisites", "prerequisite",
    "requires", "needs", "依赖", "前置任务",
];
const EMPHASIS: [char; 3] = ['*', '_', '`'];

/// The statements among a task's lines, the first of which has its title.
pub fn statements<'a>(lines: &[Line<'a>]) -> Vec<Statement<'a>> {
    let mut found = Vec::new();
    for (at, line) in lines.iter().enumerate().filter(|(_, line)| line.kind == Kind::Prose) {
        let Some((value, is_about_tasks)) = after_label(line, at == 0) else { continue };
        let references = if value.is_empty() { listed_below(line, &lines[at + 1..]) } else { references(value) };
        if references.is_some() || is_about_tasks {
            found.push(Statement { line: line.number, references });
        }
    }
    found
}

/// What follows a label, and whether that label can only mean tasks.
fn after_label<'a>(line: &Line<'a>, is_title: bool) -> Option<(&'a str, bool)> {
    let text = heading(line).map_or(without_bullet(line.text), |(_, text)| text);
    // Both have the same length, so that an index into one is an index into the other.
    let lower = text.to_ascii_lowercase();
    if !["depend", "deps", "blocked", "requi", "needs", "依赖", "前置"].iter().any(|part| lower.contains(part)) {
        return None;
    }
    for label in PHRASES.iter().chain(&LABELS) {
        let Some((start, end)) = find(&lower, label) else { continue };
        let before = lower[..start].trim_end_matches(|c: char| c.is_whitespace() || EMPHASIS.contains(&c));
        let after = text[end..].trim_start_matches(EMPHASIS).trim_start();
        let value = after.strip_prefix([':', '：', '|']);
        let is_phrase = PHRASES.contains(label);
        let begins_clause = !before.ends_with(char::is_alphanumeric)
            || matches!(
                Vec::from_iter(before.split_whitespace().rev().take(2))[..],
                ["task" | "step" | "phase", "this"]
            );
        let is_label = value.is_some() || before.is_empty() && after.is_empty();
        let is_aside = before.ends_with('(') && matches!(*label, "requires" | "needs" | "depends");
        if begins_clause && (is_phrase || is_label) || is_title && (is_phrase || is_aside) {
            let value = value.unwrap_or(after).trim_matches(|c: char| c.is_whitespace() || EMPHASIS.contains(&c));
            return Some((value, is_phrase && is_label));
        }
    }
    None
}

/// Where `label` first stands, with any blanks between its words.
fn find(text: &str, label: &str) -> Option<(usize, usize)> {
    let (first, second) = label.split_once(' ').unwrap_or((label, ""));
    text.match_indices(first).find_map(|(start, _)| {
        let rest = text[start + first.len()..].trim_start().strip_prefix(second)?;
        (second.is_empty() || !rest.starts_with(char::is_alphabetic)).then_some((start, text.len() - rest.len()))
    })
}

/// The list under a label that stands alone, or the line under a heading.
fn listed_below<'a>(label: &Line<'a>, below: &[Line<'a>]) -> Option<Vec<Reference<'a>>> {
    let items = label.list_among(below);
    if items.is_empty() {
        let next = below.iter().find(|line| !line.text.is_empty())?;
        return references(next.text).filter(|_| heading(next).is_none() && !next.is_list_item());
    }
    let lists: Vec<_> = items.iter().filter_map(|item| references(without_bullet(item.text))).collect();
    let is_vague = items.iter().any(|item| tokens(item.text).iter().any(|word| is_sweeping(word)));
    (!lists.is_empty() && !is_vague).then(|| lists.concat())
}

/// The tasks that a value such as `Task 1 (the schema), Tasks 3-5` names.
pub fn references(value: &str) -> Option<Vec<Reference<'_>>> {
    let tokens = tokens(value);
    let lower = tokens.iter().take(2).map(|word| word.to_lowercase()).collect::<Vec<_>>();
    let says_none = match lower.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["none" | "nothing", "but" | "except" | "beyond" | "besides" | "other"] => return None,
        ["none" | "nothing" | "n/a" | "无", ..] | ["no", "dependencies"] | ["-"] => true,
        _ => value == "[]",
    };
    if says_none {
        return Some(Vec::new());
    }
    let mut found: Vec<Reference<'_>> = Vec::new();
    // The noun that the next id takes, and whether an id may stand here without one of its own.
    let (mut noun, mut expects_id) = (None, true);
    let mut rest = &tokens[..];
    while let [word, after @ ..] = rest {
        rest = after;
        if ends_list(word) {
            break;
        } else if is_sweeping(word) && !after.iter().take(3).any(|next| is_id(next)) {
            return None;
        } else if let Some(named) = Noun::read(word) {
            (noun, expects_id) = (Some(named), true);
        } else if is_separator(word) {
            expects_id = !found.is_empty() || expects_id;
        } else if is_id(word) && (expects_id || word.starts_with('T')) {
            let mut reference = Reference { noun, first: word, last: None };
            if let Some((last, after)) = range_end(rest) {
                (reference.last, rest) = (Some(last), after);
            }
            // "2 replicas" is no task.
            let is_count = noun.is_none()
                && word.bytes().all(|byte| byte.is_ascii_digit())
                && rest.first().is_some_and(|next| next.starts_with(char::is_alphabetic) && !is_separator(next));
            if !is_count {
                found.push(reference);
            }
            expects_id = false;
        } else {
            expects_id = false;
        }
    }
    (!found.is_empty()).then_some(found)
}

/// The id in `- 5` or `through Task 5`, and the tokens after it.
fn range_end<'a, 't>(tokens: &'t [&'a str]) -> Option<(&'a str, &'t [&'a str])> {
    match tokens {
        [dash, last, after @ ..] if is_range(dash) && is_id(last) => Some((last, after)),
        [dash, noun, last, after @ ..] if is_range(dash) && Noun::read(noun).is_some() && is_id(last) => {
            Some((last, after))
        }
        _ => None,
    }
}

/// Words, ids and marks up to the end of the sentence or of the brackets. Remarks in brackets are left out.
fn tokens(value: &str) -> Vec<&str> {
    let (mut tokens, mut depth, mut rest) = (Vec::new(), 0, value);
    while let Some(first) = rest.chars().next() {
        let word_length = |text: &str| text.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(text.len());
        let length = match split_id(rest) {
            Some((id, after)) if word_length(after) == 0 => id.len(),
            _ if rest.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("n/a")) => 3,
            _ if rest.starts_with("..") => rest.len() - rest.trim_start_matches('.').len(),
            _ if first.is_ascii_alphanumeric() => word_length(rest),
            _ => ["任务", "步骤", "阶段"]
                .iter()
                .find(|noun| rest.starts_with(**noun))
                .map_or(first.len_utf8(), |it| it.len()),
        };
        let (token, after) = rest.split_at(length);
        rest = after;
        match token {
            "(" | "（" => depth += 1,
            ")" | "）" | "|" | "。" if depth == 0 => break,
            "." if depth == 0 && !rest.starts_with(char::is_alphanumeric) => break,
            ")" | "）" => depth -= 1,
            _ if depth > 0 || first.is_whitespace() || "*_`#[]\"'".contains(first) => {}
            _ => tokens.push(token),
        }
    }
    tokens
}

fn is_id(word: &str) -> bool {
    split_id(word).is_some_and(|(_, rest)| rest.is_empty())
}

fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|one| one.eq_ignore_ascii_case(word))
}

fn is_separator(word: &str) -> bool {
    is_one_of(word, &[",", ";", "and", "or", "&", "+", "/", "，", "、", "和"])
}

fn is_range(word: &str) -> bool {
    is_one_of(word, &["-", "–", "—", "~", "..", "...", "…", "to", "through", "thru"])
}

/// What follows these words is no longer what the task needs.
fn ends_list(word: &str) -> bool {
    is_one_of(word, &["not", "parallel", "independent", "blocks", "unblocks", "enables", "before", "alongside"])
}

/// "All earlier tasks" is what a task that says nothing needs.
fn is_sweeping(word: &str) -> bool {
    is_one_of(word, &["all", "every", "everything", "previous", "prior", "preceding", "earlier", "above"])
}
