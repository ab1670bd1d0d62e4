//! Runs a command in the recorded worktree, and records what was observed.
//!
//! This is the only command that runs the user's programs, and it runs only what its own command
//! line says, never text from the ledger.

mod process;

use std::time::Instant;

use serde::Serialize;

use super::with_delegation;
use crate::{
    base::{DelegationId, Error, IoContext, Next, Result, Snapshot, Ticket, Timestamp, Token, text},
    engine::{self, Writing, checkout, receipts},
    gate::write,
    git::Repo,
    input,
    kernel::{CheckoutId, Fact, Turn, Witness},
    parse::data,
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// The turn that the run belongs to [default: the open one, if any]
    ticket: Option<Ticket>,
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
}

/// With `quiet_stdout`, all of the command's output goes to standard error.
pub fn run(request: &Request, quiet_stdout: bool) -> Result<Reply<Witnessed>> {
    const MAX_COMMAND_BYTES: usize = 16 << 10;
    let line = text::shell_words(&request.command);
    input::screen("the command", &line)?;
    if line.len() > MAX_COMMAND_BYTES {
        return Err(Error::usage("the command is longer than the 16 KiB that the ledger takes")
            .hint("Put it in a script, and witness that."));
    }
    let reply = with_delegation(&request.writing.target, request.ticket.as_ref(), |context| {
        let state = &context.state;
        state.require_open()?;
        state.expect_revision(request.writing.expect_revision)?;
        let has_turn = request.ticket.is_some() || state.open_turns().next().is_some();
        let turn = if has_turn { Some(state.pick_open(request.ticket.as_ref(), Timestamp::now())?.id) } else { None };
        // A receipt is imported when its turn is validated, so it needs one.
        let takes_receipt = state.policy.sandboxed && turn.is_some();
        let receipt = match context.repo.require_writable() {
            Err(refusal) if refusal.token == Token::GitReadOnly && takes_receipt => Some(receipts::new_id()?),
            writable => writable.map(|()| None)?,
        };
        let open = turn.and_then(|turn| state.turn(turn.number));
        let root = checkout::open(context, &open.map_or(CheckoutId::Main, Turn::checkout))?.root()?.to_owned();
        // The trees' ids are enough, except in a shared checkout, where only one turn's part of them is compared.
        let keeps_trees = state.is_shared() && turn.is_some() && receipt.is_none();
        let repo = if keeps_trees { Repo::open(&root)? } else { Repo::open(&root)?.dry_run() };
        let (frame, baseline) =
            (context.frame()?, repo.load_capture(open.map_or(&state.main.baseline, |turn| &turn.start))?);
        let look = || -> Result<Snapshot> {
            Ok(repo.capture(&write::snapshot_options(&state.policy), Some(&baseline))?.snapshot)
        };
        let folder = frame.make_folder("witness")?;
        let mut log = tempfile::Builder::new()
            .make_in(&folder, |path| std::fs::File::create_new(path))
            .cannot("write in", &folder)?;
        let before = look()?;
        let began = Instant::now();
        let ran = process::run(&request.command, &root, quiet_stdout, log.as_file_mut())?;
        let duration_ms = began.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        let run = Witness {
            turn,
            command: request.command.clone(),
            exit_code: ran.exit_code,
            duration_ms,
            output_sha256: ran.digest,
            output_bytes: ran.bytes,
            head: before.head,
            tree: before.tree,
            changed_tree: look()?.tree != before.tree,
            receipt,
        };
        let log_path = frame.path(run.log_path());
        if log.persist(&log_path).is_err() {
            context.warn("The log could not be kept: the command removed the frame.");
        }

        let checks: Vec<_> = state.policy.checks.iter().filter(|check| run.runs(check)).cloned().collect();
        if run.changed_tree && state.is_shared() {
            context.warn(
                "Files that git does not ignore changed during the run, so it counts only as claimed. Run it again.",
            );
        } else if run.changed_tree {
            context.warn(
                "The command changed files that git does not ignore, so this run satisfies no check. Commit, ignore or \
                 remove them, then run it again.",
            );
        }
        if let (Some(turn), Some(id)) = (turn, &run.receipt) {
            frame.write(&receipts::path(turn, id), &data::pretty(&run))?;
        } else {
            engine::record(context, &request.writing, |context, draft| {
                context.state.require_open()?;
                draft.record(Fact::Witnessed(Box::new(run.clone())));
                Ok(())
            })?;
        }
        Ok(Witnessed { delegation_id: context.state.id.clone(), run, log_path: log_path.display().to_string(), checks })
    })?;
    // During a turn the caller is the role, and the delegation's next step is not the role's.
    let is_role = reply.body.run.turn.is_some();
    Ok(if is_role { Reply { next: Some(Next::none("Carry on with the brief.")), ..reply } } else { reply })
}
