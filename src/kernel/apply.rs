//! `state + event → state`. Nothing here judges whether an event should have happened.

use std::collections::BTreeSet;

use super::{
    Assignment, BadEvent, Block, Blocked, Checkout, CheckoutId, Coverage, Delegation, EarlierWork, Effects, Ending,
    Event, Fact, Intent, KernelEffect, LaneName, LostCause, NotableFiles, OpenedLane, Outcome, Phase,
    ProvisionalRuling, Publication, Ruling, SettledTurn, Start, Turn, TurnRef, Violation, ViolationStatus, Witness,
};
use crate::base::{Artifact, Decision, MemberName, Result, Role, Snapshot, Timestamp, Token};

impl Delegation {
    pub fn replay(events: &[Event]) -> Result<Self, BadEvent> {
        Self::fold(events, false)
    }

    pub fn replay_keeping_every_turn(events: &[Event]) -> Result<Self, BadEvent> {
        Self::fold(events, true)
    }

    fn fold(events: &[Event], keeps_every_turn: bool) -> Result<Self, BadEvent> {
        let [Event { seq: 1, at, fact: Fact::Prepared(start), .. }, rest @ ..] = events else {
            return Err(BadEvent::Corrupt("the first event is not delta:prepared".into()));
        };
        let mut delegation = Self { keeps_every_turn, ..Self::begin(start, *at) };
        for event in rest {
            delegation.apply(event)?;
        }
        Ok(delegation)
    }

    pub fn begin(start: &Start, at: Timestamp) -> Self {
        let Start { delegation_id, story_id, binding, policy, snapshot, protocol } = start.clone();
        let inherited = protocol.inherited_findings().to_vec();
        let mut delegation = Self {
            version: Self::VERSION,
            id: delegation_id,
            story: story_id,
            revision: 1,
            started_at: at,
            updated_at: at,
            binding,
            policy,
            protocol,
            first_head: snapshot.head,
            main: Checkout::new(CheckoutId::Main, None, snapshot),
            linked: Vec::new(),
            resolved_roles: Vec::new(),
            skipped: Vec::new(),
            settled: Vec::new(),
            turns: Vec::new(),
            keeps_every_turn: false,
            redeliveries: Vec::new(),
            provisional: Vec::new(),
            witnesses: Vec::new(),
            notable: NotableFiles::default(),
            findings: Vec::new(),
            blocks: Vec::new(),
            violations: Vec::new(),
            accepted_credentials: BTreeSet::new(),
            contested: None,
            ending: None,
            ended_by: None,
        };
        delegation.add_findings(&inherited);
        delegation
    }

    /// The turn that `assignment` would get if it started now, from the main checkout's baseline.
    pub fn new_turn(&self, assignment: &Assignment, at: Timestamp) -> Turn {
        let id = TurnRef {
            number: self.turn_count() + 1,
            role: assignment.slot.role,
            access: assignment.permission.access(),
            seat: assignment.slot.seat,
        };
        Turn { intent: Box::new(assignment.recorded_intent()), ..self.open(id, assignment.slot.lane.as_ref(), at) }
    }

    pub(super) fn open(&self, id: TurnRef, lane: Option<&LaneName>, at: Timestamp) -> Turn {
        let inherits = id.number == 1 && id.writes() && lane.is_none() && !self.policy.unfinished.is_empty();
        let earlier_work = match self.turns.iter().rfind(|it| it.id.role == id.role && it.intent.lane.as_ref() == lane)
        {
            Some(last) if last.is_unfinished() => Some(EarlierWork::after(last)),
            _ if inherits => Some(EarlierWork::since(&self.main.baseline, self.policy.unfinished.clone())),
            _ => None,
        };
        let roles = self.settled.iter().map(|turn| turn.role).chain(self.turns.iter().map(|turn| turn.id.role));
        Turn {
            id,
            attempt: roles.filter(|role| *role == id.role).count() as u32 + 1,
            opened_at: at,
            start: self.main.baseline.clone(),
            first_start: None,
            brief: None,
            intent: Box::default(),
            identity: None,
            has_witnessed: false,
            earlier_work,
            phase: Phase::Open,
        }
    }

