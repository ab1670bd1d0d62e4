//! Fetching and pushing, through the user's own git and so with their transports and credentials.

use std::{io::IsTerminal, time::Duration};

use super::{Repo, SyncLock, process::Git};
use crate::base::{Error, Oid, Result, Token, text};

/// How to talk to a remote.
pub struct RemoteOptions<'a> {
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
    pub fn fetch(&self, _: &SyncLock, options: &RemoteOptions<'_>, refs: &[(&str, &str)]) -> Result<()> {
        for (_, local) in refs {
            self.clear_stale_lock(local)?;
        }
        let flags = [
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
            if options.shows_progress { "--progress" } else { "--quiet" },
        ];
        // A plain name that the remote lacks is an error, told only in English. A pattern that matches nothing is not.
        let refspecs = refs.iter().map(|(remote_ref, local)| format!("+{remote_ref}*:{local}*"));
        let fetch = self.remote_git("fetch", options).args(flags).args(["--", options.remote]).args(refspecs);
        let fetch = if options.shows_progress { fetch.inherit_stderr() } else { fetch };
        fetch.run().map(drop).map_err(|cause| unreachable(options, &cause))
    }

    /// Moves all of these remote refs forward, or none. The inner error is git's word on a refusal.
    ///
    /// A remote that has no atomic push gets them one by one, up to the first that it refuses.
    pub fn push(&self, options: &RemoteOptions<'_>, refs: &[(&str, Oid)]) -> Result<Result<(), String>> {
        match self.push_once(options, refs) {
            // Git's words are translated, and the name of its flag is not.
            Err(failure) if refs.len() > 1 && failure.detail.contains("--atomic") => {
                for one in refs.chunks(1) {
                    if let Err(refusal) = self.push_once(options, one)? {
                        return Ok(Err(refusal));
                    }
                }
                Ok(Ok(()))
            }
            outcome => outcome,
        }
    }

    fn push_once(&self, options: &RemoteOptions<'_>, refs: &[(&str, Oid)]) -> Result<Result<(), String>> {
        let flags = ["--porcelain", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"];
        let flags = flags.into_iter().chain((refs.len() > 1).then_some("--atomic"));
        let refspecs = refs.iter().map(|(remote_ref, id)| format!("{id}:{remote_ref}"));
        let push = self.remote_git("push", options).args(flags).args(["--", options.remote]).args(refspecs);
        let output = push.output().map_err(|cause| unreachable(options, &cause))?;
        if output.status.success() {
            return Ok(Ok(()));
        }
        let (listing, said) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        match listing.lines().find_map(|record| record.strip_prefix("!\t")?.split_once('\t')) {
            Some((_, why)) => Ok(Err(text::one_line(&format!("{why} {said}"), 2_000))),
            None => Err(unreachable(options, &said)),
        }
    }

    fn remote_git(&self, verb: &str, options: &RemoteOptions<'_>) -> Git {
        let settings =
            [format!("remote.{}.mirror=false", options.remote), "advice.fetchShowForcedUpdates=false".into()];
        let git = self.git_with(&settings, verb);
        let is_attended = std::io::stderr().is_terminal();
        if is_attended { git } else { git.env("GIT_TERMINAL_PROMPT", "0").timeout(options.patience) }
    }
}

fn unreachable(options: &RemoteOptions<'_>, cause: &dyn std::fmt::Display) -> Error {
    let cause = text::one_line(&cause.to_string(), 600);
    Error::new(Token::RemoteUnreachable, format!("cannot reach the remote {}: {cause}", options.remote))
}
