//! Every `delta.*` key of git's configuration that operations read.

use std::time::Duration;

use crate::{
    base::{Error, Result},
    git::{Pathspecs, Repo, invalid_setting as invalid},
};

/// How long a child may show no activity before `next` says to stop it.
pub fn turn_timeout(repo: &Repo) -> Result<Duration> {
    Ok(repo.span("delta.turnTimeout")?.unwrap_or(Duration::from_secs(30 * 60)))
}

/// How long a write waits for another.
pub fn lock_timeout(repo: &Repo) -> Result<Duration> {
    Ok(repo.span("delta.lockTimeout")?.unwrap_or(Duration::from_secs(30)))
}

/// How long a fetch or a push may take where another command waits for it.
pub fn sync_timeout(repo: &Repo) -> Result<Duration> {
    Ok(repo.span("delta.syncTimeout")?.unwrap_or(Duration::from_secs(60)))
}

/// How many rounds a crew's member may fail on one task.
pub fn max_attempts(repo: &Repo) -> Result<u32> {
    const KEY: &str = "delta.maxAttempts";
    repo.setting(KEY).map_or(Ok(3), |text| {
        text.parse().ok().filter(|count| *count > 0).ok_or_else(|| invalid(KEY, "expected a number from 1"))
    })
}

/// Pathspecs that any role may write to, such as test output that is not ignored.
pub fn scratch(repo: &Repo) -> Result<Vec<String>> {
    let mut specs = repo.settings("delta.scratch");
    specs.retain(|spec| !spec.is_empty());
    Pathspecs::new(&specs).map(|_| specs).map_err(|cause| invalid("delta.scratch", &cause.detail))
}

/// Whether snapshots read every file instead of trusting timestamps.
pub fn hash_all(repo: &Repo) -> Result<bool> {
    Ok(repo.flag("delta.hashAll")?.unwrap_or(false))
}

/// Whether roles cannot write to git, so that `validate` commits for them and takes their receipts.
pub fn sandboxed(repo: &Repo) -> Result<bool> {
    Ok(repo.flag("delta.sandboxed")?.unwrap_or(false))
}

/// Why each setting that cannot be read is invalid.
pub fn faults(repo: &Repo) -> impl Iterator<Item = Error> {
    let spans = [turn_timeout(repo), lock_timeout(repo), sync_timeout(repo)].map(Result::err);
    let others = [max_attempts(repo).err(), scratch(repo).err(), hash_all(repo).err(), sandboxed(repo).err()];
    spans.into_iter().chain(others).flatten()
}
