//! Which lines of a Markdown text are prose, and which are code or comments.
//!
//! Models nest a fence inside one of the same length, which CommonMark reads as the outer one's end.
//! Here the same marker with an info string opens another fence, and a bare one closes the innermost.

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Prose,
    Code,
    /// A fence's marker, or a comment.
    Markup,
}

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub number: usize,
    pub raw: &'a str,
    /// Without the blanks around it.
    pub text: &'a str,
    pub indent: usize,
    pub kind: Kind,
}

/// The lines of `text`. A fence around the whole text is taken off.
pub fn lines(text: &str) -> Vec<Line<'_>> {
    let all = text.lines().zip(1..).map(|(raw, number)| Line {
        number,
        raw,
        text: raw.trim(),
        indent: raw.len() - raw.trim_start().len(),
        kind: Kind::Prose,
    });
    let mut lines: Vec<_> = all.collect();
    let first = lines.iter().position(|line| !line.text.is_empty()).unwrap_or(0);
    let last = lines.iter().rposition(|line| !line.text.is_empty()).unwrap_or(0);
    if first < last && is_wrapped(&lines[first..=last]) {
        lines = lines[first + 1..last].to_vec();
    }
    classify(&mut lines);
    lines
}

fn is_wrapped(lines: &[Line<'_>]) -> bool {
    let [first, inner @ .., last] = lines else { return false };
    let (Some(open), Some(close)) = (Marker::read(first.text), Marker::read(last.text)) else { return false };
    // Otherwise the text only begins and ends with a code block.
    let closes_early =
        || inner.iter().filter_map(|line| Marker::read(line.text)).next().is_some_and(|marker| marker.closes(&open));
    let is_prose = matches!(open.info.to_lowercase().as_str(), "markdown" | "md");
    close.closes(&open)
        && (is_prose
            || !closes_early()
            || inner.iter().find(|line| !line.text.is_empty()).is_some_and(|line| line.text.starts_with('#')))
}

/// The line of a fence or comment that is still open at the end.
pub fn unclosed(lines: &[Line<'_>]) -> Option<usize> {
    classify(&mut lines.to_vec())
}

fn classify(lines: &mut [Line<'_>]) -> Option<usize> {
    let mut open: Vec<Marker<'_>> = Vec::new();
    let mut in_comment = false;
    let mut opened_at = 0;
    for line in lines {
        if open.is_empty() && !in_comment {
            opened_at = line.number;
        }
        if in_comment || open.is_empty() && line.text.starts_with("<!--") {
            in_comment = !line.text.contains("-->");
            line.kind = Kind::Markup;
            continue;
        }
        line.kind = match (Marker::read(line.text), open.last()) {
            (Some(marker), Some(innermost)) if marker.closes(innermost) => {
                open.pop();
                Kind::Markup
            }
            (Some(marker), innermost) if innermost.is_none_or(|innermost| marker.is_like(innermost)) => {
                open.push(marker);
                Kind::Markup
            }
            (_, Some(_)) => Kind::Code,
            (_, None) => Kind::Prose,
        };
    }
    (in_comment || !open.is_empty()).then_some(opened_at)
}

struct Marker<'a> {
    symbol: char,
    length: usize,
    info: &'a str,
}

impl<'a> Marker<'a> {
    fn read(line: &'a str) -> Option<Self> {
        let line = line.strip_prefix("- ").unwrap_or(line);
        let symbol = line.chars().next().filter(|symbol| matches!(symbol, '`' | '~'))?;
        let info = line.trim_start_matches(symbol);
        let length = line.len() - info.len();
        (length >= 3 && !info.contains(symbol)).then(|| Self { symbol, length, info: info.trim() })
    }

    fn closes(&self, open: &Self) -> bool {
        self.info.is_empty() && self.is_like(open)
    }

    fn is_like(&self, open: &Self) -> bool {
        self.symbol == open.symbol && self.length >= open.length
    }
}
