//! A plan run as the engine sees it: whose turn is due, on what terms, and what to ask when none is.

use super::{Decided, InHand, Move, Phase, Run, Schedule, Task, report, table, tier_for, writes};
use crate::{
    base::{Artifact, Decision, Error, MemberName, Next, Result, Role, Tier, Token, text},
    kernel::{
        Assignment, BadEvent, Blocked, CheckoutId, Claim, Conventions, Delegation, Ending, Event, Fact, Finding,
        FindingStatus, HandedIn, Input, Intent, NewLane, Outcome, ParsedReport, Permission, Protocol, Question,
        Rejection, ReviewOf, Ruling, RulingRequest, RulingResult, Slot, Turn, TurnRef,
    },
};

#[typetag::serde(name = "plan")]
impl Protocol for Run {
    fn describe(&self, branch: &str) -> String {
        format!("plan of {} started on {branch}", text::count(self.stored_plan.tasks.len(), "task"))
    }

    fn conventions(&self) -> Conventions {
        Conventions {
            continued_by: Some("plan start"),
            waits_for_unknown_child: true,
            has_lanes: self.parallel.is_some(),
            ..Conventions::default()
        }
    }

    fn apply(&mut self, event: &Event) -> Result<(), BadEvent> {
        self.record(&event.fact)
    }

    fn due(&self, _: &Delegation) -> Vec<Slot> {
        let slot = |work: InHand<'_>| Slot { lane: work.lane_name().cloned(), ..work.progress.due.into() };
        self.at_work().into_iter().filter(|work| work.wants_turn()).map(slot).collect()
    }

    fn assignment(&self, delegation: &Delegation, slot: &Slot) -> Assignment {
        let work = self.in_hand(slot.lane.as_ref());
        let (role, InHand { task, progress, current, lane, .. }) = (slot.role, work);
        let shown = match role {
            Role::TaskReviewer => current.work,
            Role::ReReviewer | Role::FinalReReviewer => current.fix,
            _ => None,
        };
        let permission = match task {
            _ if writes(role) => Permission::Write(delegation.policy.scope.clone()),
            Some(_) => Permission::Review(ReviewOf::Step { shown }),
            None => Permission::Review(ReviewOf::Branch { shown }),
        };
        let tier = tier_for(role, task.and_then(|task| task.tier).unwrap_or(Tier::Frontier), progress.fix_round);
        let conflict = lane.and_then(|lane| lane.conflict.as_ref());
        Assignment {
            inputs: work.inputs(delegation),
            intent: Intent {
                task: task.map(|task| task.id.clone()),
                tier,
                host_id: self.host_id.clone(),
                model_id: tier.and_then(|tier| self.models.get(&tier).cloned()),
                ..Intent::default()
            },
            inherits_commits: self.predecessor.is_some() && current.work.is_none(),
            needs_context: progress.phase == Phase::ContextRequired,
            expects_failure: task.is_some_and(|task| task.expect_red),
            must_merge: conflict.map(|conflict| conflict.with).filter(|_| role == Role::Integrator),
            owes_runs: !writes(role) && task.is_none() && self.may_be_untested(),
            ..Assignment::new(slot.clone(), permission)
        }
    }

    /// Each turn has a folder of its own. Some hosts refuse a child any file called `report…`.
    fn report_path(&self, turn: TurnRef) -> String {
        let name = if turn.writes() { "work-report.md" } else { "review-report.md" };
        format!("role-artifacts/{}/{}/{name}", turn.role, turn.number)
    }

    fn stored_files(&self) -> Vec<&Artifact> {
        vec![&self.stored_plan.file]
    }

    fn frame_files(&self) -> Vec<&Artifact> {
        self.stored_plan.tasks.iter().filter_map(|task| task.report.as_ref()).collect()
    }

