//! Runs a command in the recorded worktree, or in a scratch checkout, and records what was observed.
//!
//! This is the only command that runs the user's programs, and it runs only what its own command
//! line says, never text from the ledger.

mod alone;
mod process;
mod scratch;

use serde::Serialize;

use super::respond_to_role;
use crate::{
    base::{DelegationId, Error, Next, Result, Snapshot, Ticket, Timestamp, Token, text},
    engine::{self, Context, Writing, checkout, ignored_files, receipts, toolchains},
    gate::write,
    git::Repo,
    input,
    kernel::{CheckoutId, Fact, FromBase, Turn, Witness, WorktreeNeeds},
    ledger::Frame,
    parse::data,
    view::Reply,
};

use self::process::{Echo, Finished};

#[derive(clap::Args)]
pub struct Request {
    /// The turn that the run belongs to [default: the open one, if any]
    ticket: Option<Ticket>,
    /// Run in a scratch checkout that has the base's tests, or the base's code
    #[arg(long, value_name = "WHAT")]
    with: Option<FromBase>,
    #[command(flatten)]
    writing: Writing,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

/// A run that was observed, and where its log is.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Witnessed {
    pub delegation_id: DelegationId,
    #[serde(flatten)]
    pub run: Witness,
    pub log_path: String,
    /// The pinned checks that this command is.
    pub checks: Vec<String>,
    /// False for a run in the scratch checkout that only set it up, or was interrupted.
    pub recorded: bool,
    /// The turn writes tests that should fail.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub expects_failure: bool,
}

/// A command that is about to run for a delegation.
struct Run<'a> {
    context: &'a Context,
    turn: Option<&'a Turn>,
    /// The turn's worktree.
    repo: Repo,
    command: &'a [String],
    echo: Echo,
}

/// With `quiet_stdout`, all of the command's output goes to standard error.
pub fn run(request: &Request, quiet_stdout: bool) -> Result<Reply<Witnessed>> {
    require_storable(&request.command)?;
    let echo = if quiet_stdout { Echo::ToStderr } else { Echo::AsItCame };
    if let Some(reply) = alone::run(request, echo)? {
        return Ok(reply);
    }
    let context = Context::open(Repo::discover()?, &request.writing.target, request.ticket.as_ref())?;
    let reply = respond_to_role(context, |context| {
        let (run, recorded) = observe(context, request, echo)?;
        if recorded {
            record(context, &request.writing, &run)?;
        }
        let checks = context.state.policy.checks.iter().filter(|check| run.runs(check)).cloned().collect();
        let log_path = context.frame()?.path(run.log_path()).display().to_string();
        let turn = run.turn.and_then(|turn| context.state.turn(turn.number));
        let expects_failure = turn.is_some_and(|turn| context.state.assignment(turn).expects_failure);
        Ok(Witnessed { delegation_id: context.state.id.clone(), run, log_path, checks, recorded, expects_failure })
    })?;
    // During a turn the caller is the role, and the delegation's next step is not the role's.
    let is_role = reply.body.run.turn.is_some();
    Ok(if is_role { Reply { next: Some(Next::none("Carry on with the brief.")), ..reply } } else { reply })
}

fn require_storable(command: &[String]) -> Result<()> {
    const MAX_BYTES: usize = 16 << 10;
    let line = text::shell_words(command);
    input::screen("the command", &line)?;
    if line.len() > MAX_BYTES {
        return Err(Error::usage("the command is longer than the 16 KiB that the ledger takes")
            .hint("Put it in a script, and witness that."));
    }
    Ok(())
}

