//! Taking a checkout through the write gate, and recording what the gate finds.
//!
//! Every step that begins or ends a turn, or ends the delegation, comes through here.

use super::{Context, Gated, blocks, checkout};
use crate::{
    base::{Error, MemberName, RepoPath, Result, Snapshot, Token, text},
    gate::{
        StrayChange, around,
        write::{self, Inspection, Writes},
    },
    git::Capture,
    kernel::{Blocked, CheckoutId, Delegation, Fact, Turn, ViolationDetails},
    ledger::Draft,
    parse::data,
};

/// Looks at a checkout on behalf of `turn`, or else between turns. It records nothing.
pub fn inspect(context: &Context, id: &CheckoutId, turn: Option<&Turn>, exempt: &[RepoPath]) -> Result<Inspection> {
    let state = &context.state;
    let worktree = checkout::open(context, id)?;
    let inspection = write::inspect(&worktree, state, state.checkout(id)?, turn, exempt)?;
    for warning in around::warnings(&worktree, state, id, turn, &inspection)? {
        context.warn_on_record(warning);
    }
    context.warn_of(inspection.warnings.clone());
    Ok(inspection)
}

/// The checkout as it is now, unless the gate finds a change there that nobody was allowed to make.
pub fn check_writes(context: &Context, draft: &mut Draft, id: &CheckoutId, exempt: &[RepoPath]) -> Gated<Snapshot> {
    check_writes_of(context, draft, id, None, exempt)
}

/// The same, where a change would be that of a `turn` that stays open.
pub fn check_writes_of(
    context: &Context,
    draft: &mut Draft,
    id: &CheckoutId,
    turn: Option<&Turn>,
    exempt: &[RepoPath],
) -> Gated<Snapshot> {
    let inspection = inspect(context, id, turn, exempt)?;
    if !context.state.is_shared() && turn.is_none() {
        require_no_new_operation(&inspection.before, &inspection.now)?;
    }
    match record_strays(context, draft, id, turn, &inspection)? {
        Some(blocked) => Err(blocked.into()),
        None => Ok(inspection.now.snapshot),
    }
}

/// Records the block that `inspection` calls for, if any. The worktree is left alone: the edit may be the owner's.
pub fn record_strays(
    context: &Context,
    draft: &mut Draft,
    id: &CheckoutId,
    turn: Option<&Turn>,
    inspection: &Inspection,
) -> Result<Option<Blocked>> {
    let blocked = match &inspection.writes {
        Writes::Allowed | Writes::Wrote(_) => return Ok(None),
        Writes::Violation(stray) => {
            let at_work = turn.or(context.state.open_turns_in(id).next());
            let turn = at_work.ok_or_else(|| Error::new(Token::NoOpenTurn, "no turn is open"))?;
            violation(&context.state, draft, id, turn, stray)
        }
        Writes::Unattributed { paths, actions } => {
            let (reason, detail) = why_unattributed(&context.state, id, inspection, &actions.join("; "));
            let checkout = Some(id.clone()).filter(|id| *id != CheckoutId::Main);
            Blocked { checkout, paths: paths.iter().cloned().collect(), ..Blocked::new(None, reason, detail) }
        }
    };
    let blocked = Blocked { snapshot: Some(inspection.now.snapshot.clone()), ..blocked };
    blocks::raise(context, draft, &blocked);
    Ok(Some(blocked))
}

fn violation(state: &Delegation, draft: &mut Draft, id: &CheckoutId, turn: &Turn, stray: &StrayChange) -> Blocked {
    let (role, actions, inferred) = (turn.id.role, stray.actions.join("; "), turn.brief.is_none());
    let members: Vec<MemberName> = state.open_turns_in(id).filter_map(|turn| turn.intent.member.clone()).collect();
    let others = state.at_work_beside(turn.id.number);
    let mut detail = if state.is_shared() {
        let names = text::one_line(&Vec::from_iter(members.iter().map(MemberName::as_ref)).join(", "), 2_000);
        format!("somebody {actions}, outside every scope. Git cannot tell who; at work were: {names}")
    } else if !others.is_empty() {
        format!(
            "each {role} is read-only, and one of the {} at work {actions}. Git cannot tell which",
            others.len() + 1
        )
    } else if turn.id.writes() {
        format!("the {role} {actions}")
    } else {
        format!("the {role} is read-only, and {actions}")
    };
    if inferred {
        detail += " (its author is inferred: the turn had no dispatch, so the baseline is the previous stage's)";
    }
    let drafted = draft.facts().iter().filter_map(Fact::violation).count();
    let id = state.id.violation(state.violations.len() + drafted + 1);
    for commit in &stray.commits {
        draft.pins.commit(*commit);
    }
    let fingerprint = draft.attach(turn.id.file(&format!("violation-{id}.json")), data::pretty(&stray.file));
    let (scope_only, commits) = (stray.scope_only, stray.commits.clone());
    Blocked {
        paths: stray.file.paths.iter().cloned().collect(),
        violation: Some(ViolationDetails {
            id,
            inferred,
            scope_only,
            members,
            other_turns: others,
            commits,
            fingerprint,
        }),
        ..Blocked::new(Some(turn.id), Token::RoleWriteViolation, detail)
    }
}

fn why_unattributed(
    state: &Delegation,
    id: &CheckoutId,
    Inspection { before, now, .. }: &Inspection,
    actions: &str,
) -> (Token, String) {
    let has_new_files = now.snapshot.tree != before.snapshot.tree || !now.nested_changes(before).is_empty();
    if has_new_files && state.final_review().is_some() {
        return (Token::EvaluationStale, format!("the code is no longer what was evaluated: somebody {actions}"));
    }
    let when = match id {
        _ if let Some(task) = state.task_in(id) => format!("in the lane of task {task}, while no turn was open"),
        CheckoutId::Linked(member) => format!("in {member}'s worktree, after its last turn"),
        CheckoutId::Main if state.is_shared() => "while no member was at work there".into(),
        CheckoutId::Main => "while no turn was open".into(),
    };
    (Token::UnattributedChange, format!("{when}, somebody {actions}"))
}

/// A half-done rebase or merge is no state to review, to accept or to hand off.
pub fn require_no_new_operation(before: &Capture, now: &Capture) -> Result<()> {
    let Some(name) = now.operation().filter(|_| now.operation() != before.operation()) else { return Ok(()) };
    Err(Error::new(Token::OperationInProgress, format!("a {name} is in progress in the worktree")).hint(format!(
        "Finish it with `git {name} --continue`, or undo it with `git {name} --abort`. Then repeat the command."
    )))
}
