//! `validate` for a member's round.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use super::{crew_of, reports, with_crew};
use crate::{
    base::{DelegationId, Error, MemberName, Result, Snapshot, Ticket, Token, Verdict},
    commands::attest,
    engine::{
        self, Context, Writing,
        attest::WhichTurn,
        blocks, checkout,
        validate::{self, Passed},
    },
    kernel::{CheckoutId, Fact, NotableFiles, Pick, Turn},
    parse::envelope::Status,
    protocol::crew::{Change, MemberSpec, RoundResult},
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// The member
    name: MemberName,
    #[command(flatten)]
    child: attest::Child,
    #[command(flatten)]
    writing: Writing,
}

/// A member's round that has passed its checks.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Collected {
    pub delegation_id: DelegationId,
    pub name: MemberName,
    pub status: Status,
    pub envelope: RoundResult,
    /// What satisfied the round's schema, if it is short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recommendation: Option<Verdict>,
    /// For a writer.
    #[serde(flatten)]
    pub notable: Option<NotableFiles>,
    pub report_path: String,
    /// Merges an isolated member's work into the main checkout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merge_command: Option<String>,
    pub recorded: bool,
    /// It is `check` that asks.
    #[serde(skip)]
    pub is_check: bool,
}

pub fn run(Request { name, child, writing }: &Request) -> Result<Reply<Collected>> {
    let claim = child.claim()?;
    with_crew(&writing.target, |context| {
        let request = validate::Request { turn: latest_round(context, name)?.into(), claim, report: None };
        let outcome = validate::validate(context, writing, &request);
        Collected::of(context, name.clone(), outcome, true)
    })
}

/// The ticket of a member's round that is open or collected.
fn latest_round(context: &Context, name: &MemberName) -> Result<Ticket> {
    let (state, member) = (&context.state, crew_of(context)?.member(name)?);
    if state.turn(member.round.turn).and_then(Turn::publication).is_none() {
        blocks::require_unblocked(context, &CheckoutId::Main)?;
        if member.require_active()?.open_turn(state).is_none() {
            return Err(Error::new(Token::NoOpenTurn, format!("{name}'s last round was lost")));
        }
    }
    Ok(state.id.ticket(member.round.turn))
}

/// In a crew, validating a turn is collecting its member. None in any other delegation.
pub fn member_to_collect(context: &Context, which: &WhichTurn) -> Result<Option<MemberName>> {
    let Some(crew) = context.state.crew() else { return Ok(None) };
    let (Pick::Open(turn) | Pick::Passed(turn) | Pick::New(turn, _)) = engine::attest::pick(context, which)?;
    match crew.member_of(&turn) {
        Some(member) if member.round.turn == turn.id.number => Ok(Some(member.spec.name.clone())),
        _ => Err(Error::new(Token::TicketClosed, "that round is over, and its member has a later one")),
    }
}

impl Collected {
    pub fn of(context: &Context, name: MemberName, outcome: Result<Passed>, may_record: bool) -> Result<Self> {
        const MAX_RESULT_BYTES: usize = 4_096;
        let Passed { turn, publication, facts, result, repeated } =
            outcome.map_err(|refusal| refusal.with("name", &name))?;
        let member = crew_of(context)?.member(&name)?;
        let envelope = match facts.first().and_then(Fact::protocol_event) {
            Some(Change::Collected { outcome, .. }) => Some(outcome),
            _ => member.last.as_ref(),
        };
        let envelope =
            envelope.ok_or_else(|| Error::new(Token::LedgerCorrupt, format!("{name}'s round has no result")))?;
        Ok(Self {
            delegation_id: context.state.id.clone(),
            status: envelope.status,
            envelope: envelope.clone(),
            result: result.filter(|result| result.to_string().len() <= MAX_RESULT_BYTES),
            recommendation: publication.verdict,
            report_path: reports::file_of(context, &member.round, turn)?.display().to_string(),
            merge_command: merge_command(context, &member.spec, &publication.snapshot)?,
            recorded: may_record && !repeated,
            is_check: !may_record,
            notable: turn.writes().then_some(publication.notable),
            name,
        })
    }
}

/// None unless the member has a linked worktree, and has `left` work there.
fn merge_command(context: &Context, spec: &MemberSpec, left: &Snapshot) -> Result<Option<String>> {
    let Some(linked) = spec.isolation.as_ref().filter(|linked| left.head != linked.start || left.is_dirty()) else {
        return Ok(None);
    };
    let worktree = checkout::open_linked(context, linked).ok().filter(|_| left.is_dirty());
    let uncommitted_in = worktree.and_then(|worktree| worktree.root().ok().map(PathBuf::from));
    let work = checkout::Unmerged { member: &spec.name, branch: &linked.branch, uncommitted_in };
    Ok(Some(work.merge_command(context.repo.root()?)))
}
