//! A new member's first round.

use std::path::{Path, PathBuf};

use super::{
    changed, dismiss,
    round::{Asking, Briefing, Order, Sent},
    with_crew,
};
use crate::{
    base::{Error, Result, Token, text},
    formats::{MAX_REPORT_BYTES, schema::Schema},
    gate::base,
    git::Repo,
    ledger::{Draft, Frame},
    ops::{
        Reply,
        input::{self, Reason, handed_in},
        random,
        selected::Selected,
    },
    protocol::{
        Blocked, Input, MemberName, Name,
        crew::{Change, Isolation, Mode, Post},
    },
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
    asking: Asking,
}

pub fn run(request: &Request) -> Result<Reply<Sent>> {
    let here = Repo::discover()?;
    let allow = request.allow.iter().map(|spec| here.rooted_pathspec(spec)).collect::<Result<Vec<_>>>()?;
    let review = request.review.as_deref().map(|range| base::range(&here, range)).transpose()?;
    let words = request.brief_file.as_deref().map(|file| handed_in(file, Token::InputUnreadable)).transpose()?;
    let schema = request.result_schema.as_deref().map(read_schema).transpose()?;
    for name in [&request.role, &request.model, &request.asking.supervisor].into_iter().flatten() {
        input::screen("the command line", name.as_ref())?;
    }

    with_crew(&request.asking.writing.target, |selected| {
        let post = Post {
            name: request.name.clone(),
            role: request.role.clone().map_or_else(|| "evaluator".parse().map_err(Error::usage), Ok)?,
            model: request.model.clone(),
            scope: Vec::from_iter((!allow.is_empty()).then_some(allow)),
            isolation: None,
            task: request.task.clone(),
            parent: request.parent.clone(),
            replaces: request.replaces.clone(),
            mode: request.mode,
            reason: request.reason.as_ref().map(Reason::screened).transpose()?,
            supervisor: request.asking.supervisor.clone().or(selected.state.policy.supervisor.clone()),
        };
        let files: Vec<&Path> = request.brief_file.iter().chain(&request.result_schema).map(PathBuf::as_path).collect();
        let order = Order {
            words: words.unwrap_or("Review the commits below.".into()),
            files,
            asking: &request.asking,
            schema,
            review,
        };
        // A worktree is made under the lock, so that a spawn that loses a race leaves none.
        let blocked = selected.write_locked(&request.asking.writing, |selected, _| {
            decide(selected, post, request.isolation.is_some(), &order)
        })?;
        selected.sent(&request.name, blocked, &request.asking)
    })
}

fn read_schema(file: &Path) -> Result<Vec<u8>> {
    let bytes = input::read(file, MAX_REPORT_BYTES, Token::InputUnreadable)?;
    Schema::parse(&bytes).map_err(|fault| {
        Error::new(Token::InputUnreadable, fault.in_file(file.display())).hint("Correct the schema.")
    })?;
    input::screen(file.display(), &String::from_utf8_lossy(&bytes)).map(|()| bytes)
}

fn decide(
    selected: &Selected,
    mut post: Post,
    is_isolated: bool,
    order: &Order<'_>,
) -> Result<(Draft, Option<Box<Blocked>>)> {
    let (state, crew, repo) = (&selected.state, selected.crew()?, &selected.repo);
    selected.require_no_violation()?;
    let place = format!("{}-{}-{}", state.story.slug(), state.id.start(), post.name);
    let start = repo.head()?;
    post.isolation =
        is_isolated.then(|| Isolation { worktree_id: String::new(), branch: format!("delta/{place}"), start });
    let mut post = crew.admit_member(post)?;
    crew.check_scope_is_free(state, &post)?;
    let report = selected.assign_report(order.asking.report_file.as_deref(), &post.name)?;
    let routes_file = crew.routes.as_ref().map(|file| repo.root().map(|root| root.join(file))).transpose()?;
    let routes = routes_file.as_deref().map(|file| handed_in(file, Token::RoutesMissing)).transpose()?;

    let mut draft = Draft::default();
    let mut papers = order.papers(selected);
    papers.extend(selected.papers(routes_file.as_deref()));
    let mut here = match selected.survey(None, &papers, &mut draft)? {
        Ok(now) => now.snapshot,
        Err(blocked) => return Ok((draft, Some(blocked))),
    };
    let mut inputs = Vec::new();
    if let Some(old) = post.replaces.as_ref().map(|old| crew.member(old)).transpose()? {
        if let Some(blocked) = dismiss::record(selected, old, &papers, &mut draft)? {
            return Ok((draft, Some(blocked)));
        }
        let label = |file: &str| if file.contains("result") { "report" } else { "brief" };
        let files = old.files.iter().rev().take(24).rev();
        inputs.extend(
            files.map(|file| {
                Input::stored(format!("earlier {} of {}", label(file.path.file_name()), old.post.name), file)
            }),
        );
    }
    if let Some(isolation) = &mut post.isolation {
        let path = Frame::prepare_worktree(&repo.main_root()?)?.join("worktrees").join(place);
        // An earlier spawn of this name may have been killed after it made the worktree.
        let there = Repo::open(&path).or_else(|_| repo.add_worktree(&path, &isolation.branch, start))?;
        isolation.worktree_id = there.claim_worktree_id(text::hex(&random()?))?;
        here = selected.look_at(isolation)?;
    }
    draft.record(changed(Change::Spawned { member: Box::new(post.clone()) }));
    Briefing { post: &post, member: None, order, report, papers, routes, inputs, start: here }
        .record(selected, &mut draft)?;
    Ok((draft, None))
}
