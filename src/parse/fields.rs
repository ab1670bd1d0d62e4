//! The fields of a report: a heading with its text, or a `Label: value` line.

use std::{fmt::Display, ops::Range};

use super::{
    Fault,
    lines::{Kind, Line, lines},
};
use crate::base::text;

/// A field's name, then its other spellings.
pub type Label = &'static [&'static str];

/// A report, and where each of its fields begins.
pub struct Document<'a> {
    lines: Vec<Line<'a>>,
    starts: Vec<FieldStart<'a>>,
}

/// A line that begins a field, or is some other heading.
struct FieldStart<'a> {
    index: usize,
    /// 1 to 6 for a heading, and `LABEL_LINE` otherwise.
    level: usize,
    label: Option<Label>,
    /// What follows the label on its line.
    value: &'a str,
    /// The field stands nowhere else.
    is_unique: bool,
}

const LABEL_LINE: usize = 7;
const EMPHASIS: [char; 3] = ['*', '_', '`'];

impl<'a> Document<'a> {
    pub fn parse(text: &'a str, labels: &[Label]) -> Self {
        let mut lines = lines(text);
        let mut starts = Vec::new();
        for index in 0..lines.len() {
            let Line { text, kind: Kind::Prose, .. } = lines[index] else { continue };
            let hashes = text.len() - text.trim_start_matches('#').len();
            let underline = lines.get(index + 1).filter(|next| next.kind == Kind::Prose && is_rule(next.text));
            let (name, value) = split_label(if hashes > 0 { text.trim_matches('#') } else { text });
            let label = named(name, labels);
            let level = match (hashes, underline) {
                (1..=6, _) if label.is_some() || text[hashes..].starts_with(char::is_whitespace) => hashes,
                (_, Some(underline)) if label.is_some() && value.is_none() => {
                    1 + usize::from(underline.text.starts_with('-'))
                }
                // A bare word is a label only where it is set off as one.
                _ if label.is_some() && (value.is_some() || without_bullet(text).starts_with("**")) => LABEL_LINE,
                _ => continue,
            };
            starts.push(FieldStart { index, level, label, value: value.unwrap_or_default(), is_unique: false });
        }
        for label in labels {
            if let [only] = &mut starts.iter_mut().filter(|start| start.label == Some(label)).collect::<Vec<_>>()[..] {
                only.is_unique = true;
            }
        }
        for line in &mut lines {
            if line.kind == Kind::Prose && is_rule(line.text) {
                line.kind = Kind::Markup;
            }
        }
        Self { lines, starts }
    }

