//! Markdown in which other people's text is only text: no markup, link, image, mention or further cell.

use std::fmt::Display;

use crate::base::text::one_line;

const MAX_CHARS: usize = 400;

/// Forges notify, link or close an issue on these, even behind a backslash. In code they do not.
fn is_reference_or_link(word: &str) -> bool {
    let word = word.to_lowercase();
    let is_reference = word.as_bytes().windows(2).any(|pair| b"#!".contains(&pair[0]) && pair[1].is_ascii_digit());
    is_reference || ["@", "://", "www.", "gh-"].iter().any(|mark| word.contains(mark))
}

fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            // Renderers disagree about a backslash before these.
            '|' | '<' | '>' | '&' => safe.push_str(&format!("&#{};", u32::from(c))),
            '\\' | '`' | '*' | '_' | '[' | ']' | '~' | '$' | '#' => safe.extend(['\\', c]),
            _ => safe.push(c),
        }
    }
    safe
}

/// For the middle of a line, or a cell.
pub fn plain(text: impl Display) -> String {
    words(&one_line(&text.to_string(), MAX_CHARS))
}

fn words(line: &str) -> String {
    line.split(' ')
        .map(|word| if is_reference_or_link(word) { code(word) } else { escaped(word) })
        .collect::<Vec<_>>()
        .join(" ")
}

/// Like `plain`, but backticks mark code.
pub fn sentence(text: &str) -> String {
    let line = one_line(text, MAX_CHARS);
    let parts: Vec<_> = line.split('`').collect();
    // With nothing between them, the two halves of a link would join again.
    if parts.len() % 2 == 0 || parts.iter().skip(1).step_by(2).any(|marked| marked.trim().is_empty()) {
        return plain(line);
    }
    parts.iter().enumerate().map(|(at, part)| if at % 2 == 1 { code(part) } else { words(part) }).collect()
}

pub fn code(text: impl Display) -> String {
    match one_line(&text.to_string(), MAX_CHARS) {
        line if line.is_empty() => line,
        line if line.contains(['`', '|', '<']) => {
            format!("<code>{}</code>", escaped(&line).replace(':', "\\:").replace('.', "\\."))
        }
        line => format!("`{line}`"),
    }
}

/// A Markdown text that is being written, with each table and list cut to size.
#[derive(Default)]
pub struct Page(String);

impl Page {
    /// A pull request's body may have 65,536 characters. What no table or list holds needs less than the rest.
    const ALL_TABLES_BYTES: usize = 58_000;
    const TABLE_BYTES: usize = 4_500;

    pub fn paragraph(&mut self, markdown: String) {
        self.0 += &markdown;
        self.0 += "\n\n";
    }

    pub fn heading(&mut self, title: &str) {
        self.paragraph(format!("### {title}"));
    }

    /// Nothing, if there is no item.
    pub fn list(&mut self, title: &str, items: impl Iterator<Item = String>) {
        let mut items = items.peekable();
        if items.peek().is_some() {
            self.heading(title);
            self.items(items);
        }
    }

    pub fn items(&mut self, items: impl Iterator<Item = String>) {
        let mut lines = items.map(|item| format!("- {item}\n")).peekable();
        if lines.peek().is_some() {
            self.fit(lines);
        }
    }

    /// Nothing, if there is no row.
    pub fn table(&mut self, title: &str, headings: &[&str], rows: impl Iterator<Item: AsRef<[String]>>) {
        let mut rows = rows.peekable();
        if rows.peek().is_some() {
            self.heading(title);
            self.rows(headings, rows);
        }
    }

    pub fn rows(&mut self, headings: &[&str], rows: impl Iterator<Item: AsRef<[String]>>) {
        let mut lines = rows.map(|cells| format!("| {} |\n", cells.as_ref().join(" | "))).peekable();
        if lines.peek().is_some() {
            self.0 += &format!("| {} |\n|{}\n", headings.join(" | "), "---|".repeat(headings.len()));
            self.fit(lines);
        }
    }

    fn fit(&mut self, lines: impl Iterator<Item = String>) {
        let (limit, mut left_out) = (Self::ALL_TABLES_BYTES.min(self.0.len() + Self::TABLE_BYTES), 0);
        for line in lines {
            if left_out == 0 && self.0.len() + line.len() <= limit {
                self.0 += &line;
            } else {
                left_out += 1;
            }
        }
        self.0.push('\n');
        if left_out > 0 {
            self.paragraph(format!("And {left_out} more, which `--json` lists."));
        }
    }

    pub fn finish(mut self) -> String {
        self.0.pop();
        self.0
    }
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    #[test]
    fn any_text_is_one_cell_that_reads_the_same() {
        let fragments = [
            "|", "\\", "`", "*", "_", "[", "](", ")", "!", "<b>", "&amp;", "@", "#1", "http://", "www.", "~~", "$",
            " ", "a", "\n", "<!--", ":", ".",
        ];
        let mut random = fastrand::Rng::with_seed(8);
        for round in 0..6_000 {
            let text: String = (0..random.usize(1..8)).map(|_| fragments[random.usize(..fragments.len())]).collect();
            let cell = [plain(&text), code(&text), sentence(&text)][round % 3].clone();
            let table = format!("| {cell} | |\n|---|---|\n");
            let (mut read, mut cells) = (String::new(), 0);
            for event in Parser::new_ext(&table, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
                match event {
                    Event::Text(part) | Event::Code(part) => read += &part,
                    Event::Start(Tag::TableCell) => cells += 1,
                    Event::Start(Tag::Table(_) | Tag::TableHead) | Event::End(_) => {}
                    Event::InlineHtml(tag) if ["<code>", "</code>"].contains(&&*tag) => {}
                    markup => panic!("{text:?} became {markup:?} in {table}"),
                }
            }
            let seen = |text: String| if round % 3 == 2 { text.replace(['`', ' '], "") } else { text };
            assert_eq!((seen(read), cells), (seen(one_line(&text, MAX_CHARS)), 2), "{table}");
        }
    }
}
