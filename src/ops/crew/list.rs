//! Looking at members. Nothing is recorded.

use serde::Serialize;

use super::with_crew;
use crate::{
    base::Result,
    ops::{Reply, Target, now},
    protocol::MemberName,
    view::crew::{MemberRow, State},
};

#[derive(clap::Args)]
pub struct Peek {
    /// The member
    name: MemberName,
    #[command(flatten)]
    target: Target,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Peeked {
    #[serde(flatten)]
    pub member: MemberRow,
    /// This round's report is there.
    pub ready: bool,
    pub report_path: Option<String>,
}

#[derive(Serialize)]
pub struct Members {
    pub members: Vec<MemberRow>,
}

pub fn peek(Peek { name, target }: &Peek) -> Result<Reply<Peeked>> {
    with_crew(target, |selected| {
        let (state, member) = (&selected.state, selected.crew()?.member(name)?);
        let row = MemberRow::of(state, member, selected.report_stamp(member).is_some(), now());
        let file =
            state.turn(member.round.turn).and_then(|turn| selected.report_file(&member.round.report, turn.id).ok());
        let ready = matches!(row.state, State::Reported | State::Collected);
        Ok(Peeked { member: row, ready, report_path: file.map(|file| file.display().to_string()) })
    })
}

pub fn list(target: &Target) -> Result<Reply<Members>> {
    with_crew(target, |selected| {
        let rows = selected
            .crew()?
            .members
            .iter()
            .map(|member| MemberRow::of(&selected.state, member, selected.report_stamp(member).is_some(), now()));
        Ok(Members { members: rows.collect() })
    })
}
