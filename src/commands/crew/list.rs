//! Looking at members. Nothing is recorded.

use serde::Serialize;

use super::{crew_of, reports, with_crew};
use crate::{
    base::{MemberName, Result, Timestamp},
    engine::{Context, Target},
    protocol::crew::Member,
    view::{
        Reply,
        crew::{MemberRow, State},
    },
};

#[derive(clap::Args)]
pub struct Peek {
    /// The member
    name: MemberName,
    #[command(flatten)]
    target: Target,
}

/// One member, and whether its report is there.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Peeked {
    #[serde(flatten)]
    pub member: MemberRow,
    /// This round's report is there.
    pub ready: bool,
    pub report_path: Option<String>,
}

/// Every member, dismissed ones too.
#[derive(Serialize)]
pub struct Members {
    pub members: Vec<MemberRow>,
}

pub fn peek(Peek { name, target }: &Peek) -> Result<Reply<Peeked>> {
    with_crew(target, |context| {
        let (state, member) = (&context.state, crew_of(context)?.member(name)?);
        let row = row(context, member);
        let file =
            state.turn(member.round.turn).and_then(|turn| reports::file_of(context, &member.round, turn.id).ok());
        let ready = matches!(row.state, State::Reported | State::Collected);
        Ok(Peeked { member: row, ready, report_path: file.map(|file| file.display().to_string()) })
    })
}

pub fn list(target: &Target) -> Result<Reply<Members>> {
    with_crew(target, |context| {
        Ok(Members { members: crew_of(context)?.members.iter().map(|member| row(context, member)).collect() })
    })
}

fn row(context: &Context, member: &Member) -> MemberRow {
    MemberRow::of(&context.state, member, reports::has_report(context, member), Timestamp::now())
}
