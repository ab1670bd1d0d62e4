//! What a report or a ruling means for a plan run.

use super::{
    ConcernKind, Decided, MAX_CONTEXT_ATTEMPTS, MAX_FIX_ROUNDS, Phase, Report, Run, RunProgress, StoredPlan, Task,
    TaskStatus, WorkStatus,
};
use crate::{
    base::{Decision, Error, Result, Role, Token, Verdict},
    kernel::{
        Delegation, Finding, FindingChanges, FindingStatus, Observation, Publication, Recheck, RulingRequest, Severity,
        Turn,
    },
};

impl Run {
    /// A decision that changes nothing yet.
    fn unchanged(&self) -> Decided {
        let task = self.task().map(|task| task.id.clone());
        Decided {
            task,
            progress: self.progress,
            findings: FindingChanges::default(),
            completes: None,
            unreviewed: false,
            amends: None,
        }
    }

    pub(super) fn move_to(&self, phase: Phase, due: Role) -> Decided {
        Decided { progress: RunProgress { phase, due, ..self.progress }, ..self.unchanged() }
    }

    pub(super) fn blocked_phase(&self) -> Phase {
        if self.task().is_some() && self.progress.phase != Phase::PreflightDecisionRequired {
            Phase::TaskBlocked
        } else {
            Phase::FinalBlocked
        }
    }

    fn fix_wave(&self) -> RunProgress {
        RunProgress { fix_round: self.progress.fix_round + 1, ..self.hand_to(Role::FinalFixer).progress }
    }

    fn hand_to(&self, role: Role) -> Decided {
        self.move_to(Phase::intent(role), role)
    }

    fn review_of(&self, writer: Role) -> Decided {
        match writer {
            Role::Implementer => self.move_to(Phase::ImplementResult, Role::TaskReviewer),
            Role::Fixer => self.hand_to(Role::ReReviewer),
            _ => self.hand_to(Role::FinalReReviewer),
        }
    }

    fn context_for(&self, role: Role) -> RunProgress {
        let context_attempts = self.progress.context_attempts + 1;
        let phase = if context_attempts < MAX_CONTEXT_ATTEMPTS { Phase::ContextRequired } else { self.blocked_phase() };
        RunProgress { phase, due: role, context_attempts, ..self.progress }
    }

    pub(super) fn after_report(
        &self,
        delegation: &Delegation,
        turn: &Turn,
        publication: &Publication,
    ) -> Option<Decided> {
        let role = turn.id.role;
        let (given, is_disputed) =
            (self.given_findings(delegation), |it: &&Finding| it.answer_of(turn.id.number).is_some());
        let disputes_all = !given.is_empty() && given.iter().all(is_disputed);
        let has_commits = publication.range.as_ref().is_some_and(|range| !range.commits.is_empty());
        Some(match &Report::of(publication)? {
            Report::Work { status: WorkStatus::Blocked, .. } => self.move_to(self.blocked_phase(), role),
            Report::Work { status: WorkStatus::NeedsContext, .. } => {
                Decided { progress: self.context_for(role), ..self.unchanged() }
            }
            Report::Work { concerns, .. }
                if !(has_commits || disputes_all)
                    || concerns.iter().any(|concern| concern.kind != ConcernKind::Observational) =>
            {
                self.move_to(Phase::ConcernDecisionRequired, role)
            }
            Report::Work { .. } if role == Role::Implementer && self.may_skip_review(delegation, publication) => {
                Decided {
                    completes: Some(self.note()),
                    unreviewed: true,
                    progress: self.after_the_task(),
                    ..self.unchanged()
                }
            }
            Report::Work { .. } => self.review_of(role),
            Report::Review { .. } => self.after_reviews(delegation, turn)?,
        })
    }

    /// What the reports of one or several reviewers raise and close. `last` is the turn that reported last.
    fn finding_changes(&self, delegation: &Delegation, last: &Turn, reviews: &[(&Turn, Report)]) -> FindingChanges {
        let (mut changes, mut ids) = (FindingChanges::default(), delegation.unused_finding_ids());
        for (turn, report) in reviews {
            let Report::Review { findings, verdicts, .. } = report else { continue };
            let returned = verdicts.iter().filter(|judged| judged.is_unfixed()).filter_map(|judged| {
                let old = delegation.finding(judged.id).filter(|old| old.is_settled())?;
                let evidence =
                    format!("{} was marked as {}, and is still there. {}", old.id, old.status, judged.evidence);
                Some(Observation { severity: Severity::Critical, evidence, ..old.observation.clone() })
            });
            for (observation, id) in findings.iter().cloned().chain(returned).zip(&mut ids) {
                let task = self.task().map(|task| task.id.clone());
                changes.raised.push(Finding {
                    task,
                    turn: Some(turn.id.number),
                    ..Finding::new(id, turn.id.role, observation)
                });
            }
            if turn.id == last.id {
                changes.closed = delegation.closed_by(turn, verdicts);
            }
        }
        // What this run has raised or upheld, only a re-reviewer closes.
        if !matches!(last.id.role, Role::ReReviewer | Role::FinalReReviewer) {
            changes.closed.retain(|(id, _)| delegation.finding(*id).is_some_and(|finding| !finding.is_upheld()));
        }
        changes
    }

