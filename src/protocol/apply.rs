//! `state + event → state`. Nothing here judges whether an event should have happened.

use super::{
    Block, Blocked, Carry, Coverage, Decision, Delegation, Ending, Event, Fact, LostCause, Outcome, Phase, Role,
    Ruling, Settled, Setup, Standing, Start, Turn, TurnRef, Violation, crew::Change,
};
use crate::base::{Snapshot, Timestamp, Token};

impl Delegation {
    /// The error says which event does not fit.
    pub fn replay(events: &[Event]) -> Result<Self, String> {
        Self::fold(events, false)
    }

    pub fn replay_keeping_every_turn(events: &[Event]) -> Result<Self, String> {
        Self::fold(events, true)
    }

    fn fold(events: &[Event], keeps_every_turn: bool) -> Result<Self, String> {
        let [Event { seq: 1, at, fact: Fact::Prepared(start), .. }, rest @ ..] = events else {
            return Err("the first event is not delta:prepared".into());
        };
        let mut delegation = Self { keeps_every_turn, ..Self::begin(start, *at) };
        rest.iter().try_for_each(|event| delegation.apply(event))?;
        Ok(delegation)
    }

    pub fn begin(start: &Start, at: Timestamp) -> Self {
        let Start { delegation_id, story_id, binding, policy, snapshot, setup } = start.clone();
        Self {
            version: Self::VERSION,
            id: delegation_id,
            story: story_id,
            revision: 1,
            started_at: at,
            updated_at: at,
            binding,
            policy,
            setup,
            first_head: snapshot.head,
            baseline: snapshot,
            seats: Vec::new(),
            skipped: Vec::new(),
            settled: Vec::new(),
            turns: Vec::new(),
            keeps_every_turn: false,
            redeliveries: Vec::new(),
            witnesses: Vec::new(),
            blocks: Vec::new(),
            violations: Vec::new(),
            accepted_credentials: Default::default(),
            contested: None,
            ending: None,
        }
    }

    /// The turn that `role` would get if it started now.
    pub fn new_turn(&self, role: Role, at: Timestamp) -> Turn {
        let assignment = self.protocol().assignment(self, role);
        let turn = self.open(TurnRef { number: self.turn_count() + 1, role, access: assignment.access }, at);
        Turn { intent: Box::new(assignment.intent), ..turn }
    }

    pub(super) fn open(&self, id: TurnRef, at: Timestamp) -> Turn {
        let unfinished = self.latest_turn(id.role).filter(|turn| turn.is_unfinished());
        let inherits = id.number == 1 && id.writes() && !self.policy.unfinished.is_empty();
        let inherited = inherits.then(|| {
            Box::new(Carry {
                origin: self.baseline.clone(),
                waived: self.policy.unfinished.clone(),
                foreign: Default::default(),
            })
        });
        let settled = self.settled.iter().map(|settled| settled.0);
        Turn {
            id,
            attempt: settled.chain(self.turns.iter().map(|turn| turn.id.role)).filter(|role| *role == id.role).count()
                as u32
                + 1,
            opened_at: at,
            start: self.baseline.clone(),
            brief: None,
            intent: Box::default(),
            identity: None,
            has_witnessed: false,
            carry: unfinished.map(|turn| turn.carry.clone().unwrap_or_else(|| Carry::starting(turn))).or(inherited),
            phase: Phase::Open,
        }
    }

