//! A plan run as the engine sees it: whose turn is due, on what terms, and what to ask when none is.

use super::{ConcernKind, Decided, MAX_FIX_ROUNDS, Move, Phase, Run, report, run::Attempt, table, tier_for, writes};
use crate::{
    base::{Action, Artifact, CommandLine, Decision, Error, Next, Result, Role, Tier, Token, text},
    kernel::{
        Assignment, BadEvent, Blocked, Claim, Conventions, Delegation, Ending, Event, Fact, Finding, FindingStatus,
        HandedIn, Input, Intent, Outcome, ParsedReport, Permission, Protocol, Rejection, ReviewOf, Ruling,
        RulingRequest, RulingResult, Slot, Turn, TurnRef,
    },
};

#[typetag::serde(name = "plan")]
impl Protocol for Run {
    fn describe(&self, branch: &str) -> String {
        format!("plan of {} started on {branch}", text::count(self.stored_plan.tasks.len(), "task"))
    }

    fn conventions(&self) -> Conventions {
        Conventions { continued_by: Some("plan start"), waits_for_unknown_child: true, ..Conventions::default() }
    }

    fn apply(&mut self, event: &Event) -> Result<(), BadEvent> {
        self.record(&event.fact)
    }

    fn due(&self, _: &Delegation) -> Vec<Slot> {
        let awaits_owner = matches!(
            self.progress.phase,
            Phase::PreflightDecisionRequired | Phase::ConcernDecisionRequired | Phase::RulingRequired
        );
        if awaits_owner || self.progress.phase.is_terminal() { Vec::new() } else { vec![self.progress.due.into()] }
    }

