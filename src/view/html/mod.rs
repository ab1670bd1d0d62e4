//! Reports as one page that needs no other file, no script and no network.

mod board;
mod charts;
mod notable;
mod patch;
mod prose;
mod report;
mod sections;
mod timeline;

use std::fmt::Display;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{attention::Need, tone::Tone, words::minute};
use crate::base::{Timestamp, text};

pub use board::board;
pub use report::{approval, report};

/// All text is escaped. If some ever slipped through, the browser would still run and fetch nothing.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";

/// A part of a page, with its link in the navigation bar.
struct Section {
    id: &'static str,
    title: String,
    count: Option<usize>,
    body: Markup,
}

impl Section {
    fn new(id: &'static str, title: impl Display, body: Markup) -> Option<Self> {
        Some(Self { id, title: title.to_string(), count: None, body })
    }

    /// None if there is nothing to list.
    fn listing(id: &'static str, title: impl Display, count: usize, body: Markup) -> Option<Self> {
        (count > 0).then(|| Self { id, title: title.to_string(), count: Some(count), body })
    }
}

fn page(
    title: &str,
    header: Markup,
    sections: impl IntoIterator<Item = Option<Section>>,
    limits: Option<&str>,
    at: Timestamp,
) -> String {
    let sections: Vec<_> = sections.into_iter().flatten().collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (title) " · git delta" }
                // Without an icon, a browser asks the server for one.
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header.wrap { (header) }
                nav aria-label="Sections" {
                    .wrap { @for section in &sections { a href={ "#" (section.id) } { (section.title) } } }
                }
                main.wrap {
                    @for Section { id, title, count, body } in &sections {
                        section id=(id) {
                            h2 { (title) @if let Some(count) = count { " " span.count { (count) } } }
                            (body)
                        }
                    }
                }
                footer.wrap { @if let Some(limits) = limits { p { (limits) } } p { "Made by git delta at " (minute(at)) "." } }
            }
        }
    };
    // A page may be printed to a terminal, and marks that reorder text would mislead in a browser too.
    text::printable(&page.0) + "\n"
}

fn brand(words: impl Display) -> Markup {
    html! { p.brand { span.mark aria-hidden="true" { "Δ" } "git delta" span.muted { " / " (words) } } }
}

fn pill(tone: impl Into<Tone>, words: impl Display) -> Markup {
    html! { span class={ "pill " (tone.into()) } { (words) } }
}

fn tile(label: &str, figure: impl Display, note: impl Display, tone: Option<Tone>) -> Markup {
    html! { div class=[tone] { dt { (label) } dd { b { (figure) } span { (note) } } } }
}

/// It can take the focus, so that it can be scrolled sideways by keyboard.
fn table(class: &str, headings: &[&str], rows: Markup) -> Markup {
    html! {
        .card.scroll tabindex="0" {
            table class=(class) {
                thead { tr { @for heading in headings { th scope="col" { (heading) } } } }
                tbody { (rows) }
            }
        }
    }
}

fn need(need: &Need) -> Markup {
    html! {
        p { (prose::with_code(&need.what)) }
        @if let Some(command) = &need.command { code.command { (command) } }
    }
}

fn unknown_or_code(value: Option<impl Display>) -> Markup {
    html! { @if let Some(value) = value { code { (value) } } @else { span.muted { "?" } } }
}
