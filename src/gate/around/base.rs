//! A base that is not where the work takes it to be.

use super::{Warning, short_name};
use crate::{
    base::{Oid, Result, Snapshot, text},
    git::{Capture, Repo},
    kernel::{Base, Delegation},
};

/// A child whose `cd` did not last commits on the base, where no gate looks and the next pull or push takes it along.
pub fn unpublished_commits(
    repo: &Repo,
    delegation: &Delegation,
    before: &Capture,
    now: &Capture,
) -> Result<Option<Warning>> {
    let Base::Ref(base) = &delegation.binding.base else { return Ok(None) };
    let name = match base.strip_prefix("refs/remotes/").and_then(|name| name.split_once('/')) {
        Some((_, name)) => name,
        None => short_name(base),
    };
    let local = format!("refs/heads/{name}");
    let (Some(&old), Some(&new)) = (before.branches().get(&local), now.branches().get(&local)) else { return Ok(None) };
    if old == new {
        return Ok(None);
    }
    let mut known = Vec::from_iter(repo.branch_tips(&local).skip(1));
    if known.is_empty() {
        return Ok(None);
    }
    known.push(old);
    let gained = repo.walk(&[new], &known)?;
    let words = format!(
        "the local {name} gained {} that the remote lacks ({}), and that no review of this work covers. If that is a \
         mistake, `git branch -f {} {old}` undoes it, or `git reset --keep {old}` where it is checked out.",
        text::count(gained.len(), "commit"),
        text::list(gained.iter().map(Oid::short)),
        text::shell_word(name),
        old = old.short()
    );
    Ok((!gained.is_empty()).then(|| words.into()))
}

/// For a base that nobody has named. A clone's `origin/HEAD` stays as it was when the default branch changes.
pub fn base_far_behind(repo: &Repo, base: &Base, merge_base: Oid, start: &Snapshot) -> Result<Option<String>> {
    const FAR: usize = 20;
    let earlier = repo.walk(&[start.head], &[merge_base])?;
    let Some(&far) = earlier.get(FAR - 1) else { return Ok(None) };
    let own = start.branch_name();
    let is_other = |name: &&str| {
        let name = short_name(name);
        name != own
            && name.split_once('/').is_none_or(|(first, rest)| first != "delta" && ![own, "HEAD"].contains(&rest))
    };
    let holders = repo.branches_containing(far)?;
    // Remote branches come last, and are the likelier base.
    let nearer =
        holders.iter().map(String::as_str).rfind(is_other).map_or(start.head.short(), |it| short_name(it).into());
    Ok(Some(format!(
        "The base, {base}, is {} behind where this work began, so they are all put under review. If they are not part \
         of it, end this delegation and start again with `--base {}`. Where the remote's default branch has changed, \
         `git remote set-head origin --auto` tells this clone.",
        text::count(earlier.len(), "commit"),
        text::shell_word(&nearer)
    )))
}
