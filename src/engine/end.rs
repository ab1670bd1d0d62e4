//! Ending a delegation. No ending is a way past the write gate, and none merges anything.

use super::{Context, Gated, blocks, checkout, writes};
use crate::{
    base::{Action, CommandLine, Error, Next, Oid, Snapshot, Token},
    gate::write,
    kernel::{Checkout, CheckoutId, Delegation, Disposition, Ending, Fact, Outcome, Turn, Witness},
    ledger::Draft,
    review::{self, CheckStatus},
};

/// The main checkout as it is handed off, provided that the protocol and every gate allow that.
pub fn check_hand_off(context: &Context, draft: &mut Draft) -> Gated<Snapshot> {
    let state = &context.state;
    blocks::require_unblocked(context, &CheckoutId::Main)?;
    state.protocol.may_hand_off(state)?;
    if let Some(turn) = state.open_turns().next() {
        return Err(Error::new(Token::TurnOpen, format!("the {}'s turn is open", turn.id.role)).into());
    }
    let snapshot = writes::check_writes(context, draft, &CheckoutId::Main, &[])?;
    // Work that is merged has passed the main checkout's gate, and work that is dropped is not handed off.
    for linked in state.linked.iter().filter(|linked| !linked.is_dropped) {
        if checkout::open(context, &linked.id).is_ok() && checkout::unmerged(context, linked)?.is_some() {
            writes::check_writes(context, draft, &linked.id, &[])?;
        }
    }
    if let Some(check) = owed_check(state, snapshot.tree) {
        let detail = format!("`{check}` has not passed on the tree that would be handed off");
        return Err(Error::new(Token::EvidenceMissing, detail).into());
    }
    for check in review::unmet_checks(state, snapshot.tree) {
        context.warn(format!("`{check}` has no passing witness on the tree that is handed off."));
    }
    Ok(snapshot)
}

/// `snapshot` is from [`check_hand_off`].
pub fn hand_off(draft: &mut Draft, snapshot: Snapshot, disposition: Option<Disposition>) {
    draft.pins.snapshot(&snapshot);
    draft.record(Fact::Terminal(Box::new(Ending {
        outcome: Outcome::HandoffReady,
        disposition,
        snapshot: Some(snapshot),
    })));
}

/// Ends the delegation as blocked, and keeps its work where it is.
pub fn stop(context: &Context, draft: &mut Draft, disposition: Disposition) {
    check_open_turns(context, draft);
    draft.record(Fact::Terminal(Box::new(Ending {
        outcome: Outcome::Blocked,
        disposition: Some(disposition),
        snapshot: None,
    })));
}

/// Records a violation in each checkout where an open turn has made one.
///
/// A delegation can be stopped with its worktrees gone, so a gate that cannot tell is passed over.
pub fn check_open_turns(context: &Context, draft: &mut Draft) {
    let state = &context.state;
    for Checkout { id, .. } in state.checkouts() {
        let is_on_record = state.blocks.iter().any(|block| block.checkout == *id && block.is_violation());
        if let Some(turn) = state.open_turns_in(id).next().filter(|_| !is_on_record)
            && let Ok(inspection) = writes::inspect(context, id, Some(turn), &[])
            && let Ok(Some(blocked)) = writes::record_strays(context, draft, id, Some(turn), &inspection)
        {
            context.warn(format!("{}: {}", blocked.reason, blocked.detail));
        }
    }
}

/// A writer is held to the required checks when it is validated. Where none was, the hand-off is, if it is about code.
fn owed_check(state: &Delegation, tree: Oid) -> Option<&String> {
    let has_range = |turn: &Turn| turn.publication().is_some_and(|publication| publication.range.is_some());
    let was_held = !state.settled.is_empty() || state.turns.iter().any(has_range);
    let is_about_code = |turn: &Turn| turn.id.writes() || turn.publication().is_some_and(|it| it.review.is_some());
    if was_held || !state.turns.iter().any(is_about_code) { None } else { review::unmet_checks(state, tree).next() }
}

/// What an idle delegation still needs before it is handed off: a merge, or a run of a check.
pub(super) fn step_before_hand_off(context: &Context) -> Option<Next> {
    let state = &context.state;
    state.protocol.may_hand_off(state).ok()?;
    for linked in state.linked.iter().filter(|linked| !linked.is_dropped && state.last_published(linked).is_some()) {
        if let Ok(Some(work)) = checkout::unmerged(context, linked) {
            let why = format!(
                "The branch lacks {work}. Merge it, and resolve any conflict. To drop it instead, dismiss {}.",
                work.member
            );
            return Some(work.merge_step(context.root().ok()?, why));
        }
    }
    let mut tree = state.main.baseline.tree;
    // In a shared checkout the supervisor merges and edits after the last turn.
    if state.is_shared() && !state.policy.checks.is_empty() {
        let unwritten = context.repo.reopen().ok()?.dry_run();
        tree = write::observe(&unwritten, &state.policy, &state.main.baseline).ok()?.1.snapshot.tree;
    }
    let check = owed_check(state, tree)?;
    if review::check_status(check, tree, &state.witnesses).status == CheckStatus::Failed {
        let question = format!(
            "The required check `{check}` has failed on this tree. Stop here? If not, `witness` runs it again."
        );
        return Some(state.hold(question));
    }
    // One run may make a file that the next leaves alone. A check that always changes the tree can never pass.
    let latest = state.witnesses.iter().rev().filter(|run| run.runs(check));
    if latest.take_while(|run| run.changed_tree).count() > 1 {
        let question = format!(
            "The required check `{check}` keeps changing files that git does not ignore. Stop here? If not, ignore \
             them, and `witness` runs it again."
        );
        return Some(state.hold(question));
    }
    let witness = Witness::command_for(check).iter().fold(state.command(Action::Witness).arg("--"), CommandLine::arg);
    Some(witness.because(format!("The required check `{check}` has not run on this tree.")))
}
