//! Where a delegation stands, in Roll's keys and more.

mod evaluation;
mod roles;

use std::{
    fmt::{self, Display, Formatter},
    path::Path,
};

use serde::Serialize;

use super::{crew::MemberRow, progress::Progress};
use crate::{
    base::{DelegationId, Oid, Role, StoryId, Timestamp, Token, ViolationId, text},
    kernel::{Delegation, Disposition, Finding, NotableFiles, Status, ViolationStatus},
    protocol::{
        plan::Position,
        team::{Shape, Topology},
    },
    review::{self, Assessment, CheckResult, CheckStatus},
};

pub use evaluation::{Evaluation, caveats};
pub use roles::RoleSummary;

/// No host tells us what a child cost, and a guess would be worse than nothing.
const COST: &str = "? (host_unobservable)";
pub const TERMINAL_BINDING: &str = "handoff_only";

/// What `status` shows of one delegation.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub kind: &'static str,
    pub status: Status,
    pub revision: u64,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    #[serde(flatten)]
    shape: Option<Shape>,
    #[serde(skip_serializing_if = "Option::is_none")]
    visible_mode: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    worktree: Option<String>,
    branch: String,
    base: String,
    merge_base: Oid,
    head: Oid,
    #[serde(skip_serializing_if = "Option::is_none")]
    predecessor: Option<DelegationId>,
    #[serde(flatten)]
    position: Option<Position>,
    #[serde(flatten)]
    progress: Option<Progress>,
    roles: Vec<RoleSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    members: Option<Vec<MemberRow>>,
    evaluation: Evaluation,
    /// Whether an approval that counts covers each commit of the branch. A list of delegations leaves it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    reviewed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    checks_passed: Option<bool>,
    #[serde(skip)]
    caveats: Vec<String>,
    #[serde(flatten)]
    pub notable: NotableFiles,
    checks: Vec<Check>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    findings: Vec<Finding>,
    violations: Vec<ViolationSummary>,
    total_cost: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    block_reason: Option<Token>,
    #[serde(skip_serializing_if = "Option::is_none")]
    block_detail: Option<String>,
    /// Why it has ended early, or waits for an answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    terminal_binding: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delivery_disposition: Option<Disposition>,
}

/// A required check, and whether it has passed.
#[derive(Serialize)]
struct Check {
    command: String,
    status: CheckStatus,
    /// Its latest run is known only from a receipt.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    receipt: bool,
}

/// A violation, and whether it has a ruling.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ViolationSummary {
    violation_id: ViolationId,
    role: Role,
    status: ViolationStatus,
    inferred: bool,
}

/// A frame that the ledger knows nothing of. It is never adopted or overwritten.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StrayFrame {
    pub delegation_id: String,
    frame_dir: String,
    status: &'static str,
}

impl StrayFrame {
    pub fn new(frame_dir: String, delegation_id: String) -> Self {
        Self { delegation_id, frame_dir, status: "unknown: uncommitted_delegation_frame" }
    }
}

impl Display for StrayFrame {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}  {}; `recover` sets it aside", text::one_line(&self.frame_dir, 400), self.status)
    }
}

