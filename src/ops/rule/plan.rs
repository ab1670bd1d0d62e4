//! What the rulings of a plan run need from the worktree and from files.

use std::path::Path;

use super::Decided;
use crate::{
    base::{Error, Result, Token},
    formats::{self, credentials},
    ledger::Draft,
    ops::{
        input,
        plan::validate::{self, Reading},
        selected::Selected,
    },
    protocol::{
        Claim, Decision, Effects, Fact, Name,
        plan::{Edition, Phase},
    },
};

pub fn adopt(selected: &Selected, session: Option<&Name>) -> Result<Decided> {
    let (block, turn) = selected.state.ambiguity()?;
    session.iter().try_for_each(|session| input::screen("--session", session.as_ref()))?;
    let claim = Claim { source: "--session", session: session.cloned(), ..Claim::default() };
    let started = Fact::RoleStarted { turn: turn.id, identity: selected.state.identify(turn, &[claim])? };
    Ok(Decided { facts: vec![started], ..Effects { clears: Some(block.seq), ..Effects::default() }.into() })
}

/// The turn keeps its start, so the write gate still sees whatever a first child did.
pub fn reissue(selected: &Selected) -> Result<Decided> {
    let (block, turn) = selected.state.ambiguity()?;
    let baseline = Some(selected.observe(&turn.start)?.1.snapshot);
    Ok(Effects { clears: Some(block.seq), reissues: Some(turn.id.number), baseline, ..Effects::default() }.into())
}

pub fn amendment(selected: &Selected, file: &Path, reading: &Reading, draft: &mut Draft) -> Result<Edition> {
    let state = &selected.state;
    let run = state.plan().ok_or_else(|| Error::new(Token::NothingToRule, "only a plan run has a plan to amend"))?;
    let bytes = validate::read(file)?;
    let (edition, warnings) =
        validate::edition(file, &bytes, reading.dialect(Some(&run.edition.dialect))).map_err(|invalid| {
            Error::new(invalid.token, &invalid.detail).with("diagnostics", invalid.facts.get("diagnostics"))
        })?;
    let text = formats::decode(&bytes);
    if credentials::find(&text).iter().any(|finding| !state.accepted_credentials.contains(&finding.digest)) {
        input::screen(file.display(), &text)?;
    }
    selected.warn(warnings);
    draft.attach(edition.plan.path.to_string(), bytes);
    Ok(edition)
}

/// Parking the last finding completes the run, which is right only if the code is still as reviewed.
pub fn look_before_completing(selected: &Selected, decision: Decision, draft: &mut Draft) -> Result<()> {
    let is_over = selected.state.plan().is_some_and(|run| run.pace.phase == Phase::RulingRequired);
    if decision == Decision::Park
        && is_over
        && let (_, Some(blocked)) = selected.look_between_turns(None)?
    {
        selected.warn([blocked.detail.clone()]);
        selected.block(draft, &blocked);
    }
    Ok(())
}