    pub fn apply(&mut self, Event { seq, at, fact, .. }: &Event) -> Result<(), String> {
        if *seq != self.revision + 1 {
            return Err(format!("event {seq} follows event {}", self.revision));
        }
        (self.revision, self.updated_at) = (*seq, *at);
        if let Some(id) = fact.turn().filter(|turn| turn.number == self.turn_count() + 1) {
            self.turns.push(self.open(id, *at));
        }

        match fact {
            Fact::Prepared(_) => return Err(format!("event {seq} starts the delegation again")),
            Fact::RoleResolved(seat) => self.seats.push(seat.clone()),
            Fact::Dispatched { turn, brief, snapshot, intent } => {
                for excused in
                    self.turns.iter_mut().filter(|other| other.phase == Phase::Excused && other.id.role == turn.role)
                {
                    excused.phase = Phase::Closed;
                }
                let opened = self.turn_mut(turn.number)?;
                opened.carry.iter_mut().for_each(|carry| carry.waived.extend(intent.paper.clone()));
                (opened.brief, opened.start, opened.intent) =
                    (Some(brief.clone()), (**snapshot).clone(), intent.clone());
                self.take_as_baseline(turn.number, snapshot);
                self.clear_blocks(turn.number);
            }
            Fact::RoleStarted { turn, identity } => self.turn_mut(turn.number)?.identity = Some(identity.clone()),
            Fact::Witnessed(witness) => {
                self.turns
                    .iter_mut()
                    .filter(|turn| Some(turn.id) == witness.turn)
                    .for_each(|turn| turn.has_witnessed = true);
                self.witnesses.push((**witness).clone());
            }
            Fact::ArtifactPublished { turn, publication } => {
                let phase = Phase::Published { publication: publication.clone(), coverage: Some(Coverage::Exact) };
                self.turn_mut(turn.number)?.phase = phase;
                self.take_as_baseline(turn.number, &publication.snapshot);
                self.redeliveries.extend(publication.range.iter().flat_map(|range| range.redelivers.clone()));
                let merge_base = publication.range.as_ref().map(|range| range.merge_base);
                let merge_base = merge_base.or(publication
                    .review
                    .as_ref()
                    .filter(|review| review.of.is_none())
                    .map(|review| review.merge_base));
                self.binding.merge_base = merge_base.unwrap_or(self.binding.merge_base);
                self.clear_blocks(turn.number);
            }
            Fact::Blocked(blocked) => self.raise(*seq, (**blocked).clone())?,
            Fact::RoleLost { turn, cause, snapshot } => {
                self.turn_mut(turn.number)?.phase = Phase::Lost { cause: *cause, left: snapshot.clone() };
                self.take_as_baseline(turn.number, snapshot);
                let reason = if *cause == LostCause::SpawnFailed { Token::HostSpawnFailed } else { Token::ChildLost };
                self.raise(*seq, Blocked::new(Some(*turn), reason, format!("the {} was lost ({cause})", turn.role)))?;
            }
            Fact::RoleSkipped { role, reason } => {
                if let Some(number) = self.latest_turn(*role).map(|turn| turn.id.number) {
                    self.close(number)?;
                }
                self.skipped.retain(|(skipped, _)| skipped != role);
                self.skipped.push((*role, reason.clone()));
            }
            Fact::Ruled(ruling) => self.apply_ruling(ruling, *at)?,
            Fact::PlanDecided(decided) if decided.completes.is_some() && !self.keeps_every_turn => self.settle(),
            Fact::PlanDecided(_) => {}
            Fact::CrewChanged(change) => {
                // A new brief or a dismissal is the supervisor's answer to whatever stopped the member's last round.
                if let Change::Briefed { name, .. } | Change::Dismissed { name } = &**change
                    && let Some(last) =
                        self.crew().and_then(|crew| crew.member(name).ok()).map(|member| member.round.turn)
                {
                    self.blocks.retain(|block| !block.cause.concerns(last));
                }
            }
            Fact::LeaseContested { holder } => self.contested = Some(holder.clone()),
            Fact::Terminal(ending) => self.end((**ending).clone()),
            Fact::Recovered { .. } => {
                self.end(Ending { outcome: Outcome::Abandoned, disposition: None, snapshot: None })
            }
        }
        match &mut self.setup {
            Setup::Team(_) => {}
            Setup::Plan(run) => run.apply(fact),
            Setup::Crew(crew) => crew.apply(fact, *at),
        }
        Ok(())
    }

    fn take_as_baseline(&mut self, number: u32, snapshot: &Snapshot) {
        if !self.turn(number).is_some_and(|turn| turn.intent.isolated) {
            self.baseline = snapshot.clone();
        }
    }

    /// The last turn stays, so that a repeat of its `validate` is known for one.
    fn settle(&mut self) {
        let older = self.turns.drain(..self.turns.len().saturating_sub(1));
        self.settled.extend(older.map(|turn| Settled::from(&turn)));
        self.witnesses.retain(|run| run.tree == self.baseline.tree);
    }

    fn turn_mut(&mut self, number: u32) -> Result<&mut Turn, String> {
        let revision = self.revision;
        let turn = (number as usize).checked_sub(1 + self.settled.len()).and_then(|index| self.turns.get_mut(index));
        turn.ok_or_else(|| format!("event {revision} names turn {number}, which does not exist"))
    }

