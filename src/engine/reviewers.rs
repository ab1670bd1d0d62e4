//! How many reviewers the pinned policy asks for. The answer goes into an event, so no protocol reads the policy.

use super::{Context, frame};
use crate::{
    base::{Error, Oid, Result, Token, text},
    kernel::{Assignment, Turn},
    policy::{PathRules, Policy},
    review::Assessment,
};

/// What the change from `base` to `head` needs. None with no policy, or with no change.
pub fn needed(context: &Context, base: Oid, head: Oid) -> Result<Option<u8>> {
    let (repo, Some(pinned)) = (&context.repo, &context.state.policy.file) else { return Ok(None) };
    let changes = repo.changes(repo.tree_of(base)?, repo.tree_of(head)?)?;
    if changes.is_empty() {
        return Ok(None);
    }
    let mut rules = PathRules::of(Policy::at(repo, pinned.commit)?.as_ref())?;
    Ok(Some(rules.strictest(changes.iter().map(|change| &change.path)).reviewers))
}

/// How many turns a dispatch of `turn` opens.
pub fn at_once(context: &Context, turn: &Turn, assignment: &Assignment) -> Result<u8> {
    let Some(subject) = assignment.verdict_on().filter(|_| context.state.policy.file.is_some()) else { return Ok(1) };
    let count = match assignment.reviewers {
        Some(count) => Some(count),
        None => {
            let (base, head) = frame::judged_commits(context, turn, subject)?;
            needed(context, base, head)?
        }
    };
    Ok(count.unwrap_or(1).max(1))
}

/// A turn that was never dispatched cannot stand in for several.
pub fn require_only_one(context: &Context, turn: &Turn) -> Result<()> {
    let (role, count) = (turn.id.role, at_once(context, turn, &context.state.assignment(turn))?);
    if count == 1 {
        return Ok(());
    }
    let detail = format!("the policy asks for {count} reviewers of this change, so each {role} needs a dispatch");
    Err(Error::new(Token::StageOutOfOrder, detail).with("role", role))
}

/// Says so if the branch has had fewer reviewers than the policy asks for.
pub fn shortfall(context: &Context) -> Result<Option<String>> {
    if context.state.policy.file.is_none() {
        return Ok(None);
    }
    let branch = Assessment::of_branch(context.ledger()?, &context.state)?;
    if branch.gap.is_some() || branch.uncovered().next().is_none() {
        return Ok(None);
    }
    let count = needed(context, branch.range.from, branch.range.to)?.filter(|count| *count > 0);
    Ok(count.map(|count| {
        let reviewers = text::count(count.into(), "independent reviewer");
        format!("The policy asks for {reviewers} of this change. It has had fewer, so `verify` would refuse it.")
    }))
}
