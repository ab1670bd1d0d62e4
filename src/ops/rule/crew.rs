//! `revert`, `accept` and `widen` where others are at work too. No round ends, and a revert puts
//! back only the paths that nobody was allowed to change.

use std::collections::BTreeSet;

use super::{Consequences, Decided, revert};
use crate::{
    base::{Error, RepoPath, Result, Snapshot, Token},
    gate::{Record, write::Scope},
    git::WriteLock,
    ledger::Pins,
    ops::selected::{Selected, sight},
    protocol::{
        Block, Effects, Fact, MemberName, Violation,
        crew::{Change, Isolation, Post},
    },
};

/// A change that awaits a ruling.
struct Stray<'a> {
    block: &'a Block,
    violation: Option<&'a Violation>,
    isolation: Option<&'a Isolation>,
    from: &'a Snapshot,
    to: &'a Snapshot,
    paths: BTreeSet<RepoPath>,
}

fn stray(selected: &Selected) -> Result<Stray<'_>> {
    let (state, crew) = (&selected.state, selected.crew()?);
    state.require_open()?;
    let found =
        state.block().into_iter().chain(&state.blocks).find_map(|block| Some((block, block.cause.snapshot.as_ref()?)));
    let (block, to) = found.ok_or_else(|| Error::new(Token::NothingToRule, "no change awaits a ruling"))?;
    let violation = block.cause.violation.as_ref().and_then(|charge| state.violation(&charge.id));
    let member = violation.and_then(|violation| crew.member_of(state.turn(violation.turn.number)?));
    let paths = match violation {
        Some(violation) => Record::load(selected.ledger()?, state, violation)?.paths,
        None => block.cause.paths.iter().cloned().collect(),
    };
    let from = violation.map_or(&state.baseline, |violation| &violation.from);
    Ok(Stray { block, violation, isolation: member.and_then(|member| member.post.isolation.as_ref()), from, to, paths })
}

impl Stray<'_> {
    fn decided(self, baseline: Option<Snapshot>, kept_ref: Option<String>) -> Decided {
        let effects = Effects {
            clears: Some(self.block.seq),
            violation: self.violation.map(|it| it.charge.id.clone()),
            baseline,
            ..Effects::default()
        };
        Decided {
            result: Consequences { paths: Vec::from_iter(self.paths), kept_ref, ..Consequences::default() },
            ..effects.into()
        }
    }
}

pub fn accept(selected: &Selected) -> Result<Decided> {
    if let Some(block) = selected.state.block().filter(|block| block.cause.reason == Token::CredentialDetected) {
        return Ok(Effects {
            clears: Some(block.seq),
            credentials: block.cause.credentials.clone(),
            ..Effects::default()
        }
        .into());
    }
    let stray = stray(selected)?;
    let baseline = stray.isolation.is_none().then(|| stray.to.clone());
    Ok(stray.decided(baseline, None))
}

/// The baseline stays, so whatever else has happened since is still to be accounted for.
pub fn revert(selected: &Selected, lock: &WriteLock) -> Result<Decided> {
    let stray = stray(selected)?;
    let site = selected.site(stray.isolation)?;
    let (repo, sight) = (site.repo(), sight(&selected.state.policy));
    let mut target = repo.recall(stray.from)?;
    let found = repo.capture(&sight, Some(&target))?.snapshot;
    // Commits from the first that holds a stray path are taken off the branch. What else they held stays staged.
    let commits = repo.commits(&repo.walk(&[found.head], &[stray.from.head])?)?;
    let first_guilty =
        commits.iter().find(|commit| commit.changes.iter().any(|change| stray.paths.contains(&change.path)));
    if found.branch == target.snapshot.branch {
        target.snapshot.head = first_guilty.and_then(|commit| commit.parents.first().copied()).unwrap_or(found.head);
    }
    revert::restore(selected, repo, lock, &target, Some(&stray.paths))?;
    let kept_ref = (found.tree != target.snapshot.tree).then(|| Pins::quarantine_ref(&selected.state.id, &found));
    Ok(stray.decided(None, kept_ref))
}

pub fn widen(selected: &Selected, named: Option<&MemberName>, allow: &[String]) -> Result<Decided> {
    let (state, crew) = (&selected.state, selected.crew()?);
    let active: Vec<_> = crew.members.iter().filter(|member| !member.dismissed).collect();
    let running: Vec<_> = crew.running(state).map(|(member, _)| member).collect();
    let member = match (named, &running[..], &active[..]) {
        (Some(name), ..) => crew.member(name)?.require_active()?,
        (None, [only], _) | (None, _, [only]) => only,
        _ => return Err(Error::usage("say whose scope to widen").hint("Add --member NAME.")),
    };
    if member.post.isolation.is_some() && member.post.scope.is_empty() {
        return Err(Error::new(Token::NothingToRule, "that member's scope is its whole worktree already"));
    }
    let post = Post { scope: [&member.post.scope[..], &[allow.to_vec()]].concat(), ..member.post.clone() };
    crew.check_parent(&post).and(crew.check_scope_is_free(state, &post))?;

    let mut scope = Scope::new(&post.scope)?;
    let is_mended = |stray: &Stray<'_>| {
        let was_there =
            stray.violation.is_some_and(|it| it.charge.scope_only && it.charge.members.contains(&post.name));
        was_there && stray.paths.iter().all(|path| scope.allows(path))
    };
    let mended = stray(selected).ok().filter(is_mended).map(|stray| stray.decided(None, None));
    let widened = Change::Widened { name: post.name, allow: allow.to_vec() };
    Ok(Decided { facts: vec![Fact::CrewChanged(Box::new(widened))], ..mended.unwrap_or_default() })
}
