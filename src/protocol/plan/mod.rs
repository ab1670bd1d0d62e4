//! A written plan, one task at a time: implement, review, fix, then a final review.

mod decide;
mod finding;
mod items;
mod report;
mod run;
pub mod table;
#[cfg(test)]
mod tests;

use serde::Serialize;

pub use finding::{Finding, FindingId, FindingStatus, Observation, Severity};
pub use report::{Concern, ConcernKind, Judged, Recheck, Report, WorkStatus};
pub use run::{Bench, Decided, Edition, MAX_CONTEXT_ATTEMPTS, MAX_FIX_ROUNDS, Pace, Run, Task, TaskStatus};
pub use table::{Move, Phase};

use super::{
    Access, Artifact, Assignment, Blocked, Claim, Decision, Delegation, Effects, Ending, Fact, Input, Intent, Outcome,
    Petition, Protocol, Reading, Reviewing, Role, Tier, Turn, TurnRef,
};
use crate::{
    base::{Action, CommandLine, Error, Next, Result, Token, text},
    formats::Fault,
};

fn writes(role: Role) -> bool {
    matches!(role, Role::Implementer | Role::Fixer | Role::FinalFixer)
}

/// None for a role that is not a plan's.
pub fn tier_for(role: Role, implementer: Tier, fix_round: u32) -> Option<Tier> {
    match role {
        Role::Implementer => Some(implementer),
        Role::TaskReviewer | Role::ReReviewer => Some(implementer.up(1).max(Tier::Standard)),
        Role::Fixer => Some(implementer.up(fix_round.saturating_sub(3))),
        Role::FinalReviewer | Role::FinalFixer | Role::FinalReReviewer => Some(Tier::Frontier),
        _ => None,
    }
}

/// What `status` and every write say of a run.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Position {
    pub phase: Phase,
    pub task: Option<String>,
    pub context_attempts: u32,
    pub fix_round: u32,
}

impl std::fmt::Display for Position {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { phase, task, context_attempts, fix_round } = self;
        let task = task.as_ref().map_or("final stage".into(), |task| format!("task {task}"));
        write!(f, "{phase} ({task}, fix round {fix_round}, context attempts {context_attempts})")
    }
}

impl Run {
    pub fn phase(&self, delegation: &Delegation) -> Phase {
        let block = delegation.block_needing_ruling().map(|block| block.cause.reason);
        match (delegation.ending.as_ref().map(|ending| ending.outcome), block, delegation.open_turns().last()) {
            (Some(Outcome::Abandoned), ..) => Phase::Abandoned,
            (Some(_), ..) if self.pace.phase.is_terminal() => self.pace.phase,
            (Some(_), ..) => self.blocked_phase(),
            (_, Some(Token::DispatchAmbiguous), _) => Phase::DispatchAmbiguous,
            (_, Some(_), _) => Phase::RulingRequired,
            (_, _, Some(turn)) if turn.identity.is_some() => Phase::running(turn.id.role),
            _ => self.pace.phase,
        }
    }

    pub fn position(&self, delegation: &Delegation) -> Position {
        let Pace { context_attempts, fix_round, .. } = self.pace;
        Position {
            phase: self.phase(delegation),
            task: self.task().map(|task| task.id.clone()),
            context_attempts,
            fix_round,
        }
    }

    /// Refuses a command that took the run from `before` to `after` against the table.
    pub fn check_move(&self, before: &Delegation, by: Move, after: Phase) -> Result<()> {
        let from = self.phase(before);
        match table::allows(from, by, after) || from.is_terminal() && by == Move::Rule(Decision::Accept) {
            true => Ok(()),
            false => Err(Error::new(Token::IllegalTransition, format!("`{by}` is not a legal move"))),
        }
    }