impl Summary {
    pub fn of(delegation: &Delegation, branch: Option<&Assessment>, worktree: Option<&Path>, now: Timestamp) -> Self {
        let (team, evaluation) = (delegation.team(), Evaluation::of(delegation));
        let tree = branch.map_or(delegation.main.baseline.tree, |branch| branch.final_tree);
        let check = |command: &String| {
            let CheckResult { status, run } = review::check_status(command, tree, &delegation.witnesses);
            Check { command: command.clone(), status, receipt: run.is_some_and(|run| run.receipt.is_some()) }
        };
        let violations = delegation.violations.iter().map(|violation| ViolationSummary {
            violation_id: violation.details.id.clone(),
            role: violation.turn.role,
            status: violation.status,
            inferred: violation.details.inferred,
        });
        let disposition = delegation.ending.as_ref().and_then(|ending| ending.disposition);
        Self {
            delegation_id: delegation.id.clone(),
            story_id: delegation.story.clone(),
            kind: delegation.kind(),
            status: delegation.status(),
            revision: delegation.revision,
            started_at: delegation.started_at,
            updated_at: delegation.updated_at,
            shape: team.map(|team| team.shape),
            visible_mode: team
                .map(|team| if team.shape.topology == Topology::Solo { "solo-skill" } else { "delta-team" }),
            worktree: worktree.map(|path| path.display().to_string()),
            branch: delegation.main.baseline.branch_name().into(),
            base: delegation.binding.base.to_string(),
            merge_base: delegation.binding.merge_base,
            head: delegation.main.baseline.head,
            predecessor: delegation.predecessor().cloned(),
            position: delegation.position(),
            progress: delegation.plan().map(|run| Progress::of(run, delegation)),
            roles: RoleSummary::all(delegation, now),
            members: delegation
                .crew()
                .map(|crew| crew.members.iter().map(|member| MemberRow::of(delegation, member, false, now)).collect()),
            reviewed: branch.map(Assessment::is_reviewed),
            checks_passed: branch.map(|branch| branch.checks_passed),
            caveats: match (evaluation.recommendation, branch) {
                (Some(verdict), Some(branch)) => caveats(verdict, branch),
                _ => Vec::new(),
            },
            evaluation,
            notable: delegation.notable.clone(),
            checks: delegation.policy.checks.iter().map(check).collect(),
            violations: violations.collect(),
            findings: delegation.findings.clone(),
            total_cost: COST,
            block_reason: delegation.block().map(|block| block.cause.reason),
            block_detail: delegation.block().map(|block| block.cause.detail.clone()),
            stop_reason: delegation.why_stopped(),
            terminal_binding: disposition.map(|_| TERMINAL_BINDING),
            delivery_disposition: disposition,
        }
    }

    pub fn headline(&self) -> String {
        let why = match (self.delivery_disposition, self.block_reason) {
            (Some(disposition), _) if self.status == Status::Blocked => format!(" ({disposition})"),
            (_, Some(reason)) => format!(" ({reason})"),
            _ => String::new(),
        };
        format!("{}  {}{why}", self.story_id, self.status)
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.headline())?;
        let digest = self.progress.as_ref().map(Progress::digest).unwrap_or_default();
        if !digest.is_empty() {
            writeln!(f, "{}\n", digest.join("\n"))?;
        }
        let width = if self.position.is_some() { 17 } else { 11 };
        let mut row = |name: &dyn Display, words: String| writeln!(f, "  {:<width$} {words}", name.to_string());
        let profile = self.shape.map(|shape| format!(", {}", shape.quality_profile)).unwrap_or_default();
        row(&"delegation", format!("{} ({}{profile}), revision {}", self.delegation_id, self.kind, self.revision))?;
        if let Some(id) = &self.predecessor {
            row(&"continues", id.to_string())?;
        }
        if let Some(path) = &self.worktree {
            row(&"worktree", path.clone())?;
        }
        let (head, merge_base) = (self.head.short(), self.merge_base.short());
        row(&"branch", format!("{} at {head}; base {}, merge base {merge_base}", self.branch, self.base))?;
        if let Some(position) = &self.position {
            row(&"phase", position.to_string())?;
        }
        if let Some(why) = &self.stop_reason {
            row(&"stopped", why.clone())?;
        }
        let is_plan = self.position.is_some();
        for role in self.roles.iter().filter(|role| !is_plan || role.ticket.is_some()) {
            row(&role.role, format!("{:<19} {}", role.status.to_string(), role.remarks(is_plan)))?;
        }
        for member in self.members.iter().flatten() {
            row(&"member", member.to_string())?;
        }
        for Check { command, status, receipt } in &self.checks {
            let status = format!("{status}{}", if *receipt { " by receipt" } else { "" });
            row(&"check", format!("{status:<19} {command}"))?;
        }
        for (title, paths) in self.notable.lists() {
            row(&"look at", format!("{title}: {}", text::list(paths)))?;
        }
        for ViolationSummary { violation_id, role, status, inferred } in &self.violations {
            let inferred = if *inferred { " (inferred)" } else { "" };
            row(&"violation", format!("{:<19} {violation_id}, by the {role}{inferred}", status.to_string()))?;
        }
        row(&"evaluation", self.evaluation.to_string())?;
        for caveat in &self.caveats {
            row(&"", caveat.clone())?;
        }
        row(&"cost", self.total_cost.into())?;
        if let Some(progress) = &self.progress {
            write!(f, "\n{progress}")?;
        }
        if let Some(detail) = &self.block_detail {
            writeln!(f, "\n{detail}")?;
        }
        Ok(())
    }
}
