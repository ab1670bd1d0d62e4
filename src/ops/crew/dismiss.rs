//! Ends a member, or a round that gave no report. Its work stays where it is.

use serde::Serialize;

use super::{changed, with_crew};
use crate::{
    base::{RepoPath, Result, Token},
    ledger::Draft,
    ops::{Reply, Writing, selected::Selected},
    protocol::{
        Blocked, Fact, LostCause, MemberName,
        crew::{Change, Member},
    },
};

#[derive(clap::Args)]
pub struct Request {
    /// The member
    name: MemberName,
    #[command(flatten)]
    writing: Writing,
}

#[derive(Serialize)]
pub struct Dismissed {
    pub name: MemberName,
    pub address: String,
    pub branch: Option<String>,
}

pub fn run(Request { name, writing }: &Request) -> Result<Reply<Dismissed>> {
    with_crew(&writing.target, |selected| {
        let blocked = selected.write(writing, |selected| {
            selected.require_no_violation()?;
            let mut draft = Draft::default();
            let blocked = record(selected, selected.crew()?.member(name)?, &[], &mut draft)?;
            Ok((draft, blocked))
        })?;
        blocked.map_or(Ok(()), |blocked| Err(selected.refusal(&blocked)))?;
        let member = selected.crew()?.member(name)?;
        let branch = member.post.isolation.as_ref().map(|isolation| isolation.branch.clone());
        Ok(Dismissed { name: name.clone(), address: member.address(&selected.state), branch })
    })
}

pub(super) fn record(
    selected: &Selected,
    member: &Member,
    papers: &[RepoPath],
    draft: &mut Draft,
) -> Result<Option<Box<Blocked>>> {
    let blocked = end_round(selected, member, LostCause::NoReport, papers, draft)?;
    if blocked.is_none() && !member.dismissed {
        draft.record(changed(Change::Dismissed { name: member.post.name.clone() }));
    }
    Ok(blocked)
}

/// Leaving must not be a way past the write gate, so an open round is gated first.
pub(in crate::ops) fn end_round(
    selected: &Selected,
    member: &Member,
    cause: LostCause,
    papers: &[RepoPath],
    draft: &mut Draft,
) -> Result<Option<Box<Blocked>>> {
    let Some(turn) = member.open_turn(&selected.state) else { return Ok(None) };
    let left = match selected.survey(Some(member), papers, draft) {
        Ok(Ok(now)) => now.snapshot,
        Ok(Err(blocked)) => return Ok(Some(blocked)),
        Err(gone) if gone.token == Token::BaselineUnavailable && turn.intent.isolated => turn.start.clone(),
        Err(error) => return Err(error),
    };
    draft.pins.snapshot(&left);
    draft.record(Fact::RoleLost { turn: turn.id, cause, snapshot: Box::new(left) });
    Ok(None)
}
