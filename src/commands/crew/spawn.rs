//! A new member's first round.

use std::path::{Path, PathBuf};

use super::{
    crew_of, dismiss,
    new_round::NewRound,
    reports,
    round::{RoundOptions, Sent},
    with_crew,
};
use crate::{
    base::{Artifact, Error, MemberName, Name, Result, Token},
    engine::{self, Context, Gated, blocks, checkout, writes},
    git::{Repo, WriteLock},
    input::{self, Reason, handed_in},
    kernel::{CheckoutId, Fact, Input},
    ledger::Draft,
    parse::{MAX_REPORT_BYTES, schema::Schema},
    protocol::crew::{Change, Member, MemberSpec, Mode},
    review::base,
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// 1 to 40 of a-z, 0-9 and -
    name: MemberName,
    /// What it is, such as explorer or implementer
    #[arg(long, required_unless_present = "review")]
    role: Option<Name>,
    /// Its brief
    #[arg(long, value_name = "FILE", required_unless_present = "review")]
    brief_file: Option<PathBuf>,
    /// The model to ask the host for
    #[arg(long)]
    model: Option<Name>,
    /// Let it change these paths [default: it is read-only]
    #[arg(long, value_name = "PATHSPEC")]
    allow: Vec<String>,
    /// Give it a linked worktree and a branch of its own
    #[arg(long, value_parser = ["worktree"])]
    isolation: Option<String>,
    /// The task that it works on
    #[arg(long, value_name = "ID")]
    task: Option<Name>,
    /// How the host runs it
    #[arg(long, default_value = "subagent")]
    mode: Mode,
    /// Why the mode is fork
    #[arg(long, value_name = "TEXT")]
    reason: Option<Reason>,
    /// The member that it works for
    #[arg(long, value_name = "NAME")]
    parent: Option<MemberName>,
    /// Dismiss this member, and pass on its briefs and reports
    #[arg(long, value_name = "NAME")]
    replaces: Option<MemberName>,
    /// Ask for JSON that satisfies this JSON Schema, instead of an envelope
    #[arg(long, value_name = "FILE")]
    result_schema: Option<PathBuf>,
    /// Ask for an evaluator's report on these commits
    #[arg(long, value_name = "RANGE", conflicts_with_all = ["allow", "isolation", "result_schema"])]
    review: Option<String>,
    #[command(flatten)]
    options: RoundOptions,
}

pub fn run(request: &Request) -> Result<Reply<Sent>> {
    let here = Repo::discover()?;
    let allow = request.allow.iter().map(|spec| here.rooted_pathspec(spec)).collect::<Result<Vec<_>>>()?;
    let review = request.review.as_deref().map(|range| base::range(&here, range, "--review")).transpose()?;
    let review = review.map(|range| (range.merge_base, range.head));
    let words = request.brief_file.as_deref().map(|file| handed_in(file, Token::InputUnreadable)).transpose()?;
    let schema = request.result_schema.as_deref().map(read_schema).transpose()?;
    for name in [&request.role, &request.model, &request.options.supervisor].into_iter().flatten() {
        input::screen("the command line", name.as_ref())?;
    }

    with_crew(&request.options.writing.target, |context| {
        let spec = MemberSpec {
            name: request.name.clone(),
            role: request.role.clone().unwrap_or("evaluator".parse().map_err(Error::usage)?),
            model: request.model.clone(),
            scope: if allow.is_empty() { Vec::new() } else { vec![allow] },
            isolation: None,
            task: request.task.clone(),
            parent: request.parent.clone(),
            replaces: request.replaces.clone(),
            mode: request.mode,
            reason: request.reason.as_ref().map(Reason::screened).transpose()?,
            supervisor: request.options.supervisor.clone().or(context.state.policy.supervisor.clone()),
        };
        let files = request.brief_file.iter().chain(&request.result_schema).chain(&request.options.report_file);
        let exempt_files = reports::exempt(context, files.map(PathBuf::as_path));
        let words = words.unwrap_or("Review the commits below.".into());
        let new = NewRound { words, exempt_files, schema, review, ..NewRound::default() };
        engine::record_locked(context, &request.options.writing, |context, draft, lock| {
            spawn(context, draft, lock, request, spec, new)
        })?;
        Sent::of(context, &request.name, &request.options)
    })
}

fn read_schema(file: &Path) -> Result<Vec<u8>> {
    let bytes = input::read(file, MAX_REPORT_BYTES, Token::InputUnreadable)?;
    Schema::parse(&bytes).map_err(|fault| {
        Error::new(Token::InputUnreadable, fault.in_file(file.display())).hint("Correct the schema.")
    })?;
    input::screen(file.display(), &String::from_utf8_lossy(&bytes)).map(|()| bytes)
}

fn spawn(
    context: &Context,
    draft: &mut Draft,
    lock: &WriteLock,
    request: &Request,
    mut spec: MemberSpec,
    mut new: NewRound,
) -> Gated<()> {
    let crew = crew_of(context)?;
    blocks::require_unblocked(context, &CheckoutId::Main)?;
    if request.isolation.is_some() {
        spec.isolation = Some(checkout::name_linked(context, &spec.name)?);
    }
    let mut spec = crew.admit_member(spec)?;
    crew.check_scope_is_free(&context.state, &spec)?;
    new.report = reports::choose(context, request.options.report_file.as_deref(), &spec.name)?;
    if let Some(file) = &crew.routes {
        let file = context.repo.root()?.join(file);
        new.routes = Some(handed_in(&file, Token::RoutesMissing)?);
        new.exempt_files.extend(reports::exempt(context, [file.as_path()]));
    }

    // A linked checkout begins from the main one too, so that is gated in either case.
    let mut start = writes::check_writes(context, draft, &CheckoutId::Main, &new.exempt_files)?;
    if let Some(old) = &spec.replaces {
        let old = crew.member(old)?;
        dismiss::dismiss(context, draft, old, &new.exempt_files)?;
        new.inputs = inherited_inputs(old);
    }
    if let Some(linked) = &mut spec.isolation {
        start = checkout::add_linked(context, linked, linked.start, lock)?;
    }
    draft.record(Fact::of(Change::Spawned { member: Box::new(spec.clone()) }));
    Ok(new.open(context, draft, &spec, start)?)
}

/// The latest briefs and reports of a member that is replaced.
fn inherited_inputs(old: &Member) -> Vec<Input> {
    const MAX_FILES: usize = 24;
    let input = |file: &Artifact| {
        let kind = if file.path.file_name().contains("result") { "report" } else { "brief" };
        Input::stored(format!("earlier {kind} of {}", old.spec.name), file)
    };
    old.files[old.files.len().saturating_sub(MAX_FILES)..].iter().map(input).collect()
}
