//! Why a delegation has stopped. Whatever tells the owner that it has, says this too.

use super::{CheckoutId, Delegation, Fact, Outcome};
use crate::base::{Decision, text};

impl Delegation {
    /// As sentences. None while the work goes on, and after a hand-off.
    pub fn why_stopped(&self) -> Option<String> {
        let outcome = self.ending.as_ref().map(|ending| ending.outcome);
        if outcome == Some(Outcome::HandoffReady) {
            return None;
        }
        let block = self.block().filter(|_| outcome.is_some()).map(|block| {
            text::sentence(&format!("It was blocked: {}", text::one_line(&block.cause.detail, MAX_CHARACTERS)))
        });
        let causes = [self.protocol.why_stopped(self, &CheckoutId::Main), block, self.ended_by.clone()];
        causes.into_iter().flatten().reduce(|all, next| format!("{all} {next}"))
    }

    pub(super) fn note_who_ends_it(&mut self, fact: &Fact) {
        let (who, reason) = match fact {
            Fact::Ruled(ruling) if ruling.decision == Decision::Block => {
                (format!("The {}'s ruling", ruling.by), &ruling.reason)
            }
            Fact::Recovered { reason } => ("`recover`".into(), reason),
            _ => return,
        };
        self.ended_by = Some(text::sentence(&format!("{who} ended it: {}", text::one_line(reason, MAX_CHARACTERS))));
    }
}

/// Of one cause, so that all of them fit in a summary for a supervisor with no memory.
const MAX_CHARACTERS: usize = 200;
