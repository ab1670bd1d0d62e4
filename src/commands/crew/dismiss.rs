//! Ends a member, or a round that gave no report. Its work stays where it is.

use serde::Serialize;

use super::{crew_of, with_crew};
use crate::{
    base::{MemberName, RepoPath, Result},
    engine::{self, Context, Gated, Writing, blocks},
    kernel::{CheckoutId, Fact, LostCause},
    ledger::Draft,
    protocol::crew::{Change, Member},
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// The member
    name: MemberName,
    #[command(flatten)]
    writing: Writing,
}

/// A member that has ended, and the branch that holds its work.
#[derive(Serialize)]
pub struct Dismissed {
    pub name: MemberName,
    pub address: String,
    pub branch: Option<String>,
}

pub fn run(Request { name, writing }: &Request) -> Result<Reply<Dismissed>> {
    with_crew(&writing.target, |context| {
        engine::record(context, writing, |context, draft| {
            blocks::require_unblocked(context, &CheckoutId::Main)?;
            dismiss(context, draft, crew_of(context)?.member(name)?, &[])
        })?;
        let member = crew_of(context)?.member(name)?;
        let branch = member.spec.isolation.as_ref().map(|isolation| isolation.branch.clone());
        Ok(Dismissed { name: name.clone(), address: member.address(&context.state), branch })
    })
}

pub(super) fn dismiss(context: &Context, draft: &mut Draft, member: &Member, exempt: &[RepoPath]) -> Gated<()> {
    if let Some(turn) = member.open_turn(&context.state) {
        engine::lost::lose(context, draft, turn, LostCause::NoReport, exempt)?;
    }
    if !member.dismissed {
        draft.record(Fact::of(Change::Dismissed { name: member.spec.name.clone() }));
    }
    Ok(())
}
