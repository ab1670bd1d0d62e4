//! Every `delta.*` key of git's configuration that operations read.

use std::time::Duration;

use crate::{
    base::{Error, Result},
    git::{Pathspecs, Repo},
};

/// Seconds, or a span such as `10m` or `1h 30m`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse::<f64>().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .or_else(|| humantime::parse_duration(text).ok())
        .ok_or_else(|| "expected seconds, or a span such as 10m".into())
}

fn invalid(key: &str, why: &str) -> Error {
    Error::usage(format!("the setting {key} is invalid: {why}"))
        .hint(format!("Correct it with `git config {key} VALUE`."))
}

fn duration(repo: &Repo, key: &str, default: Duration) -> Result<Duration> {
    repo.setting(key).map_or(Ok(default), |text| parse_duration(&text).map_err(|why| invalid(key, &why)))
}

/// How long a child may show no activity before `next` says to stop it.
pub fn turn_timeout(repo: &Repo) -> Result<Duration> {
    duration(repo, "delta.turnTimeout", Duration::from_secs(30 * 60))
}

/// How long a write waits for another.
pub fn lock_timeout(repo: &Repo) -> Result<Duration> {
    duration(repo, "delta.lockTimeout", Duration::from_secs(30))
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
    switch(repo, "delta.hashAll")
}

/// Whether roles cannot write to git, so that `validate` commits for them and takes their receipts.
pub fn sandboxed(repo: &Repo) -> Result<bool> {
    switch(repo, "delta.sandboxed")
}

fn switch(repo: &Repo, key: &str) -> Result<bool> {
    match (repo.switch(key), repo.setting(key)) {
        (None, Some(_)) => Err(invalid(key, "expected true or false")),
        (switch, _) => Ok(switch.unwrap_or(false)),
    }
}
