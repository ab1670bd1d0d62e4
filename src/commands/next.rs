//! The next step, alone or with all that a supervisor with no memory needs.

use serde::Serialize;

use super::respond;
use crate::{
    base::{Action, CommandLine, DelegationId, Next, Result, StoryId, Timestamp, text},
    engine::{self, Context, Target, frame, nothing_here},
    git::Repo,
    kernel::{Outcome, Status},
    ledger::Ledger,
    protocol::crew::Ready,
    review::{Assessment, base},
    view::{Reply, resume},
};

/// Where a delegation stands.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Position {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub status: Status,
    pub revision: u64,
}

/// What goes with the next step. It is empty where there is no delegation.
#[derive(Serialize)]
pub struct NextReply {
    #[serde(flatten)]
    pub position: Option<Position>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// The first of a crew's tasks that can begin now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready: Option<Vec<Ready>>,
}

pub fn next(target: &Target) -> Result<Reply<NextReply>> {
    next_step(target, |_| None)
}

pub fn resume(target: &Target) -> Result<Reply<NextReply>> {
    next_step(target, |context| {
        Some(resume::summary(&context.state, context.root().ok(), &engine::next(context), Timestamp::now()))
    })
}

fn next_step(target: &Target, summarize: impl FnOnce(&Context) -> Option<String>) -> Result<Reply<NextReply>> {
    let repo = Repo::discover()?;
    let ledger = Ledger::open(&repo)?;
    let Some(place) = target.locate(ledger)? else {
        let empty = NextReply { position: None, summary: None, ready: None };
        let warnings = Vec::from_iter(super::init::push_gate_warning(&repo));
        return Ok(Reply { next: Some(nothing_here(ledger)?), warnings, ..Reply::plain(empty) });
    };
    let state = ledger.state(&place)?;
    let mut after_the_end = None;
    let mut reply = respond(Context::new(repo, state), |context| {
        after_the_end = if_the_branch_has_moved(context).unwrap_or_default();
        if context.frame().is_ok_and(|frame| !frame.dir().exists()) {
            frame::lay_out_or_warn(context);
        }
        let state = &context.state;
        let (delegation_id, story_id) = (state.id.clone(), state.story.clone());
        let position = Position { delegation_id, story_id, status: state.status(), revision: state.revision };
        const MAX_READY: usize = 20;
        let summary = summarize(context);
        let crew = if summary.is_none() { state.crew() } else { None };
        let ready = crew.map(|crew| crew.ready(state).into_iter().take(MAX_READY).collect());
        Ok(NextReply { position: Some(position), summary, ready })
    })?;
    reply.next = after_the_end.or(reply.next);
    Ok(reply)
}

/// The step for a branch whose code is no longer what was handed off, or what a review of the rest had refused.
fn if_the_branch_has_moved(context: &Context) -> Result<Option<Next>> {
    let state = &context.state;
    let is_review = state.team().is_some_and(|team| team.remainder.is_some());
    let Some(ending) = state.ending.as_ref().filter(|it| it.outcome == Outcome::HandoffReady || is_review) else {
        return Ok(None);
    };
    let (ledger, then) = (context.ledger()?, &state.main.baseline);
    let Some(tip) = then.branch.iter().find_map(|branch| context.repo.branch_tips(branch).next()) else {
        return Ok(None);
    };
    // A report that was kept is about the branch before the owner's change.
    let kept = state.final_review().filter(|(turn, _)| turn.first_start.is_some());
    let reviewed = kept.map_or(then, |(turn, _)| turn.subject());
    if [reviewed.head_tree, reviewed.tree].contains(&context.repo.tree_of(tip)?) {
        return Ok(None);
    }
    let (branch, since) =
        (then.branch_name(), if ending.outcome == Outcome::HandoffReady { "its hand-off" } else { "its review" });
    let assessment = Assessment::of_branch(ledger, state)?;
    let base_tips = base::tips(&context.repo, state)?;
    if assessment.gap.is_some() || base_tips.iter().any(|base| context.repo.is_ancestor(tip, *base).unwrap_or(false)) {
        return Ok(None);
    }
    let uncovered = assessment.uncovered().count();
    if uncovered == 0 {
        return Ok(Some(Next::none(format!("{branch} has moved since {since}, and every commit is still covered."))));
    }
    let range = format!("{}..{branch}", state.binding.base);
    let mut review = CommandLine::new(Action::Review).arg(range).flag("--story", &state.story);
    // A reviewer reads the files, and the command runs where this one did.
    if Repo::discover()?.tip("HEAD")? != Some(tip) {
        review = review.arg("--worktree");
    }
    let uncovered = text::count(uncovered, "commit");
    Ok(Some(review.because(format!(
        "{branch} has moved since {since}, and nothing covers {uncovered}. This has only that reviewed."
    ))))
}
