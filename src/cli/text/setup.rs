//! The commands that set the tool up and look after it: `demo`, `init`, `resolve`, `doctor`, `prune` and `man`.

use super::{Render, Text, line, lines, lines_or};
use crate::{
    base::{Next, text::count},
    commands::{
        self,
        demo::Step,
        doctor::{Check, Diagnosis},
        man::Manual,
        prune::{Item, Leftover, Pruned, Removal},
    },
    parse::data,
};

impl Render for commands::demo::Demo {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let steps = self.steps.iter().map(|step| match step {
            Step::Narration { narration } => format!("\n# {narration}"),
            Step::Command { command, output, .. } => format!("\n$ {command}\n{output}").trim_end().into(),
        });
        let closing = "\n# The record is plain git. Anyone can read it without this tool:\n";
        lines(steps.chain([closing.into()]).chain(self.inspect.clone()))
    }
}

impl Render for commands::init::Hooks {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let row = |state: commands::init::State, path: &str| format!("{:<10} {path}", state.to_string());
        let mut all = Vec::new();
        if self.dry_run {
            all.push("A dry run: nothing was changed.".to_owned());
        }
        match &self.manual {
            Some(manual) => all.push(manual.trim_end().into()),
            None => all.extend(self.hooks.iter().map(|hook| row(hook.state, &hook.path))),
        }
        all.extend(self.settings.iter().map(|it| row(it.state, &format!("{} = {}", it.key, it.value))));
        all.extend(self.hosts.presets_path.iter().map(|path| row(commands::init::State::Installed, path)));
        if !self.hosts.files.is_empty() {
            all.push("\nThe project's files, to commit:".into());
        }
        all.extend(self.hosts.files.iter().map(|file| row(file.state, &file.path)));
        all.extend(self.first_prompt.iter().map(|prompt| format!("\nThen tell your agent:\n\n    {prompt}\n")));
        lines(all)
    }
}

impl Render for commands::resolve::Resolved {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        Text::Words(String::from_utf8_lossy(&data::pretty(&self.resolution)).into_owned())
    }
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
