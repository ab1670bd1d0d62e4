//! What the rulings of a plan run need from the worktree and from files.

use std::path::Path;

use super::{
    start::own_pathspec,
    validate::{self, DialectOptions},
};
use crate::{
    base::{Artifact, Error, Result, Token},
    engine::{
        Context, Stop,
        rule::{self, Decided},
        writes,
    },
    input,
    kernel::{CheckoutId, Fact, RulingResult},
    ledger::Draft,
    parse::{self, credentials},
    protocol::plan::Phase,
    view::succession,
};

/// `rule amend`: takes in the corrected plan.
pub fn amend(context: &Context, draft: &mut Draft, file: &Path, dialect_options: &DialectOptions) -> Result<Decided> {
    let state = &context.state;
    state.require_open()?;
    rule::require_no_violation(context, &CheckoutId::Main)?;
    let run = state.plan().ok_or_else(|| Error::new(Token::NothingToRule, "only a plan run has a plan to amend"))?;
    let bytes = validate::read(file)?;
    // The run itself is not invalid, so the refusal must not carry that phase.
    let without_phase = |invalid: Error| invalid.without("phase");
    let (stored_plan, warnings) =
        validate::to_stored(file, &bytes, dialect_options, Some(&run.stored_plan.dialect)).map_err(without_phase)?;
    let text = parse::decode(&bytes);
    if credentials::find(&text).iter().any(|finding| !state.accepted_credentials.contains(&finding.digest)) {
        input::screen(file.display(), &text)?;
    }
    context.warn_of(warnings);
    draft.attach(stored_plan.file.path.to_string(), bytes);
    let mut result = RulingResult::from(Fact::of(run.amended(state, &stored_plan)?));
    let gone = succession::tasks(&run.stored_plan, &stored_plan);
    context.warn_of(gone.map(|tasks| format!("The plan no longer has {tasks}.")));
    if let Some(spec) = own_pathspec(&context.repo, file)
        && !state.policy.free.contains(&spec)
    {
        result.effects.free.push(spec);
    }
    Ok(result.into())
}

/// `rule resume --context`: stores the owner's answer with the ruling.
pub fn attach_answer(context: &Context, draft: &mut Draft, file: &Path) -> Result<Artifact> {
    let bytes = input::handed_in(file, Token::InputUnreadable)?;
    Ok(draft.attach(format!("inputs/answer-{}.md", context.state.revision + 1), bytes))
}

/// Parking the last finding completes the run, which is right only if the code is still as reviewed.
pub fn check_before_completing(context: &Context, draft: &mut Draft) -> Result<()> {
    if context.state.plan().is_some_and(|run| run.progress.phase == Phase::RulingRequired) {
        match writes::check_writes(context, draft, &CheckoutId::Main, &[]) {
            Ok(_) => {}
            Err(Stop::Blocked { cause, .. }) => context.warn(cause.detail),
            Err(Stop::Failed(error)) => return Err(error),
        }
    }
    Ok(())
}
