//! What `doctor`, `prune` and `man` say, as text.

use std::process::ExitCode;

use super::{
    output::Output,
    text::{Render, Text, line, lines, lines_or},
};
use crate::{
    base::{Next, text::count},
    commands::{
        doctor::{self, Check, Checkup},
        man::Manual,
        prune::{Fate, Leftover, Pruned, Thing},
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

impl Render for Checkup {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let row =
            |label: &str, topic: &str, words: &str| format!("{label:<8} {topic:<10} {}", words.replace('\n', " "));
        lines(self.checks.iter().flat_map(|Check { topic, status, detail, mend }| {
            let mend = mend.as_deref().map(|mend| row("", "", &format!("mend: {mend}")));
            [row(&status.to_string(), &topic.to_string(), detail)].into_iter().chain(mend)
        }))
    }
}

impl Render for Pruned {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let row = |Leftover { thing, delegation_id, fate }: &Leftover| {
            let what = match thing {
                Thing::Frame { path } => format!("the frame {}", path.display()),
                Thing::Worktree { path } => format!("the worktree {}", path.display()),
                Thing::Refs { refs } => format!("{} of {delegation_id}", count(refs.len(), "local ref")),
            };
            match fate {
                Fate::Removable => format!("Would remove {what}"),
                Fate::Removed => format!("Removed {what}"),
                Fate::Kept { why } => format!("Kept {what}: {why}"),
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
