//! The phases of a plan run, and the one table of legal moves between them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    base::{Decision, Role, Token},
    kernel::Fact,
};

/// Where a run stands. The terminal phases come last.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize, strum::Display, strum::EnumIter,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Phase {
    CapabilityCheck,
    PlanValidate,
    PreflightDecisionRequired,
    WorkspaceReady,
    ImplementDispatchIntent,
    ImplementRunning,
    ImplementResult,
    ContextRequired,
    ConcernDecisionRequired,
    TaskReviewDispatchIntent,
    TaskReviewRunning,
    TaskReviewDecision,
    TaskComplete,
    FixDispatchIntent,
    FixRunning,
    RereviewDispatchIntent,
    RereviewRunning,
    FinalReviewDispatchIntent,
    FinalReviewRunning,
    FinalFixDispatchIntent,
    FinalFixRunning,
    FinalRereviewDispatchIntent,
    FinalRereviewRunning,
    DispatchAmbiguous,
    RulingRequired,
    CapabilityBlocked,
    PlanInvalid,
    TaskBlocked,
    DispatchMismatchBlocked,
    FinalBlocked,
    Complete,
    Abandoned,
}

use Phase::*;

impl Phase {
    pub fn is_terminal(self) -> bool {
        self >= CapabilityBlocked
    }

    /// The role is due or dispatched, and no child is attested yet.
    pub fn intent(role: Role) -> Self {
        Self::of(role)[0]
    }

    pub fn running(role: Role) -> Self {
        Self::of(role)[1]
    }

    fn of(role: Role) -> [Self; 2] {
        match role {
            Role::TaskReviewer => TASK_REVIEW,
            Role::Fixer | Role::Integrator => FIX,
            Role::ReReviewer => REREVIEW,
            Role::FinalReviewer => FINAL_REVIEW,
            Role::FinalFixer => FINAL_FIX,
            Role::FinalReReviewer => FINAL_REREVIEW,
            _ => IMPLEMENT,
        }
    }
}

/// A command, as far as the table cares.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Move {
    Start,
    Dispatch,
    Attest,
    Validate,
    Lost,
    Rule(Decision),
    Conclude,
    Recover,
}

impl Move {
    /// The move that a command's facts amount to. None for those that leave the phase alone.
    pub fn of(facts: &[Fact]) -> Option<Self> {
        let moves = facts.iter().filter_map(|fact| match fact {
            Fact::Ruled(ruling) => Some(Rule(ruling.decision)),
            Fact::RoleLost { .. } => Some(Lost),
            Fact::Blocked(blocked) if blocked.reason == Token::DispatchAmbiguous => Some(Lost),
            Fact::Blocked(blocked) => blocked.turn.map(|_| Validate),
            Fact::ArtifactPublished { .. } => Some(Validate),
            Fact::RoleStarted { .. } => Some(Attest),
            Fact::Dispatched { .. } => Some(Dispatch),
            Fact::Terminal(_) => Some(Conclude),
            _ => None,
        });
        // `validate` attests on its way, and a command that ends the run gates its open turn first.
        moves.reduce(|first, later| if first == Attest || matches!(later, Rule(_) | Conclude) { later } else { first })
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start => f.write_str("plan start"),
            Self::Rule(decision) => write!(f, "rule {decision}"),
            plain => f.write_str(&format!("{plain:?}").to_lowercase()),
        }
    }
}

