//! Taking a story's lease: from this clone's ledger, or from the remote where clones share one.

use std::collections::BTreeSet;

use crate::{
    base::{Error, Result, StoryId, Timestamp, Token},
    engine::sync,
    git::Repo,
    kernel::{Delegation, Fact, Start},
    ledger::{self, Draft, Exchange, Ledger, Pins, Place, Remote, Transaction},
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

    /// Ends each delegation in the way that this clone has published and never set up, as when a push got no answer.
    ///
    /// A start holds the sync lock until it has pinned its snapshot, so none of these is still under way.
    pub fn end_failed_starts(&self, repo: &Repo, story: &StoryId) -> Result<()> {
        let Self::Remote(_) = self else { return Ok(()) };
        let ledger = Ledger::open(repo)?;
        for place in BTreeSet::from_iter(ledger.lease_on(story)?.into_iter().chain(ledger.open_here()?)) {
            let Ok(state) = ledger.state(&place) else { continue };
            let is_ours = repo.clone_id().as_ref() == Some(&state.binding.clone_id);
            if is_ours && state.turn_count() == 0 && !Pins::has_snapshots(repo, &state.id)? {
                let lock = ledger::lock(repo)?;
                let mut transaction = Transaction::resume(Ledger::open(repo)?, &place)?;
                let reason = "its start was cut short after the remote had taken its lease".into();
                transaction.add(&Draft::of([Fact::Recovered { reason }]), Timestamp::now())?;
                transaction.commit(&lock, Timestamp::now())?;
            }
        }
        Ok(())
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
                let (state, note_warning) = begin(ledger, start, draft)?.commit(&lock, Timestamp::now())?;
                Ok((state, warning.into_iter().chain(note_warning).collect()))
            }
            Self::Remote(mut exchange) => {
                let propose = |ledger: Ledger<'_>| {
                    require_free(ledger)?;
                    Ok(begin(ledger, start, draft)?.tip())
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

fn begin<'r>(ledger: Ledger<'r>, start: &Start, draft: &Draft) -> Result<Transaction<'r>> {
    let at = Timestamp::now();
    let mut transaction = Transaction::begin(ledger, start, at);
    transaction.add(draft, at).map(|()| transaction)
}

fn offer_offline(error: Error) -> Error {
    match error.token {
        Token::RemoteUnreachable if error.facts.contains_key(Exchange::MAY_HAVE_LANDED) => error.hint(
            "The remote did not answer the push, so the lease may have landed there. Repeat the command once it \
             answers: that ends such a lease, and starts afresh. A longer delta.syncTimeout may help.",
        ),
        Token::RemoteUnreachable => error.hint(
            "Nothing was started. Repeat the command later, or add --offline to start with a lease that other clones \
             do not know of yet. If only the first fetch is slow, run `git delta sync`.",
        ),
        _ => error,
    }
}
