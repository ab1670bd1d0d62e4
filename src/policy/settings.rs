//! Every `delta.*` key of git's configuration.

use std::time::Duration;

use crate::{
    base::{Error, Result},
    git::{Pathspecs, Repo, invalid_setting as invalid},
};

/// How long a child may show no activity before `next` says to stop it.
pub fn turn_timeout(repo: &Repo) -> Result<Duration> {
    Ok(repo.duration_setting("delta.turnTimeout")?.unwrap_or(Duration::from_secs(30 * 60)))
}

/// How long a write waits for another.
pub fn lock_timeout(repo: &Repo) -> Result<Duration> {
    Ok(repo.duration_setting("delta.lockTimeout")?.unwrap_or(Duration::from_secs(30)))
}

/// How long a fetch or a push may take where another command waits for it.
pub fn sync_timeout(repo: &Repo) -> Result<Duration> {
    Ok(repo.duration_setting("delta.syncTimeout")?.unwrap_or(Duration::from_secs(60)))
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
    Ok(repo.checked_bool_setting("delta.hashAll")?.unwrap_or(false))
}

/// Whether roles cannot write to git, so that `validate` commits for them and takes their receipts.
pub fn sandboxed(repo: &Repo) -> Result<bool> {
    Ok(repo.checked_bool_setting("delta.sandboxed")?.unwrap_or(false))
}

/// How long signing may take, if the ledger's commits are signed. `commit.gpgsign` has no say in that.
pub fn signing(repo: &Repo) -> Result<Option<Duration>> {
    if sign(repo)? { sign_timeout(repo).map(Some) } else { Ok(None) }
}

fn sign(repo: &Repo) -> Result<bool> {
    Ok(repo.checked_bool_setting("delta.sign")?.unwrap_or(false))
}

pub fn sign_timeout(repo: &Repo) -> Result<Duration> {
    Ok(repo.duration_setting("delta.signTimeout")?.unwrap_or(Duration::from_secs(15)))
}

pub const REMOTE: &str = "delta.remote";
pub const REMOTE_REF: &str = "delta.remoteRef";

/// The remote that the record is shared through. None where all is local.
pub fn remote(repo: &Repo) -> Option<String> {
    repo.setting(REMOTE).filter(|name| !name.is_empty())
}

/// The ledger's name on the remote, if it is not the usual one.
pub fn remote_ref(repo: &Repo) -> Result<Option<String>> {
    repo.setting(REMOTE_REF).map(checked_remote_ref).transpose()
}

pub fn checked_remote_ref(name: String) -> Result<String> {
    if Repo::is_ref_name(&name) {
        return Ok(name);
    }
    Err(Error::usage(format!("`{name}` is not a full ref name, as {REMOTE_REF} must be"))
        .hint("Give one such as refs/heads/delta-ledger."))
}

/// Why each setting that cannot be read is invalid.
pub fn faults(repo: &Repo) -> impl Iterator<Item = Error> {
    let faults = [
        turn_timeout(repo).err(),
        lock_timeout(repo).err(),
        sync_timeout(repo).err(),
        max_attempts(repo).err(),
        scratch(repo).err(),
        hash_all(repo).err(),
        sandboxed(repo).err(),
        sign(repo).err(),
        sign_timeout(repo).err(),
        remote_ref(repo).err(),
    ];
    faults.into_iter().flatten()
}
