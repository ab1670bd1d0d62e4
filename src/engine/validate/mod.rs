//! Ending a turn that has a report: find the turn, read what it handed in, run the checks, then publish or block.

mod checks;
mod ignored_files;
mod locate;
mod proxy;
mod publish;
mod repeat;
mod tests_changed;
mod work;

use serde_json::Value;

use super::{
    Context, Gated, Writing,
    attest::{self, WhichTurn},
    blocks, dry_run, frame, record, reviewers,
};
use crate::{
    base::{Error, Result, Token},
    gate::Submission,
    kernel::{Assignment, Claim, Fact, Pick, Publication, ReportPlace, Turn, TurnRef},
    ledger::Draft,
};

use checks::Validation;

/// What the supervisor, or the role itself, hands in.
#[derive(Default)]
pub struct Request {
    pub turn: WhichTurn,
    pub claim: Claim,
    /// It takes the place of the report's file.
    pub report: Option<Vec<u8>>,
}

/// A turn that has passed.
pub struct Passed {
    pub turn: TurnRef,
    pub publication: Box<Publication>,
    /// The protocol's facts that are recorded with it.
    pub facts: Vec<Fact>,
    /// What satisfied the report's schema.
    pub result: Option<Value>,
    /// It had passed before, and nothing was recorded.
    pub repeated: bool,
}

/// What one round of the checks comes to, if no gate says no.
enum Checked {
    Passed(Passed),
    /// A sandboxed writer passes, once its work is committed.
    Uncommitted(Box<proxy::Uncommitted>),
}

/// Which round of the checks it is.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Dry,
    First,
    AfterCommit,
}

pub fn validate(context: &mut Context, writing: &Writing, request: &Request) -> Result<Passed> {
    frame::lay_out_or_warn(context);
    let turn = attest::pick(context, &request.turn).ok();
    let mut checked = record(context, writing, |context, draft| run_checks(context, draft, request, Pass::First));
    if let Ok(Checked::Uncommitted(work)) = &checked {
        work.commit(context)?;
        checked = record(context, writing, |context, draft| run_checks(context, draft, request, Pass::AfterCommit));
    }
    let is_repeat = matches!(&checked, Ok(Checked::Passed(passed)) if passed.repeated);
    if let (Some(Pick::Open(turn) | Pick::New(turn, _)), Some(report), false) = (turn, &request.report, is_repeat) {
        keep_report(context, &turn, report)?;
    }
    if checked.as_ref().is_err_and(|refusal| refusal.token == Token::ArtifactInvalid) && !context.state.is_shared() {
        frame::restore_tampered(context)?;
    }
    checked?.passed()
}

/// The same checks, with nothing written.
pub fn check(context: &Context, request: &Request) -> Result<Passed> {
    dry_run(context, |context, draft| run_checks(context, draft, request, Pass::Dry))?.passed()
}

impl Checked {
    fn passed(self) -> Result<Passed> {
        match self {
            Self::Passed(passed) => Ok(passed),
            Self::Uncommitted(_) => Err(Error::new(Token::ArtifactInvalid, "the writer's work is uncommitted")),
        }
    }
}

fn run_checks(context: &Context, draft: &mut Draft, request: &Request, pass: Pass) -> Gated<Checked> {
    let state = &context.state;
    let turn = match attest::pick(context, &request.turn)? {
        Pick::Passed(turn) => return Ok(Checked::Passed(repeat::check(context, &turn, request)?)),
        Pick::Open(turn) => turn,
        Pick::New(turn, first) => {
            *draft = Draft::of(first);
            turn
        }
    };
    if state.is_shared() {
        blocks::require_unblocked(context, &turn.checkout())?;
    }
    attest::require_right_model(context, draft, &turn, &request.claim)?;
    let assignment = state.assignment(&turn);
    let submission = read_submission(context, &turn, &assignment, request)?;
    if pass != Pass::Dry
        && let Some(last) = repeat::meant_instead(state, &turn, request, submission.is_some())
    {
        *draft = Draft::default();
        return Ok(Checked::Passed(repeat::check(context, last, request)?));
    }
    if state.turn(turn.id.number).is_none() {
        reviewers::require_only_one(context, &turn)?;
    }
    let Some(submission) = submission else { return Err(report_pending(context, &turn, &assignment)?.into()) };
    Validation { context, turn, assignment, submission, claim: &request.claim, pass }.run(draft)
}

/// None while the turn has handed nothing in.
fn read_submission(
    context: &Context,
    turn: &Turn,
    assignment: &Assignment,
    request: &Request,
) -> Result<Option<Submission>> {
    let (state, given) = (&context.state, request.report.as_deref());
    match &assignment.report {
        ReportPlace::Folder => Submission::from_folder(context.frame()?, state, turn.id, given),
        ReportPlace::File(_) if given.is_none() && frame::report_stamp(context, turn).is_none() => Ok(None),
        file => Submission::from_file(frame::report_file(context, turn.id, file)?, state.report_path(turn.id), given)
            .map(Some),
    }
}

fn report_pending(context: &Context, turn: &Turn, assignment: &Assignment) -> Result<Error> {
    let (role, file) = (turn.id.role, frame::report_file(context, turn.id, &assignment.report)?.display().to_string());
    Ok(match &turn.intent.member {
        Some(name) => Error::new(Token::ReportPending, format!("{name} has not written {file} in this round")),
        None => {
            let detail = format!("the {role} has not written {file} yet");
            Error::new(Token::ReportPending, detail).with("role", role).with("reportPath", file)
        }
    })
}

/// A report that came on standard input must outlive a refusal.
fn keep_report(context: &Context, turn: &Turn, report: &[u8]) -> Result<()> {
    let frame = context.frame()?;
    let file = match context.state.assignment(turn).report {
        ReportPlace::Folder => context.state.report_path(turn.id),
        ReportPlace::File(_) => turn.id.file("given.md"),
    };
    if std::fs::read(frame.path(&file)).is_ok_and(|present| present != report) {
        frame.set_aside(&file, &format!("replaced-{}.md", turn.id.label()))?;
    }
    frame.write(&file, report).map(drop)
}
