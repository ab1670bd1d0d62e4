//! What a report or a ruling means for a plan run.

use super::{
    ConcernKind, Decided, InHand, MAX_CONTEXT_ATTEMPTS, MAX_FIX_ROUNDS, Phase, Report, Run, RunProgress, Schedule,
    WorkStatus,
};
use crate::{
    base::{Decision, Error, Result, Role, Token, Verdict, text},
    kernel::{
        Delegation, Finding, FindingChanges, FindingStatus, Observation, Publication, Recheck, RulingRequest, Severity,
        Turn,
    },
};

impl InHand<'_> {
    /// A decision that changes nothing yet.
    pub(super) fn unchanged(self) -> Decided {
        let task = self.task.map(|task| task.id.clone());
        Decided {
            task,
            lane: self.lane_name().cloned(),
            progress: self.progress,
            findings: FindingChanges::default(),
            completes: None,
            unreviewed: false,
            amends: None,
        }
    }

    pub(super) fn move_to(self, phase: Phase, due: Role) -> Decided {
        Decided { progress: RunProgress { phase, due, ..self.progress }, ..self.unchanged() }
    }

    pub(super) fn blocked_phase(self) -> Phase {
        if self.task.is_some() && self.progress.phase != Phase::PreflightDecisionRequired {
            Phase::TaskBlocked
        } else {
            Phase::FinalBlocked
        }
    }

    fn fix_wave(self) -> RunProgress {
        RunProgress { fix_round: self.progress.fix_round + 1, ..self.hand_to(Role::FinalFixer).progress }
    }

    fn hand_to(self, role: Role) -> Decided {
        self.move_to(Phase::intent(role), role)
    }

    fn review_of(self, writer: Role) -> Decided {
        match writer {
            Role::Implementer | Role::Integrator => self.move_to(Phase::ImplementResult, Role::TaskReviewer),
            Role::Fixer => self.hand_to(Role::ReReviewer),
            _ => self.hand_to(Role::FinalReReviewer),
        }
    }

    fn context_for(self, role: Role) -> RunProgress {
        let context_attempts = self.progress.context_attempts + 1;
        let phase = if context_attempts < MAX_CONTEXT_ATTEMPTS { Phase::ContextRequired } else { self.blocked_phase() };
        RunProgress { phase, due: role, context_attempts, ..self.progress }
    }

    pub(super) fn after_report(
        self,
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
    fn finding_changes(self, delegation: &Delegation, last: &Turn, reviews: &[(&Turn, Report)]) -> FindingChanges {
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
                let task = self.task.map(|task| task.id.clone());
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
    fn after_reviews(self, delegation: &Delegation, last: &Turn) -> Option<Decided> {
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
        decided.progress = match (role, self.task) {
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
    fn may_skip_review(self, delegation: &Delegation, work: &Publication) -> bool {
        let is_whole_task = self.current.work == work.range.as_ref().map(|range| (range.from, work.snapshot.head));
        work.needs_no_reviewer
            && is_whole_task
            && work.notable.tests_changed.is_empty()
            && self.current.concerns.is_empty()
            && self.current_findings(delegation).next().is_none()
    }

    fn after_the_task(self) -> RunProgress {
        let left = self.run.stored_plan.tasks.iter().filter(|task| task.status.is_unfinished()).count();
        let is_last = left == 1 && self.lane.is_none();
        RunProgress::starting(Phase::TaskComplete, if is_last { Role::FinalReviewer } else { Role::Implementer })
    }

    /// What later tasks should know of the one in hand.
    fn note(self) -> String {
        let attempt = self.current.history.iter().rfind(|attempt| attempt.role == Role::Implementer);
        let changes = attempt.and_then(|attempt| attempt.summary.split_once(". ")).map_or("", |(_, changes)| changes);
        let concerns = Vec::from_iter(self.current.concerns.iter().map(|it| format!("Concern: {}", it.note)));
        super::report::first_lines(&[vec![changes.into()], concerns].concat(), 480)
    }

    pub(super) fn ruling(self, delegation: &Delegation, request: &RulingRequest) -> Result<Decided> {
        let refuse = |why: &str| Err(Error::new(Token::IllegalTransition, why));
        let (now, phase) = (self.progress, self.phase(delegation));
        match request.decision {
            Decision::Proceed if phase == Phase::PreflightDecisionRequired => {
                Ok(self.move_to(Phase::WorkspaceReady, now.due))
            }
            Decision::Proceed if phase == Phase::ConcernDecisionRequired => Ok(self.review_of(now.due)),
            Decision::Proceed if self.is_owners_task() => {
                let note =
                    format!("Checked by the {}, and by no agent: {}", request.by, text::one_line(&request.reason, 300));
                Ok(Decided { completes: Some(note), progress: self.after_the_task(), ..self.unchanged() })
            }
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
}

impl Run {
    /// The final review has passed, and no more than minor findings hold the run up.
    pub(super) fn awaits_parking(&self, delegation: &Delegation) -> bool {
        self.progress.phase == Phase::RulingRequired
            && delegation.final_verdict() == Some(Verdict::Approved)
            && !delegation.open_findings().any(Finding::is_blocking)
    }

    /// The work that `proceed` is about. Every other ruling is about the whole run.
    pub(super) fn work_to_rule_on(&self, request: &RulingRequest) -> Result<InHand<'_>> {
        let named = request.task.as_deref().map(|id| self.task_to_rule_on(id)).transpose()?;
        if request.decision != Decision::Proceed
            || !self.runs_in_lanes() && named.is_none_or(|it| Some(it) == self.task())
        {
            return Ok(self.in_main());
        }
        let mut waiting = self.at_work();
        waiting.retain(|work| work.progress.phase == Phase::ConcernDecisionRequired);
        if self.runs_in_lanes() {
            waiting.extend(Schedule::of(self).owners_tasks().map(|task| InHand { task: Some(task), ..self.in_main() }));
        }
        waiting.retain(|work| named.is_none() || work.task == named);
        match waiting[..] {
            [only] => Ok(only),
            [] => Err(Error::new(Token::NothingToRule, "`rule proceed` has nothing to decide there")),
            _ => {
                let ids = text::list(waiting.iter().filter_map(|work| Some(&work.task?.id)));
                Err(Error::usage(format!("several tasks wait for that ruling, so name one with --task: {ids}")))
            }
        }
    }
}
