//! Which lines of a Markdown text are prose, and which are code or comments.
//!
//! Models nest a fence inside one of the same length, which CommonMark reads as the outer one's end.
//! Here the same marker with an info string opens another fence, and a bare one closes the innermost.

use super::without_bullet;

/// What a line of Markdown is part of.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Prose,
    Code,
    /// A fence's marker, or a comment.
    Markup,
}

/// A line of Markdown. Its number counts from 1.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub number: usize,
    pub raw: &'a str,
    /// Without the blanks around it.
    pub text: &'a str,
    pub kind: Kind,
}

impl Line<'_> {
    pub fn is_indented(&self) -> bool {
        self.raw.starts_with(char::is_whitespace)
    }

    /// The column of its text, from 0. A tab reaches the next multiple of four.
    pub fn indent(&self) -> usize {
        let blanks = self.raw.chars().take_while(|c| c.is_whitespace());
        blanks.fold(0, |column, blank| if blank == '\t' { column / 4 * 4 + 4 } else { column + 1 })
    }

    pub fn is_list_item(&self) -> bool {
        self.kind == Kind::Prose && without_bullet(self.text).len() < self.text.len()
    }

    /// The items of the list that this line introduces. `below` are the lines after it.
    pub fn list_among<'a>(&self, below: &[Line<'a>]) -> Vec<Line<'a>> {
        let least_indent = self.indent() + usize::from(self.is_list_item());
        let list = below.iter().skip_while(|line| line.text.is_empty()).take_while(|line| {
            let is_inside =
                if line.is_list_item() { line.indent() >= least_indent } else { line.indent() > self.indent() };
            is_inside && !line.text.is_empty()
        });
        list.filter(|line| line.is_list_item()).copied().collect()
    }
}

/// The lines of `text`. A fence around the whole text is taken off.
pub fn lines(text: &str) -> Vec<Line<'_>> {
    let all = text.lines().zip(1..).map(|(raw, number)| Line {
        number,
        raw,
        text: raw.trim_matches(is_blank),
        kind: Kind::Prose,
    });
    // A file of blank lines has millions, so they are neither over-allocated nor copied.
    let mut lines = Vec::with_capacity(text.lines().count());
    lines.extend(all);
    let first = lines.iter().position(|line| !line.text.is_empty()).unwrap_or(0);
    let last = lines.iter().rposition(|line| !line.text.is_empty()).unwrap_or(0);
    if first < last && is_wrapped(&lines[first..=last]) {
        lines.truncate(last);
        lines.drain(..=first);
    }
    let mut nesting = Nesting::default();
    for line in &mut lines {
        line.kind = nesting.step(line);
    }
    lines
}

/// Files that were joined, or pasted from a page, have unseen marks at the ends of lines.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}')
}

fn is_wrapped(lines: &[Line<'_>]) -> bool {
    let [first, inner @ .., last] = lines else { return false };
    let (Some(open), Some(close)) = (Fence::read(first), Fence::read(last)) else { return false };
    // Otherwise the text only begins and ends with a code block.
    let closes_early = inner.iter().find_map(Fence::read).is_some_and(|marker| marker.closes(&open));
    let is_markdown = matches!(open.info.to_lowercase().as_str(), "markdown" | "md");
    let has_title = inner.iter().find(|line| !line.text.is_empty()).is_some_and(|line| line.text.starts_with('#'));
    close.closes(&open) && (is_markdown || has_title || !closes_early)
}

/// The line of a fence or comment that is still open at the end.
pub fn unclosed(lines: &[Line<'_>]) -> Option<usize> {
    let mut nesting = Nesting::default();
    for line in lines {
        nesting.step(line);
    }
    nesting.is_open().then_some(nesting.opened_at)
}

/// The fences and the comment that a line stands in.
#[derive(Default)]
struct Nesting<'a> {
    fences: Vec<Fence<'a>>,
    in_comment: bool,
    opened_at: usize,
}

impl<'a> Nesting<'a> {
    fn is_open(&self) -> bool {
        self.in_comment || !self.fences.is_empty()
    }

    fn step(&mut self, line: &Line<'a>) -> Kind {
        if !self.is_open() {
            self.opened_at = line.number;
            self.in_comment = line.text.starts_with("<!--");
        }
        if self.in_comment {
            self.in_comment = !line.text.contains("-->");
            return Kind::Markup;
        }
        match (Fence::read(line), self.fences.last()) {
            (Some(marker), Some(innermost)) if marker.is_code_in(innermost) => Kind::Code,
            (Some(marker), Some(innermost)) if marker.closes(innermost) => {
                self.fences.pop();
                Kind::Markup
            }
            (Some(marker), innermost) if innermost.is_none_or(|innermost| marker.is_like(innermost)) => {
                self.fences.push(marker);
                Kind::Markup
            }
            (_, Some(_)) => Kind::Code,
            (_, None) => Kind::Prose,
        }
    }
}

/// A line that opens or closes a code fence.
struct Fence<'a> {
    symbol: char,
    length: usize,
    info: &'a str,
    column: usize,
    /// It follows a list item's bullet or number.
    is_item: bool,
}

impl<'a> Fence<'a> {
    fn read(whole: &Line<'a>) -> Option<Self> {
        let line = std::iter::successors(Some(whole.text), |text| {
            Some(without_bullet(text)).filter(|rest| rest.len() < text.len())
        })
        .last()?;
        let bullets = &whole.text[..whole.text.len() - line.len()];
        let symbol = line.chars().next().filter(|symbol| matches!(symbol, '`' | '~'))?;
        let info = line.trim_start_matches(symbol);
        let length = line.len() - info.len();
        (length >= 3 && !info.contains(symbol)).then(|| Self {
            symbol,
            length,
            info: info.trim(),
            column: whole.indent() + bullets.chars().count(),
            is_item: !bullets.is_empty(),
        })
    }

    /// In a fence, a marker that is indented far is code, and so is a line of a diff.
    fn is_code_in(&self, open: &Self) -> bool {
        self.column >= open.column + 4 || self.is_item && (self.info.is_empty() || open.info == "diff")
    }

    fn closes(&self, open: &Self) -> bool {
        self.info.is_empty() && self.is_like(open)
    }

    fn is_like(&self, open: &Self) -> bool {
        self.symbol == open.symbol && self.length >= open.length
    }
}