    /// Each place where the field stands, with the lines that belong to it. A heading keeps its
    /// subheadings, and a line such as `Tests: pass` whose field also stands elsewhere.
    fn places(&self, label: Label) -> impl Iterator<Item = (&FieldStart<'a>, Range<usize>)> {
        self.starts.iter().enumerate().filter(move |(_, start)| start.label == Some(label)).map(|(at, start)| {
            let ends = |next: &&FieldStart<'_>| {
                next.level <= start.level || next.label.is_some() && (next.level < LABEL_LINE || next.is_unique)
            };
            let end = self.starts[at + 1..].iter().find(ends).map_or(self.lines.len(), |next| next.index);
            (start, start.index + 1..end)
        })
    }

    /// The filled-in lines of one place.
    fn values(&self, start: &FieldStart<'a>, range: Range<usize>) -> impl Iterator<Item = Line<'a>> {
        let first = Line { text: start.value, ..self.lines[start.index] };
        [first].into_iter().chain(self.lines[range].iter().copied()).filter(is_filled)
    }

    /// The lines of a field, code included.
    pub fn filled(&self, label: Label) -> Vec<Line<'a>> {
        self.places(label).flat_map(|(start, range)| self.values(start, range)).collect()
    }

    pub fn lines(&self) -> &[Line<'a>] {
        &self.lines
    }

    pub fn line_of(&self, label: Label) -> Option<usize> {
        self.places(label).next().map(|(start, _)| self.lines[start.index].number)
    }

    /// The lines of a field that are not code.
    pub fn prose(&self, label: Label) -> impl Iterator<Item = (usize, &'a str)> {
        self.filled(label).into_iter().filter(|line| line.kind == Kind::Prose).map(|line| (line.number, line.text))
    }

    pub fn all_prose(&self) -> impl Iterator<Item = (usize, &'a str)> {
        let prose = self.lines.iter().filter(|line| line.kind == Kind::Prose && !line.text.starts_with('>'));
        prose.map(|line| (line.number, line.text))
    }

    /// The lines before the first field, and those under headings that name none.
    pub fn prose_outside_fields(&self) -> impl Iterator<Item = &'a str> {
        let lines = self.lines.iter().enumerate().filter(|(_, line)| line.kind == Kind::Prose && is_filled(line));
        lines.filter_map(|(index, line)| {
            let above = self.starts[..self.starts.partition_point(|start| start.index <= index)].last();
            above.is_none_or(|start| start.label.is_none() && start.index < index).then_some(line.text)
        })
    }

    pub fn require_content(&self) -> Result<(), Fault> {
        let starts_field = |index| self.starts.binary_search_by_key(&index, |start| start.index).is_ok();
        let has_text = self.lines.iter().enumerate().any(|(index, line)| is_filled(line) && !starts_field(index));
        let has_placeholder = self.lines.iter().any(|line| is_placeholder(line.text));
        if has_text || !has_placeholder && self.lines.iter().any(is_filled) {
            return Ok(());
        }
        Err(Fault::new("the report is empty, or only the unfilled template"))
    }

    pub fn require(&self, label: Label) -> Result<(), Fault> {
        if !self.filled(label).is_empty() {
            return Ok(());
        }
        let (name, line) = (label[0], self.line_of(label));
        let message = match line {
            Some(_) => format!("`{name}` is empty or still a placeholder; fill it in"),
            None => {
                format!("`{name}` is missing; add a `## {name}` section or a `{name}: …` line, outside code fences")
            }
        };
        Err(Fault { line, message })
    }

    /// Each place's first value, and every later line that is nothing but an option or takes one back.
    fn candidates<T: Copy + Display>(&self, label: Label, options: &[T]) -> Vec<(Line<'a>, Option<T>)> {
        let mut found = Vec::new();
        for (start, range) in self.places(label) {
            // A label line inside the section answers for itself.
            let inner = self.starts.get(self.starts.partition_point(|next| next.index < range.start));
            let inner = inner.filter(|next| next.label == Some(label) && range.contains(&next.index));
            let end = inner.map_or(range.end, |next| next.index);
            let mut values = self.values(start, range.start..end).filter(|line| line.kind == Kind::Prose);
            let Some(first) = values.next() else { continue };
            let first_answer = answer(first.text, options);
            if first_answer.is_some() || inner.is_none() {
                found.push((first, first_answer));
            }
            for line in values {
                let lone = if words(line.text).count() == 1 { answer(line.text, options) } else { None };
                if lone.is_some() || is_retraction(line.text, options) {
                    found.push((line, lone));
                }
            }
        }
        found
    }

    /// Every clear answer that the field is given.
    pub fn answers<T: Copy + Display>(&self, label: Label, options: &[T]) -> impl Iterator<Item = (usize, T)> {
        self.candidates(label, options).into_iter().filter_map(|(line, answer)| Some((line.number, answer?)))
    }

    /// The one option that the field names.
    pub fn choice<T: Copy + Display + PartialEq>(&self, label: Label, options: &[T]) -> Result<T, Vec<Fault>> {
        let name = label[0];
        let expected = format!("expected `{name}:` and exactly one of {}, with no condition", text::list(options));
        let mut chosen: Option<(usize, T)> = None;
        let mut faults = Vec::new();
        for (line, answer) in self.candidates(label, options) {
            let Some(answer) = answer else {
                faults.push(Fault::at(line.number, format!("{expected}; found `{}`", text::one_line(line.text, 60))));
                continue;
            };
            let (first_line, first) = *chosen.get_or_insert((line.number, answer));
            if answer != first {
                let message = format!("`{name}` is {answer} here, but {first} on line {first_line}; keep one");
                faults.push(Fault::at(line.number, message));
            }
        }
        match chosen {
            _ if !faults.is_empty() => Err(faults),
            Some((_, answer)) => Ok(answer),
            None => {
                let line = self.line_of(label);
                Err(vec![Fault { line, message: format!("`{name}` has no value outside code fences; {expected}") }])
            }
        }
    }
}

fn is_rule(line: &str) -> bool {
    line.len() >= 3 && ['-', '=', '*'].into_iter().any(|symbol| line.chars().all(|c| c == symbol))
}

pub fn without_bullet(line: &str) -> &str {
    let line = line.trim_start();
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if numbered.len() < line.len() {
        numbered.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+', '•'])
    };
    rest.filter(|rest| rest.starts_with(char::is_whitespace)).map_or(line, str::trim_start)
}

