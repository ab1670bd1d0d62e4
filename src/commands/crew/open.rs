//! Opens a crew.

use std::path::PathBuf;

use crate::{
    base::{DelegationId, Name, Result, StoryId, random, text},
    commands::start::{CheckOptions, NewDelegation, Options, Started},
    git::Repo,
    input::{self, Reason},
    policy,
    protocol::crew::Crew,
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// A short name for the work
    scope: StoryId,
    /// What the crew is for
    #[arg(long, value_name = "TEXT")]
    goal: Option<Reason>,
    /// The team's routes, which every member gets as a file of its own
    #[arg(long, value_name = "FILE")]
    routes: Option<PathBuf>,
    /// The only models that a member may be given
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    models: Vec<Name>,
    /// Paths that the supervisor edits itself
    #[arg(long, value_name = "PATHSPEC")]
    own: Vec<String>,
    /// What the work will be merged into [default: the default branch, else HEAD]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    #[command(flatten)]
    checks: CheckOptions,
    /// The supervisor's own session, which no member may have
    #[arg(long, value_name = "SESSION")]
    supervisor: Option<String>,
    /// Work in a new linked worktree and branch
    #[arg(long)]
    worktree: bool,
    /// Take the lease in this clone alone, without asking the remote
    #[arg(long)]
    offline: bool,
}

pub fn run(request: &Request) -> Result<Reply<Started>> {
    let here = Repo::discover()?;
    input::screen("the crew's name", request.scope.as_ref())?;
    let routes = request.routes.as_deref().map(input::located);

    let crew = Crew {
        goal: text::one_line(&request.goal.as_ref().map(Reason::screened).transpose()?.unwrap_or_default(), 4_096),
        routes: routes.as_ref().map(|file| {
            input::inside(&here, file).filter(|_| !request.worktree).unwrap_or_else(|| file.display().to_string())
        }),
        models: request.models.clone(),
        max_attempts: policy::max_attempts(&here)?,
        ignores_case: here.bool_setting("core.ignoreCase") == Some(true),
        ..Crew::default()
    };
    let free = request.own.iter().map(|spec| here.rooted_pathspec(spec)).collect::<Result<_>>()?;
    let options = Options::plain(
        request.base.clone(),
        request.checks.clone(),
        request.supervisor.clone(),
        request.worktree,
        request.offline,
    );
    let (id, story) = (DelegationId::from_random(random()?), request.scope.clone());
    let new = NewDelegation { id, story, predecessor: None, range: None, free, credentials: Vec::new() };
    let mut reply = options.start(here, new, |_, _, _| Ok((Box::new(crew), Vec::new())))?;
    if let Some(file) = routes
        && !file.is_file()
    {
        reply.warnings.push(format!("{} does not exist yet, and no member can be spawned without it.", file.display()));
    }
    Ok(reply)
}
