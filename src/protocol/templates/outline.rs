//! Which lines of a review stand under which: by heading, by a label on a line of its own, and by indent.

use super::{
    issue::Field,
    title::{Title, says_nothing},
};
use crate::parse::{Kind, Line, is_placeholder, without_bullet};

/// How a line begins. It holds the lines after it that are of a later shape, unless it is a paragraph.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Shape {
    Heading(usize),
    /// `**Critical:**`
    Label,
    /// A paragraph that opens in bold, or with a severity.
    Lead,
    Paragraph,
    /// A list's item or an indented line, by its column.
    Indented(usize),
    /// Code, or the next line of a paragraph.
    Continued,
}

/// A line, with those that stand under it.
pub struct Block<'a> {
    pub line: Line<'a>,
    /// Without the marks of a heading or an item.
    pub text: &'a str,
    pub shape: Shape,
    pub title: Title<'a>,
    pub children: Vec<Block<'a>>,
}

impl<'a> Block<'a> {
    pub fn is_item(&self) -> bool {
        matches!(self.shape, Shape::Indented(_)) && self.text.len() < self.line.text.len()
    }

    pub fn is_heading(&self) -> bool {
        matches!(self.shape, Shape::Heading(_))
    }

    /// Whether it is set off as a thing of its own.
    pub fn stands_out(&self) -> bool {
        self.shape < Shape::Paragraph || self.is_item()
    }

    pub fn says_nothing(&self) -> bool {
        says_nothing(self.text) || is_placeholder(self.text)
    }

    /// Itself and all under it, in order.
    pub fn all(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.children.iter().flat_map(Self::all)).collect()
    }

    fn holds(&self, shape: Shape) -> bool {
        self.shape < shape && self.shape != Shape::Paragraph
    }
}

/// The blocks that stand under no other.
pub fn outline<'a>(lines: &[Line<'a>]) -> Vec<Block<'a>> {
    let (mut top, mut open) = (Vec::new(), Vec::<Block<'a>>::new());
    let mut close_last = |open: &mut Vec<Block<'a>>| {
        let done = open.pop();
        open.last_mut().map_or(&mut top, |parent| &mut parent.children).extend(done);
    };
    for (index, line) in lines.iter().enumerate() {
        if line.kind == Kind::Markup || line.text.is_empty() || line.text.starts_with('>') {
            continue;
        }
        let block = block(*line, lines.get(index + 1), open.last());
        while open.last().is_some_and(|above| !above.holds(block.shape)) {
            close_last(&mut open);
        }
        open.push(block);
    }
    while !open.is_empty() {
        close_last(&mut open);
    }
    top
}

fn block<'a>(line: Line<'a>, next: Option<&Line<'a>>, previous: Option<&Block<'a>>) -> Block<'a> {
    if line.kind == Kind::Code {
        return Block { line, text: line.text, shape: Shape::Continued, title: Title::Plain, children: Vec::new() };
    }
    let follows_on = previous.is_some_and(|it| it.line.number + 1 == line.number && !it.is_heading());
    let level = heading_level(&line, next.filter(|_| !follows_on));
    let text = if level.is_some() { line.text.trim_matches('#').trim() } else { without_bullet(line.text) };
    let title = Title::of(text, level.is_some());
    let is_bold = text.starts_with("**") && Field::of(text).is_none();
    let is_bare_label = is_bold && text.trim_end_matches('*').ends_with(':');
    let shape = match (level, title) {
        (Some(level), _) => Shape::Heading(level),
        _ if text.len() < line.text.len() || column(&line) > 1 => Shape::Indented(column(&line)),
        _ if Field::of(text).is_some() && !matches!(title, Title::Section(_)) && follows_on => Shape::Continued,
        _ if Field::of(text).is_some() && !matches!(title, Title::Section(_)) => Shape::Paragraph,
        (_, Title::Section(_) | Title::Issues | Title::OtherPart) => Shape::Label,
        // Right under another label, it names that one's first issue.
        _ if is_bare_label && previous.is_none_or(|it| it.shape != Shape::Label) => Shape::Label,
        _ if text.starts_with('|') => Shape::Paragraph,
        _ if is_bold || matches!(title, Title::Tagged(..)) => Shape::Lead,
        _ if follows_on => Shape::Continued,
        _ => Shape::Paragraph,
    };
    Block { line, text, shape, title, children: Vec::new() }
}

fn heading_level(line: &Line<'_>, underline: Option<&Line<'_>>) -> Option<usize> {
    let hashes = line.text.len() - line.text.trim_start_matches('#').len();
    if hashes > 0 {
        return (!line.text[hashes..].starts_with(|c: char| c.is_ascii_digit())).then_some(hashes.min(6));
    }
    let is_short = line.text.len() < 60 && without_bullet(line.text) == line.text && !line.text.ends_with('.');
    let underline = underline.filter(|it| it.kind == Kind::Markup && it.number == line.number + 1 && is_short)?;
    ['=', '-'].iter().position(|mark| underline.text.starts_with(*mark)).map(|at| at + 1)
}

/// Deeper indents count as one, which bounds how far blocks nest.
fn column(line: &Line<'_>) -> usize {
    const DEEPEST: usize = 32;
    let indent = line.raw.chars().take_while(|c| c.is_whitespace());
    indent.map(|c| if c == '\t' { 4 } else { 1 }).sum::<usize>().min(DEEPEST)
}
