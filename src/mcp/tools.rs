//! Which commands are tools. `witness` is none: the server runs outside any sandbox, so it must never
//! run a caller's program.

use clap::{ArgMatches, Args, Command, FromArgMatches, Subcommand};
use serde::Serialize;
use serde_json::{Value, json};

use super::{JsonObject, arguments, pages};
use crate::{
    base::{Error, Result},
    commands::{self, crew, plan, wait::Interrupt},
    view::{Envelope, Reply},
};

/// The same JSON as the command prints, on success and on failure.
type Answer = Result<Value, Value>;

type Handler = dyn Fn(&ArgMatches, &Interrupt) -> Answer + Send + Sync;

/// The tools whose answers grow with the work. A brief is not among them: a role must get all of its task.
const PAGED: [&str; 6] = ["diff", "show", "log", "plan_findings", "crew_decisions", "crew_task_list"];

/// A command, as an MCP client sees and calls it.
pub struct Tool {
    pub name: &'static str,
    about: &'static str,
    effect: Effect,
    command: Command,
    run: Box<Handler>,
}

/// What a call does to the record, which the client is told as hints.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// Records nothing.
    Reads,
    Appends,
    /// Ends something for good, or replaces files.
    Overrides,
}

pub fn all() -> Vec<Tool> {
    use Effect::{Appends, Overrides, Reads};
    vec![
        tool("prepare", Appends, "Start a team delivery of a story", commands::prepare::run),
        tool(
            "review",
            Appends,
            "Start a review of only what is not yet covered, and give the call that starts its child",
            commands::review::run,
        ),
        tool("plan_start", Appends, "Start a run of a written plan", plan::start::run),
        tool("plan_validate", Reads, "List a plan's tasks or its faults", plan::validate::run),
        tool("plan_findings", Reads, "List every finding of a delegation", commands::findings::run),
        tool(
            "step",
            Overrides,
            "Do all that is due, and give the calls that start the next children",
            commands::step::run,
        ),
        tool("next", Reads, "Give the supervisor's one next step", commands::next::next),
        tool(
            "dispatch",
            Appends,
            "Open the next turn, and give the call that starts its child",
            commands::dispatch::run,
        ),
        tool("attest", Appends, "Record the host's id and model for a child, where no hook has", commands::attest::run),
        tool("validate", Appends, "End a turn: check its report and what it really changed", commands::validate::run),
        tool("lost", Appends, "Record a child that never started or left no report", commands::lost::run),
        tool("rule", Overrides, "Record a judgement and carry it out", commands::rule::run),
        wait(),
        tool("conclude", Overrides, "End a team delivery, as the owner decides", commands::conclude::run),
        tool("recover", Overrides, "End a delegation that cannot go on, as the owner decides", commands::recover::run),
        tool("brief", Reads, "For a role: give its whole task", commands::brief::run),
        tool("check", Reads, "For a role: test its report and its work, recording nothing", commands::validate::check),
        tool("status", Reads, "Show where a delegation stands", commands::status::run),
        tool("resume", Reads, "Give all that a supervisor with no memory needs", commands::next::resume),
        tool("log", Reads, "List a delegation's events", commands::log::run),
        tool("show", Reads, "Give a stored brief, report or other file", commands::show::run),
        tool("diff", Reads, "Show what a turn, a violation or the delegation changed", commands::diff::run),
        tool("crew_open", Appends, "Open a crew of named members", crew::open::run),
        tool("crew_spawn", Appends, "Record a new member, and give the call that starts it", crew::spawn::run),
        tool("crew_next", Appends, "Give a member its next brief", crew::round::next),
        tool("crew_correct", Appends, "Amend a member's brief, or remind it", crew::round::correct),
        tool("crew_peek", Reads, "Say whether a member's report is there", crew::list::peek),
        tool("crew_collect", Appends, "Check a member's report against what really changed", crew::collect::run),
        tool("crew_dismiss", Overrides, "End a member, and keep its work", crew::dismiss::run),
        tool("crew_list", Reads, "List the members", crew::list::list),
        task("crew_task_add", Appends, "Add a task"),
        task("crew_task_list", Reads, "List the tasks, and which are ready"),
        task("crew_task_done", Appends, "Mark a task as done by the supervisor"),
        tool("crew_decide", Appends, "Record a decision", crew::memory::decide),
        tool("crew_decisions", Reads, "List the decisions", crew::memory::decisions),
        tool("crew_close", Overrides, "End the crew, and give its summary", crew::close::run),
    ]
}

fn tool<R: Args + 'static, T: Serialize + 'static>(
    name: &'static str,
    effect: Effect,
    about: &'static str,
    handler: fn(&R) -> Result<Reply<T>>,
) -> Tool {
    let run = Box::new(move |matches: &ArgMatches, _: &Interrupt| run(matches, handler));
    Tool { name, about, effect, command: R::augment_args(Command::new(name)), run }
}

/// The one tool that may take long, and so ends when its call is cancelled.
fn wait() -> Tool {
    let command = commands::wait::Request::augment_args(Command::new("wait"));
    Tool {
        name: "wait",
        about: "Block until a report appears or the state changes; 50 s by default",
        effect: Effect::Reads,
        // Hosts give up on a call that takes a minute.
        command: command.mut_arg("timeout", |timeout| timeout.default_value("50").help("Seconds")),
        run: Box::new(|matches, interrupt| run(matches, |request| commands::wait::run_until(request, interrupt))),
    }
}

/// The three share one command, whose request is a subcommand.
fn task(name: &'static str, effect: Effect, about: &'static str) -> Tool {
    let subcommands = crew::memory::TaskRequest::augment_subcommands(Command::new("task"));
    let subcommand = subcommands.get_subcommands().filter(|subcommand| name.ends_with(subcommand.get_name())).cloned();
    let command = Command::new(name).subcommands(subcommand);
    Tool { name, about, effect, command, run: Box::new(|matches, _| run(matches, crew::memory::task)) }
}

fn run<R: FromArgMatches, T: Serialize>(matches: &ArgMatches, handler: impl Fn(&R) -> Result<Reply<T>>) -> Answer {
    let request = R::from_arg_matches(matches).map_err(|error| Error::usage(error.to_string()));
    let reply = request.and_then(|request| handler(&request));
    reply.map(|reply| json!(Envelope::success(&reply))).map_err(|error| json!(Envelope::failure(&error)))
}

impl Tool {
    pub fn description(&self) -> Value {
        let mut schema = arguments::schema(&self.command);
        if PAGED.contains(&self.name) {
            schema["properties"][pages::ARGUMENT] = pages::property();
        }
        let hints = json!({
            "readOnlyHint": self.effect == Effect::Reads,
            "destructiveHint": self.effect == Effect::Overrides,
            "openWorldHint": false,
        });
        json!({"name": self.name, "description": self.about, "inputSchema": schema, "annotations": hints})
    }

    pub fn call(&self, mut given: JsonObject, interrupt: &Interrupt) -> Answer {
        let refusal = |error| json!(Envelope::failure(&error));
        let page = PAGED.contains(&self.name).then(|| pages::requested(&mut given)).transpose().map_err(refusal)?;
        let answer = (self.run)(&arguments::parse(&self.command, &given).map_err(refusal)?, interrupt)?;
        match page {
            Some(page) => pages::select(answer, page).map_err(refusal),
            None => Ok(answer),
        }
    }
}
