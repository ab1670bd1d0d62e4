//! The `crew` commands.

use super::{Render, Text, line, lines_or, notable_lines, titled};
use crate::{
    base::{Next, text},
    commands::crew,
};

impl Render for crew::round::Sent {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let model = self.model_id.as_ref().map(|model| format!(" on the model {model}")).unwrap_or_default();
        let what = if self.spawn {
            format!("Start a child named {}{model} with this prompt", self.agent_name)
        } else {
            format!("Send this to {}; start no new child", self.address)
        };
        titled(format!("{what}:\n\n{}\n", self.message), self.spawn_calls.iter().map(ToString::to_string))
    }
}

impl Render for crew::list::Peeked {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        line(self.member.to_string())
    }
}

impl Render for crew::list::Members {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        lines_or("No member.", self.members.iter().map(ToString::to_string))
    }
}

impl Render for crew::collect::Collected {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let envelope = &self.envelope;
        let verified = envelope.verified.iter().map(|run| format!("{} ({})", run.command, run.evidence));
        let fields = [
            ("changed", text::list(&envelope.changed)),
            ("verified", verified.collect::<Vec<_>>().join("; ")),
            ("decision", envelope.decision.join("; ")),
            ("remaining", envelope.remaining.join("; ")),
            ("recommendation", self.recommendation.map(|verdict| verdict.to_string()).unwrap_or_default()),
            ("result", self.result.as_ref().map(ToString::to_string).unwrap_or_default()),
            ("report", self.report_path.clone()),
            ("to merge it", self.merge_command.clone().unwrap_or_default()),
        ];
        let fields =
            fields.into_iter().filter(|(_, words)| !words.is_empty()).map(|(name, words)| format!("  {name}: {words}"));
        let check = if self.is_check { "The check passed: the report is in order.\n" } else { "" };
        titled(
            format!("{check}{}: {}", self.name, self.status),
            fields.chain(self.notable.iter().flat_map(notable_lines)),
        )
    }
}

impl Render for crew::dismiss::Dismissed {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let place = self.branch.as_ref().map_or("where it is".into(), |branch| format!("in the worktree of {branch}"));
        line(format!("{} is dismissed, and its work stays {place}. Stop {} if it still runs.", self.name, self.address))
    }
}

impl Render for crew::memory::Tasks {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let rows = self.tasks.iter().map(|row| {
            let remarks = [
                row.mode.map(|mode| format!("mode {mode}")),
                row.task.parent.as_ref().map(|parent| format!("part of {parent}")),
                (!row.task.needs.is_empty()).then(|| format!("needs {}", text::list(&row.task.needs))),
                (!row.members.is_empty()).then(|| format!("with {}", text::list(&row.members))),
            ];
            let remarks: String = remarks.into_iter().flatten().map(|remark| format!("; {remark}")).collect();
            format!("{:<16} {:<8} {}{remarks}", row.task.id, row.status, row.task.title)
        });
        lines_or("No task.", rows)
    }
}

impl Render for crew::memory::Decisions {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let rows = self.decisions.iter().map(|decision| format!("{}: {}", decision.id, decision.note));
        lines_or("No decision.", rows)
    }
}

impl Render for crew::close::Closed {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        Text::Words(self.summary.clone())
    }
}