    fn version(&self) -> u32 {
        let is_new =
            |it: &Finding| it.carried || matches!(it.status, FindingStatus::Withdrawn | FindingStatus::Dropped);
        let has_new_tasks = self.stored_plan.tasks.iter().any(Task::needs_format_2);
        if self.parallel.is_some() || has_new_tasks || self.inherited_findings.iter().any(is_new) { 2 } else { 1 }
    }

    fn inherited_findings(&self) -> &[Finding] {
        &self.inherited_findings
    }

    fn read_report(
        &self,
        delegation: &Delegation,
        turn: &Turn,
        handed_in: &HandedIn<'_>,
    ) -> Result<ParsedReport, Rejection> {
        Ok(report::read(self.in_hand(turn.intent.lane.as_ref()), delegation, turn, handed_in)?)
    }

    fn why_stopped(&self, delegation: &Delegation, checkout: &CheckoutId) -> Option<String> {
        self.in_hand(checkout.name()).why_stopped(delegation)
    }

    fn rule(&self, delegation: &Delegation, request: &RulingRequest) -> Result<RulingResult> {
        Ok(match request.decision {
            Decision::Defer | Decision::Resume | Decision::Drop => Fact::of(self.rescheduled(delegation, request)?),
            _ => Fact::of(self.work_to_rule_on(request)?.ruling(delegation, request)?),
        }
        .into())
    }

    fn follow_up(&self, delegation: &Delegation, fact: &Fact) -> Option<Fact> {
        if delegation.ending.is_some() {
            return None;
        }
        let is_decision = fact.protocol_event::<Decided>().is_some();
        if is_decision && self.progress.phase.is_terminal() {
            let is_complete = self.progress.phase == Phase::Complete;
            let outcome = if is_complete { Outcome::HandoffReady } else { Outcome::Blocked };
            let snapshot = is_complete.then(|| delegation.main.baseline.clone());
            return Some(Fact::Terminal(Box::new(Ending { outcome, disposition: None, snapshot })));
        }
        let decided = match fact {
            Fact::ArtifactPublished { turn, publication } => {
                let turn = delegation.turn(turn.number)?;
                self.in_hand(turn.intent.lane.as_ref()).after_report(delegation, turn, publication)?
            }
            Fact::Ruled(ruling) if self.task().is_none() && closes_last_review(delegation, ruling) => {
                self.in_main().move_to(Phase::FinalReviewDispatchIntent, Role::FinalReviewer)
            }
            Fact::Ruled(_) | Fact::Protocol(_) if self.has_nothing_left(delegation) => {
                self.in_main().move_to(Phase::Complete, self.progress.due)
            }
            _ => return None,
        };
        Some(Fact::of(decided))
    }

    fn wrong_model(&self, turn: &Turn, claim: &Claim) -> Option<(Blocked, Fact)> {
        let asked = &turn.intent;
        let what = match (asked.tier.zip(claim.tier), asked.model_id.as_ref().zip(claim.model.as_ref())) {
            (Some((asked, seen)), _) if asked != seen => format!("the tier {seen}, where {asked} was asked for"),
            (_, Some((asked, seen))) if !asked.is_met_by(seen) => {
                format!("the model {seen}, where {asked} was asked for")
            }
            _ => return None,
        };
        let detail = format!("the host started the {} on {what}", turn.id.role);
        let ending = Fact::of(self.in_main().move_to(Phase::DispatchMismatchBlocked, turn.id.role));
        Some((Blocked::new(Some(turn.id), Token::DispatchMismatchBlocked, detail), ending))
    }