    /// Whether a move that the phase allows has anything to act on.
    fn has_object(&self, delegation: &Delegation, by: Move) -> bool {
        match by {
            Move::Attest | Move::Validate | Move::Lost => delegation.open_turns().next().is_some(),
            Move::Rule(Decision::Accept | Decision::Revert) => {
                !delegation.blocks.is_empty() && delegation.matter().is_ok()
            }
            Move::Rule(Decision::Retry) => delegation.retry().is_ok(),
            Move::Rule(Decision::Widen) => !delegation.policy.scope.is_empty(),
            Move::Rule(Decision::Park) => self.open_findings().any(|finding| !finding.is_blocking()),
            Move::Rule(Decision::ExtraWave) => self.pace.phase == Phase::RulingRequired,
            _ => true,
        }
    }

    /// Gives a refusal that is about the order of moves the plan's own token, and the legal moves.
    pub fn explain(&self, delegation: &Delegation, error: Error) -> Error {
        let about_order = [
            Token::IllegalTransition,
            Token::StageOutOfOrder,
            Token::NothingToRule,
            Token::NoOpenTurn,
            Token::DispatchAmbiguous,
        ];
        if !about_order.contains(&error.token) {
            return error;
        }
        let phase = self.phase(delegation);
        let legal: Vec<_> = table::legal_moves(phase)
            .iter()
            .filter(|by| self.has_object(delegation, **by))
            .map(Move::to_string)
            .collect();
        let detail =
            format!("{} (the phase is {phase}, where the legal moves are: {})", error.detail, legal.join(", "));
        error.reworded(Token::IllegalTransition, detail).with("legal", legal)
    }

    /// Ends the run if the host reports another tier or model than was asked for.
    pub fn mismatch(&self, turn: &Turn, claim: &Claim) -> Option<(Blocked, Fact)> {
        fn differs<T: PartialEq + std::fmt::Display>(what: &str, asked: Option<T>, seen: Option<T>) -> Option<String> {
            asked
                .zip(seen)
                .filter(|(asked, seen)| asked != seen)
                .map(|(asked, seen)| format!("the {what} {seen}, where {asked} was asked for"))
        }
        let what = differs("tier", turn.intent.tier, claim.tier).or(differs(
            "model",
            turn.intent
                .model_id
                .as_ref()
                .filter(|asked| !claim.model.as_ref().is_some_and(|seen| asked.is_met_by(seen))),
            claim.model.as_ref(),
        ))?;
        let blocked = Blocked::new(
            Some(turn.id),
            Token::DispatchMismatchBlocked,
            format!("the host started the {} on {what}", turn.id.role),
        );
        Some((blocked, Fact::PlanDecided(Box::new(self.moving(Phase::DispatchMismatchBlocked, turn.id.role)))))
    }

    fn is_paused(&self) -> bool {
        matches!(
            self.pace.phase,
            Phase::PreflightDecisionRequired | Phase::ConcernDecisionRequired | Phase::RulingRequired
        ) || self.pace.phase.is_terminal()
    }
}

impl Protocol for Run {
    fn due(&self, _: &Delegation) -> Option<Role> {
        Some(self.pace.due).filter(|_| !self.is_paused())
    }

    fn admit(&self, _: &Delegation, role: Role) -> Result<Vec<Fact>> {
        Err(Error::new(Token::IllegalTransition, format!("no {role} has been dispatched")))
    }

    fn assignment(&self, _: &Delegation, role: Role) -> Assignment {
        let bench = &self.bench;
        let whole_plan = self.task().is_none().then(|| Input::stored("whole plan", &self.edition.plan));
        let context = bench.context.iter().map(|file| Input::stored("context that the supervisor gave", file));
        let reports = bench.history.iter().rev().take(4 * MAX_FIX_ROUNDS as usize).rev();
        let reports =
            reports.map(|attempt| Input::stored(format!("earlier {}'s report", attempt.role), &attempt.report));
        let tier =
            tier_for(role, self.task().and_then(|task| task.tier).unwrap_or(Tier::Frontier), self.pace.fix_round);
        Assignment {
            access: if writes(role) { Access::Write } else { Access::ReadOnly },
            reviews: (!writes(role)).then(|| Reviewing {
                shown: match role {
                    Role::TaskReviewer => bench.work,
                    Role::ReReviewer | Role::FinalReReviewer => bench.fix,
                    _ => None,
                },
                is_whole: self.task().is_none(),
            }),
            late: false,
            needs_commit: false,
            inherits_commits: self.predecessor.is_some() && bench.work.is_none(),
            needs_context: self.pace.phase == Phase::ContextRequired,
            inputs: whole_plan.into_iter().chain(context).chain(reports).collect(),
            intent: Intent {
                task: self.task().map(|task| task.id.clone()),
                tier,
                host_id: self.host_id.clone(),
                model_id: tier.and_then(|tier| self.models.get(&tier).cloned()),
                ..Intent::default()
            },
        }
    }

