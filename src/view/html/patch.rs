//! Diffs.

use maud::{Markup, html};
use similar::ChangeTag;

use super::prose::with_code;
use crate::{
    base::text::count,
    view::report::{Body, FilePatch, Patch},
};

/// `3 files +20 −4`
pub fn size(patch: &Patch) -> Markup {
    html! { @if !patch.files.is_empty() { span.muted { (count(patch.files.len(), "file")) } " " (counts(patch.counts())) } }
}

fn counts((added, removed): (usize, usize)) -> Markup {
    html! { span.counts { span.good { "+" (added) } " " span.bad { "−" (removed) } } }
}

pub fn folded(title: &str, patch: &Patch, is_open: bool) -> Markup {
    html! { details.fold open[is_open] { summary { b { (title) } (size(patch)) } (files(patch)) } }
}

pub fn files(patch: &Patch) -> Markup {
    /// Up to this, about three screens, a diff needs no click.
    const AT_A_GLANCE: usize = 10_000;
    let is_short = patch.files.iter().map(FilePatch::weight).sum::<usize>() <= AT_A_GLANCE;
    html! {
        .files {
            @for file in &patch.files {
                details.file open[is_short] {
                    summary {
                        code { (file.path) }
                        @if let Some(label) = &file.label { span.muted { (label) } }
                        @if let Some(lines) = file.counts { (counts(lines)) }
                    }
                    (body(&file.body))
                }
            }
            @if let Some(remark) = &patch.remark { p.remark { (with_code(remark)) } }
            @else if patch.files.is_empty() { p.remark { "No file differs." } }
        }
    }
}

fn body(body: &Body) -> Markup {
    html! {
        @match body {
            Body::Summary(summary) => p.remark { (with_code(summary)) },
            Body::Hunks(hunks) => .scroll tabindex="0" {
                @for hunk in hunks {
                    .hunk {
                        @for line in hunk {
                            @match line.tag {
                                ChangeTag::Equal => span data-n=(line.number) { " " (line.text) },
                                ChangeTag::Insert => ins data-n=(line.number) { "+" (line.text) },
                                ChangeTag::Delete => del data-n=(line.number) { "-" (line.text) },
                            }
                        }
                    }
                }
            },
        }
    }
}
