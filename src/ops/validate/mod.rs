//! Ends a turn: reads the report, holds the worktree against the snapshot, then publishes or blocks.
//! `check` is the same judgement with nothing written.

mod judge;
mod proxy;

use std::path::PathBuf;

use serde::Serialize;

use super::{
    Reply, Target, attest,
    crew::{self, collect::Collected},
    input,
    selected::Selected,
};
use crate::{
    base::{Digest, Error, Next, Oid, Result, Token},
    formats::MAX_REPORT_BYTES,
    gate::submission::{Submission, claims},
    git::Repo,
    ledger::Draft,
    protocol::{
        Blocked, Claim, DelegationId, Pick, Publication, Role, StoryId, Ticket, Turn, TurnRef, Verdict, crew::Member,
    },
};
use judge::Hearing;

#[derive(clap::Args)]
pub struct Request {
    #[command(flatten)]
    turn: attest::Request,
    /// Take the report from this file, or from standard input with `-`
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commits: Option<Vec<Oid>>,
    /// Those that `validate` made for a sandboxed writer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub made_by_validate: Vec<Oid>,
    pub head: Oid,
    pub tree: Oid,
    pub sha256: Digest,
    pub late: bool,
    pub repeated: bool,
    pub recorded: bool,
    pub revision: u64,
}

enum Judgement {
    Passed {
        turn: TurnRef,
        publication: Box<Publication>,
        repeated: bool,
    },
    Blocked(Box<Blocked>),
    /// A sandboxed writer passes, once its work is committed.
    Uncommitted(Box<proxy::Uncommitted>),
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Dry,
    First,
    AfterCommit,
}

impl Request {
    pub(super) fn of(ticket: Ticket) -> Self {
        Self { turn: attest::Request::of(ticket), report: None }
    }

