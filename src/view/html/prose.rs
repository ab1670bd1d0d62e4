//! Other people's Markdown, with nothing left in it that runs, loads or leads anywhere.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::view::report::Document;

pub fn document(document: &Document, is_open: bool) -> Markup {
    html! {
        details.fold open[is_open] {
            summary { b { (document.title) } code.muted { (document.path) } }
            .prose { (markdown(&document.text)) }
            @if let Some(remark) = &document.remark { p.remark { (with_code(remark)) } }
        }
    }
}

/// A sentence in which backticks mark code.
pub fn with_code(words: &str) -> Markup {
    html! {
        @if words.matches('`').count() % 2 == 1 { (words) } @else {
            @for (at, part) in words.split('`').enumerate() { @if at % 2 == 1 { code { (part) } } @else { (part) } }
        }
    }
}

/// The page's own headings are the first three.
fn lowered(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 3).unwrap_or(HeadingLevel::H6)
}

fn markdown(text: &str) -> Markup {
    /// Deeper than this, a browser stops nesting, and the closing tags would close the page's own.
    const MAX_DEPTH: usize = 32;
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let (mut targets, mut depth, mut deepest) = (Vec::new(), 0, 0);
    let events = Parser::new_ext(text, options).inspect(|event| {
        depth = depth + usize::from(matches!(event, Event::Start(_))) - usize::from(matches!(event, Event::End(_)));
        deepest = deepest.max(depth);
    });
    let events = events.map(|event| match event {
        Event::Html(raw) | Event::InlineHtml(raw) => Event::Text(raw),
        Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            targets.push(dest_url);
            Event::Text("[".into())
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            Event::Text(format!("]({})", targets.pop().as_deref().unwrap_or_default()).into())
        }
        Event::Start(Tag::Heading { level, .. }) => {
            Event::Start(Tag::Heading { level: lowered(level), id: None, classes: Vec::new(), attrs: Vec::new() })
        }
        Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(lowered(level))),
        // Reports are lines of `Label: value`.
        Event::SoftBreak => Event::HardBreak,
        event => event,
    });
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, events);
    if deepest > MAX_DEPTH {
        html! { pre { (text) } }
    } else {
        PreEscaped(rendered)
    }
}
