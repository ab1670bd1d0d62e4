//! What a report or a ruling means for a plan run.

use super::{
    ConcernKind, Decided, Finding, FindingStatus, MAX_CONTEXT_ATTEMPTS, MAX_FIX_ROUNDS, Observation, Phase, Recheck,
    Report, Run, RunProgress, Severity, StoredPlan, TaskStatus, WorkStatus,
};
use crate::{
    base::{Decision, Error, FindingId, Result, Role, Token, Verdict, text},
    kernel::{Delegation, Publication, RulingRequest},
};

impl Run {
    /// A decision that changes nothing yet.
    pub fn staying(&self) -> Decided {
        let task = self.task().map(|task| task.id.clone());
        Decided { task, progress: self.progress, raised: Vec::new(), closed: Vec::new(), completes: None, amends: None }
    }

    pub fn moving(&self, phase: Phase, due: Role) -> Decided {
        Decided { progress: RunProgress { phase, due, ..self.progress }, ..self.staying() }
    }

    pub(super) fn blocked_phase(&self) -> Phase {
        if self.task().is_some() && self.progress.phase != Phase::PreflightDecisionRequired {
            Phase::TaskBlocked
        } else {
            Phase::FinalBlocked
        }
    }

    fn towards(&self, role: Role) -> Decided {
        self.moving(Phase::intent(role), role)
    }

    fn review_of(&self, writer: Role) -> Decided {
        match writer {
            Role::Implementer => self.moving(Phase::ImplementResult, Role::TaskReviewer),
            Role::Fixer => self.towards(Role::ReReviewer),
            _ => self.towards(Role::FinalReReviewer),
        }
    }

    fn context_for(&self, role: Role) -> RunProgress {
        let context_attempts = self.progress.context_attempts + 1;
        let phase = if context_attempts < MAX_CONTEXT_ATTEMPTS { Phase::ContextRequired } else { self.blocked_phase() };
        RunProgress { phase, due: role, context_attempts, ..self.progress }
    }

    pub(super) fn after_report(&self, role: Role, publication: &Publication) -> Option<Decided> {
        let has_commits = publication.range.as_ref().is_some_and(|range| !range.commits.is_empty());
        Some(match &Report::of(publication)? {
            Report::Work { status: WorkStatus::Blocked, .. } => self.moving(self.blocked_phase(), role),
            Report::Work { status: WorkStatus::NeedsContext, .. } => {
                Decided { progress: self.context_for(role), ..self.staying() }
            }
            Report::Work { concerns, .. }
                if !has_commits || concerns.iter().any(|concern| concern.kind != ConcernKind::Observational) =>
            {
                self.moving(Phase::ConcernDecisionRequired, role)
            }
            Report::Work { .. } => self.review_of(role),
            review => self.after_review(role, review),
        })
    }

    fn after_review(&self, role: Role, report: &Report) -> Decided {
        let mut decided = self.staying();
        let Report::Review { findings, verdicts, .. } = report else { return decided };
        let is_recheck = matches!(role, Role::ReReviewer | Role::FinalReReviewer);
        let finding = |id| self.findings.iter().find(|finding| finding.id == id);
        let returned = verdicts.iter().filter(|judged| judged.is_unmended()).filter_map(|judged| {
            let old = finding(judged.id).filter(|old| old.status == FindingStatus::Resolved)?;
            let evidence = format!("{} was marked as resolved, and is still there. {}", old.id, judged.evidence);
            Some(Observation { severity: Severity::Critical, evidence, ..old.observation.clone() })
        });
        for (observation, number) in findings.iter().cloned().chain(returned).zip(self.findings.len() + 1..) {
            decided.raised.push(Finding {
                id: FindingId(number),
                task: decided.task.clone(),
                raised_by: role,
                observation,
                status: FindingStatus::Open,
            });
        }
        let resolved = verdicts.iter().filter(|judged| is_recheck && judged.verdict == Recheck::Resolved);
        decided.closed = resolved.map(|judged| (judged.id, FindingStatus::Resolved)).collect();

        let is_left = |finding: &&Finding| !decided.closed.iter().any(|(id, _)| *id == finding.id);
        let left: Vec<&Finding> = self.findings_in_hand().filter(is_left).chain(&decided.raised).collect();
        let has_blocking = left.iter().any(|finding| finding.is_blocking());
        let passes = report.approves() && !has_blocking;
        let now = self.progress;
        decided.progress = match (role, self.task()) {
            _ if is_recheck && verdicts.iter().any(|judged| judged.verdict == Recheck::NeedsContext) => {
                self.context_for(role)
            }
            (_, Some(task)) if passes => {
                let is_last =
                    self.stored_plan.tasks.iter().rfind(|task| task.status == TaskStatus::Pending) == Some(task);
                decided.completes = Some(self.note());
                RunProgress {
                    phase: Phase::TaskComplete,
                    due: if is_last { Role::FinalReviewer } else { Role::Implementer },
                    context_attempts: 0,
                    fix_round: 0,
                }
            }
            (_, Some(_)) if now.fix_round >= MAX_FIX_ROUNDS => {
                RunProgress { phase: Phase::TaskBlocked, due: Role::Fixer, ..now }
            }
            (_, Some(_)) => {
                RunProgress { phase: Phase::TaskReviewDecision, due: Role::Fixer, fix_round: now.fix_round + 1, ..now }
            }
            (_, None) if passes && left.is_empty() => RunProgress { phase: Phase::Complete, ..now },
            // The findings are from before this review, and only a re-reviewer can close them.
            (Role::FinalReviewer, None) if report.approves() && has_blocking => {
                self.towards(Role::FinalReReviewer).progress
            }
            (Role::FinalReviewer, None) if !passes && now.fix_round == 0 => {
                RunProgress { fix_round: 1, ..self.towards(Role::FinalFixer).progress }
            }
            (_, None) => RunProgress { phase: Phase::RulingRequired, due: Role::FinalFixer, ..now },
        };
        decided
    }

