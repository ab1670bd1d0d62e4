//! The command line: parse a request, call one command, render its outcome.

mod crew;
mod manual;
mod output;
mod text;

use std::{ffi::OsString, path::PathBuf, process::ExitCode};

use clap::{Parser, error::ErrorKind};

use crate::{
    base::{Error, PROGRAM, text::one_line},
    commands,
    engine::Target,
    view::Reply,
};

use output::Output;

/// Records each hand-off between coding agents in git, and checks what every role really did.
///
/// It never starts an agent: your agent host does. You need only the first group of commands, and your agent runs the rest.
/// At any point, `next` prints what to do now.
#[derive(Parser)]
#[command(name = PROGRAM, version, args_override_self = true)]
struct Cli {
    /// Print exactly one JSON object, on success and on failure
    #[arg(long, global = true, display_order = 900)]
    json: bool,
    /// Run as if started in this folder
    #[arg(short = 'C', global = true, value_name = "FOLDER", display_order = 900)]
    start_in: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

/// In the order of the help, whose groups are in `manual`.
#[derive(clap::Subcommand)]
// Only the command that was typed has its flags built.
#[command(defer = true)]
enum Command {
    /// Watch a weakened test and a reviewer's edit being caught, in a scratch repository
    Demo(commands::demo::Request),
    /// Set up the git hooks, an agent host, a policy, a team's remote or a CI job
    Init(commands::init::Request),
    /// Show where the work stands, and what it waits for
    Status(commands::status::Request),
    /// Write a pull request's body, or a page for a browser
    Report(commands::report::Request),
    /// Have an agent review only what is not yet covered on this branch
    Review(commands::review::Request),
    /// Record that you, a person, approve a range of commits
    Approve(commands::approve::Request),
    /// Check a range of commits for violations and missing reviews, as CI does
    Verify(commands::verify::Request),
    /// Start a team delivery of a story
    Prepare(Box<commands::prepare::Request>),
    /// Carry out a written plan, one task at a time or several in lanes
    #[command(subcommand)]
    Plan(Plan),
    /// The same as `plan validate`
    #[command(hide = true)]
    ValidatePlan(commands::plan::validate::Request),
    /// Run named members in parallel, with a task tree and a memory of decisions
    #[command(subcommand)]
    Crew(crew::Command),
    /// Choose a model for each role
    Resolve(commands::resolve::Request),
    /// Do all that is due and needs no decision, and print the children to start
    Step(Target),
    /// Print the one next command
    Next(Target),
    /// Print, within 2 KiB, all that a supervisor with no memory needs
    Resume(Target),
    /// Open the next turn, and print the prompt for its child
    Dispatch(commands::dispatch::Request),
    /// Record the host's id and model for a child
    Attest(commands::attest::Request),
    /// Block until a report appears or the state changes
    Wait(commands::wait::Request),
    /// Check a turn's report and what it really changed, then publish or block
    Validate(commands::validate::Request),
    /// Record a child that never started, left no report, or cannot be identified
    Lost(commands::lost::Request),
    /// Record a judgement and carry it out
    Rule(commands::rule::Request),
    /// End a team delivery, as the owner decides
    Conclude(commands::conclude::Request),
    /// End a delegation whose supervisor is gone, as abandoned
    Recover(commands::recover::Request),
    /// Print a role's brief
    Brief(commands::brief::Request),
    /// Run `validate` as a dry run that writes nothing
    Check(commands::validate::Request),
    /// Run a command, and record its result with the tree that it ran on
    Witness(commands::witness::Request),
    /// List a delegation's events
    Log(Target),
    /// List what a delegation's reviewers have found
    Findings(Target),
    /// Print a stored brief, report or other file
    Show(commands::show::Request),
    /// Show what a turn, a violation or the whole delegation changed
    Diff(commands::diff::Request),
    /// Show the policy that is in force, and what it asks of a range
    Policy(commands::policy::Request),
    /// Show who wrote each line of a file, and how it was reviewed
    Blame(commands::blame::Request),
    /// Count approvals, fix rounds, violations and turn times, by role and by model
    Metrics(commands::metrics::Request),
    /// Check the installation and this clone, and say how to fix each fault
    Doctor(commands::doctor::Request),
    /// Join this clone's ledger and notes with the remote's, and publish them
    Sync(commands::sync::Request),
    /// Replay the whole record, and check its digests, leases, notes and signatures
    Fsck(commands::fsck::Request),
    /// List or remove the frames, worktrees and local refs of delegations that ended long ago
    Prune(commands::prune::Request),
    /// Remove what `init` has set up, and keep the ledger
    Uninstall(commands::init::Request),
    /// Print a completion script, which also works after `git delta`
    Completions(manual::completions::Request),
    /// Print the man page, or install one for each command
    Man(commands::man::Request),
    /// Run a git hook's or an agent host's check
    #[command(subcommand)]
    Hook(Hook),
    /// Serve the commands as MCP tools, over standard input and output
    Mcp,
}

#[derive(clap::Subcommand)]
enum Hook {
    #[command(flatten)]
    Git(commands::hook::Request),
    /// Answer an agent host's event, read from standard input
    Host {
        /// The hook is the Claude Code plugin's
        #[arg(long)]
        plugin: bool,
    },
}

#[derive(clap::Subcommand)]
enum Plan {
    /// Start a run of a plan
    Start(Box<commands::plan::start::Request>),
    /// Read a plan, and list its tasks or its faults
    #[command(alias = "validate-plan")]
    Validate(commands::plan::validate::Request),
    /// Print the tier that a role gets
    RoleTier(commands::plan::role_tier::Request),
    /// List every finding of a run
    Findings(Target),
}

pub fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(error) => {
            let error = manual::documented().try_get_matches_from(&arguments).err().unwrap_or(error);
            return unparsed(&error, arguments.iter().take_while(|word| *word != "--").any(|word| word == "--json"));
        }
    };
    let out = Output { json: cli.json };
    if let Some(folder) = &cli.start_in
        && let Err(cause) = std::env::set_current_dir(folder)
    {
        let error = Error::usage(format!("cannot enter {}: {cause}", folder.display()));
        return out.failure(&error.hint("Check the path given to -C."));
    }
    run(&cli.command, &out)
}

