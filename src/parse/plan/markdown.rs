//! The headings, checkboxes and ids of a plan's Markdown.

use std::ops::Range;

use crate::parse::{Kind, Line, without_bullet, words};

/// A plan's lines, and the headings and checkboxes among them. `at` is always an index into `lines`.
pub struct Markdown<'l, 'a> {
    pub lines: &'l [Line<'a>],
    pub headings: Vec<Heading<'a>>,
    pub boxes: Vec<Checkbox<'a>>,
}

/// A heading, and the section that it opens.
pub struct Heading<'a> {
    pub at: usize,
    /// The index of the first line after its section.
    pub end: usize,
    pub level: usize,
    pub text: &'a str,
    parent: Option<usize>,
}

/// A list item that begins with a box.
#[derive(Clone, Copy)]
pub struct Checkbox<'a> {
    pub at: usize,
    pub indent: usize,
    /// Only `[x]` and `[X]` mean done. `[-]` and `[~]` mean begun.
    pub ticked: bool,
    pub text: &'a str,
}

impl<'l, 'a> Markdown<'l, 'a> {
    pub fn of(lines: &'l [Line<'a>]) -> Self {
        let (mut headings, mut boxes) = (Vec::<Heading<'a>>::new(), Vec::new());
        let mut open: Vec<usize> = Vec::new();
        for (at, line) in lines.iter().enumerate() {
            boxes.extend(Checkbox::read(line, at));
            let Some((level, text)) = heading(line) else { continue };
            while let Some(closed) = open.pop_if(|above| headings[*above].level >= level) {
                headings[closed].end = at;
            }
            headings.push(Heading { at, end: lines.len(), level, text, parent: open.last().copied() });
            open.push(headings.len() - 1);
        }
        Self { lines, headings, boxes }
    }

    /// The headings above a line, nearest first.
    pub fn above(&self, at: usize) -> impl Iterator<Item = &Heading<'a>> {
        let before = self.headings.partition_point(|heading| heading.at < at).checked_sub(1);
        let chain = std::iter::successors(before, |index| self.headings[*index].parent);
        chain.map(|index| &self.headings[index]).filter(move |heading| at < heading.end)
    }

    pub fn boxes_in(&self, range: Range<usize>) -> &[Checkbox<'a>] {
        let from = |at| self.boxes.partition_point(|checkbox| checkbox.at < at);
        &self.boxes[from(range.start)..from(range.end)]
    }

    /// Whether there are boxes, and all are ticked.
    pub fn is_all_ticked(&self, range: Range<usize>) -> bool {
        let boxes = self.boxes_in(range);
        !boxes.is_empty() && boxes.iter().all(|checkbox| checkbox.ticked)
    }

    /// The heading that names the whole plan.
    pub fn is_title(&self, heading: &Heading<'_>) -> bool {
        heading.level == 1 && heading.at == self.headings[0].at && heading.end == self.lines.len()
    }
}

impl Heading<'_> {
    pub fn section(&self) -> Range<usize> {
        self.at..self.end
    }
}

impl<'a> Checkbox<'a> {
    pub fn read(line: &Line<'a>, at: usize) -> Option<Self> {
        if line.kind != Kind::Prose {
            return None;
        }
        let item =
            line.text.strip_prefix(['-', '*', '+']).or(line.is_list_item().then(|| without_bullet(line.text)))?;
        let (ticked, text) = split_box(item.trim_start())?;
        Some(Self { at, indent: line.indent(), ticked, text })
    }
}

/// Whether the box that begins `text` is ticked, and what follows it. `[P]`, `[1]` and links are no boxes.
pub fn split_box(text: &str) -> Option<(bool, &str)> {
    let (mark, rest) = text.strip_prefix('[')?.split_once(']')?;
    let mark = mark.trim().trim_end_matches('\u{fe0f}');
    let ticked = mark.eq_ignore_ascii_case("x");
    let is_mark = ticked || mark.chars().count() <= 1 && !mark.contains(char::is_alphanumeric);
    (is_mark && !rest.starts_with('(')).then(|| (ticked, rest.trim_start()))
}

/// Its level and its text.
pub fn heading<'a>(line: &Line<'a>) -> Option<(usize, &'a str)> {
    let text = line.text.trim_start_matches('#');
    let level = line.text.len() - text.len();
    let is_heading = line.kind == Kind::Prose && (1..=6).contains(&level) && text.starts_with(char::is_whitespace);
    let unclosed = text.trim_end_matches('#').strip_suffix(char::is_whitespace);
    is_heading.then(|| (level, unclosed.unwrap_or(text).trim()))
}

/// Without the emphasis, the emoji or the box that stands before its first word.
pub fn undecorated(text: &str) -> &str {
    let text = split_box(text).map_or(text, |(_, rest)| rest);
    text.trim_start_matches(|c: char| !c.is_alphanumeric() && !"~\"'“‘".contains(c))
}

/// Splits off an id like `4`, `4A`, `1.1`, `B2` or `API-3`.
pub fn split_id(text: &str) -> Option<(&str, &str)> {
    const MAX_PREFIX: usize = 20;
    let bytes = text.as_bytes();
    let digits = |from: usize| bytes[from.min(bytes.len())..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    // `T1-3` is a range, and `US1-003` an id.
    let may_have_digits = bytes.get(1).is_some_and(u8::is_ascii_uppercase);
    let is_in_prefix =
        |byte: &&u8| byte.is_ascii_uppercase() || **byte == b'-' || may_have_digits && byte.is_ascii_digit();
    let capitals = bytes.iter().take(MAX_PREFIX).take_while(is_in_prefix).count();
    let dash = bytes[..capitals].iter().rposition(|byte| *byte == b'-').filter(|_| bytes[0].is_ascii_uppercase());
    let mut end = dash.map_or(usize::from(bytes.first()?.is_ascii_alphabetic()), |dash| dash + 1);
    if digits(end) == 0 {
        return None;
    }
    end += digits(end);
    while bytes.get(end) == Some(&b'.') && digits(end + 1) > 0 {
        end += 1 + digits(end + 1);
    }
    Some(text.split_at(end + usize::from(bytes.get(end).is_some_and(u8::is_ascii_alphabetic))))
}

/// The letters before an id's number.
pub fn prefix(id: &str) -> &str {
    id.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default()
}

/// `2.1` and `2a` are parts of `2`, and `21` is not.
pub fn is_part_of(part: &str, whole: &str) -> bool {
    part.strip_prefix(whole).is_some_and(|rest| rest.starts_with(|c: char| c == '.' || c.is_ascii_alphabetic()))
}

/// What follows `word`, if `text` begins with it in any case.
pub fn after_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(word.len())?;
    (start.eq_ignore_ascii_case(word) && !rest.starts_with(char::is_alphabetic)).then(|| rest.trim_start())
}

/// What is left of a line after its id, as a title. None if the id runs on, as in `99.9%` or `V2's`.
pub fn title_after_id(rest: &str) -> Option<&str> {
    let is_mark = |c| "*`].):：、".contains(c);
    let is_set_off = rest.is_empty() || rest.starts_with(|c: char| c.is_whitespace() || is_mark(c) || "–—".contains(c));
    let title = rest.trim_start_matches(is_mark).trim_start();
    is_set_off.then(|| title.trim_start_matches([':', '：', '-', '–', '—']).trim_start())
}

/// Whether `text` has one of these words. Languages without spaces are searched as they are.
pub fn has_word(text: &str, wanted: &[&str]) -> bool {
    words(text)
        .any(|word| wanted.iter().any(|one| one.eq_ignore_ascii_case(word) || !one.is_ascii() && word.contains(one)))
}
