//! Each command's reply as text, for a reader who did not ask for `--json`.

mod crew;
mod ledger;
mod plan;
mod pull_request;
mod reports;
mod role;
mod setup;
mod status;
mod step;
mod turn;

use serde::Serialize;

use crate::{
    base::{Next, text},
    kernel::NotableFiles,
};

/// What a command prints, and where.
pub enum Text<'a> {
    Words(String),
    /// For standard error, where standard output belongs to another program.
    Aside(String),
    /// Exact in a pipe, and made safe on a terminal.
    Bytes(&'a [u8]),
}

/// How a command's reply reads without `--json`.
pub trait Render {
    /// Whether the next step follows on standard error.
    const ADVISES: bool = true;

    fn render(&self, next: Option<&Next>) -> Text<'_>;

    fn exit_code(&self) -> u8 {
        0
    }
}

fn line(words: String) -> Text<'static> {
    Text::Words(words + "\n")
}

fn lines(lines: impl IntoIterator<Item = String>) -> Text<'static> {
    Text::Words(lines.into_iter().map(|line| line + "\n").collect())
}

fn notable_lines(notable: &NotableFiles) -> impl Iterator<Item = String> {
    notable.lists().map(|(title, paths)| format!("  {title}: {}", text::list(paths)))
}

/// The rows, or `none` if there are none.
fn lines_or(none: &str, rows: impl Iterator<Item = String>) -> Text<'static> {
    let mut rows = rows.peekable();
    if rows.peek().is_some() { lines(rows) } else { line(none.into()) }
}

fn titled(title: String, rows: impl IntoIterator<Item = String>) -> Text<'static> {
    lines([title].into_iter().chain(rows))
}

/// The help, the version or a completion script.
#[derive(Serialize)]
pub struct Help {
    pub text: String,
}

impl Render for Help {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        Text::Words(self.text.clone())
    }
}