    fn assignment(&self, delegation: &Delegation, slot: &Slot) -> Assignment {
        let (role, task) = (slot.role, self.task());
        let shown = match role {
            Role::TaskReviewer => self.current.work,
            Role::ReReviewer | Role::FinalReReviewer => self.current.fix,
            _ => None,
        };
        let permission = match task {
            _ if writes(role) => Permission::Write(delegation.policy.scope.clone()),
            Some(_) => Permission::Review(ReviewOf::Step { shown }),
            None => Permission::Review(ReviewOf::Branch { shown }),
        };
        let tier = tier_for(role, task.and_then(|task| task.tier).unwrap_or(Tier::Frontier), self.progress.fix_round);
        Assignment {
            inputs: self.inputs(delegation),
            intent: Intent {
                task: task.map(|task| task.id.clone()),
                tier,
                host_id: self.host_id.clone(),
                model_id: tier.and_then(|tier| self.models.get(&tier).cloned()),
                ..Intent::default()
            },
            inherits_commits: self.predecessor.is_some() && self.current.work.is_none(),
            needs_context: self.progress.phase == Phase::ContextRequired,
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
        if self.inherited_findings.iter().any(|it| it.carried || it.status == FindingStatus::Withdrawn) { 2 } else { 1 }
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
        Ok(report::read(self, delegation, turn, handed_in)?)
    }

    fn why_stopped(&self, delegation: &Delegation) -> Option<String> {
        super::stop::why(self, delegation)
    }

    fn rule(&self, delegation: &Delegation, request: &RulingRequest) -> Result<RulingResult> {
        Ok(Fact::of(self.ruling(delegation, request)?).into())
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
                self.after_report(delegation, delegation.turn(turn.number)?, publication)?
            }
            Fact::Ruled(ruling) if self.task().is_none() && closes_last_review(delegation, ruling) => {
                self.move_to(Phase::FinalReviewDispatchIntent, Role::FinalReviewer)
            }
            Fact::Ruled(_) | Fact::Protocol(_) if self.has_nothing_left(delegation) => {
                self.move_to(Phase::Complete, self.progress.due)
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
        let ending = Fact::of(self.move_to(Phase::DispatchMismatchBlocked, turn.id.role));
        Some((Blocked::new(Some(turn.id), Token::DispatchMismatchBlocked, detail), ending))
    }

    /// Every move must be in the table.
    fn allow_move(&self, before: &Delegation, facts: &[Fact], after: &Delegation) -> Result<()> {
        let (Some(by), Some(to)) = (Move::of(facts), after.position()) else { return Ok(()) };
        let from = self.phase(before);
        // The phase shows only the reviewer that awaits a ruling, and the others beside it go on.
        if !before.sitting_panel().is_empty() && [before, after].iter().all(|it| it.block_needing_ruling().is_some()) {
            return Ok(());
        }
        if table::allows(from, by, to.phase) || from.is_terminal() && by == Move::Rule(Decision::Accept) {
            return Ok(());
        }
        Err(Error::new(Token::IllegalTransition, format!("`{by}` is not a legal move")))
    }

    fn may_hand_off(&self, _: &Delegation) -> Result<()> {
        let detail = "a plan run completes by its final review, and a crew by `crew close`";
        Err(Error::new(Token::IllegalTransition, detail))
    }

    fn when_idle(&self, delegation: &Delegation) -> Next {
        let open: Vec<_> = delegation.open_findings().map(|finding| finding.id).collect();
        let left = text::list(&open);
        let proceed = |question: String| {
            let question = format!("{question} Go on? If not, `rule block` ends the run.");
            delegation.ruling(Decision::Proceed, "the owner wants to go on", question)
        };
        match self.progress.phase {
            Phase::PreflightDecisionRequired => {
                let found = text::or_unknown(self.preflight.as_ref());
                proceed(format!("The worktree has {found}. That would belong to no role."))
            }
            Phase::ConcernDecisionRequired => {
                let blocking =
                    self.current.concerns.iter().filter(|concern| concern.kind != ConcernKind::Observational);
                let blocking: Vec<_> = blocking.map(|concern| format!("{}: {}", concern.kind, concern.note)).collect();
                let what = if blocking.is_empty() {
                    "made no commit".into()
                } else {
                    format!("has concerns ({})", text::one_line(&blocking.join("; "), 300))
                };
                proceed(format!("The {} {what}.", self.progress.due))
            }
            _ if self.awaits_parking(delegation) => {
                let command =
                    open.iter().take(20).fold(CommandLine::new(Action::Rule).arg(Decision::Park), CommandLine::arg);
                command.flag("--delegation", &delegation.id).flag("--reason", "minor, and left for later").because(
                    "The final review has passed, and only Minor findings are open (`plan findings`). To have them \
                     mended instead, the owner can `rule extra-wave`.",
                )
            }
            // A failed review whose findings were all parked since needs a fresh one, not a fix.
            _ if open.is_empty() => delegation.ruling(
                Decision::Block,
                "the final review did not pass",
                "The last final review did not pass. End the run? `plan start --from` then reviews it afresh.".into(),
            ),
            _ => delegation.ruling(
                Decision::ExtraWave,
                "findings remain",
                format!("The final fix wave has left {left} open. Run one more? If not, `rule block` ends the run."),
            ),
        }
    }
}

impl Run {
    fn inputs(&self, delegation: &Delegation) -> Vec<Input> {
        let mut inputs = Vec::new();
        if self.task().is_none() {
            inputs.push(Input::stored("whole plan", &self.stored_plan.file));
        }
        for file in &self.current.context {
            inputs.push(Input::stored("context that the supervisor gave", file));
        }
        for attempt in self.earlier_reports(delegation) {
            inputs.push(Input::stored(format!("earlier {}'s report", attempt.role), &attempt.report));
        }
        inputs
    }

    /// The latest reports on the work in hand, less those of reviewers who are at work beside each other.
    pub fn earlier_reports(&self, delegation: &Delegation) -> Vec<&Attempt> {
        const MAX_REPORTS: usize = 4 * MAX_FIX_ROUNDS as usize;
        let withheld =
            Vec::from_iter(delegation.sitting_panel().into_iter().filter_map(Turn::publication).map(|it| &it.report));
        let mut reports =
            Vec::from_iter(self.current.history.iter().filter(|attempt| !withheld.contains(&&attempt.report)));
        reports.split_off(reports.len().saturating_sub(MAX_REPORTS))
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