    pub fn apply(&mut self, event: &Event) -> Result<(), BadEvent> {
        let Event { seq, at, fact, .. } = event;
        if *seq != self.revision + 1 {
            return Err(BadEvent::Corrupt(format!("event {seq} follows event {}", self.revision)));
        }
        (self.revision, self.updated_at) = (*seq, *at);
        if let Some(id) = fact.turn().filter(|turn| turn.number == self.turn_count() + 1) {
            let lane = if let Fact::Dispatched { intent, .. } = fact { intent.lane.as_ref() } else { None };
            self.turns.push(self.open(id, lane, *at));
        }
        match fact {
            Fact::Prepared(_) => return Err(self.misfit("starts the delegation again")),
            Fact::RoleResolved(resolved) => self.resolved_roles.push(resolved.clone()),
            Fact::Dispatched { turn, brief, snapshot, intent, carried } => {
                self.dispatch(*turn, brief, snapshot, intent)?;
                self.add_findings(carried);
            }
            Fact::RoleStarted { turn, identity } => self.turn_mut(turn.number)?.identity = Some(identity.clone()),
            Fact::Witnessed(run) => self.witness(run),
            Fact::ArtifactPublished { turn, publication } => self.publish(*turn, publication)?,
            Fact::Blocked(blocked) => self.raise((**blocked).clone())?,
            Fact::RoleLost { turn, cause, snapshot, wrote } => {
                self.turn_mut(turn.number)?.phase =
                    Phase::Lost { cause: *cause, left: snapshot.clone(), wrote: wrote.clone() };
                self.set_baseline(turn.number, snapshot)?;
                let reason = if *cause == LostCause::SpawnFailed { Token::HostSpawnFailed } else { Token::ChildLost };
                self.raise(Blocked::new(Some(*turn), reason, format!("the {} was lost ({cause})", turn.role)))?;
            }
            Fact::RoleSkipped { role, reason } => self.skip(*role, reason)?,
            Fact::Ruled(ruling) => self.rule(ruling)?,
            Fact::LaneOpened(opened) => self.open_lane(opened),
            Fact::LaneConflicted { .. } => {}
            Fact::LaneIntegrated { lane, snapshot } => self.integrate(lane, snapshot),
            Fact::ViolationKept { violation, .. } => self.violations.push((**violation).clone()),
            Fact::LeaseContested { holder } => self.contested = Some(holder.clone()),
            Fact::Terminal(ending) => self.end((**ending).clone()),
            Fact::Recovered { .. } => {
                self.end(Ending { outcome: Outcome::Abandoned, disposition: None, snapshot: None })
            }
            Fact::Protocol(own) => {
                if let Some(changes) = own.findings() {
                    self.change_findings(changes, self.turn_count());
                }
                match own.effect() {
                    Some(KernelEffect::SettleTurns) => self.settle_turns(),
                    Some(KernelEffect::Dismiss(name)) => self.dismiss(name),
                    None => {}
                }
            }
        }
        self.note_who_ends_it(fact);
        self.protocol.apply(event)
    }

    fn misfit(&self, how: &str) -> BadEvent {
        BadEvent::Corrupt(format!("event {} {how}", self.revision))
    }

    fn turn_mut(&mut self, number: u32) -> Result<&mut Turn, BadEvent> {
        match (number as usize).checked_sub(1 + self.settled.len()) {
            Some(index) if index < self.turns.len() => Ok(&mut self.turns[index]),
            _ => Err(self.misfit(&format!("names turn {number}, which does not exist"))),
        }
    }

    fn dispatch(&mut self, id: TurnRef, brief: &Artifact, start: &Snapshot, intent: &Intent) -> Result<(), BadEvent> {
        for other in &mut self.turns {
            if other.phase == Phase::Excused && other.id.role == id.role && other.intent.lane == intent.lane {
                other.phase = Phase::Closed;
            }
        }
        let turn = self.turn_mut(id.number)?;
        (turn.brief, turn.start, *turn.intent) = (Some(brief.clone()), start.clone(), intent.clone());
        if let Some(earlier) = &mut turn.earlier_work {
            earlier.waived.extend(intent.context_file.clone());
        }
        let checkout = turn.checkout();
        if let Some(member) = &intent.member {
            self.clear_blocks_of(member);
            if self.checkout_mut(&checkout).is_none() {
                let linked_worktree = self.protocol.linked_worktree(member).cloned();
                self.linked.push(Checkout::new(checkout, linked_worktree, start.clone()));
            }
        }
        self.move_on(id.number, start)
    }

    fn witness(&mut self, run: &Witness) {
        if let Some(turn) = self.turns.iter_mut().find(|turn| Some(turn.id) == run.turn) {
            turn.has_witnessed = true;
        }
        self.witnesses.push(run.clone());
    }

