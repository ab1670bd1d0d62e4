//! The three ways to hand work on. Each is only its own state, rules and report shapes, with no I/O, clock or randomness.

pub mod crew;
mod findings;
mod lists;
pub mod plan;
pub mod standalone;
pub mod team;
mod templates;

use crate::{
    base::DelegationId,
    kernel::{Delegation, Turn},
};

use crew::Crew;
use plan::Run;
use team::Team;

/// For the commands and views that show what only one protocol has.
impl Delegation {
    /// The delegation that this one continues.
    pub fn predecessor(&self) -> Option<&DelegationId> {
        let of_team = self.team().and_then(|team| Some(&team.predecessor.as_ref()?.delegation_id));
        of_team.or_else(|| self.plan()?.predecessor.as_ref())
    }

    pub fn team(&self) -> Option<&Team> {
        self.protocol_as()
    }

    pub fn plan(&self) -> Option<&Run> {
        self.protocol_as()
    }

    pub fn crew(&self) -> Option<&Crew> {
        self.protocol_as()
    }

    /// Whether it is only the record of an approval or a run, which no list of delegations shows.
    pub fn is_standalone(&self) -> bool {
        self.protocol_as::<standalone::Standalone>().is_some()
    }

    pub fn persons_approval(&self) -> Option<&standalone::PersonsApproval> {
        self.protocol_as::<standalone::Standalone>()?.approval.as_ref()
    }

    pub fn position(&self) -> Option<plan::Position> {
        self.plan().map(|run| run.position(self))
    }

    /// For a crew's member, the role that it was spawned as.
    pub fn role_name(&self, turn: &Turn) -> String {
        let member = self.crew().and_then(|crew| crew.member_of(turn));
        member.map_or_else(|| turn.id.role.to_string(), |member| member.spec.role.to_string())
    }
}