    /// Each turn has a folder of its own. Some hosts refuse a child any file called `report…`.
    fn report_path(&self, turn: TurnRef) -> String {
        format!(
            "role-artifacts/{}/{}/{}",
            turn.role,
            turn.number,
            if turn.writes() { "work-report.md" } else { "review-report.md" }
        )
    }

    fn given(&self) -> Vec<&Artifact> {
        Vec::new()
    }

    fn read_report(&self, role: Role, text: &str) -> Result<Reading, Vec<Fault>> {
        report::read(self, role, text)
    }

    fn rule(&self, delegation: &Delegation, petition: &Petition) -> Result<(Effects, Vec<Fact>)> {
        Ok((Effects::default(), vec![Fact::PlanDecided(Box::new(self.ruling(delegation, petition)?))]))
    }

    fn follow_up(&self, delegation: &Delegation, fact: &Fact) -> Option<Fact> {
        let last_review =
            delegation.turns.iter().rfind(|turn| turn.publication().is_some_and(|it| it.review.is_some()));
        let decided = match fact {
            _ if delegation.ending.is_some() => None,
            Fact::ArtifactPublished { turn, publication } => self.after_report(turn.role, publication),
            Fact::PlanDecided(_) if self.pace.phase.is_terminal() => {
                let is_complete = self.pace.phase == Phase::Complete;
                let outcome = if is_complete { Outcome::HandoffReady } else { Outcome::Blocked };
                return Some(Fact::Terminal(Box::new(Ending {
                    outcome,
                    disposition: None,
                    snapshot: is_complete.then(|| delegation.baseline.clone()),
                })));
            }
            // The code is no longer what the final review saw.
            Fact::Ruled(ruling)
                if self.task().is_none()
                    && last_review.is_some_and(|turn| ruling.effects.closes.contains(&turn.id.number)) =>
            {
                Some(self.moving(Phase::FinalReviewDispatchIntent, Role::FinalReviewer))
            }
            Fact::Ruled(_) | Fact::PlanDecided(_)
                if self.awaits_parking(delegation)
                    && delegation.blocks.is_empty()
                    && self.open_findings().next().is_none() =>
            {
                Some(self.moving(Phase::Complete, self.pace.due))
            }
            _ => None,
        };
        decided.map(|decided| Fact::PlanDecided(Box::new(decided)))
    }

    fn finish(&self, delegation: &Delegation) -> Next {
        let open: Vec<_> = self.open_findings().map(|finding| finding.id).collect();
        let proceed = |question: String| {
            delegation.ruling(
                Decision::Proceed,
                "the owner wants to go on",
                format!("{question} Go on? If not, `rule block` ends the run."),
            )
        };
        match self.pace.phase {
            Phase::PreflightDecisionRequired => proceed(format!(
                "The worktree has {}. That would belong to no role.",
                text::or_unknown(self.preflight.as_ref())
            )),
            Phase::ConcernDecisionRequired => {
                let grave = self.bench.concerns.iter().filter(|concern| concern.kind != ConcernKind::Observational);
                let grave: Vec<_> = grave.map(|concern| format!("{}: {}", concern.kind, concern.note)).collect();
                let what = if grave.is_empty() {
                    "made no commit".into()
                } else {
                    format!("has concerns ({})", text::one_line(&grave.join("; "), 300))
                };
                proceed(format!("The {} {what}.", self.pace.due))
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
                format!(
                    "The final fix wave has left {} open. Run one more? If not, `rule block` ends the run.",
                    text::list(open)
                ),
            ),
        }
    }
}