    /// Every move must be in the table: the run's own, or else each lane's.
    fn allow_move(&self, before: &Delegation, facts: &[Fact], after: &Delegation) -> Result<()> {
        let (Some(by), Some(then)) = (Move::of(facts), after.plan()) else { return Ok(()) };
        let mut moves = Vec::new();
        if self.runs_in_lanes() || then.runs_in_lanes() {
            for lane in self.lanes.iter().filter(|lane| then.lane(&lane.name).is_some() && after.ending.is_none()) {
                moves.push((self.in_lane(lane).phase(before), then.in_hand(Some(&lane.name)).phase(after)));
            }
            moves.retain(|(from, to)| from != to);
        } else {
            moves.push((self.phase(before), then.phase(after)));
        }
        // The phase shows only the reviewer that awaits a ruling, and the others beside it go on.
        let awaits_ruling = |state: &Delegation| state.blocks_in(&CheckoutId::Main).needing_ruling().is_some();
        if !before.sitting_panel().is_empty() && awaits_ruling(before) && awaits_ruling(after) {
            return Ok(());
        }
        let is_legal = |(from, to): (Phase, Phase)| {
            table::allows(from, by, to) || from.is_terminal() && by == Move::Rule(Decision::Accept)
        };
        if moves.into_iter().all(is_legal) {
            return Ok(());
        }
        Err(Error::new(Token::IllegalTransition, format!("`{by}` is not a legal move")))
    }

    fn may_hand_off(&self, _: &Delegation) -> Result<()> {
        let detail = "a plan run completes by its final review, and a crew by `crew close`";
        Err(Error::new(Token::IllegalTransition, detail))
    }

    fn when_idle(&self, delegation: &Delegation) -> Next {
        self.ask(delegation).first().map_or_else(|| Next::none("Nothing is due."), Question::as_next)
    }

    fn questions(&self, delegation: &Delegation) -> Vec<Question> {
        self.ask(delegation)
    }

    fn lane_to_open(&self, delegation: &Delegation) -> Option<NewLane> {
        let room = self.parallel.filter(|_| self.runs_in_lanes())?.lanes;
        let is_busy = |work: &&InHand<'_>| !work.has_passed() && !work.is_stuck();
        let busy = self.at_work().iter().filter(is_busy).count();
        (busy < room.into()).then(|| Schedule::of(self).next_lane(delegation))?
    }

    fn to_integrate(&self, _: &Delegation) -> Vec<MemberName> {
        self.at_work()
            .into_iter()
            .filter(|work| work.has_passed())
            .filter_map(|work| work.lane_name().cloned())
            .collect()
    }

    fn provisional_rulings(&self, delegation: &Delegation) -> Vec<RulingRequest> {
        if delegation.ending.is_some() || !self.parallel.is_some_and(|parallel| parallel.unattended) {
            return Vec::new();
        }
        self.at_work().into_iter().filter_map(|work| work.provisional_ruling(delegation)).collect()
    }
}

impl InHand<'_> {
    fn inputs(self, delegation: &Delegation) -> Vec<Input> {
        let mut inputs = Vec::new();
        if self.task.is_none() {
            inputs.push(Input::stored("whole plan", &self.run.stored_plan.file));
        }
        for file in self.task.iter().flat_map(|task| &task.context) {
            inputs.push(Input::stored("answer that the owner gave", file));
        }
        for file in &self.current.context {
            inputs.push(Input::stored("context that the supervisor gave", file));
        }
        for attempt in self.earlier_reports(delegation) {
            inputs.push(Input::stored(format!("earlier {}'s report", attempt.role), &attempt.report));
        }
        inputs
    }
}

impl Run {
    /// No writer need have passed the checks on the final tree: it may be a merge, or a red task's.
    fn may_be_untested(&self) -> bool {
        self.parallel.is_some() || self.stored_plan.tasks.iter().any(|task| task.expect_red)
    }

    fn has_nothing_left(&self, delegation: &Delegation) -> bool {
        self.awaits_parking(delegation) && delegation.blocks.is_empty() && delegation.open_findings().next().is_none()
    }
}

/// Whether the code is no longer what the last review of the whole branch saw.
fn closes_last_review(delegation: &Delegation, ruling: &Ruling) -> bool {
    let last = delegation.turns.iter().rfind(|turn| turn.publication().is_some_and(|it| it.review.is_some()));
    last.is_some_and(|turn| ruling.effects.closes.contains(&turn.id.number))
}
