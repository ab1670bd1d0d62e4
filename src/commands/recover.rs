//! Ends a delegation that cannot go on, whatever state its worktree and its record are in.

use serde::Serialize;

use crate::{
    base::{Action, CommandLine, Error, Next, Result, Timestamp, Token},
    engine::{Context, Target, end, scratch},
    git::Repo,
    input::Reason,
    kernel::{Fact, Outcome},
    ledger::{self, Draft, Frame, Ledger, Remote, Transaction},
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// The delegation to end, or the id of a frame that the ledger does not know
    #[arg(long, value_name = "ID")]
    delegation: String,
    /// The same id again
    #[arg(long, value_name = "ID")]
    confirm: String,
    /// Why; it goes into the ledger
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Reason,
    /// Refuse unless the delegation is still at this revision
    #[arg(long, value_name = "N")]
    expect_revision: Option<u64>,
}

/// What became of the delegation, or of the frame.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Recovered {
    pub delegation_id: String,
    /// `abandoned`, or `set_aside` for a frame.
    pub status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<String>,
}

pub fn run(request: &Request) -> Result<Reply<Recovered>> {
    if request.confirm != request.delegation {
        return Err(Error::usage("--confirm does not repeat the id of --delegation")
            .hint("Make sure that its holder is dead, then give the same id twice."));
    }
    let reason = request.reason.screened()?;
    let repo = Repo::discover()?;
    let lock = ledger::lock(&repo)?;
    let ledger = Ledger::open(&repo)?;
    let next = match Remote::configured(&repo) {
        Ok(Some(_)) => CommandLine::new(Action::Sync)
            .because("No file and no commit was removed. This frees the story for other clones too."),
        _ => Next::none("The story and the worktree are free. No file and no commit was removed."),
    };

    let place = match Target::named(&request.delegation).locate(ledger) {
        Ok(Some(place)) => place,
        unknown => {
            let root = repo.root()?;
            let given = request.delegation.strip_prefix("delta-").unwrap_or(&request.delegation);
            let Some(id) = Frame::ids_in(root).find(|id| id == given) else {
                unknown?;
                return Err(Error::new(Token::DelegationNotFound, "no such delegation"));
            };
            let moved_to = Some(Frame::new(root, &id).retire()?.display().to_string());
            let body = Recovered { delegation_id: id, status: "set_aside", moved_to };
            return Ok(Reply { next: Some(next), ..Reply::plain(body) });
        }
    };

    let (mut warnings, mut position) = (Vec::new(), None);
    let transaction = match Transaction::resume(ledger, &place) {
        Err(corrupt) if corrupt.token == Token::LedgerCorrupt => {
            warnings.push(format!("{corrupt}. What could not be replayed stays in the ledger's history."));
            Transaction::salvage(ledger, &place)?
        }
        sound => Some(sound?),
    };
    match transaction {
        None => Transaction::release(ledger, &lock, &place, &reason, Timestamp::now())?,
        Some(mut transaction) => {
            let state = transaction.state();
            state.expect_revision(request.expect_revision)?;
            let is_repeat = state.ending.as_ref().is_some_and(|ending| ending.outcome == Outcome::Abandoned);
            // A damaged record is written afresh even if it has ended, so that it can be read again.
            if !is_repeat && warnings.is_empty() {
                state.require_open().map_err(|ended| ended.hint("There is nothing to recover."))?;
            }
            if !is_repeat || !warnings.is_empty() {
                let (context, mut draft) = (Context::new(repo.reopen()?, state.clone()), Draft::default());
                if repo.clone_id().as_ref() == Some(&state.binding.clone_id) {
                    end::check_open_turns(&context, &mut draft);
                    repo.adopt_new_objects(&context.repo);
                    warnings.extend(context.take_warnings());
                }
                context.frame().into_iter().for_each(scratch::remove_all);
                draft.record(Fact::Recovered { reason });
                context.add_warnings_to(&mut draft);
                transaction.add(&draft, Timestamp::now())?;
            }
            let (state, warning) = transaction.commit(&lock, Timestamp::now())?;
            warnings.extend(warning);
            position = state.position();
        }
    }
    warnings.extend(super::init::push_gate_warning(&repo));
    let body = Recovered { delegation_id: place.id.to_string(), status: "abandoned", moved_to: None };
    Ok(Reply { body, next: Some(next), position, warnings })
}