    fn publish(&mut self, id: TurnRef, publication: &Publication) -> Result<(), BadEvent> {
        self.turn_mut(id.number)?.phase =
            Phase::Published { publication: Box::new(publication.clone()), coverage: Some(Coverage::Exact) };
        self.notable.extend(&publication.notable);
        self.change_findings(&publication.findings, id.number);
        match (&publication.range, &publication.review) {
            (Some(range), _) => {
                self.binding.merge_base = range.merge_base;
                self.redeliveries.extend(range.redelivers.clone());
            }
            (None, Some(change)) if change.of.is_none() => self.binding.merge_base = change.merge_base,
            _ => {}
        }
        // A report that was kept is about the checkout before the owner's change, which stays.
        let kept = self.turn(id.number).filter(|turn| turn.first_start.is_some()).map(|turn| turn.start.clone());
        self.move_on(id.number, kept.as_ref().unwrap_or(&publication.snapshot))
    }

    /// Returns the turn's checkout.
    fn set_baseline(&mut self, number: u32, snapshot: &Snapshot) -> Result<CheckoutId, BadEvent> {
        let id = self.turn_mut(number)?.checkout();
        if let Some(checkout) = self.checkout_mut(&id) {
            checkout.baseline = snapshot.clone();
        }
        Ok(id)
    }

    /// A turn that passes the write gate also shows that its checkout, and no other, has no change between turns left.
    fn move_on(&mut self, number: u32, snapshot: &Snapshot) -> Result<(), BadEvent> {
        let checkout = self.set_baseline(number, snapshot)?;
        self.blocks.retain(|block| match block.cause.turn {
            Some(turn) => turn.number != number,
            None => block.checkout != checkout,
        });
        Ok(())
    }

    /// A new turn or a dismissal is the supervisor's answer to whatever stopped the member's earlier turns.
    fn clear_blocks_of(&mut self, member: &MemberName) {
        for turn in self.turns.iter().filter(|turn| turn.intent.member.as_ref() == Some(member)) {
            self.blocks.retain(|block| !block.cause.concerns(turn.id.number));
        }
    }

    fn dismiss(&mut self, name: &MemberName) {
        self.clear_blocks_of(name);
        let Some(checkout) = self.checkout_mut(&CheckoutId::Linked(name.clone())) else { return };
        checkout.is_dropped = true;
        if checkout.lane().is_some() {
            self.blocks.retain(|block| block.checkout.name() != Some(name));
        }
    }

    fn open_lane(&mut self, OpenedLane { lane, worktree, snapshot }: &OpenedLane) {
        let checkout = Checkout::new(CheckoutId::Linked(lane.name.clone()), Some(worktree.clone()), snapshot.clone());
        self.linked.retain(|earlier| earlier.id != checkout.id);
        self.linked.push(Checkout { tasks: lane.tasks.clone(), ..checkout });
    }

    fn integrate(&mut self, lane: &LaneName, merged: &Snapshot) {
        self.dismiss(lane);
        if let Some(checkout) = self.checkout_mut(&CheckoutId::Linked(lane.clone())) {
            checkout.is_integrated = true;
        }
        self.main.baseline = merged.clone();
        self.blocks.retain(|block| !block.checkout.is_main());
        self.settle_turns();
    }

    /// The last turn stays, so that a repeat of its `validate` is known for one. So do a lane's, until it is integrated.
    fn settle_turns(&mut self) {
        if self.keeps_every_turn {
            return;
        }
        let is_over =
            |turn: &&Turn| self.checkout(&turn.checkout()).is_ok_and(|it| it.lane().is_none() || it.is_integrated);
        let count = self.turns.iter().take(self.turns.len().saturating_sub(1)).take_while(is_over).count();
        let unsettled = self.turns.iter().filter(|turn| !is_over(turn)).map(|turn| turn.id);
        let unsettled = Vec::from_iter(unsettled);
        self.settled.extend(self.turns.drain(..count).map(|turn| SettledTurn::from(&turn)));
        let tree = self.main.baseline.tree;
        self.witnesses.retain(|run| run.tree == tree || run.turn.is_some_and(|turn| unsettled.contains(&turn)));
    }

    fn skip(&mut self, role: Role, reason: &str) -> Result<(), BadEvent> {
        if let Some(turn) = self.latest_turn(role) {
            self.close(turn.id.number)?;
        }
        self.skipped.retain(|(skipped, _)| *skipped != role);
        self.skipped.push((role, reason.into()));
        Ok(())
    }

    fn close(&mut self, number: u32) -> Result<(), BadEvent> {
        let turn = self.turn_mut(number)?;
        match &mut turn.phase {
            Phase::Open | Phase::Excused => turn.phase = Phase::Closed,
            Phase::Published { coverage, .. } => *coverage = None,
            Phase::Lost { .. } | Phase::Closed => {}
        }
        self.blocks.retain(|block| !block.cause.concerns(number));
        Ok(())
    }