    /// What later tasks should know of the one in hand.
    fn note(&self) -> String {
        let said = self
            .current
            .history
            .iter()
            .rfind(|attempt| attempt.role == Role::Implementer)
            .map(|attempt| &attempt.summary);
        let changes = said.and_then(|summary| summary.split_once(". ")).map_or("", |(_, changes)| changes);
        let concerns: String =
            self.current.concerns.iter().map(|concern| format!(" Concern: {}", concern.note)).collect();
        text::one_line(&format!("{}{concerns}", text::one_line(changes, 240)), 360)
    }

    /// The final review has passed, and no more than minor findings hold the run up.
    pub(super) fn awaits_parking(&self, delegation: &Delegation) -> bool {
        self.progress.phase == Phase::RulingRequired
            && delegation.final_verdict() == Some(Verdict::Approved)
            && !self.open_findings().any(Finding::is_blocking)
    }

    pub(super) fn ruling(&self, delegation: &Delegation, request: &RulingRequest) -> Result<Decided> {
        let refuse = |why: &str| Err(Error::new(Token::IllegalTransition, why));
        let (now, phase) = (self.progress, self.phase(delegation));
        match request.decision {
            Decision::Proceed if phase == Phase::PreflightDecisionRequired => {
                Ok(self.moving(Phase::WorkspaceReady, now.due))
            }
            Decision::Proceed if phase == Phase::ConcernDecisionRequired => Ok(self.review_of(now.due)),
            Decision::Block => Ok(self.moving(self.blocked_phase(), now.due)),
            Decision::ExtraWave if now.phase == Phase::RulingRequired && self.open_findings().next().is_some() => {
                Ok(Decided {
                    progress: RunProgress { fix_round: now.fix_round + 1, ..self.towards(Role::FinalFixer).progress },
                    ..self.staying()
                })
            }
            Decision::Park => {
                let mut decided = self.staying();
                for id in &request.findings {
                    match self.open_findings().find(|finding| finding.id == *id) {
                        None => return refuse(&format!("{id} is not an open finding")),
                        Some(finding) if finding.is_blocking() => {
                            return refuse(&format!(
                                "{id} is {}, so only a re-reviewer can close it",
                                finding.observation.severity
                            ));
                        }
                        Some(_) => decided.closed.push((*id, FindingStatus::Parked)),
                    }
                }
                Ok(decided)
            }

            decision => refuse(&format!("`rule {decision}` has nothing to decide")),
        }
    }

    /// `stored_plan` with the standing of this run's tasks. The finished ones and the one in hand come first.
    pub fn carry_over(&self, stored_plan: &StoredPlan, in_hand: Option<&str>) -> Result<StoredPlan> {
        let mut rest = stored_plan.tasks.clone();
        let (mut tasks, mut faults) = (Vec::new(), Vec::new());
        for old in self
            .stored_plan
            .tasks
            .iter()
            .filter(|old| old.status == TaskStatus::Complete || Some(old.id.as_str()) == in_hand)
        {
            match rest.iter().position(|new| new.id == old.id).map(|at| rest.remove(at)) {
                None => faults.push(format!(
                    "task {} is {}, so the plan must keep it",
                    old.id,
                    if old.status == TaskStatus::Complete { "finished" } else { "in hand" }
                )),
                Some(new) if old.status != TaskStatus::Complete => {
                    tasks.push(super::Task { status: old.status, tier: new.tier.or(old.tier), ..new })
                }
                Some(new) if new.digest == old.digest => tasks.push(old.clone()),
                Some(_) => faults.push(format!(
                    "task {} is finished, so its text must stay as it was; add a new task instead",
                    old.id
                )),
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
            self.carry_over(stored_plan, self.task().filter(|_| is_started).map(|task| task.id.as_str()))?;
        let is_rewritten = self
            .task()
            .is_some_and(|old| stored_plan.tasks.iter().any(|new| new.id == old.id && new.digest != old.digest));
        if is_rewritten && delegation.read_only_turn().is_some() {
            return Err(Error::new(
                Token::IllegalTransition,
                "the task in hand is under review as it was; end that turn with `lost`, then amend",
            ));
        }
        let has_tasks = stored_plan.tasks.iter().any(|task| task.status == TaskStatus::Pending);
        let mut decided = Decided { amends: Some(stored_plan), ..self.staying() };
        if has_tasks != self.task().is_some() {
            if is_busy {
                return Err(Error::new(
                    Token::IllegalTransition,
                    "tasks cannot be added while a turn of the final stage is open",
                ));
            }
            let due = if has_tasks { Role::Implementer } else { Role::FinalReviewer };
            let phase = if self.progress.phase == Phase::PreflightDecisionRequired {
                self.progress.phase
            } else {
                Phase::intent(due)
            };
            decided.progress = RunProgress { phase, due, context_attempts: 0, fix_round: 0 };
        }
        Ok(decided)
    }
}
