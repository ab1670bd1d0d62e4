//! The one way to write to a delegation.

use serde_json::Value;

use super::{Context, Writing, blocks, failures, frame, scratch};
use crate::{
    base::{Decision, Error, Result, Timestamp, Token},
    git::WriteLock,
    kernel::{Blocked, Delegation, Fact},
    ledger::{self, Draft, Ledger, Queue, Transaction},
};

/// Why a step did not go through.
pub enum Stop {
    /// A gate said no, and the draft that records its block is committed. `keys` are added to the refusal's JSON.
    Blocked { cause: Box<Blocked>, keys: Value },
    /// Nothing is recorded.
    Failed(Error),
}

/// The result of a step that a gate may stop.
pub type Gated<T> = Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Blocked> for Stop {
    fn from(cause: Blocked) -> Self {
        Self::Blocked { cause: Box::new(cause), keys: Value::Null }
    }
}

impl Stop {
    /// Adds to the refusal's JSON.
    pub fn with_keys(self, keys: impl serde::Serialize) -> Self {
        match self {
            Self::Blocked { cause, .. } => Self::Blocked { cause, keys: serde_json::json!(keys) },
            Self::Failed(error) => Self::Failed(error.with_all(keys)),
        }
    }

    fn into_error(self, context: &Context) -> Error {
        match self {
            Self::Blocked { cause, keys } => blocks::refusal(context, &cause).with_all(keys),
            Self::Failed(error) => error,
        }
    }
}

/// Runs `step`, and commits what it has drafted.
///
/// Snapshots are slow, so the step runs outside the lock, and again inside it only if the delegation has moved meanwhile.
pub fn record<T>(
    context: &mut Context,
    writing: &Writing,
    step: impl Fn(&Context, &mut Draft) -> Gated<T>,
) -> Result<T> {
    context.state.expect_revision(writing.expect_revision)?;
    context.repo.require_writable()?;
    let (revision, mut early_draft) = (context.state.revision, Draft::default());
    let early = step(context, &mut early_draft);
    if let Err(Stop::Failed(refusal)) = early {
        // A refusal that rests on a corrupt state would send the user the wrong way.
        context.ledger()?.replay(&context.place)?;
        failures::note(context, &refusal);
        return Err(refusal);
    }
    if record_in_queue(context, &early_draft).inspect_err(|error| failures::note(context, error))? {
        return early.map_err(|stop| stop.into_error(context)).inspect_err(|error| failures::note(context, error));
    }
    record_locked(context, writing, |context, draft, _| {
        if context.state.revision != revision {
            return step(context, draft);
        }
        *draft = early_draft;
        early
    })
}

/// Like [`record`], for a step that changes files, and so must run just once and under the lock.
pub fn record_locked<T>(
    context: &mut Context,
    writing: &Writing,
    step: impl FnOnce(&Context, &mut Draft, &WriteLock) -> Gated<T>,
) -> Result<T> {
    run_and_commit(context, writing, step).inspect_err(|error| failures::note(context, error))
}

fn run_and_commit<T>(
    context: &mut Context,
    writing: &Writing,
    step: impl FnOnce(&Context, &mut Draft, &WriteLock) -> Gated<T>,
) -> Result<T> {
    let lock = ledger::lock(&context.repo)?;
    let mut transaction = Transaction::resume(Ledger::open(&context.repo)?, &context.place)?;
    context.state = transaction.state().clone();
    context.state.expect_revision(writing.expect_revision)?;
    let mut draft = Draft::default();
    let outcome = step(context, &mut draft, &lock);
    if let Err(Stop::Failed(refusal)) = outcome {
        return Err(refusal);
    }
    add(context, &mut transaction, draft)?;
    let (state, warning) = transaction.commit(&lock, Timestamp::now())?;
    context.state = state;
    context.warn_of(warning);
    update_frame(context);
    outcome.map_err(|stop| stop.into_error(context))
}

/// While others write, `draft` waits in their queue. False if it is not recorded, and must take the lock after all.
fn record_in_queue(context: &mut Context, draft: &Draft) -> Result<bool> {
    let Some(queue) = Queue::join(&context.repo)? else { return Ok(false) };
    let mut transaction = Transaction::resume(queue.ledger, &context.place)?;
    if transaction.state().revision != context.state.revision {
        return Ok(false);
    }
    add(context, &mut transaction, draft.clone())?;
    let Some(waiting) = transaction.enqueue(queue, Timestamp::now())? else { return Ok(false) };
    if !waiting.wait_until_recorded(&context.repo)? {
        return Ok(false);
    }
    context.state = transaction.state().clone();
    // No lock is held, so a later write may have set aside what this state would lay out again.
    let latest = context.ledger().and_then(|ledger| ledger.state(&context.place));
    if latest.is_ok_and(|latest| latest.revision == context.state.revision) {
        update_frame(context);
    }
    Ok(true)
}

/// All that comes before the ledger moves.
fn add(context: &Context, transaction: &mut Transaction<'_>, mut draft: Draft) -> Result<()> {
    require_holder(context, draft.facts())?;
    context.add_warnings_to(&mut draft);
    transaction.add(&draft, Timestamp::now())?;
    if context.state.contested.is_none() {
        context.state.protocol.allow_move(&context.state, draft.facts(), transaction.state())?;
    }
    frame::clear_turn_folders(context, transaction.state())
}

fn update_frame(context: &Context) {
    frame::lay_out_or_warn(context);
    if let (Ok(frame), Some(_)) = (context.frame(), &context.state.ending) {
        scratch::remove_all(frame);
    }
}

/// Runs `step`, and throws its draft away.
pub fn dry_run<T>(context: &Context, step: impl FnOnce(&Context, &mut Draft) -> Gated<T>) -> Result<T> {
    step(context, &mut Draft::default()).map_err(|stop| stop.into_error(context))
}

/// Only the clone that holds the lease may write to a delegation, with few exceptions.
fn require_holder(context: &Context, facts: &[Fact]) -> Result<()> {
    let Delegation { id, story, binding, .. } = &context.state;
    if !facts.iter().all(Fact::may_come_from_any_clone) && context.repo.clone_id().as_ref() != Some(&binding.clone_id) {
        let detail = format!("delegation {id} of {story} is held by another clone, so only that can go on with it");
        return Err(Error::new(Token::BuilderLeaseConflict, detail));
    }
    if facts.iter().any(leads_out_of_a_contest) { Ok(()) } else { blocks::require_uncontested(&context.state) }
}

fn leads_out_of_a_contest(fact: &Fact) -> bool {
    use Decision::{Accept, Block, Note, Retry, Revert};
    match fact {
        Fact::Ruled(ruling) => matches!(ruling.decision, Retry | Note | Block | Accept | Revert),
        Fact::Terminal(_) => !fact.is_hand_off(),
        _ => false,
    }
}
