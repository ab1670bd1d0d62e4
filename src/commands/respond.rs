//! Wrapping what a command does to one delegation in a reply.

use crate::{
    base::{Result, Ticket, Token},
    engine::{self, Context, Target},
    git::Repo,
    kernel::Activity,
    view::Reply,
};

/// Runs a command on the delegation that `target` or `ticket` names.
pub fn with_delegation<T>(
    target: &Target,
    ticket: Option<&Ticket>,
    command: impl FnOnce(&mut Context) -> Result<T>,
) -> Result<Reply<T>> {
    respond(Context::open(Repo::discover()?, target, ticket)?, command)
}

/// Runs a supervisor's command, and adds the delegation's names, warnings and next step to whatever comes of it.
pub fn respond<T>(context: Context, command: impl FnOnce(&mut Context) -> Result<T>) -> Result<Reply<T>> {
    super::standing::warn(&context);
    respond_to_role(context, command)
}

/// The same without the warnings about the clone, which a role might set about mending.
pub fn respond_to_role<T>(mut context: Context, command: impl FnOnce(&mut Context) -> Result<T>) -> Result<Reply<T>> {
    let outcome = command(&mut context);
    let (state, next) = (&context.state, engine::next(&context));
    let position = state.plan().map(|run| run.position_in(state, context.lane.as_ref()));
    let mut error = match outcome {
        Ok(body) => {
            return Ok(Reply { body, next: Some(next), position, warnings: context.take_warnings() });
        }
        Err(error) => error,
    };
    if error.token == Token::BaselineUnavailable {
        error = error.then(state.next(&Activity { worktree_gone: true, ..Activity::default() }));
    }
    if let Some(run) = state.plan() {
        error = run.explain(state, error).with_all(position);
    }
    let error = error.with("delegationId", &state.id).with("storyId", &state.story).then(next);
    let warnings = context.take_warnings();
    Err(if warnings.is_empty() { error } else { error.with("warnings", warnings) })
}