/// The run, and whether it belongs on record.
fn observe(context: &Context, request: &Request, echo: Echo) -> Result<(Witness, bool)> {
    let state = &context.state;
    state.require_open()?;
    state.expect_revision(request.writing.expect_revision)?;
    let has_turn = request.ticket.is_some() || state.open_turns().next().is_some();
    let id = if has_turn { Some(state.pick_open(request.ticket.as_ref(), Timestamp::now())?.id) } else { None };
    // A receipt is imported when its turn is validated, so it needs one.
    let takes_receipt = state.policy.sandboxed && id.is_some();
    let receipt = match context.repo.require_writable() {
        Err(refusal) if refusal.token == Token::GitReadOnly && takes_receipt => Some(receipts::new_id()?),
        writable => writable.map(|()| None)?,
    };
    let turn = id.and_then(|id| state.turn(id.number));
    let root = checkout::open(context, &turn.map_or(CheckoutId::Main, Turn::checkout))?.root()?.to_owned();
    // The trees' ids are enough, except in a shared checkout, where only one turn's part of them is compared.
    let keeps_trees = state.is_shared() && id.is_some() && receipt.is_none();
    let repo = if keeps_trees { Repo::open(&root)? } else { Repo::open(&root)?.dry_run() };

    let run = Run { context, turn, repo, command: &request.command, echo };
    let (witness, is_evidence) = match request.with {
        Some(with) => run.in_scratch_checkout(with)?,
        None => (run.in_worktree()?, true),
    };
    Ok((Witness { turn: id, receipt, ..witness }, is_evidence))
}

fn record(context: &mut Context, writing: &Writing, run: &Witness) -> Result<()> {
    if let (Some(turn), Some(id)) = (run.turn, &run.receipt) {
        return context.frame()?.write(&receipts::path(turn, id), &data::pretty(run)).map(drop);
    }
    engine::record(context, writing, |context, draft| {
        context.state.require_open()?;
        draft.record(Fact::Witnessed(Box::new(run.clone())));
        Ok(())
    })
}

impl Run<'_> {
    fn in_worktree(&self) -> Result<Witness> {
        let before = self.look()?;
        let is_ours = Frame::is_our_worktree(self.repo.root()?);
        let finished = if is_ours && self.is_setup() {
            self.set_up(&self.repo, &Repo::open(&self.repo.main_root()?)?)?
        } else {
            self.start_in(&self.repo, self.echo)?
        };
        let run = finished.witness(self.command, before.head, before.tree).ending_on(self.look()?.tree);
        if run.changed_tree && self.context.state.is_shared() {
            self.context.warn(
                "Files that git does not ignore changed during the run, so it counts only as claimed. Run it again.",
            );
        } else if run.changed_tree {
            self.context.warn(
                "The command changed files that git does not ignore, so this run satisfies no check. Commit, ignore or \
                 remove them, then run it again.",
            );
        }
        Ok(run)
    }

    fn start_in(&self, checkout: &Repo, echo: Echo) -> Result<Finished> {
        let (root, needs) = (checkout.root()?, self.context.state.policy.worktree_needs());
        let variables = toolchains::variables(root, root != self.repo.root()?, &needs);
        let finished = process::run(self.command, root, echo, &variables, self.context.frame()?)?;
        if finished.is_log_lost {
            self.context.warn("The log could not be kept: the command removed the frame.");
        }
        Ok(finished)
    }

    fn look(&self) -> Result<Snapshot> {
        let state = &self.context.state;
        let since = self.turn.map_or(&state.main.baseline, |turn| &turn.start);
        Ok(write::observe(&self.repo, &state.policy, since)?.1.snapshot)
    }

    /// Whether the command is the policy's `setup`.
    fn is_setup(&self) -> bool {
        self.context.state.policy.worktree_needs().setup.is_some_and(|setup| Witness::is_command(self.command, &setup))
    }

    /// Runs it with no link in `checkout`, so that it cannot write in `source`. Each link that it has not replaced comes back.
    fn set_up(&self, checkout: &Repo, source: &Repo) -> Result<Finished> {
        let links = WorktreeNeeds { copy: Vec::new(), ..self.context.state.policy.worktree_needs() };
        ignored_files::remove_links(checkout, &links)?;
        let finished = self.start_in(checkout, self.echo);
        ignored_files::provide(source, checkout, &links)?;
        finished
    }
}
