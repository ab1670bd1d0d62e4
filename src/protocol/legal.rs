//! What no release ever records, for judging events that somebody else wrote.
//!
//! These are invariants, far weaker than the rules by which commands decide. A server and its clones
//! run different releases, and must agree on them.

use super::{
    Artifact, Decision, Delegation, Event, Fact, Outcome, Phase, Publication, Setup, Turn, TurnRef, crew::Change,
};
use crate::base::Snapshot;

impl Delegation {
    /// Like `replay_keeping_every_turn`, but takes no event on trust.
    pub fn replay_checked(events: &[Event]) -> Result<Self, String> {
        let mut delegation = Self::replay_keeping_every_turn(&events[..events.len().min(1)])?;
        on_a_branch(&delegation.baseline).map_err(|why| format!("event 1 is illegal: {why}"))?;
        events[1..].iter().try_for_each(|event| delegation.apply_checked(event))?;
        Ok(delegation)
    }

    pub fn apply_checked(&mut self, event: &Event) -> Result<(), String> {
        self.admits(event).map_err(|why| format!("event {} ({}) is illegal: {why}", event.seq, event.fact.name()))?;
        self.apply(event)
    }

    fn admits(&self, Event { fact, at, .. }: &Event) -> Result<(), String> {
        require(self.ending.is_none() || fact.may_come_from_any_clone(), "the delegation has ended")?;
        fact.snapshot().map_or(Ok(()), on_a_branch)?;
        let opening = fact.turn().filter(|id| id.number > self.turn_count()).map(|id| self.open(id, *at));
        opening.iter().try_for_each(|turn| self.admits_opening(turn.id))?;
        let turn = opening.as_ref().or(fact.turn().and_then(|id| self.turn(id.number)));
        require(turn.is_none_or(|turn| Some(turn.id) == fact.turn()), "it gives its turn another role")?;

        match (fact, turn) {
            (Fact::Dispatched { .. } | Fact::RoleLost { .. }, Some(turn)) => {
                require(turn.is_open(), "its turn is over")
            }
            (Fact::RoleStarted { identity, .. }, Some(turn)) => {
                require(turn.publication().is_none(), "its turn is over")?;
                require(self.other_holder(&identity.session_id, turn).is_none(), "its session is somebody else's")
            }
            (Fact::ArtifactPublished { publication, .. }, Some(turn)) => self.admits_publication(turn, publication),
            (Fact::Ruled(ruling), _) => {
                let is_known = ruling.effects.violation.iter().all(|id| self.violation(id).is_some());
                require(is_known, "it names a violation that was never recorded")
            }
            (Fact::Terminal(ending), _) if ending.outcome == Outcome::HandoffReady => self.admits_hand_off(),
            _ => Ok(()),
        }
    }

    fn admits_opening(&self, TurnRef { role, access, .. }: TurnRef) -> Result<(), String> {
        let protocol = self.protocol();
        let is_due = protocol.due(self) == Some(role) || self.why_skipped(role).is_some();
        let fits = self.crew().is_some() || is_due && protocol.assignment(self, role).access == access;
        require(fits, "its role is not due")
    }

    fn admits_publication(&self, turn: &Turn, publication: &Publication) -> Result<(), String> {
        let is_late = turn.phase == Phase::Closed && self.why_skipped(turn.id.role).is_some();
        require(turn.is_open() || is_late, "its turn is over")?;
        require(!turn.id.writes() || publication.review.is_none(), "a writer cannot review")?;
        let stays_inside = |file: &String| file.split('/').all(|part| !["", ".", ".."].contains(&part));
        require(publication.attachments.keys().all(stays_inside), "it names a file outside the frame")?;
        if self.crew().is_some() {
            return Ok(());
        }
        require(turn.identity.is_some(), "its role has no session")?;
        let is_charged =
            self.blocks.iter().any(|block| block.cause.violation.is_some() && block.cause.concerns(turn.id.number));
        require(!is_charged, "its turn has a violation")?;
        let is_untouched = publication.snapshot.tree == turn.start.tree || !self.policy.free.is_empty();
        require(turn.id.writes() || is_untouched, "a read-only role changed the tree")
    }

    fn admits_hand_off(&self) -> Result<(), String> {
        require(self.contested.is_none(), "another delegation holds the story")?;
        require(self.blocks.iter().all(|block| block.cause.violation.is_none()), "a violation is open")?;
        match &self.setup {
            Setup::Team(team) => team.may_hand_off(self).map_err(|refusal| refusal.detail.clone()),
            Setup::Plan(_) => require(self.review().is_some(), "no final review stands"),
            Setup::Crew(_) => Ok(()),
        }
    }
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

/// A revert moves that ref.
fn on_a_branch(snapshot: &Snapshot) -> Result<(), String> {
    require(snapshot.branch.as_ref().is_none_or(|name| name.starts_with("refs/")), "its branch is no ref")
}

impl Fact {
    /// Any other fact is recorded only by the clone that holds the delegation, and only until its end.
    pub fn may_come_from_any_clone(&self) -> bool {
        match self {
            Self::Ruled(ruling) => ruling.decision == Decision::Accept && ruling.effects.violation.is_some(),
            fact => matches!(fact, Self::Recovered { .. }),
        }
    }

    fn snapshot(&self) -> Option<&Snapshot> {
        match self {
            Self::Dispatched { snapshot, .. } | Self::RoleLost { snapshot, .. } => Some(snapshot),
            Self::Ruled(ruling) => ruling.effects.baseline.as_ref(),
            fact => fact.accepted_snapshot(),
        }
    }

    /// The stored files that this fact names.
    pub fn artifacts(&self) -> Vec<&Artifact> {
        match self {
            Self::Prepared(start) => match &start.setup {
                Setup::Team(team) => super::Protocol::given(&**team),
                Setup::Plan(run) => vec![&run.edition.plan],
                Setup::Crew(_) => Vec::new(),
            },
            Self::Dispatched { brief, intent, .. } => intent.context.iter().chain([brief]).collect(),
            Self::ArtifactPublished { publication, .. } => {
                let fingerprint = publication.review.iter().map(|review| &review.fingerprint);
                fingerprint.chain(&publication.manifest).chain([&publication.report]).collect()
            }
            Self::Blocked(blocked) => blocked.violation.iter().map(|charge| &charge.fingerprint).collect(),
            Self::PlanDecided(decided) => decided.amends.iter().map(|edition| &edition.plan).collect(),
            Self::CrewChanged(change) => match &**change {
                Change::Briefed { round, brief, .. } => {
                    round.inputs.iter().chain(&round.schema).chain([brief]).collect()
                }
                Change::Corrected { correction: file, .. } | Change::Summarized { summary: file } => vec![file],
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }
}
