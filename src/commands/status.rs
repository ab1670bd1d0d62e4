//! Where one delegation stands, or several.

use std::path::Path;

use serde::Serialize;

use super::respond;
use crate::{
    base::{Result, Timestamp, Token},
    engine::{self, Context, Target, nothing_here},
    git::Repo,
    kernel::Delegation,
    ledger::Ledger,
    review::Assessment,
    setup::{
        host::{self, Host, Setup},
        prune::stray_frames,
    },
    view::{
        Reply,
        approval::ApprovalSummary,
        report::notable_files,
        status::{StrayFrame, Summary},
    },
};

#[derive(clap::Args)]
pub struct Request {
    #[command(flatten)]
    target: Target,
    /// List every delegation, ended ones too
    #[arg(long, conflicts_with_all = ["delegation", "story"])]
    all: bool,
}

/// What `status` shows, and the frames that the ledger does not know.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    #[serde(flatten)]
    pub shown: Shown,
    pub uncommitted_frames: Vec<StrayFrame>,
}

/// One delegation, a list, a person's approval, or a frame with no delegation.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Shown {
    One(Box<Summary>),
    Many { delegations: Vec<Summary> },
    Approval(Box<ApprovalSummary>),
    Stray(StrayFrame),
}

pub fn run(Request { target, all }: &Request) -> Result<Reply<Overview>> {
    /// A look at one delegation must not cost more as old frames pile up.
    const FRAMES_AT_A_GLANCE: usize = 6;
    let repo = Repo::discover()?;
    let ledger = Ledger::open(&repo)?;
    let place = match target.locate(ledger) {
        Err(unknown) if unknown.token == Token::DelegationNotFound && target.story.is_none() => {
            let mut frames = stray_frames(ledger, usize::MAX)?.into_iter();
            let stray = frames.find(|frame| Some(&frame.delegation_id) == target.delegation.as_ref()).ok_or(unknown)?;
            return Ok(Reply::plain(Overview { shown: Shown::Stray(stray), uncommitted_frames: Vec::new() }));
        }
        Err(unknown) if unknown.token == Token::DelegationNotFound => None,
        found => found?,
    };
    let places = match (&target.story, &place) {
        _ if *all => ledger.all()?,
        (Some(story), _) => ledger.of_story(story)?,
        (None, None) => ledger.leases()?,
        (None, Some(place)) => {
            let (state, uncommitted_frames) = (ledger.state(place)?, stray_frames(ledger, FRAMES_AT_A_GLANCE)?);
            if let Some(approval) = ApprovalSummary::of(ledger, &state)? {
                let body = Overview { shown: Shown::Approval(Box::new(approval)), uncommitted_frames };
                return Ok(Reply {
                    warnings: Vec::from_iter(super::init::push_gate_warning(&repo)),
                    ..Reply::plain(body)
                });
            }
            let silence = silent_hosts(&repo);
            let reply = respond(Context::new(repo, state), |context| {
                context.warn_of(silence);
                let summary = assessed(context.ledger()?, &context.state, context.root().ok(), |why| context.warn(why));
                Ok(Overview { shown: Shown::One(Box::new(summary)), uncommitted_frames })
            })?;
            // The summary has the position in it.
            return Ok(Reply { position: None, ..reply });
        }
    };

    let (mut delegations, mut warnings) = (Vec::new(), silent_hosts(&repo));
    warnings.extend(super::init::push_gate_warning(&repo));
    for place in &places {
        match ledger.state(place) {
            Ok(state) if state.is_standalone() => {}
            Ok(state) if target.story.is_some() => {
                let worktree = repo.open_worktree(&state.binding.worktree_id);
                let root = worktree.as_ref().and_then(|worktree| worktree.root().ok());
                delegations.push(assessed(ledger, &state, root, |why| warnings.push(why)));
            }
            // A long list must not cost a walk of every branch.
            Ok(state) => delegations.push(Summary::of(&state, None, None, Timestamp::now())),
            Err(unreadable) => warnings.push(unreadable.to_string()),
        }
    }
    delegations.sort_by_key(|summary| summary.started_at);
    let body = Overview { shown: Shown::Many { delegations }, uncommitted_frames: stray_frames(ledger, usize::MAX)? };
    let next = match (&target.story, place) {
        (Some(_), Some(place)) => ledger
            .state(&place)
            .ok()
            .filter(|state| !state.is_standalone())
            .map(|state| engine::next(&Context::new(repo, state))),
        (None, _) if places.is_empty() => Some(nothing_here(ledger)?),
        _ => None,
    };
    Ok(Reply { body, position: None, next, warnings })
}

/// The rest of a status is worth having even where the branch cannot be judged.
fn assessed(ledger: Ledger<'_>, state: &Delegation, worktree: Option<&Path>, mut warn: impl FnMut(String)) -> Summary {
    let branch = Assessment::of_branch(ledger, state)
        .map_err(|cause| warn(format!("Whether the branch is reviewed is unknown: {cause}")))
        .ok();
    let mut summary = Summary::of(state, branch.as_ref(), worktree, Timestamp::now());
    match branch.map(|branch| notable_files(ledger.repo, state, &branch)) {
        Some(Ok(files)) => summary.notable = files,
        Some(Err(cause)) => warn(format!("Which tests and guard files the branch changes is unknown: {cause}")),
        None => {}
    }
    summary
}

fn silent_hosts(repo: &Repo) -> Vec<String> {
    if !Host::all().any(|host| host.is_silent(repo)) {
        return Vec::new();
    }
    host::installed(repo).iter().filter_map(Setup::silence).collect()
}
