//! Why a plan run has ended early, or waits for an answer.

use super::{MAX_FIX_ROUNDS, Phase, Report, Run, SHORTENED};
use crate::{base::text, kernel::Delegation};

/// None unless the latest report is what stopped the run.
pub fn why(run: &Run, delegation: &Delegation) -> Option<String> {
    let turn = delegation.turns.last()?;
    let (role, report) = (turn.id.role, Report::of(turn.publication()?)?);
    let task = turn.intent.task.as_ref().map(|task| format!(" of task {task}")).unwrap_or_default();
    if let Some((status, reason)) = report.stop() {
        let said = text::sentence(&format!("The {role}{task} reports {status}: {reason}"));
        let rest = if reason.ends_with(SHORTENED) { format!(" `show {role}` prints the rest.") } else { String::new() };
        return Some(said + &rest);
    }
    let is_out_of_rounds = run.progress.phase == Phase::TaskBlocked && run.progress.fix_round >= MAX_FIX_ROUNDS;
    let has_ended = delegation.ending.is_some();
    let open = Vec::from_iter(run.current_findings(delegation));
    let first = open.iter().find(|finding| finding.is_blocking()).or(open.first()).filter(|_| has_ended)?;
    let after = if is_out_of_rounds { format!(" after {MAX_FIX_ROUNDS} fix rounds") } else { String::new() };
    let (count, first) = (text::count(open.len(), "finding"), text::one_line(&first.to_string(), 200));
    Some(text::sentence(&format!("It left {count}{task} open{after}, which `findings` lists: {first}")))
}