/// `- **Label:** value` gives `Label` and `value`.
pub fn split_label(line: &str) -> (&str, Option<&str>) {
    let line = without_bullet(line);
    match line.split_once([':', '：']) {
        Some((name, value)) => {
            let closing = name.trim_end_matches(EMPHASIS).len() == name.len() && name.starts_with(EMPHASIS);
            (name, Some(if closing { value.trim_start_matches(EMPHASIS) } else { value }.trim()))
        }
        None => (line, None),
    }
}

/// The value of a `Label: value` line that has this label.
pub fn labelled(line: &str, label: Label) -> Option<&str> {
    let (name, value) = split_label(line);
    named(name, &[label]).and(value)
}

/// The label that `name` spells, alone or as in `Commands / Tests`.
fn named(name: &str, labels: &[Label]) -> Option<Label> {
    const MAX_BYTES: usize = 60;
    if name.len() > MAX_BYTES || name.starts_with('>') {
        return None;
    }
    let name = name.to_lowercase().replace("(s)", "s").replace(" and ", "/");
    let spells = |part: &str, spelling: &str| {
        let mut words = part.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        spelling.split(' ').all(|wanted| words.next().is_some_and(|word| word.eq_ignore_ascii_case(wanted)))
            && words.next().is_none()
    };
    let is_spelled = |label: &Label| name.split(['/', '&']).all(|part| label.iter().any(|one| spells(part, one)));
    labels.iter().copied().find(is_spelled)
}

pub fn is_placeholder(line: &str) -> bool {
    let line = without_bullet(line).trim_matches(EMPHASIS).trim();
    let is_bracketed = |open: &str, close: &str| {
        let inner = line.strip_prefix(open).and_then(|line| line.strip_suffix(close));
        inner.is_some_and(|inner| !inner.contains(close) && !inner.contains("://"))
    };
    is_bracketed("<", ">")
        || is_bracketed("{{", "}}")
        || ["todo", "tbd", "...", "…"].iter().any(|word| line.eq_ignore_ascii_case(word))
}

fn is_filled(line: &Line<'_>) -> bool {
    line.kind != Kind::Markup
        && line.text.contains(|c: char| !c.is_whitespace() && !EMPHASIS.contains(&c))
        && !is_placeholder(line.text)
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .map(|word| word.trim_matches('_'))
        .filter(|word| !word.is_empty())
}

fn is_retraction<T: Display>(line: &str, options: &[T]) -> bool {
    let said: Vec<_> = words(without_bullet(line)).take(2).map(str::to_lowercase).collect();
    match said.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["only" | "but", "once" | "if" | "after" | "when" | "only"] | ["unless" | "provided", _] => true,
        ["actually" | "rather" | "instead" | "correction", word] => {
            options.iter().any(|option| option.to_string().eq_ignore_ascii_case(word))
        }
        _ => false,
    }
}

/// The option that `line` begins with. A reason may follow it; a condition or an alternative may not.
pub fn answer<T: Copy + Display>(line: &str, options: &[T]) -> Option<T> {
    const HEDGES: [&str; 15] = [
        "or", "but", "if", "once", "after", "when", "unless", "until", "only", "not", "no", "pending", "provided",
        "assuming", "subject",
    ];
    let option = |word: &str| options.iter().copied().find(|option| option.to_string().eq_ignore_ascii_case(word));
    let line = without_bullet(line);
    let first = words(line).next()?;
    let (before, rest) = line.split_once(first)?;
    let rest = rest.trim_start_matches(|c| EMPHASIS.contains(&c) || "\"'”’".contains(c));
    let is_set_off = match rest.trim_start().chars().next() {
        None | Some('.' | '!' | ',' | ';' | ':' | '(' | '—' | '–' | '。' | '，') => true,
        Some('-') => rest.starts_with(' '),
        Some(_) => words(rest).next().is_none() && !rest.contains('?'),
    };
    // After a full stop or a dash comes a reason, such as "no faults found".
    let runs_on = !rest.trim_start().starts_with(['.', '!', '—', '–', '-', '。']);
    let is_hedged = words(rest).next().is_some_and(|word| {
        let is_hedge = HEDGES.iter().any(|hedge| hedge.eq_ignore_ascii_case(word));
        let is_reason = word.eq_ignore_ascii_case("no") && words(rest).nth(1).is_some()
            || !runs_on && word.eq_ignore_ascii_case("only");
        is_hedge && !is_reason || runs_on && option(word).is_some()
    });
    let is_quoted_or_struck = before.contains(['~', '[', '>', '❌']);
    if is_set_off && !is_hedged && !is_quoted_or_struck { option(first) } else { None }
}
