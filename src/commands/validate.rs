//! Ends a turn: reads the report, holds the worktree against the snapshot, then publishes or blocks.
//! `check` is the same judgement with nothing written.

use std::path::PathBuf;

use serde::Serialize;

use super::{
    attest,
    crew::collect::{self, Collected},
    respond, respond_to_role,
};
use crate::{
    base::{DelegationId, Digest, Error, MemberName, Next, Oid, Result, Role, StoryId, Ticket, Token, Verdict},
    engine::{
        Context,
        validate::{self, Passed},
    },
    git::Repo,
    input,
    kernel::NotableFiles,
    parse::MAX_REPORT_BYTES,
    protocol::plan::{Report, Task, WorkStatus},
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    #[command(flatten)]
    turn: attest::Request,
    /// Take the report from this file, or from standard input with `-`
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

/// A turn that has passed its checks.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Validated {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub ticket: Ticket,
    pub stage: Role,
    pub role: Role,
    /// The gate's word on the turn, as Roll prints it. The role's own word is `recommendation`.
    pub verdict: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recommendation: Option<Verdict>,
    /// For a role that could not finish, with the reason that it gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reported_status: Option<WorkStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commits: Option<Vec<Oid>>,
    /// Those that `validate` made for a sandboxed writer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub made_by_validate: Vec<Oid>,
    /// For a writer.
    #[serde(flatten)]
    pub notable: Option<NotableFiles>,
    pub head: Oid,
    pub tree: Oid,
    pub sha256: Digest,
    pub late: bool,
    pub repeated: bool,
    pub recorded: bool,
    pub revision: u64,
}

impl Request {
    fn open(&self, repo: Repo) -> Result<(Context, validate::Request)> {
        let claim = self.turn.child.claim()?;
        let context = Context::open(repo, &self.turn.writing.target, self.turn.ticket.as_ref())?;
        let report = self.report.as_deref().map(|file| input::read(file, MAX_REPORT_BYTES, Token::InputUnreadable));
        Ok((context, validate::Request { turn: self.turn.which_turn(), claim, report: report.transpose()? }))
    }
}

/// What passed: a role's turn, or a crew member's round.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Validation {
    Turn(Validated),
    Round(Collected),
}

pub fn run(request: &Request) -> Result<Reply<Validation>> {
    let (context, handed_in) = request.open(Repo::discover()?)?;
    respond(context, |context| {
        let member = collect::member_to_collect(context, &handed_in.turn)?;
        let outcome = validate::validate(context, &request.turn.writing, &handed_in);
        Validation::of(context, member, outcome, true)
    })
}

pub fn check(request: &Request) -> Result<Reply<Validation>> {
    let (context, handed_in) = request.open(Repo::discover()?.dry_run())?;
    let reply = respond_to_role(context, |context| {
        let member = collect::member_to_collect(context, &handed_in.turn).map_err(advise_the_role)?;
        Validation::of(context, member, validate::check(context, &handed_in), false).map_err(advise_the_role)
    })?;
    let next = Next::none("There is nothing to mend. The role is finished, and its supervisor validates the turn.");
    Ok(Reply { next: Some(next), ..reply })
}

/// The delegation's next step is the supervisor's, and a child that saw it might take it.
fn advise_the_role(error: Error) -> Error {
    match error.token {
        Token::RoleWriteViolation => error.hint(
            "Nothing was recorded. If you made that change, undo it and run `check` again. If not, leave it and say so \
             in your report.",
        ),
        Token::TicketClosed | Token::TerminalImmutable => {
            error.hint("Stop, change nothing, and tell your supervisor this message.")
        }
        token if token.exit_code() == 1 => error.hint("Nothing was recorded. Mend that, then run `check` again."),
        _ => error,
    }
}

impl Validation {
    pub(super) fn of(
        context: &Context,
        member: Option<MemberName>,
        outcome: Result<Passed>,
        may_record: bool,
    ) -> Result<Self> {
        if let Some(name) = member {
            return Collected::of(context, name, outcome, may_record).map(Self::Round);
        }
        let (state, Passed { turn, publication, repeated, .. }) = (&context.state, outcome?);
        if let Some(task) = state.plan().filter(|_| may_record).and_then(|run| run.task_of(state, turn))
            && task.unreviewed
        {
            context.warn(format!("Task {} is complete: {}.", task.id, Task::UNREVIEWED));
        }
        let (reported_status, stop_reason) = Report::of(&publication).and_then(|report| report.stop()).unzip();
        Ok(Self::Turn(Validated {
            delegation_id: state.id.clone(),
            story_id: state.story.clone(),
            ticket: state.ticket(turn),
            stage: turn.role,
            role: turn.role,
            verdict: "allow",
            recommendation: publication.verdict,
            reported_status,
            stop_reason,
            made_by_validate: publication.range.iter().flat_map(|range| range.made_by_validate.clone()).collect(),
            commits: publication.range.map(|range| range.commits),
            notable: turn.writes().then_some(publication.notable),
            head: publication.snapshot.head,
            tree: publication.snapshot.tree,
            sha256: publication.report.sha256,
            late: publication.late,
            repeated,
            recorded: may_record && !repeated,
            revision: state.revision,
        }))
    }
}