    /// None until each of several reviewers at once has reported.
    fn after_reviews(&self, delegation: &Delegation, last: &Turn) -> Option<Decided> {
        let mut reviews = Vec::new();
        for turn in delegation.panel_of(last) {
            reviews.push((turn, Report::of(turn.current_report()?)?));
        }
        let mut decided = Decided { findings: self.finding_changes(delegation, last, &reviews), ..self.unchanged() };
        let FindingChanges { raised, closed, .. } = &decided.findings;
        let is_left = |finding: &&Finding| !closed.iter().any(|(id, _)| *id == finding.id);
        let left: Vec<&Finding> = self.current_findings(delegation).filter(is_left).chain(raised).collect();
        let has_blocking = left.iter().any(|finding| finding.is_blocking());
        let approves = reviews.iter().all(|(_, report)| report.approves());
        let passes = approves && !has_blocking;

        let (role, now) = (last.id.role, self.progress);
        let mut verdicts = reviews.iter().flat_map(|(_, report)| report.verdicts());
        let needs_context =
            role != Role::FinalReviewer && verdicts.any(|judged| judged.verdict == Recheck::NeedsContext);
        decided.progress = match (role, self.task()) {
            _ if needs_context => self.context_for(role),
            (_, Some(_)) if passes => {
                decided.completes = Some(self.note());
                self.after_the_task()
            }
            (_, Some(_)) if now.fix_round >= MAX_FIX_ROUNDS => {
                RunProgress { phase: Phase::TaskBlocked, due: Role::Fixer, ..now }
            }
            (_, Some(_)) => {
                RunProgress { phase: Phase::TaskReviewDecision, due: Role::Fixer, fix_round: now.fix_round + 1, ..now }
            }
            (_, None) if passes && left.is_empty() => RunProgress { phase: Phase::Complete, ..now },
            // The findings are from before this review, and only a re-reviewer can close them.
            (Role::FinalReviewer, None) if approves && has_blocking => self.hand_to(Role::FinalReReviewer).progress,
            (Role::FinalReviewer, None) if !passes && now.fix_round == 0 => self.fix_wave(),
            (_, None) => RunProgress { phase: Phase::RulingRequired, due: Role::FinalFixer, ..now },
        };
        Some(decided)
    }

    /// The policy asks for no reviewer of the task's work, and nothing else calls for one.
    fn may_skip_review(&self, delegation: &Delegation, work: &Publication) -> bool {
        let is_whole_task = self.current.work == work.range.as_ref().map(|range| (range.from, work.snapshot.head));
        work.needs_no_reviewer
            && is_whole_task
            && work.notable.tests_changed.is_empty()
            && self.current.concerns.is_empty()
            && self.current_findings(delegation).next().is_none()
    }

    fn after_the_task(&self) -> RunProgress {
        let is_last = self.stored_plan.tasks.iter().filter(|task| task.status == TaskStatus::Pending).count() == 1;
        RunProgress::starting(Phase::TaskComplete, if is_last { Role::FinalReviewer } else { Role::Implementer })
    }

    /// What later tasks should know of the one in hand.
    fn note(&self) -> String {
        let attempt = self.current.history.iter().rfind(|attempt| attempt.role == Role::Implementer);
        let changes = attempt.and_then(|attempt| attempt.summary.split_once(". ")).map_or("", |(_, changes)| changes);
        let concerns = Vec::from_iter(self.current.concerns.iter().map(|it| format!("Concern: {}", it.note)));
        super::report::first_lines(&[vec![changes.into()], concerns].concat(), 480)
    }

    /// The final review has passed, and no more than minor findings hold the run up.
    pub(super) fn awaits_parking(&self, delegation: &Delegation) -> bool {
        self.progress.phase == Phase::RulingRequired
            && delegation.final_verdict() == Some(Verdict::Approved)
            && !delegation.open_findings().any(Finding::is_blocking)
    }

