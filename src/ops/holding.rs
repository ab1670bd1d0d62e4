//! Who may write to a delegation: the clone that holds its lease, with few exceptions.

use super::selected::Selected;
use crate::{
    base::{Error, Result, Token},
    ledger::Draft,
    protocol::{Decision, Effects, Fact},
};

impl Selected {
    pub fn require_holder(&self, draft: &Draft) -> Result<()> {
        let state = &self.state;
        let is_ours = || self.repo.clone_id().as_ref() == Some(&state.binding.clone_id);
        if !draft.facts().all(Fact::may_come_from_any_clone) && !is_ours() {
            let detail = format!(
                "delegation {} of {} is held by another clone, so only that can go on with it",
                state.id, state.story
            );
            return Err(Error::new(Token::BuilderLeaseConflict, detail));
        }
        let is_way_out = |fact: &Fact| match fact {
            Fact::Ruled(ruling) => {
                matches!(
                    ruling.decision,
                    Decision::Retry | Decision::Note | Decision::Block | Decision::Accept | Decision::Revert
                )
            }
            fact => matches!(fact, Fact::Terminal(_)) && !fact.is_hand_off(),
        };
        if draft.facts().any(is_way_out) { Ok(()) } else { self.require_uncontested() }
    }

    pub fn require_uncontested(&self) -> Result<()> {
        match self.state.contested.as_ref().filter(|_| self.state.ending.is_none()) {
            Some(holder) => Err(self.contest(holder)),
            None => Ok(()),
        }
    }

    /// `rule retry` on a contested lease.
    pub fn take_lease(&self) -> Result<Effects> {
        match self.ledger()?.rival(&self.place)? {
            Some(rival) => Err(self.contest(&rival.id)),
            None => Ok(Effects { takes_lease: true, ..Effects::default() }),
        }
    }

    fn contest(&self, holder: &crate::protocol::DelegationId) -> Error {
        let detail = format!("delegation {holder} holds {}, since its lease was published first", self.state.story);
        Error::new(Token::LeaseContested, detail).with("holder", holder)
    }
}
