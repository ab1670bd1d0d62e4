//! What `doctor`, `prune` and `man` say, as text.

use std::process::ExitCode;

use super::{
    output::Output,
    text::{Render, Text, line, lines, lines_or},
};
use crate::{
    base::{Next, text::count},
    commands::{
        doctor::{self, Check, Diagnosis},
        man::Manual,
        prune::{Item, Leftover, Pruned, Removal},
    },
};

/// As text, the checks are shown even where one of them makes the command fail.
pub fn doctor(request: &doctor::Request, out: &Output) -> ExitCode {
    let outcome = doctor::run(request);
    let Some(refusal) = outcome.as_ref().ok().and_then(|reply| reply.body.refusal()) else {
        return out.finish(outcome);
    };
    if !out.json {
        out.finish(outcome);
    }
    out.failure(&refusal)
}

impl Render for Diagnosis {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let row =
            |label: &str, topic: &str, words: &str| format!("{label:<8} {topic:<10} {}", words.replace('\n', " "));
        lines(self.checks.iter().flat_map(|Check { topic, status, detail, advice }| {
            let advice = advice.as_deref().map(|advice| row("", "", &format!("mend: {advice}")));
            [row(&status.to_string(), &topic.to_string(), detail)].into_iter().chain(advice)
        }))
    }
}

impl Render for Pruned {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let row = |Leftover { item, delegation_id, removal }: &Leftover| {
            let what = match item {
                Item::Frame { path, .. } => format!("the frame {}", path.display()),
                Item::Worktree { path } => format!("the worktree {}", path.display()),
                Item::Refs { refs } => format!("{} of {delegation_id}", count(refs.len(), "local ref")),
            };
            match removal {
                Removal::Removable => format!("Would remove {what}"),
                Removal::Removed => format!("Removed {what}"),
                Removal::Kept { why } => format!("Kept {what}: {why}"),
            }
        };
        lines_or("Nothing is old enough to prune.", self.leftovers.iter().map(row))
    }
}

impl Render for Manual {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        match self {
            Self::Printed { text } => Text::Bytes(text.as_bytes()),
            Self::Written { output, pages } => line(format!("Wrote {} to {output}", count(*pages, "page"))),
        }
    }
}
