//! Whose a change is, in a checkout that the owner works in too.
//!
//! Git cannot tell the owner's edit from a role's. A host's hook can, for what a role writes with a file tool.

use super::Context;
use crate::{
    base::{Action, Digest, Next, RepoPath, Token, text},
    kernel::{Block, CheckoutId, TurnRef},
    ledger::Frame,
};

/// The empty file in the frame that says that a turn's child was about to write `path`.
fn sign(turn: TurnRef, path: &RepoPath) -> String {
    turn.file(&format!("writes/{}", Digest::of(path.as_bytes()).prefix(16)))
}

/// Without this the owner is only asked once more, so a failure is passed over.
pub fn note_write(context: &Context, turn: TurnRef, path: &RepoPath) {
    let _ = context.frame().and_then(|frame| frame.write(&sign(turn, path), b""));
}

/// Whether what `block` is about may be the owner's: the tool did not make its checkout, and no hook saw a role at it.
pub fn may_be_owners(context: &Context, block: &Block) -> bool {
    let (Ok(frame), Ok(root), Some(turn)) = (context.frame(), context.root(), block.cause.turn) else { return false };
    let at_work = Vec::from_iter(context.state.open_turns_in(&block.checkout).map(|turn| turn.id).chain([turn]));
    let was_seen = |path: &RepoPath| at_work.iter().any(|turn| frame.modified(&sign(*turn, path)).is_some());
    let paths = &block.cause.paths;
    block.checkout == CheckoutId::Main
        && !Frame::is_our_worktree(root)
        && (paths.is_empty() || !paths.iter().all(was_seen))
}

/// Whether `block` holds a writer to files that it has left uncommitted.
pub fn is_about_uncommitted_files(block: &Block) -> bool {
    block.cause.reason == Token::ArtifactInvalid && !block.cause.paths.is_empty()
}

/// Makes a step that would undo the owner's work a question for the owner.
pub fn ask_first(context: &Context, due: Next) -> Next {
    let state = &context.state;
    let Some(block) =
        state.block_in(&CheckoutId::Main).filter(|block| state.ending.is_none() && may_be_owners(context, block))
    else {
        return due;
    };
    let (Some(turn), Some(command)) = (block.cause.turn, &due.command) else { return due };
    let role = turn.role;
    // The step may be about a lane instead.
    let is_its_ruling = state.ruling_for(block).is_some_and(|ruling| ruling.command == due.command);
    if !is_its_ruling && !command.contains(&state.ticket(turn).to_string()) {
        return due;
    }
    let why = match (due.action, &block.cause.violation) {
        (Action::Rule, Some(violation)) => {
            let afterwards = match state.is_shared() {
                true => "everybody carries on".into(),
                false => format!("the {role} is dispatched afresh"),
            };
            let widen = if violation.scope_only { " `rule widen --allow PATH` allows it from now on." } else { "" };
            format!(
                "Whose change is this? `diff --violation` shows it, and the owner uses this checkout too. If it is the \
                 {role}'s, a revert keeps a copy of it, and then {afterwards}. If it is the owner's, `rule accept --by \
                 owner` leaves it in place, and a finished report still counts.{widen}"
            )
        }
        // A writer that has committed nothing has plainly left its own work.
        (Action::Validate, None) if is_about_uncommitted_files(block) && has_committed(context, block) => format!(
            "Whose are the uncommitted changes to {}? The owner uses this checkout too. If they are the owner's, `rule \
             accept --by owner` leaves them out of the {role}'s work. If not: {}",
            text::list(&block.cause.paths),
            due.why
        ),
        _ => return due,
    };
    Next { why, needs_owner: true, ..due }
}

fn has_committed(context: &Context, block: &Block) -> bool {
    let turn = block.cause.turn.and_then(|turn| context.state.turn(turn.number));
    turn.is_some_and(|turn| context.repo.head().is_ok_and(|head| head != turn.origin().head))
}
