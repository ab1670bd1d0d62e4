//! A crew's commands. Each records a step and says what to send; the host makes the agent call.
//! None commits, pushes or edits a project's file.

pub mod close;
pub mod collect;
pub mod dismiss;
pub mod list;
pub mod memory;
pub mod open;
pub mod round;
pub mod spawn;

mod new_round;
mod reports;

use super::with_delegation;
use crate::{
    base::{Error, Result},
    engine::{Context, Target},
    protocol::crew::Crew,
    view::Reply,
};

fn with_crew<T>(target: &Target, command: impl FnOnce(&mut Context) -> Result<T>) -> Result<Reply<T>> {
    with_delegation(target, None, |context| {
        crew_of(context)?;
        command(context)
    })
}

fn crew_of(context: &Context) -> Result<&Crew> {
    context.state.crew().ok_or_else(|| Error::usage(format!("{} is not a crew", context.state.story)))
}