    pub(super) fn ruling(&self, delegation: &Delegation, request: &RulingRequest) -> Result<Decided> {
        let refuse = |why: &str| Err(Error::new(Token::IllegalTransition, why));
        let (now, phase) = (self.progress, self.phase(delegation));
        match request.decision {
            Decision::Proceed if phase == Phase::PreflightDecisionRequired => {
                Ok(self.move_to(Phase::WorkspaceReady, now.due))
            }
            Decision::Proceed if phase == Phase::ConcernDecisionRequired => Ok(self.review_of(now.due)),
            Decision::Block => Ok(self.move_to(self.blocked_phase(), now.due)),
            Decision::ExtraWave
                if now.phase == Phase::RulingRequired && delegation.open_findings().next().is_some() =>
            {
                Ok(Decided { progress: self.fix_wave(), ..self.unchanged() })
            }
            Decision::Park => {
                let mut decided = self.unchanged();
                for id in &request.findings {
                    let Some(finding) = delegation.open_findings().find(|finding| finding.id == *id) else {
                        return refuse(&format!("{id} is not an open finding"));
                    };
                    if finding.is_blocking() {
                        let severity = finding.observation.severity;
                        return refuse(&format!("{id} is {severity}, so only a re-reviewer can close it"));
                    }
                    decided.findings.closed.push((*id, FindingStatus::Parked));
                }
                Ok(decided)
            }

            decision => refuse(&format!("`rule {decision}` has nothing to decide")),
        }
    }

    /// `stored_plan` with the status of this run's tasks. The finished ones and the one in hand come first.
    pub fn keep_progress(&self, stored_plan: &StoredPlan, current_task: Option<&str>) -> Result<StoredPlan> {
        let mut rest = stored_plan.tasks.clone();
        let (mut tasks, mut faults) = (Vec::new(), Vec::new());
        for old in &self.stored_plan.tasks {
            let (id, is_finished) = (&old.id, old.status == TaskStatus::Complete);
            if !is_finished && Some(id.as_str()) != current_task {
                continue;
            }
            match rest.iter().position(|new| new.id == *id).map(|index| rest.remove(index)) {
                None if is_finished => faults.push(format!("task {id} is finished, so the plan must keep it")),
                None => faults.push(format!("task {id} is in hand, so the plan must keep it")),
                Some(new) if !is_finished => {
                    tasks.push(Task { status: old.status, tier: new.tier.or(old.tier), ..new })
                }
                Some(new) if new.digest == old.digest => tasks.push(old.clone()),
                Some(_) => faults
                    .push(format!("task {id} is finished, so its text must stay as it was; add a new task instead")),
            }
        }
        // Ticking a box during a run finishes nothing.
        for new in &mut rest {
            if let Some(old) =
                self.stored_plan.tasks.iter().find(|old| old.id == new.id && old.status == TaskStatus::Pending)
            {
                (new.status, new.tier) = (old.status, new.tier.or(old.tier));
            }
        }
        if !faults.is_empty() {
            return Err(Error::new(Token::PlanInvalid, faults.join("\n")));
        }
        tasks.extend(rest);
        Ok(StoredPlan { tasks, ..stored_plan.clone() })
    }

    /// What `rule amend` comes to.
    pub fn amended(&self, delegation: &Delegation, stored_plan: &StoredPlan) -> Result<Decided> {
        let is_busy = delegation.open_turns().next().is_some() || delegation.block_needing_ruling().is_some();
        let is_started = is_busy
            || !self.current.history.is_empty()
            || delegation.turns.last().is_some_and(|turn| turn.is_unfinished());
        let stored_plan =
            self.keep_progress(stored_plan, self.task().filter(|_| is_started).map(|task| task.id.as_str()))?;
        let is_rewritten = self
            .task()
            .is_some_and(|old| stored_plan.tasks.iter().any(|new| new.id == old.id && new.digest != old.digest));
        if is_rewritten && delegation.read_only_turn().is_some() {
            let detail = "the task in hand is under review as it was; end that turn with `lost`, then amend";
            return Err(Error::new(Token::IllegalTransition, detail));
        }
        let has_tasks = stored_plan.tasks.iter().any(|task| task.status == TaskStatus::Pending);
        let mut decided = Decided { amends: Some(stored_plan), ..self.unchanged() };
        if has_tasks != self.task().is_some() {
            if is_busy {
                let detail = "tasks cannot be added while a turn of the final stage is open";
                return Err(Error::new(Token::IllegalTransition, detail));
            }
            let due = if has_tasks { Role::Implementer } else { Role::FinalReviewer };
            let phase = if self.progress.phase == Phase::PreflightDecisionRequired {
                self.progress.phase
            } else {
                Phase::intent(due)
            };
            decided.progress = RunProgress::starting(phase, due);
        }
        Ok(decided)
    }
}
