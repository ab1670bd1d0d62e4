//! The `crew` commands, and their outcomes as text.

use std::process::ExitCode;

use super::{
    output::Output,
    text::{Render, Text, line, lines_or, notable_lines, titled},
};
use crate::{
    base::{Next, text},
    commands::crew,
    engine::{Target, Writing},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Open a crew in this worktree
    Open(crew::open::Request),
    /// Record a new member's first round, and print the prompt for it
    Spawn(Box<crew::spawn::Request>),
    /// Give a member its next brief
    Next(crew::round::Next),
    /// Amend a member's current brief, or remind it
    Correct(crew::round::Correct),
    /// Say whether a member's report is there
    Peek(crew::list::Peek),
    /// Check a member's report against what really changed, and print its envelope
    Collect(crew::collect::Request),
    /// End a member, and keep its work
    Dismiss(crew::dismiss::Request),
    /// List the members, their state and their age
    List(Target),
    /// Add, list or finish tasks
    #[command(subcommand)]
    Task(crew::memory::TaskRequest),
    /// Record a decision
    Decide(crew::memory::Decide),
    /// List the decisions
    Decisions(Target),
    /// End the crew, and print its summary
    Close(Writing),
}

pub fn run(command: &Command, out: &Output) -> ExitCode {
    match command {
        Command::Open(request) => out.finish(crew::open::run(request)),
        Command::Spawn(request) => out.finish(crew::spawn::run(request)),
        Command::Next(request) => out.finish(crew::round::next(request)),
        Command::Correct(request) => out.finish(crew::round::correct(request)),
        Command::Peek(request) => out.finish(crew::list::peek(request)),
        Command::Collect(request) => out.finish(crew::collect::run(request)),
        Command::Dismiss(request) => out.finish(crew::dismiss::run(request)),
        Command::List(target) => out.finish(crew::list::list(target)),
        Command::Task(request) => out.finish(crew::memory::task(request)),
        Command::Decide(request) => out.finish(crew::memory::decide(request)),
        Command::Decisions(target) => out.finish(crew::memory::decisions(target)),
        Command::Close(writing) => out.finish(crew::close::run(writing)),
    }
}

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
