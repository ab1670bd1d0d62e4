//! The flags that all starting commands share, and the policy that they pin.

use std::path::Path;

use super::held;
use crate::{
    base::{Digest, Error, Result, Token, text},
    formats::{self, credentials},
    git::Repo,
    ledger::Ledger,
    ops::{
        Target,
        input::{self, Reason},
        settings,
    },
    protocol::{Delegation, Name, Policy},
};

#[derive(clap::Args, Default)]
pub struct Options {
    /// What the work will be merged into [default: the default branch, else HEAD]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Let writers change only these paths
    #[arg(long, value_name = "PATHSPEC")]
    allow: Vec<String>,
    /// Require a passing `witness` of this command on a writer's final tree
    #[arg(long, value_name = "COMMAND")]
    check: Vec<String>,
    /// The supervisor's own session, which no role may have
    #[arg(long, value_name = "SESSION")]
    supervisor: Option<String>,
    /// Work in a new linked worktree and branch, so that stories can run side by side
    #[arg(long)]
    pub worktree: bool,
    /// Continue an ended delegation, with its settings, base and commits
    #[arg(long, value_name = "DELEGATION")]
    from: Option<String>,
    /// Rule that what looks like a credential in the spec or plan is none
    #[arg(long, value_name = "REASON")]
    pub(super) accept_credentials: Option<Reason>,
    /// Take the lease in this clone alone, without asking the remote
    #[arg(long)]
    pub(super) offline: bool,
}

impl Options {
    pub(in crate::ops) fn plain(
        base: Option<String>,
        supervisor: Option<String>,
        worktree: bool,
        offline: bool,
    ) -> Self {
        Self { base, supervisor, worktree, offline, ..Self::default() }
    }

    /// The accepted false alarms in a file that is about to be stored.
    pub(in crate::ops) fn screen(&self, file: &Path, bytes: &[u8]) -> Result<Vec<Digest>> {
        let text = formats::decode(bytes);
        match self.accept_credentials {
            Some(_) => Ok(credentials::find(&text).iter().map(|finding| finding.digest).collect()),
            None => input::screen(file.display(), &text).map(|()| Vec::new()).map_err(|found| {
                Error::new(found.token, &found.detail)
                    .hint("Take it out. For a false alarm, the owner can add --accept-credentials REASON.")
            }),
        }
    }

    pub(in crate::ops) fn predecessor(&self, repo: &Repo) -> Result<Option<Delegation>> {
        let Some(id) = &self.from else { return Ok(None) };
        let ledger = Ledger::open(repo)?;
        let Some(place) = Target::named(id).locate(ledger)? else {
            return Ok(None);
        };
        let (_, state) = ledger.replay(&place)?;
        if state.ending.is_none() {
            return Err(held(ledger, &place, "cannot be continued while it is open"));
        }
        Ok(Some(state))
    }

    pub(super) fn policy(&self, repo: &Repo, predecessor: Option<&Delegation>) -> Result<Policy> {
        let mut policy = match predecessor {
            None => {
                Policy { scratch: settings::scratch(repo)?, hash_all: settings::hash_all(repo)?, ..Policy::default() }
            }
            Some(earlier) => {
                let mut policy = earlier.policy.clone();
                policy.spent_sessions.extend(earlier.all_turns().filter_map(|(_, turn)| turn.1));
                policy
            }
        };
        // A successor may run under another host, so this is never inherited.
        policy.sandboxed = settings::sandboxed(repo)?;
        if let Some(session) = &self.supervisor {
            let session: Name = session.parse().map_err(|why| {
                Error::new(Token::HostSupervisorRequired, format!("--supervisor: {why}"))
                    .hint("Give the supervising agent's session id, or leave the flag out.")
            })?;
            input::screen("--supervisor", session.as_ref())?;
            let earlier = policy.supervisor.replace(session);
            policy.spent_sessions.extend(earlier);
        }
        if !self.allow.is_empty() {
            policy.scope = vec![self.allow.iter().map(|spec| repo.rooted_pathspec(spec)).collect::<Result<_>>()?];
        }
        if !self.check.is_empty() {
            policy.checks = self.check.clone();
        }
        for check in &policy.checks {
            input::screen("--check", check)?;
            if check.trim().is_empty() || check.contains(|c| text::is_unsafe(c) && c != '\t') {
                return Err(Error::usage("--check must be one line that is not empty")
                    .hint("Give a command such as 'cargo test', or put it in a script."));
            }
        }
        Ok(policy)
    }
}