    fn open(&self, repo: Repo) -> Result<(Selected, Claim, Option<Vec<u8>>)> {
        let target: &Target = &self.turn.writing.target;
        let claim = self.turn.child.claim()?;
        let selected = Selected::open(repo, target, self.turn.ticket.as_ref())?;
        let given = self
            .report
            .as_deref()
            .map(|file| input::read(file, MAX_REPORT_BYTES, Token::InputUnreadable))
            .transpose()?;
        Ok((selected, claim, given))
    }
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Validation {
    Turn(Validated),
    Round(Collected),
}

/// In a crew, validating is collecting. None in any other delegation.
fn collect(
    selected: &mut Selected,
    request: &Request,
    claim: &Claim,
    given: Option<&[u8]>,
    is_real: bool,
) -> Result<Option<Validation>> {
    if selected.state.crew().is_none() {
        return Ok(None);
    }
    let (Pick::Open(turn) | Pick::Passed(turn) | Pick::New(turn, _)) = request.turn.pick(selected)?;
    let is_latest = |member: &&Member| member.round.turn == turn.id.number;
    let name = selected.crew()?.member_of(&turn).filter(is_latest).map(|member| member.post.name.clone());
    let name =
        name.ok_or_else(|| Error::new(Token::TicketClosed, "that round is over, and its member has a later one"))?;
    // A report that came on standard input must outlive a refusal.
    if let Some(bytes) = given.filter(|_| is_real) {
        selected.frame()?.write(&turn.id.file("given.md"), bytes)?;
    }
    crew::collect::collect(selected, &name, claim, given, is_real.then_some(&request.turn.writing))
        .map(|round| Some(Validation::Round(round)))
}

pub fn run(request: &Request) -> Result<Reply<Validation>> {
    let (selected, claim, given) = request.open(Repo::discover()?)?;
    selected.run(|selected| {
        selected.lay_out_or_warn();
        if let Some(round) = collect(selected, request, &claim, given.as_deref(), true)? {
            return Ok(round);
        }
        let judge = |selected: &mut Selected, pass| {
            selected.write(&request.turn.writing, |selected| decide(selected, request, &claim, given.as_deref(), pass))
        };
        let mut judgement = judge(selected, Pass::First)?;
        if let Judgement::Uncommitted(work) = &judgement {
            work.commit(selected)?;
            judgement = judge(selected, Pass::AfterCommit)?;
        }
        let turn = match &judgement {
            Judgement::Passed { turn, repeated, .. } => Some(*turn).filter(|_| !repeated),
            Judgement::Blocked(blocked) => blocked.turn,
            Judgement::Uncommitted(_) => None,
        };
        if let Some((turn, bytes)) = turn.zip(given) {
            let (frame, file) = (selected.frame()?, selected.state.report_path(turn));
            if std::fs::read(frame.path(&file)).is_ok_and(|present| present != bytes) {
                frame.set_aside(&file, &format!("replaced-{}.md", turn.label()))?;
            }
            frame.write(&file, &bytes)?;
        }
        if matches!(&judgement, Judgement::Blocked(blocked) if blocked.reason == Token::ArtifactInvalid) {
            selected.untamper()?;
        }
        answer(selected, judgement, true).map(Validation::Turn)
    })
}

pub fn check(request: &Request) -> Result<Reply<Validation>> {
    let (selected, claim, given) = request.open(Repo::discover()?.dry())?;
    let reply = selected.run(|selected| {
        let judged = collect(selected, request, &claim, given.as_deref(), false).transpose().unwrap_or_else(|| {
            let (_, judgement) = decide(selected, request, &claim, given.as_deref(), Pass::Dry)?;
            answer(selected, judgement, false).map(Validation::Turn)
        });
        // The delegation's next step is the supervisor's, and a child that saw it might take it.
        judged.map_err(|error| match error.token {
            Token::RoleWriteViolation => error.hint(
                "Nothing was recorded. If you made that change, undo it and run `check` again. If not, leave it and \
                 say so in your report.",
            ),
            Token::TicketClosed | Token::TerminalImmutable => {
                error.hint("Stop, change nothing, and tell your supervisor this message.")
            }
            token if token.exit_code() == 1 => error.hint("Nothing was recorded. Mend that, then run `check` again."),
            _ => error,
        })
    })?;
    Ok(Reply {
        next: Some(Next::none("Nothing was recorded. The role is finished, and its supervisor validates the turn.")),
        ..reply
    })
}

fn answer(selected: &Selected, judgement: Judgement, is_real: bool) -> Result<Validated> {
    let state = &selected.state;
    match judgement {
        Judgement::Blocked(blocked) => Err(selected.refusal(&blocked)),
        Judgement::Uncommitted(_) => Err(Error::new(Token::ArtifactInvalid, "the writer's work is uncommitted")),
        Judgement::Passed { turn, publication, repeated } => Ok(Validated {
            delegation_id: state.id.clone(),
            story_id: state.story.clone(),
            ticket: state.ticket(turn),
            stage: turn.role,
            role: turn.role,
            verdict: "allow",
            recommendation: publication.verdict,
            made_by_validate: publication.range.iter().flat_map(|range| range.made_by_validate.clone()).collect(),
            commits: publication.range.map(|range| range.commits),
            head: publication.snapshot.head,
            tree: publication.snapshot.tree,
            sha256: publication.report.sha256,
            late: publication.late,
            repeated,
            recorded: is_real && !repeated,
            revision: state.revision,
        }),
    }
}

fn decide(
    selected: &Selected,
    request: &Request,
    claim: &Claim,
    given: Option<&[u8]>,
    pass: Pass,
) -> Result<(Draft, Judgement)> {
    let (state, is_dry) = (&selected.state, pass == Pass::Dry);
    let (turn, facts) = match request.turn.pick(selected)? {
        Pick::Passed(turn) => return repeat(selected, &turn, claim, given),
        Pick::Open(turn) => (turn, Vec::new()),
        Pick::New(turn, facts) => (turn, facts),
    };
    if let Some((draft, blocked)) = attest::mismatch(selected, &turn, claim) {
        return Ok((draft, Judgement::Blocked(Box::new(blocked))));
    }
    let frame = selected.frame()?;
    let submission = Submission::read(frame, state, turn.id, given)?;

    // With no ticket, a repeat of the last command looks like a call for the next role.
    let is_unnamed =
        request.turn.ticket.is_none() && request.turn.stage.is_none() && state.turn(turn.id.number).is_none();
    let is_same_child = |last: &&Turn| {
        last.identity
            .as_ref()
            .is_some_and(|known| claim.session.as_ref().is_none_or(|session| *session == known.session_id))
    };
    let is_same_report = |last: &&Turn| {
        last.standing()
            .is_some_and(|passed| given.map_or(submission.is_none(), |bytes| Digest::of(bytes) == passed.report.sha256))
    };
    if let Some(last) =
        state.turns.last().filter(|_| is_unnamed && !is_dry).filter(is_same_child).filter(is_same_report)
    {
        return repeat(selected, last, claim, given);
    }

    let Some(submission) = submission else {
        let file = frame.path(state.report_path(turn.id));
        return Err(Error::new(
            Token::ReportPending,
            format!("the {} has not written {} yet", turn.id.role, file.display()),
        )
        .with("role", turn.id.role)
        .with("reportPath", file.display().to_string()));
    };
    let will_commit = state.policy.sandboxed && pass != Pass::AfterCommit;
    Hearing { selected, turn, submission, claim, is_dry, will_commit }.judge(Draft::of(facts))
}

/// The same session, report and tree pass again. Anything else cannot replace what was published.
fn repeat(selected: &Selected, turn: &Turn, claim: &Claim, given: Option<&[u8]>) -> Result<(Draft, Judgement)> {
    let (state, role) = (&selected.state, turn.id.role);
    let refuse =
        |token, how: &str| Err(Error::new(token, format!("the {role} has already passed, {how}")).with("role", role));
    let Some(publication) = turn.standing() else {
        return refuse(Token::StageOutOfOrder, "and its report no longer counts");
    };
    let submission = Submission::read(selected.frame()?, state, turn.id, given)?;
    let is_other_report =
        submission.as_ref().is_some_and(|found| Digest::of(&found.report) != publication.report.sha256);
    let manifest = submission
        .and_then(|found| found.manifest)
        .filter(|(_, bytes)| publication.manifest.as_ref().is_none_or(|stored| Digest::of(bytes) != stored.sha256));
    let stated: Vec<Claim> = manifest
        .and_then(|(manifest, _)| claims(&manifest, state, role).ok())
        .into_iter()
        .flatten()
        .chain([claim.clone()])
        .collect();
    if state.identify(turn, &stated).is_err() {
        return state.require_open().and(refuse(Token::StageOutOfOrder, "with another attestation"));
    }
    if is_other_report {
        return state
            .require_open()
            .and(refuse(Token::ArtifactInvalid, "with another report; the ledger's copy is the true one"));
    }
    if selected.observe(&publication.snapshot)?.1.snapshot.tree != publication.snapshot.tree {
        let token = if publication.review.is_some() { Token::EvaluationStale } else { Token::StageOutOfOrder };
        return state.require_open().and(refuse(token, "on another tree than the worktree has now"));
    }
    Ok((
        Draft::default(),
        Judgement::Passed { turn: turn.id, publication: Box::new(publication.clone()), repeated: true },
    ))
}
