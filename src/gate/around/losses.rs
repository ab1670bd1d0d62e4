//! Stash entries, worktrees and branches that have gone.

use super::{Warning, short_name};
use crate::{
    base::{Oid, Result, text},
    git::{Capture, ListedWorktree, Repo, Surroundings},
    ledger::{Frame, Key, Ledger},
};

/// All worktrees share one stash, so `git stash; git stash pop` on a clean tree takes somebody else's entry.
pub fn stash_entries((before, now): (&Surroundings, &Surroundings)) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for entry in before.stash.iter().filter(|entry| now.stash.iter().all(|kept| kept.commit != entry.commit)) {
        let message = text::one_line(&entry.message, 80);
        let text = format!(
            "the stash entry \"{message}\" went. If it was popped here, its changes may be in this work. `git stash \
             store -m {} {}` brings it back.",
            text::shell_word(&message),
            entry.commit.short()
        );
        warnings.push(Warning { text, keeps: Some(entry.commit) });
    }
    warnings
}

pub fn worktrees(repo: &Repo, (before, now): (&Surroundings, &Surroundings)) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    for (name, worktree) in &before.worktrees {
        if now.worktrees.contains_key(name) || is_ours_to_remove(repo, worktree)? {
            continue;
        }
        let (root, start) = (&worktree.root, worktree.checked_out.as_deref().map_or("BRANCH", short_name));
        let words = format!(
            "the worktree {root} went, with whatever was uncommitted there. If it was moved, `git worktree repair \
             NEW_PATH` finds it. If not, `git worktree add --force {} {}` makes it again.",
            text::shell_word(root),
            text::shell_word(start)
        );
        warnings.push(words.into());
    }
    Ok(warnings)
}

/// The tool removes the worktrees that it has made, but never one that an open delegation was started in.
fn is_ours_to_remove(repo: &Repo, worktree: &ListedWorktree) -> Result<bool> {
    if !Frame::is_our_worktree(worktree.root.as_ref()) {
        return Ok(false);
    }
    let ledger = Ledger::open(repo)?;
    match worktree.id.as_deref().map(|id| ledger.latest_in(id)).transpose()?.flatten() {
        Some(place) => Ok(!ledger.is_leased(&place)?),
        None => Ok(true),
    }
}

/// Those that were deleted, or forced off their commits while nobody had them checked out.
pub fn branches(
    repo: &Repo,
    (before, now): (&Capture, &Capture),
    around: (&Surroundings, &Surroundings),
) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    for (name, &old) in before.branches() {
        // The write gate answers for the checkout's own branch.
        if before.snapshot.branch.as_ref() == Some(name) || now.branches().get(name) == Some(&old) {
            continue;
        }
        let what = match now.branches().get(name) {
            Some(&new) if repo.is_ancestor(old, new)? || is_checked_out(repo, name, around) => continue,
            Some(_) => "was forced to another commit",
            None if is_renamed(repo, old, before, now)? => continue,
            None => "went",
        };
        if !is_helper_branch(repo, name)? {
            let (name, tip) = (short_name(name), old.short());
            let text =
                format!("the branch {name} {what}. `git branch -f {} {tip}` brings it back.", text::shell_word(name));
            warnings.push(Warning { text, keeps: Some(old) });
        }
    }
    Ok(warnings)
}

fn is_checked_out(repo: &Repo, name: &str, (before, now): (&Surroundings, &Surroundings)) -> bool {
    let mut linked = before.worktrees.values().chain(now.worktrees.values());
    // On a detached HEAD a worktree may be rebasing that branch.
    linked.any(|worktree| worktree.checked_out.as_deref().is_none_or(|it| it == name || !it.starts_with("refs/")))
        || repo.main_worktree_head().is_none_or(|it| it == name || !it.starts_with("refs/"))
}

/// Whether a new branch carries on from `tip`, as git's own record of a rename says, or else by standing just there.
fn is_renamed(repo: &Repo, tip: Oid, before: &Capture, now: &Capture) -> Result<bool> {
    for (name, &new) in now.branches().iter().filter(|(name, _)| !before.branches().contains_key(*name)) {
        if repo.is_ancestor(tip, new)? && repo.was_renamed(name).unwrap_or(tip == new) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A branch that the tool has made for a part of some work, and that goes once it is merged.
///
/// A delegation's own is `delta/<story>-<id>`, and the tool never deletes that one.
fn is_helper_branch(repo: &Repo, name: &str) -> Result<bool> {
    let Some((_, last_word)) = name.strip_prefix("refs/heads/delta/").and_then(|name| name.rsplit_once('-')) else {
        return Ok(false);
    };
    let may_be_id = last_word.len() > 2 && last_word.bytes().all(|byte| byte.is_ascii_hexdigit());
    Ok(!may_be_id || Ledger::open(repo)?.lookup(Key::Id(last_word))?.is_empty())
}
