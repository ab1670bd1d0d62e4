//! A crew's commands. Each records an operation and says what to send; the host makes the agent call.
//! None commits, pushes or edits a project's file.

pub mod close;
pub mod collect;
pub mod dismiss;
pub mod list;
pub mod memory;
pub mod open;
pub mod round;
pub mod spawn;

mod hearing;
mod reports;
mod survey;

use super::{Reply, Target, selected::Selected};
use crate::{
    base::{Error, Result},
    git::Repo,
    protocol::{
        Fact,
        crew::{Change, Crew},
    },
};

fn with_crew<T>(target: &Target, operation: impl FnOnce(&mut Selected) -> Result<T>) -> Result<Reply<T>> {
    Selected::open(Repo::discover()?, target, None)?
        .run(|selected| selected.crew().map(drop).and_then(|()| operation(selected)))
}

fn changed(change: Change) -> Fact {
    Fact::CrewChanged(Box::new(change))
}

impl Selected {
    pub(in crate::ops) fn crew(&self) -> Result<&Crew> {
        self.state.crew().ok_or_else(|| Error::usage(format!("{} is not a crew", self.state.story)))
    }
}
