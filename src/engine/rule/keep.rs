//! Keeping a finished report, where the change that has stopped its turn is the owner's.

use super::{Consequences, Decided};
use crate::{
    base::{Error, RepoPath, Result, Snapshot, Token},
    engine::{Context, frame, whose, writes},
    gate::write::Writes,
    kernel::{Block, Effects, Turn, Violation},
};

/// Turns the acceptance of `violation` from one that closes its turns into one that keeps them, or says why it cannot.
pub fn finished_reports(context: &Context, block: &Block, violation: &Violation, decided: &mut Decided) -> Result<()> {
    let (state, effects) = (&context.state, &mut decided.result.effects);
    let turns = Vec::from_iter(state.open_turns().filter(|turn| effects.closes.contains(&turn.id.number)));
    let reported = turns.iter().filter(|turn| frame::report_stamp(context, turn).is_some()).count();
    let role = violation.turn.role;
    let why_not = if reported == 0 {
        return Ok(());
    } else if !whose::may_be_owners(context, block) {
        format!("the change is taken for the {role}'s own")
    } else if reported < turns.len() {
        format!("another {role} is still at work on the changed files")
    } else if !builds_on(context, &violation.from, &violation.to, violation)? {
        "the branch no longer holds the work as it was".into()
    } else {
        effects.keeps = turns.iter().map(|turn| turn.id.number).collect();
        effects.closes.retain(|number| !effects.keeps.contains(number));
        // The reviews beside it are about the same tree as it is, and stay so.
        if !violation.turn.writes() {
            (effects.closes, effects.carries) = Default::default();
            (decided.consequences.stale, decided.consequences.coverage) = Default::default();
        }
        decided.consequences.kept_report = Some(role);
        return Ok(());
    };
    context.warn(format!("The {role}'s report is set aside in the frame and does not count, since {why_not}."));
    Ok(())
}

/// Whether the accepted checkout has all that the turn was about, and only more.
fn builds_on(context: &Context, from: &Snapshot, to: &Snapshot, violation: &Violation) -> Result<bool> {
    if violation.turn.writes() {
        return Ok(violation.details.scope_only);
    }
    let was_renamed = from.branch.as_ref().is_some_and(|name| matches!(context.repo.tip(name), Ok(None)));
    Ok((from.branch == to.branch || was_renamed) && context.repo.is_ancestor(from.head, to.head)?)
}

/// The files that a writer was refused for leaving uncommitted are the owner's, so they are no part of its work.
pub fn uncommitted_files(context: &Context, block: &Block, turn: &Turn) -> Result<Decided> {
    let inspection = writes::inspect(context, &block.checkout, Some(turn), &[])?;
    writes::require_no_new_operation(&inspection.before, &inspection.now)?;
    // The turn goes on from the checkout as it is, so nothing else in it may be amiss.
    let Writes::Wrote(work) = &inspection.writes else {
        let detail = format!("more has changed since the {} was refused; `validate` looks at that", turn.id.role);
        return Err(Error::new(Token::NothingToRule, detail));
    };
    let paths: Vec<RepoPath> =
        block.cause.paths.iter().filter(|path| work.uncommitted.contains(path)).cloned().collect();
    let effects = Effects {
        keeps: vec![turn.id.number],
        baseline: Some(inspection.now.snapshot.clone()),
        paths: paths.clone(),
        ..Effects::clearing(block)
    };
    let consequences = Consequences { paths, kept_report: Some(turn.id.role), ..Consequences::default() };
    Ok(Decided { consequences, ..effects.into() })
}
