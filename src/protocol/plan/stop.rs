//! Why a plan run or a lane has ended early, or waits for an answer.

use super::{InHand, MAX_FIX_ROUNDS, Phase, Report, SHORTENED};
use crate::{base::text, kernel::Delegation};

impl InHand<'_> {
    /// None unless the latest report is what stopped the work.
    pub(super) fn why_stopped(self, delegation: &Delegation) -> Option<String> {
        let turn = delegation.latest_turn_in(&self.checkout())?;
        let (role, report) = (turn.id.role, Report::of(turn.publication()?)?);
        let task = turn.intent.task.as_ref().map(|task| format!(" of task {task}")).unwrap_or_default();
        if let Some((status, reason)) = report.stop() {
            let name = if self.lane.is_some() { delegation.ticket(turn.id).to_string() } else { role.to_string() };
            let rest = reason.ends_with(SHORTENED).then(|| format!(" `show {name}` prints the rest."));
            return Some(
                text::sentence(&format!("The {role}{task} reports {status}: {reason}")) + &rest.unwrap_or_default(),
            );
        }
        let is_out_of_rounds = self.progress.phase == Phase::TaskBlocked && self.progress.fix_round >= MAX_FIX_ROUNDS;
        let has_ended = delegation.ending.is_some() || is_out_of_rounds;
        let open = Vec::from_iter(self.current_findings(delegation));
        let first = open.iter().find(|finding| finding.is_blocking()).or(open.first()).filter(|_| has_ended)?;
        let after = if is_out_of_rounds { format!(" after {MAX_FIX_ROUNDS} fix rounds") } else { String::new() };
        let (count, first) = (text::count(open.len(), "finding"), text::one_line(&first.to_string(), 200));
        Some(text::sentence(&format!("It left {count}{task} open{after}, which `findings` lists: {first}")))
    }
}
