//! Refs in a reftable. gix reads all of them as absent, so git is asked.

use std::collections::BTreeMap;

use super::Repo;
use crate::base::{Error, Oid, Result, Token};

pub(super) fn tip(repo: &Repo, name: &str) -> Result<Option<Oid>> {
    // `rev-parse` would also try `refs/heads/<name>` and the like, so it serves only for HEAD and its kin.
    if !name.starts_with("refs/") {
        let id = repo.git("rev-parse").args(["--verify", "--quiet", "--end-of-options", name]).text_or_none()?;
        return Ok(id.and_then(|id| id.parse().ok()));
    }
    Ok(list(repo, name, "%(refname) %(objectname)")?.remove(name))
}

pub(super) fn symbolic_ref(repo: &Repo, name: &str) -> Result<Option<String>> {
    repo.git("symbolic-ref").args(["--quiet", "--", name]).text_or_none()
}

pub(super) fn refs_under(repo: &Repo, prefix: &str) -> Result<BTreeMap<String, Oid>> {
    list(repo, prefix, "%(if)%(symref)%(then)%(else)%(refname) %(objectname)%(end)")
}

fn list(repo: &Repo, pattern: &str, format: &str) -> Result<BTreeMap<String, Oid>> {
    let listing = repo.git("for-each-ref").args([&format!("--format={format}"), "--", pattern]).text()?;
    let pairs = listing.lines().filter_map(|line| line.split_once(' '));
    Ok(pairs.filter_map(|(name, id)| Some((name.to_owned(), id.parse().ok()?))).collect())
}

/// Git does not say which file is in its way. That lock is for all refs, so it is not ours to remove.
pub(super) fn explain_lock(repo: &Repo, cause: Error) -> Error {
    let lock = repo.common_dir().join("reftable/tables.list.lock");
    if !lock.exists() {
        return cause;
    }
    Error::new(Token::LedgerBusy, format!("git cannot move any ref while {} exists", lock.display()))
        .hint("If no git command is running, delete that file. Then repeat the command.")
}

/// A reflog, oldest first, with the new id second and the message after a tab, as its file would have them.
pub(super) fn reflog(repo: &Repo, name: &str, only_last: bool) -> Vec<String> {
    let options = ["--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%gd %H%x09%gs", name, "--"];
    let log = repo.git("log").args(only_last.then_some("--max-count=1")).args(options);
    log.text().unwrap_or_default().lines().rev().map(String::from).collect()
}
