//! Taking a story's lease: from this clone's ledger, or from the remote where clones share one.

use crate::{
    base::{Error, Result, Timestamp, Token},
    engine::sync,
    git::{Repo, WriteLock},
    kernel::{Delegation, Start},
    ledger::{self, Draft, Exchange, Ledger, Place, Remote, Transaction},
    policy,
};

/// Who grants the lease.
pub enum LeaseSource {
    Local { warning: Option<String> },
    Remote(Box<Exchange>),
}

impl LeaseSource {
    /// Fetches first, so that a lease which has ended elsewhere no longer stands in the way.
    pub fn open(repo: &Repo, is_offline: bool) -> Result<Self> {
        if is_offline {
            let warning =
                "The lease holds only in this clone. If another has the story by the next sync, this one is blocked.";
            return Ok(Self::Local { warning: policy::remote(repo).map(|_| warning.into()) });
        }
        Ok(match Remote::configured(repo)? {
            Some(remote) => Self::Remote(Box::new(sync::begin(repo, remote).map_err(offer_offline)?)),
            None => Self::Local { warning: None },
        })
    }

    /// Records `draft`, which begins with `start`, provided that the ledger is free for it. Also returns warnings.
    pub fn take(
        self,
        repo: &Repo,
        start: &Start,
        draft: &Draft,
        require_free: impl Fn(Ledger<'_>) -> Result<()>,
    ) -> Result<(Delegation, Vec<String>)> {
        match self {
            Self::Local { warning } => {
                let lock = ledger::lock(repo)?;
                let ledger = Ledger::open(repo)?;
                require_free(ledger)?;
                let (state, note_warning) = begin(ledger, &lock, start, draft)?.commit(Timestamp::now())?;
                Ok((state, warning.into_iter().chain(note_warning).collect()))
            }
            Self::Remote(mut exchange) => {
                let propose = |ledger: Ledger<'_>, lock: &WriteLock| {
                    require_free(ledger)?;
                    Ok(begin(ledger, lock, start, draft)?.tip())
                };
                let claimed = exchange.claim(repo, propose);
                let warnings = sync::settle(repo, &exchange);
                claimed.map_err(offer_offline)?;
                repo.update_refs(&ledger::lock(repo)?, &[draft.pins.updates(repo, &start.delegation_id)?])?;
                let place = Place { story_key: start.story_id.key(), id: start.delegation_id.clone() };
                Ok((Ledger::open(repo)?.state(&place)?, warnings))
            }
        }
    }
}

fn begin<'r>(ledger: Ledger<'r>, lock: &'r WriteLock, start: &Start, draft: &Draft) -> Result<Transaction<'r>> {
    let at = Timestamp::now();
    let mut transaction = Transaction::begin(ledger, lock, start, at);
    transaction.add(draft, at).map(|()| transaction)
}

fn offer_offline(error: Error) -> Error {
    match error.token {
        Token::RemoteUnreachable => error.hint(
            "Nothing was started. Repeat the command later, or add --offline to start with a lease that other clones \
             do not know of yet. If only the first fetch is slow, run `git delta sync`.",
        ),
        _ => error,
    }
}