/// Some phases, and what the manual calls them where they are many.
#[derive(Clone, Copy)]
pub enum Phases {
    These(&'static [Phase]),
    AnyIntent,
    AnyTurn,
    AnyOpen,
    Unchanged,
}

impl Phases {
    fn holds(self, phase: Phase) -> bool {
        let turns = [IMPLEMENT, TASK_REVIEW, FIX, REREVIEW, FINAL_REVIEW, FINAL_FIX, FINAL_REREVIEW];
        match self {
            These(phases) => phases.contains(&phase),
            AnyIntent => turns.iter().any(|[intent, _]| *intent == phase),
            AnyTurn => turns.as_flattened().contains(&phase),
            AnyOpen => phase >= PreflightDecisionRequired && !phase.is_terminal(),
            Unchanged => false,
        }
    }
}

use Decision::*;
use Move::*;
use Phases::*;

const IMPLEMENT: [Phase; 2] = [ImplementDispatchIntent, ImplementRunning];
const TASK_REVIEW: [Phase; 2] = [TaskReviewDispatchIntent, TaskReviewRunning];
const FIX: [Phase; 2] = [FixDispatchIntent, FixRunning];
const REREVIEW: [Phase; 2] = [RereviewDispatchIntent, RereviewRunning];
const FINAL_REVIEW: [Phase; 2] = [FinalReviewDispatchIntent, FinalReviewRunning];
const FINAL_FIX: [Phase; 2] = [FinalFixDispatchIntent, FinalFixRunning];
const FINAL_REREVIEW: [Phase; 2] = [FinalRereviewDispatchIntent, FinalRereviewRunning];

/// From where, by which moves, to where.
pub struct Row(pub Phases, pub &'static [Move], pub Phases);

#[rustfmt::skip]
pub const TABLE: &[Row] = &[
    Row(These(&[CapabilityCheck]), &[Start], These(&[PlanValidate, CapabilityBlocked])),
    Row(These(&[PlanValidate]), &[Start], These(&[WorkspaceReady, PreflightDecisionRequired, PlanInvalid])),
    Row(These(&[PreflightDecisionRequired]), &[Rule(Proceed)], These(&[WorkspaceReady])),
    Row(These(&[WorkspaceReady, ContextRequired]), &[Dispatch], AnyIntent),
    Row(These(&[TaskComplete]), &[Dispatch], These(&[ImplementDispatchIntent, FinalReviewDispatchIntent])),
    Row(These(&[ImplementResult]), &[Dispatch], These(&[TaskReviewDispatchIntent])),
    Row(These(&[TaskReviewDecision]), &[Dispatch], These(&[FixDispatchIntent])),
    Row(These(&IMPLEMENT), &[Validate], These(&[ImplementResult, TaskComplete, ContextRequired, ConcernDecisionRequired, TaskBlocked])),
    Row(These(&TASK_REVIEW), &[Validate], These(&[TaskComplete, TaskReviewDecision])),
    Row(These(&FIX), &[Validate], These(&[RereviewDispatchIntent, ImplementResult, ContextRequired, ConcernDecisionRequired, TaskBlocked])),
    Row(These(&REREVIEW), &[Validate], These(&[TaskComplete, TaskReviewDecision, ContextRequired, TaskBlocked])),
    Row(These(&FINAL_REVIEW), &[Validate], These(&[Complete, FinalFixDispatchIntent, FinalRereviewDispatchIntent, RulingRequired])),
    Row(These(&FINAL_FIX), &[Validate], These(&[FinalRereviewDispatchIntent, ContextRequired, ConcernDecisionRequired, FinalBlocked])),
    Row(These(&FINAL_REREVIEW), &[Validate], These(&[Complete, RulingRequired, ContextRequired, FinalBlocked])),
    Row(These(&[ConcernDecisionRequired]), &[Rule(Proceed)], These(&[ImplementResult, RereviewDispatchIntent, FinalRereviewDispatchIntent])),
    Row(These(&[WorkspaceReady, TaskComplete, ImplementDispatchIntent]), &[Rule(Proceed)], These(&[TaskComplete])),
    Row(These(&[TaskBlocked, ContextRequired]), &[Rule(Resume)], AnyIntent),
    Row(These(&[RulingRequired]), &[Rule(ExtraWave)], These(&[FinalFixDispatchIntent])),
    Row(These(&[RulingRequired]), &[Rule(Park), Rule(Accept), Rule(Revert)], These(&[Complete])),
    Row(AnyIntent, &[Dispatch], Unchanged),
    Row(AnyTurn, &[Attest, Validate], AnyTurn),
    Row(AnyTurn, &[Attest, Validate], These(&[DispatchMismatchBlocked])),
    Row(AnyTurn, &[Validate, Lost], These(&[RulingRequired])),
    Row(AnyTurn, &[Lost], These(&[DispatchAmbiguous])),
    Row(These(&[DispatchAmbiguous]), &[Rule(Adopt), Rule(Reissue)], AnyTurn),
    Row(These(&[RulingRequired]), &[Rule(Retry), Rule(Revert), Rule(Accept), Rule(Widen)], AnyTurn),
    Row(AnyTurn, &[Rule(Revert), Dispatch], AnyIntent),
    Row(AnyOpen, &[Rule(Accept), Rule(Amend)], These(&[ImplementDispatchIntent, FinalReviewDispatchIntent])),
    Row(AnyOpen, &[Rule(Revert), Rule(Accept), Rule(Widen), Rule(Amend), Rule(Park), Rule(Note)], Unchanged),
    Row(AnyOpen, &[Rule(Defer), Rule(Resume), Rule(Drop)], AnyOpen),
    Row(AnyOpen, &[Rule(Block), Conclude], These(&[TaskBlocked, FinalBlocked])),
    Row(AnyOpen, &[Recover], These(&[Abandoned])),
];

pub fn allows(from: Phase, by: Move, to: Phase) -> bool {
    let fits = |Row(sources, moves, targets): &Row| {
        sources.holds(from) && moves.contains(&by) && (targets.holds(to) || matches!(targets, Unchanged) && from == to)
    };
    TABLE.iter().any(fits)
}

pub fn legal_moves(from: Phase) -> Vec<Move> {
    let mut moves = Vec::new();
    // A running turn can be dispatched afresh only after a ruling has excused it.
    let listed = |by: &&Move| **by != Dispatch || !AnyTurn.holds(from) || AnyIntent.holds(from);
    for by in TABLE.iter().filter(|row| row.0.holds(from)).flat_map(|row| row.1).filter(listed) {
        if !moves.contains(by) {
            moves.push(*by);
        }
    }
    moves
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use super::*;

    fn names(set: Phases) -> String {
        match set {
            These(phases) => phases.iter().map(|phase| format!("`{phase}`")).collect::<Vec<_>>().join(", "),
            AnyIntent => "a `…_DISPATCH_INTENT`".into(),
            AnyTurn => "a `…_DISPATCH_INTENT` or `…_RUNNING`".into(),
            AnyOpen => "any that is not terminal".into(),
            Unchanged => "the same".into(),
        }
    }

    fn page() -> Result<String, fmt::Error> {
        let mut page = String::from(
            "# The phases of a plan run\n\n<!-- Generated from src/protocol/plan/table.rs by `UPDATE_DOCS=1 cargo \
             test --lib`. -->\n\nA `…_DISPATCH_INTENT` phase means that the role is due or dispatched, and \
             `…_RUNNING` that its child is attested. The\ndiagram draws each such pair as one box, and leaves out the \
             moves that any turn or any phase has.\n\n```mermaid\nflowchart TD\n",
        );
        let node = |phase: &Phase| phase.to_string().replace("_DISPATCH_INTENT", "").replace("_RUNNING", "");
        let mut edges = Vec::new();
        for Row(sources, moves, targets) in TABLE {
            let targets = match targets {
                These(targets) => *targets,
                AnyIntent => &IMPLEMENT[..1],
                _ => continue,
            };
            let These(sources) = sources else { continue };
            for (from, to) in sources.iter().flat_map(|from| targets.iter().map(move |to| (from, to))) {
                edges.push(format!("    {} -->|{}| {}\n", node(from), moves[0], node(to)));
            }
        }
        for (at, edge) in edges.iter().enumerate() {
            page.push_str(if edges[..at].contains(edge) { "" } else { edge });
        }
        page.push_str("```\n\n| From | Move | To |\n|---|---|---|\n");
        for Row(sources, moves, targets) in TABLE {
            let moves: Vec<_> = moves.iter().map(|by| format!("`{by}`")).collect();
            writeln!(page, "| {} | {} | {} |", names(*sources), moves.join(", "), names(*targets))?;
        }
        Ok(page)
    }

    #[test]
    fn the_manual_has_the_table_of_the_code() -> Result<(), Box<dyn std::error::Error>> {
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/plan-phases.md");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(file, page()?)?;
        }
        assert_eq!(std::fs::read_to_string(file)?, page()?, "run `UPDATE_DOCS=1 cargo test --lib`");
        Ok(())
    }
}
