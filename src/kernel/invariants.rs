//! What no release ever records, for judging events that somebody else wrote.
//!
//! A server and its clones run different releases, and must agree on these. So they are far weaker than the rules by
//! which commands decide, they read recorded facts only, and they never ask the delegation's protocol.

use super::{BadEvent, Block, Delegation, Event, Fact, Phase, Publication, ResolvedRole, Turn};
use crate::base::{Decision, Result, Snapshot, Verdict};

/// The error says what does not hold.
type Holds = Result<(), &'static str>;

impl Delegation {
    /// Like `replay_keeping_every_turn`, but takes no event on trust.
    pub fn replay_checked(events: &[Event]) -> Result<Self, BadEvent> {
        let mut delegation = Self::replay_keeping_every_turn(&events[..events.len().min(1)])?;
        on_a_branch(&delegation.main.baseline)
            .map_err(|why| BadEvent::Corrupt(format!("event 1 is illegal: {why}")))?;
        for event in &events[1..] {
            delegation.apply_checked(event)?;
        }
        Ok(delegation)
    }

    pub fn apply_checked(&mut self, event: &Event) -> Result<(), BadEvent> {
        match self.admits(event) {
            Ok(()) => self.apply(event),
            Err(why) => {
                Err(BadEvent::Corrupt(format!("event {} ({}) is illegal: {why}", event.seq, event.fact.name())))
            }
        }
    }

    fn admits(&self, Event { fact, at, .. }: &Event) -> Holds {
        require(self.ending.is_none() || fact.may_come_from_any_clone(), "the delegation has ended")?;
        if let Some(snapshot) = fact.snapshot() {
            on_a_branch(snapshot)?;
        }
        if let Some(id) = fact.turn() {
            return match self.turn(id.number) {
                Some(turn) => self.admits_in_turn(turn, fact),
                None => self.admits_in_turn(&self.open(id, None, *at), fact),
            };
        }
        match fact {
            Fact::Ruled(ruling) => {
                let is_known = ruling.effects.violation.iter().all(|id| self.violation(id).is_some());
                require(is_known, "it names a violation that was never recorded")
            }
            Fact::ViolationKept { violation, .. } => {
                let is_next = violation.details.id == self.id.violation(self.violations.len() + 1);
                require(is_next, "its violation's id is not the next one")
            }
            fact if fact.is_hand_off() => self.admits_hand_off(),
            _ => Ok(()),
        }
    }

    fn admits_in_turn(&self, turn: &Turn, fact: &Fact) -> Holds {
        require(Some(turn.id) == fact.turn(), "it gives its turn another role")?;
        match fact {
            Fact::Dispatched { .. } | Fact::RoleLost { .. } => require(turn.is_open(), "its turn is over"),
            Fact::RoleStarted { identity, .. } => {
                require(turn.publication().is_none(), "its turn is over")?;
                require(self.other_holder(&identity.session_id, turn).is_none(), "its session is somebody else's")
            }
            Fact::ArtifactPublished { publication, .. } => self.admits_publication(turn, publication),
            _ => Ok(()),
        }
    }

    fn admits_publication(&self, turn: &Turn, publication: &Publication) -> Holds {
        let is_late = turn.phase == Phase::Closed && self.why_skipped(turn.id.role).is_some();
        require(turn.is_open() || is_late, "its turn is over")?;
        require(!turn.id.writes() || publication.review.is_none(), "a writer cannot review")?;
        let stays_inside = |file: &String| file.split('/').all(|part| !["", ".", ".."].contains(&part));
        require(publication.attachments.keys().all(stays_inside), "it names a file outside the frame")?;
        // A member may have no session, and others change the tree during its turn.
        if turn.intent.member.is_some() {
            return Ok(());
        }
        require(turn.identity.is_some(), "its role has no session")?;
        require(!self.block_on(turn).is_some_and(Block::is_violation), "its turn has a violation")?;
        let is_untouched = publication.snapshot.tree == turn.subject().tree || !self.policy.free.is_empty();
        require(turn.id.writes() || is_untouched, "a read-only role changed the tree")
    }

    fn admits_hand_off(&self) -> Holds {
        require(self.contested.is_none(), "another delegation holds the story")?;
        require(self.violation_block().is_none(), "a violation is open")?;
        for ResolvedRole { role, .. } in &self.resolved_roles {
            let is_through = self.current_report(*role).is_some() || self.why_skipped(*role).is_some();
            require(is_through, "a role has not passed yet")?;
        }
        require(self.final_verdict().is_none_or(Verdict::approves), "the final review does not approve")
    }
}

fn require(holds: bool, otherwise: &'static str) -> Holds {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// A revert moves that ref.
fn on_a_branch(snapshot: &Snapshot) -> Holds {
    require(snapshot.branch.as_ref().is_none_or(|name| name.starts_with("refs/")), "its branch is no ref")
}

impl Fact {
    /// Any other fact is recorded only by the clone that holds the delegation, and only until its end.
    pub fn may_come_from_any_clone(&self) -> bool {
        match self {
            Self::Ruled(ruling) => ruling.decision == Decision::Accept && ruling.effects.violation.is_some(),
            fact => matches!(fact, Self::Recovered { .. } | Self::ViolationKept { .. }),
        }
    }

    fn snapshot(&self) -> Option<&Snapshot> {
        match self {
            Self::Dispatched { snapshot, .. } | Self::RoleLost { snapshot, .. } => Some(snapshot),
            Self::LaneOpened(opened) => Some(&opened.snapshot),
            Self::LaneIntegrated { snapshot, .. } => Some(snapshot),
            Self::Ruled(ruling) => ruling.effects.baseline.as_ref(),
            fact => fact.accepted_snapshot(),
        }
    }
}
