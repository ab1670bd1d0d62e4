//! The base of a delegation, and telling a role's commits from the base's.

use std::collections::BTreeSet;

use crate::{
    base::{Error, Oid, Result, Snapshot, Token},
    git::Repo,
    kernel::{Base, Delegation},
    policy,
};

/// The base, and its merge base with HEAD.
pub fn choose(repo: &Repo, given: Option<&str>, here: &Snapshot) -> Result<(Base, Oid)> {
    let Some(given) = given else {
        for name in default_branches(repo, here.branch_name())? {
            if let Some(tip) = repo.tip(&name)?
                && let Some(merge_base) = repo.merge_base(tip, here.head)?
            {
                return Ok((Base::Ref(name), merge_base));
            }
        }
        return Ok((Base::Commit(here.head), here.head));
    };
    let tip = commit(repo, given, "--base")?;
    let merge_base = repo.merge_base(tip, here.head)?.ok_or_else(|| {
        Error::new(Token::HistoryIncomplete, format!("{given} and HEAD have no common commit in this clone"))
            .hint("Name another --base, or run `git fetch --unshallow` in a shallow clone.")
    })?;
    // The delegation's own branch moves with the work, so it cannot say where the work began.
    let name =
        repo.full_ref_name(given)?.filter(|name| Some(name) != here.branch.as_ref() && !name.starts_with("refs/tags/"));
    Ok((name.map_or(Base::Commit(tip), Base::Ref), merge_base))
}

pub fn commit(repo: &Repo, revision: &str, flag: &str) -> Result<Oid> {
    repo.resolve_commit(revision)?.ok_or_else(|| {
        Error::usage(format!("{flag}: `{revision}` names no commit"))
            .hint("Name a branch or commit that this clone has; fetch it first if need be.")
    })
}

/// `A..B` and `A...B` both mean what B has and A lacks. A lone `A` is `A..HEAD`.
pub fn ends(repo: &Repo, range: &str, flag: &str) -> Result<(Oid, Oid)> {
    let (from, to) = range.split_once("...").or(range.split_once("..")).unwrap_or((range, ""));
    let [from, to] = [from, to].map(|side| commit(repo, if side.is_empty() { "HEAD" } else { side }, flag));
    Ok((from?, to?))
}

/// Commits that exist already, and are to be reviewed or approved.
#[derive(Clone, Copy)]
pub struct ExistingRange {
    /// The commit that was named as the base, which holds the policy.
    pub base_tip: Oid,
    pub merge_base: Oid,
    pub head: Oid,
}

/// `flag` is where the user gave it.
pub fn range(repo: &Repo, range: &str, flag: &str) -> Result<ExistingRange> {
    let (from, to) = ends(repo, range, flag)?;
    let Some(base) = repo.merge_base(from, to)? else {
        let detail = format!("{flag}: the two ends of {range} have no common commit in this clone");
        return Err(Error::new(Token::HistoryIncomplete, detail)
            .hint("Run `git fetch --unshallow` in a shallow clone, or give another range."));
    };
    if base == to {
        return Err(Error::usage(format!("{flag}: {range} holds no commit")).hint("Give a range such as main..HEAD."));
    }
    Ok(ExistingRange { base_tip: from, merge_base: base, head: to })
}

/// The remote's default branch, then the local one, less the delegation's own branch and its remote copy.
pub fn default_branches(repo: &Repo, own: &str) -> Result<Vec<String>> {
    let remote = policy::remote(repo).or_else(|| repo.setting(&format!("branch.{own}.remote")));
    let remote = format!("refs/remotes/{}/", remote.filter(|name| name != ".").unwrap_or("origin".into()));
    let announced = repo.symbolic_ref(&format!("{remote}HEAD")).unwrap_or_default();
    let announced = announced.and_then(|name| Some(name.strip_prefix(&remote)?.to_owned()));
    let usual = repo.setting("init.defaultBranch").into_iter().chain(["main", "master", "trunk"].map(String::from));
    for name in announced.into_iter().chain(usual) {
        let mut refs = vec![format!("{remote}{name}"), format!("refs/heads/{name}")];
        refs.retain(|name| matches!(repo.tip(name), Ok(Some(_))));
        if !refs.is_empty() {
            return Ok(if own == name { Vec::new() } else { refs });
        }
    }
    Ok(Vec::new())
}

/// The tip of the base `name`, or of the local branch of that name where that is ahead of it.
pub fn latest_tip(repo: &Repo, name: &str) -> Result<Option<Oid>> {
    Ok(match (repo.tip(name)?, repo.branch_tips(name).next()) {
        (Some(named), Some(local)) if named != local && repo.is_ancestor(named, local)? => Some(local),
        (named, local) => named.or(local),
    })
}

/// Where the base stands now, under its local and its remote name.
pub fn tips(repo: &Repo, delegation: &Delegation) -> Result<Vec<Oid>> {
    let own = delegation.main.baseline.branch.as_deref();
    let name = match &delegation.binding.base {
        Base::Ref(name) => Some(name.as_str()),
        // On the default branch itself, other people's work arrives by a pull.
        Base::Commit(_) => own,
    };
    let mut names: Vec<String> = name.into_iter().map(String::from).collect();
    if let Some((_, branch)) = name.and_then(|name| name.strip_prefix("refs/remotes/")?.split_once('/')) {
        names.push(format!("refs/heads/{branch}"));
    } else if let Some(branch) = name.and_then(|name| name.strip_prefix("refs/heads/")) {
        let remote = repo.setting(&format!("branch.{branch}.remote")).unwrap_or("origin".into());
        names.push(format!("refs/remotes/{remote}/{branch}"));
    }
    names.retain(|name| Some(name.as_str()) != own);
    Ok(names.iter().filter_map(|name| repo.tip(name).ok().flatten()).collect())
}

/// The merge base for `head`. It moves only to take in the base's newer commits, never a writer's
/// own: pushing work to the base must not take it out of the review.
pub fn merge_base(repo: &Repo, delegation: &Delegation, head: Oid, new_commits: &[Oid]) -> Result<Oid> {
    let recorded = delegation.binding.merge_base;
    let mut best = repo.merge_base(recorded, head)?.unwrap_or(recorded);
    let earlier = delegation.all_turns().filter_map(|(_, turn)| turn.first_commit);
    let firsts: Vec<Oid> = earlier.chain(new_commits.first().copied()).collect();
    for tip in BTreeSet::from_iter(tips(repo, delegation)?) {
        let Some(found) = repo.merge_base(tip, head)?.filter(|found| *found != best) else { continue };
        let mut is_newer = repo.is_ancestor(best, found)? && !repo.is_ancestor(found, delegation.first_head)?;
        for own in &firsts {
            is_newer = is_newer && !repo.is_ancestor(*own, found)?;
        }
        if is_newer {
            best = found;
        }
    }
    Ok(best)
}

/// The commits from `floor` to `tips` that are not other people's: those that `foreign` does not
/// lead to, and those that were `made` in this worktree even if it does.
pub fn own_commits(repo: &Repo, tips: &[Oid], floor: Oid, foreign: &[Oid], made: &[Oid]) -> Result<Vec<Oid>> {
    let mut commits = repo.walk(tips, &[floor])?;
    if !foreign.is_empty() && !commits.iter().all(|commit| made.contains(commit)) {
        let unshared = BTreeSet::from_iter(repo.walk(tips, &[foreign, &[floor]].concat())?);
        commits.retain(|commit| unshared.contains(commit) || made.contains(commit));
    }
    Ok(commits)
}
