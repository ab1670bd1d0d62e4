//! The subcommands of `crew`, and what each one calls.

use std::process::ExitCode;

use super::output::Output;
use crate::{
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