    /// A turn that moves on also shows that no change between turns is left.
    fn clear_blocks(&mut self, number: u32) {
        self.blocks.retain(|block| block.cause.turn.is_some_and(|turn| turn.number != number));
    }

    fn close(&mut self, number: u32) -> Result<(), String> {
        let turn = self.turn_mut(number)?;
        match &mut turn.phase {
            Phase::Open | Phase::Excused => turn.phase = Phase::Closed,
            Phase::Published { coverage, .. } => *coverage = None,
            Phase::Lost { .. } | Phase::Closed => {}
        }
        self.blocks.retain(|block| !block.cause.concerns(number));
        Ok(())
    }

    fn raise(&mut self, seq: u64, cause: Blocked) -> Result<(), String> {
        if let Some(charge) = &cause.violation {
            let (Some(turn), Some(to)) = (cause.turn, &cause.snapshot) else {
                return Err(format!("event {seq} records a violation with no turn or no snapshot"));
            };
            let baseline = self.baseline.clone();
            let culprit = self.turn_mut(turn.number)?;
            // In a shared worktree, all before the last look is accounted for.
            let is_shared = culprit.intent.member.is_some() && !culprit.intent.isolated;
            let from = if is_shared { baseline } else { culprit.start.clone() };
            self.violations.push(Violation {
                charge: charge.clone(),
                turn,
                from,
                to: to.clone(),
                standing: Standing::Open,
            });
        }
        self.blocks.retain(|block| block.cause.turn != cause.turn);
        self.blocks.push(Block { seq, cause });
        Ok(())
    }

    fn apply_ruling(&mut self, Ruling { decision, effects, .. }: &Ruling, at: Timestamp) -> Result<(), String> {
        self.blocks.retain(|block| Some(block.seq) != effects.clears);
        self.contested.take_if(|_| effects.takes_lease);
        effects.closes.iter().try_for_each(|number| self.close(*number))?;
        for (number, covers) in &effects.carries {
            if let Phase::Published { coverage, .. } = &mut self.turn_mut(*number)?.phase {
                *coverage = Some(*covers);
            }
        }
        if let Some(number) = effects.reissues {
            let turn = self.turn_mut(number)?;
            (turn.opened_at, turn.has_witnessed) = (at, false);
            let spent = turn.identity.take().map(|identity| identity.session_id);
            self.policy.spent_sessions.extend(spent);
        }
        if let Some(number) = effects.excuses {
            self.turn_mut(number)?.phase = Phase::Excused;
        }
        if let Some(violation) =
            self.violations.iter_mut().find(|found| Some(&found.charge.id) == effects.violation.as_ref())
        {
            violation.standing = if *decision == Decision::Revert { Standing::Reverted } else { Standing::Accepted };
        }
        let unfinished = self.turns.last_mut().filter(|turn| turn.is_unfinished());
        if let Some(turn) = unfinished.filter(|_| !effects.paths.is_empty() || !effects.commits.is_empty()) {
            let mut carry = turn.carry.take().unwrap_or_else(|| Carry::starting(turn));
            carry.waived.extend(effects.paths.iter().cloned());
            carry.foreign.extend(&effects.commits);
            turn.carry = Some(carry);
        }
        self.policy.scope.extend((!effects.allow.is_empty()).then(|| effects.allow.clone()));
        self.policy.free.extend(effects.free.iter().cloned());
        self.accepted_credentials.extend(&effects.credentials);
        self.binding.merge_base = effects.merge_base.unwrap_or(self.binding.merge_base);
        if let Some(baseline) = &effects.baseline {
            self.baseline = baseline.clone();
        }
        Ok(())
    }

    fn end(&mut self, ending: Ending) {
        if let Some(snapshot) = &ending.snapshot {
            self.baseline = snapshot.clone();
            self.blocks.clear();
        }
        for turn in self.turns.iter_mut().filter(|turn| turn.is_open()) {
            turn.phase = Phase::Closed;
        }
        self.ending = Some(ending);
    }
}

impl Carry {
    fn starting(turn: &Turn) -> Box<Self> {
        Box::new(Self { origin: turn.start.clone(), waived: Default::default(), foreign: Default::default() })
    }
}
