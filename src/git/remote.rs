//! Fetching and pushing, through the user's own git and so with their transports and credentials.

use std::{io::IsTerminal, time::Duration};

use super::{Repo, SyncLock, process::Git};
use crate::base::{Error, Oid, Result, Token, text};

/// How to talk to a remote.
pub struct Line<'a> {
    pub remote: &'a str,
    /// Where nobody is at a terminal to give up, git is stopped after this long.
    pub patience: Option<Duration>,
    pub shows_progress: bool,
}

impl Repo {
    /// The remote's fetch and push URLs. There is none if it is not a remote.
    pub fn remote_urls(&self, remote: &str) -> Vec<String> {
        ["url", "pushurl"].iter().flat_map(|key| self.settings(&format!("remote.{remote}.{key}"))).collect()
    }

    pub fn is_ref_name(name: &str) -> bool {
        name.starts_with("refs/") && gix::validate::reference::name(name.into()).is_ok()
    }

    /// Makes each local ref what its remote ref is, and deletes it if the remote has none.
    pub fn fetch(&self, _: &SyncLock, line: &Line<'_>, refs: &[(&str, &str)]) -> Result<()> {
        refs.iter().try_for_each(|(_, local)| self.clear_stale_lock(local))?;
        let options = [
            "--prune",
            // These and nothing else, whatever the configuration would add.
            "--refmap=",
            "--no-tags",
            "--no-prune-tags",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
            "--no-auto-maintenance",
            "--no-show-forced-updates",
            // gix cannot fetch what a partial clone has left out.
            "--no-filter",
            if line.shows_progress { "--progress" } else { "--quiet" },
        ];
        // A plain name that the remote lacks is an error, told only in English. A pattern that matches nothing is not.
        let refspecs = refs.iter().map(|(theirs, local)| format!("+{theirs}*:{local}*"));
        let fetch = self.talk("fetch", line).args(options).args(["--", line.remote]).args(refspecs);
        let fetch = if line.shows_progress { fetch.speaking() } else { fetch };
        fetch.run().map(drop).map_err(|cause| unreachable(line, &cause))
    }

    /// Moves all of these remote refs forward, or none. The inner error is git's word on a refusal.
    pub fn push(&self, line: &Line<'_>, refs: &[(&str, Oid)]) -> Result<Result<(), String>> {
        let options =
            ["--atomic", "--porcelain", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"];
        let refspecs = refs.iter().map(|(theirs, id)| format!("{id}:{theirs}"));
        let push = self.talk("push", line).args(options).args(["--", line.remote]).args(refspecs);
        let output = push.output().map_err(|cause| unreachable(line, &cause))?;
        let (listing, said) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let refusals: Vec<_> = listing.lines().filter_map(|line| line.strip_prefix("!\t")?.split_once('\t')).collect();
        match refusals.first() {
            _ if output.status.success() => Ok(Ok(())),
            Some((_, why)) => Ok(Err(text::one_line(&format!("{why} {said}"), 2_000))),
            None => Err(unreachable(line, &said)),
        }
    }

    fn talk(&self, verb: &str, line: &Line<'_>) -> Git {
        let settings = [format!("remote.{}.mirror=false", line.remote), "advice.fetchShowForcedUpdates=false".into()];
        let git = self.git_with(&settings, verb);
        if std::io::stderr().is_terminal() { git } else { git.env("GIT_TERMINAL_PROMPT", "0").within(line.patience) }
    }
}

fn unreachable(line: &Line<'_>, cause: &dyn std::fmt::Display) -> Error {
    let cause = text::one_line(&cause.to_string(), 600);
    Error::new(Token::RemoteUnreachable, format!("cannot reach the remote {}: {cause}", line.remote))
}