fn run(command: &Command, out: &Output) -> ExitCode {
    match command {
        Command::Prepare(request) => out.finish(commands::prepare::run(request)),
        Command::Review(request) => out.finish(commands::review::run(request)),
        Command::Crew(command) => crew::run(command, out),
        Command::Step(target) => out.finish(commands::step::run(target)),
        Command::Next(target) => out.finish(commands::next::next(target)),
        Command::Plan(Plan::Start(request)) => out.finish(commands::plan::start::run(request)),
        Command::Plan(Plan::Validate(request)) | Command::ValidatePlan(request) => {
            out.finish(commands::plan::validate::run(request))
        }
        Command::Plan(Plan::RoleTier(request)) => out.finish(commands::plan::role_tier::run(request)),
        Command::Findings(target) | Command::Plan(Plan::Findings(target)) => {
            out.finish(commands::findings::run(target))
        }
        Command::Dispatch(request) => out.finish(commands::dispatch::run(request)),
        Command::Attest(request) => out.finish(commands::attest::run(request)),
        Command::Validate(request) => out.finish(commands::validate::run(request)),
        Command::Lost(request) => out.finish(commands::lost::run(request)),
        Command::Rule(request) => out.finish(commands::rule::run(request)),
        Command::Wait(request) => out.finish(commands::wait::run(request)),
        Command::Conclude(request) => out.finish(commands::conclude::run(request)),
        Command::Recover(request) => out.finish(commands::recover::run(request)),
        Command::Brief(request) => out.finish(commands::brief::run(request)),
        Command::Check(request) => out.finish(commands::validate::check(request)),
        Command::Witness(request) => out.finish(commands::witness::run(request, out.json)),
        Command::Status(request) => out.finish(commands::status::run(request)),
        Command::Resume(target) => out.finish(commands::next::resume(target)),
        Command::Log(target) => out.finish(commands::log::run(target)),
        Command::Show(request) => out.finish(commands::show::run(request)),
        Command::Diff(request) => out.finish(commands::diff::run(request)),
        Command::Report(request) => out.finish(commands::report::run(request)),
        Command::Blame(request) => out.finish(commands::blame::run(request)),
        Command::Metrics(request) => out.finish(commands::metrics::run(request)),
        Command::Hook(Hook::Git(request)) => out.finish(commands::hook::run(request)),
        Command::Hook(Hook::Host { plugin }) => crate::hosts::hook(*plugin),
        Command::Mcp => crate::mcp::serve(),
        Command::Verify(request) => out.finish(commands::verify::run(request)),
        Command::Approve(request) => out.finish(commands::approve::run(request)),
        Command::Policy(request) => out.finish(commands::policy::run(request)),
        Command::Fsck(request) => out.finish(commands::fsck::run(request)),
        Command::Sync(request) => out.finish(commands::sync::run(request)),
        Command::Init(request) => out.finish(commands::init::init(request)),
        Command::Uninstall(request) => out.finish(commands::init::uninstall(request)),
        Command::Doctor(request) => doctor(request, out),
        Command::Prune(request) => out.finish(commands::prune::run(request)),
        Command::Completions(request) => out.finish(manual::completions::run(request)),
        Command::Man(request) => out.finish(commands::man::run(request, &manual::pages::all())),
        Command::Resolve(request) => out.finish(commands::resolve::run(request)),
        Command::Demo(request) => out.finish(commands::demo::run(request)),
    }
}

/// As text, the checks are shown even where one of them makes the command fail.
fn doctor(request: &commands::doctor::Request, out: &Output) -> ExitCode {
    let outcome = commands::doctor::run(request);
    let Some(refusal) = outcome.as_ref().ok().and_then(|reply| reply.body.refusal()) else {
        return out.finish(outcome);
    };
    if !out.json {
        out.finish(outcome);
    }
    out.failure(&refusal)
}

/// Help, the version, or a command line that is wrong.
fn unparsed(error: &clap::Error, json: bool) -> ExitCode {
    let (out, mut words) = (Output { json }, error.render().to_string());
    // The cause follows the value, and would be cut off with a long one.
    if let Some(value) = error.get(clap::error::ContextKind::InvalidValue).map(ToString::to_string) {
        words = words.replacen(&value, &one_line(&value, 80), 1);
    }
    match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion if json => {
            out.finish(Ok(Reply::plain(text::Help { text: words })))
        }
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
            if !json =>
        {
            // A closed pipe is the reader's choice.
            let _ = error.print();
            ExitCode::from(u8::try_from(error.exit_code()).unwrap_or(2))
        }
        _ => {
            let words = words.strip_prefix("error: ").unwrap_or(&words);
            let detail = words.split("\n\nFor more information").next().unwrap_or_default();
            let detail: String = detail.trim_end().lines().map(|line| one_line(line, 400) + "\n").collect();
            let hint = format!("`{PROGRAM} help COMMAND` lists a command's flags.");
            out.failure(&Error::usage(detail.trim_end()).hint(hint))
        }
    }
}
