//! The warnings that every command of a supervisor repeats, for as long as their cause lasts. None starts a process.

use crate::{
    engine::{Context, checkout},
    git::Repo,
    kernel::{CheckoutId, Turn},
    setup::init::push_gate_warning,
};

/// Adds them to a command on a delegation. Its next event takes them into the report.
pub fn warn(context: &Context) {
    for warning in of_push_gate(context) {
        context.warn_on_record(warning.into());
    }
    context.warn_of(of_start(context));
}

/// For the delegation's worktree, for the one that the command was run in, and for each that has an open turn.
fn of_push_gate(context: &Context) -> Vec<String> {
    let (repo, state) = (&context.repo, &context.state);
    // Opening a worktree is slow, and without these settings all have the same hooks.
    if repo.setting("core.hooksPath").is_none() && repo.setting("extensions.worktreeConfig").is_none() {
        return Vec::from_iter(push_gate_warning(repo));
    }
    // This one comes first, since a worktree that was just made from it may lack the gate from the start.
    let mut warnings = Vec::from_iter(Repo::discover().ok().as_ref().and_then(push_gate_warning));
    warnings.extend(push_gate_warning(repo));
    for id in state.open_turns().map(Turn::checkout).filter(|id| *id != CheckoutId::Main) {
        warnings.extend(checkout::open(context, &id).ok().as_deref().and_then(push_gate_warning));
    }
    warnings
}

/// What the start said of its base, until a turn has passed and a new start would lose work.
fn of_start(context: &Context) -> Vec<String> {
    let state = &context.state;
    let has_work = !state.settled.is_empty() || state.turns.iter().any(|turn| turn.publication().is_some());
    if has_work || state.ending.is_some() || state.binding.merge_base == state.first_head {
        return Vec::new();
    }
    let events = context.ledger().and_then(|ledger| ledger.events(&context.place)).unwrap_or_default();
    events.into_iter().take(1).flat_map(|first| first.warnings).collect()
}