    /// A new block takes the place of the one on the same turn, or between the turns of the same checkout.
    fn raise(&mut self, cause: Blocked) -> Result<(), BadEvent> {
        let of_turn = cause.turn.and_then(|turn| self.turn(turn.number)).map(Turn::checkout);
        let checkout = of_turn.or(cause.checkout.clone()).unwrap_or_default();
        if let Some(details) = &cause.violation {
            let (Some(turn), Some(to)) = (cause.turn, &cause.snapshot) else {
                return Err(self.misfit("records a violation with no turn or no snapshot"));
            };
            let start = self.turn_mut(turn.number)?.start.clone();
            // In a shared checkout, all before the last look at it is accounted for.
            let from = match self.checkout(&checkout) {
                Ok(checkout) if self.is_shared() => checkout.baseline.clone(),
                _ => start,
            };
            let (details, to) = (details.clone(), to.clone());
            self.violations.push(Violation { details, turn, from, to, status: ViolationStatus::Open });
        }
        self.blocks.retain(|block| block.cause.turn != cause.turn || block.checkout != checkout);
        self.blocks.push(Block { seq: self.revision, checkout, cause });
        Ok(())
    }

    fn rule(&mut self, ruling: &Ruling) -> Result<(), BadEvent> {
        let Ruling { decision, effects, .. } = ruling;
        self.provisional.extend(ProvisionalRuling::of(ruling));
        let cleared = self.blocks.extract_if(.., |block| Some(block.seq) == effects.clears).next();
        let is_reverted = *decision == Decision::Revert;
        self.rule_on_turns(effects)?;
        if let Some(violation) =
            self.violations.iter_mut().find(|it| Some(&it.details.id) == effects.violation.as_ref())
        {
            violation.status = if is_reverted { ViolationStatus::Reverted } else { ViolationStatus::Accepted };
        }
        // A ruling names no baseline for a member's checkout, which goes on from the change that is accepted.
        if let Some(Block { checkout, cause: Blocked { snapshot: Some(accepted), .. }, .. }) = cleared
            && let Some(linked) = self.linked.iter_mut().find(|linked| linked.id == checkout)
            && !is_reverted
        {
            linked.baseline = accepted;
        }
        if let (Some(baseline), Some(checkout)) = (&effects.baseline, self.checkout_mut(&effects.checkout)) {
            checkout.baseline = baseline.clone();
        }
        if effects.takes_lease {
            self.contested = None;
        }
        if !effects.allow.is_empty() {
            self.policy.scope.push(effects.allow.clone());
        }
        self.policy.free.extend(effects.free.iter().cloned());
        self.accepted_credentials.extend(&effects.credentials);
        self.binding.merge_base = effects.merge_base.unwrap_or(self.binding.merge_base);
        Ok(())
    }

    fn rule_on_turns(&mut self, effects: &Effects) -> Result<(), BadEvent> {
        for number in &effects.closes {
            self.close(*number)?;
        }
        for (number, still) in &effects.carries {
            if let Phase::Published { coverage, .. } = &mut self.turn_mut(*number)?.phase {
                *coverage = Some(*still);
            }
        }
        if let Some(number) = effects.reissues {
            let at = self.updated_at;
            let turn = self.turn_mut(number)?;
            (turn.opened_at, turn.has_witnessed) = (at, false);
            let spent = turn.identity.take().map(|identity| identity.session_id);
            self.policy.spent_sessions.extend(spent);
        }
        if let Some(number) = effects.excuses {
            self.turn_mut(number)?.phase = Phase::Excused;
        }
        for number in &effects.keeps {
            let accepted = effects.baseline.clone().ok_or_else(|| self.misfit("keeps a turn, and has no baseline"))?;
            self.turn_mut(*number)?.keep(accepted);
        }
        let accepts_work = !effects.paths.is_empty() || !effects.commits.is_empty();
        let last = self.turns.iter_mut().rfind(|turn| turn.intent.lane.as_ref() == effects.checkout.name());
        if let Some(turn) = last.filter(|turn| accepts_work && turn.is_unfinished()) {
            let mut earlier = EarlierWork::after(turn);
            earlier.waived.extend(effects.paths.iter().cloned());
            earlier.foreign.extend(&effects.commits);
            turn.earlier_work = Some(earlier);
        }
        Ok(())
    }

    fn end(&mut self, ending: Ending) {
        if let Some(snapshot) = &ending.snapshot {
            self.main.baseline = snapshot.clone();
            self.blocks.clear();
        }
        for turn in self.turns.iter_mut().filter(|turn| turn.is_open()) {
            turn.phase = Phase::Closed;
        }
        self.ending = Some(ending);
    }
}
