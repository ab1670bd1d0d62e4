//! Completion scripts that serve both of the program's names, and `git delta` too.

use clap::CommandFactory;
use clap_complete::aot;

use super::Cli;
use crate::{
    base::{PROGRAM, Result, SHORT_PROGRAM},
    cli::text::Help,
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// The shell to print a script for
    shell: Shell,
}

/// A shell that has a completion script.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub fn run(&Request { shell }: &Request) -> Result<Reply<Help>> {
    let text = match shell {
        // The generator names its functions wrongly for a program with a hyphen in its name.
        Shell::Bash => generated(aot::Shell::Bash, "gitdelta") + include_str!("adapter.bash"),
        // For a subcommand, zsh's completion of git calls `_git-NAME`.
        Shell::Zsh => generated(aot::Shell::Zsh, SHORT_PROGRAM).replacen(
            '\n',
            &format!(" {PROGRAM}\n#description record and check hand-offs between coding agents\n"),
            1,
        ),
        Shell::Fish => generated(aot::Shell::Fish, SHORT_PROGRAM) + include_str!("adapter.fish"),
    };
    Ok(Reply::plain(Help { text }))
}

fn generated(shell: aot::Shell, name: &'static str) -> String {
    let mut script = Vec::new();
    aot::generate(shell, &mut Cli::command().name(name), name, &mut script);
    String::from_utf8_lossy(&script).into_owned()
}
