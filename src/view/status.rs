//! Where a delegation stands, in Roll's keys and more.

use std::{
    fmt::{self, Display, Formatter},
    path::Path,
    time::Duration,
};

use serde::Serialize;

use super::{crew::MemberRow, progress::Progress, words::capitalised};
use crate::{
    base::{
        DelegationId, Name, Oid, Role, StoryId, Ticket, Tier, Timestamp, Token, Verdict, ViolationId,
        text::{self, or_unknown},
    },
    kernel::{Coverage, Delegation, Disposition, Phase, Status, ViolationStatus},
    protocol::{
        plan::Position,
        team::{Shape, Topology},
    },
    review::{self, Assessment, CheckResult, CheckStatus, LatestVerdict},
};

/// No host tells us what a child cost, and a guess would be worse than nothing.
const COST: &str = "? (host_unobservable)";
pub const TERMINAL_BINDING: &str = "handoff_only";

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
    checks: Vec<Check>,
    violations: Vec<ViolationSummary>,
    total_cost: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    block_reason: Option<Token>,
    #[serde(skip_serializing_if = "Option::is_none")]
    block_detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    terminal_binding: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delivery_disposition: Option<Disposition>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RoleSummary {
    pub role: Role,
    pub status: RoleStatus,
    host_id: String,
    model_id: String,
    session_id: String,
    role_instance_id: String,
    identity_provenance: &'static str,
    cost: &'static str,
    pub attempts: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    tier: Option<Tier>,
    #[serde(skip_serializing_if = "Option::is_none")]
    running_seconds: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket: Option<Ticket>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    late: bool,
}

#[derive(Clone, Copy, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RoleStatus {
    Resolved,
    Dispatched,
    Started,
    ArtifactPublished,
    Blocked,
    Skipped,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluation {
    label: String,
    recommendation: Option<Verdict>,
    commit: Option<Oid>,
    coverage: Option<Coverage>,
    /// The evaluator saw files that HEAD does not hold.
    dirty: bool,
}

#[derive(Serialize)]
struct Check {
    command: String,
    status: CheckStatus,
    /// Its latest run is known only from a receipt.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    receipt: bool,
}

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

impl Evaluation {
    pub fn of(delegation: &Delegation) -> Self {
        let Some(LatestVerdict { verdict, commit, coverage, is_dirty: dirty, .. }) = LatestVerdict::of(delegation)
        else {
            return Self {
                label: "not evaluated".into(),
                recommendation: None,
                commit: None,
                coverage: None,
                dirty: false,
            };
        };
        let mut label = format!("the verdict on {} is {verdict}", commit.short());
        if let Some(weaker @ (Coverage::SameTree | Coverage::SameChange)) = coverage {
            label += &format!(", now {weaker}");
        }
        if dirty {
            label += ", with uncommitted files (dirty)";
        }
        Self { label, recommendation: Some(verdict), commit: Some(commit), coverage, dirty }
    }
}

impl Display for Evaluation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

/// What a reader must know before relying on an approving `verdict`.
pub fn caveats(verdict: Verdict, branch: &Assessment) -> Vec<String> {
    let mut caveats = Vec::new();
    if !verdict.approves() {
        return caveats;
    }
    let uncovered = branch.uncovered().count();
    if uncovered > 0 {
        caveats.push(format!("It does not cover {}.", text::count(uncovered, "commit")));
    }
    caveats
        .extend(branch.uncovered().find_map(|commit| commit.doubt.as_ref()).map(|why| capitalised(&format!("{why}."))));
    caveats.extend(branch.overruled().iter().map(|rejection| format!("It overrules {rejection}.")));
    caveats
}

pub fn roles(delegation: &Delegation, now: Timestamp) -> Vec<RoleSummary> {
    let summarize = |role: Role| {
        let (seat, latest) = (delegation.resolved_role(role), delegation.latest_turn(role));
        let block = latest.and_then(|turn| delegation.block_on(turn));
        let (status, reason) = match (latest.map(|turn| (turn, &turn.phase)), block, delegation.why_skipped(role)) {
            (_, Some(block), _) => (RoleStatus::Blocked, Some(block.cause.reason.to_string())),
            (Some((turn, _)), ..) if turn.current_report().is_some() => (RoleStatus::ArtifactPublished, None),
            (_, _, Some(why)) => (RoleStatus::Skipped, Some(why.into())),
            (Some((turn, _)), ..) if turn.is_open() && turn.identity.is_some() => (RoleStatus::Started, None),
            (Some((turn, _)), ..) if turn.is_open() => (RoleStatus::Dispatched, None),
            (Some((_, Phase::Published { .. })), ..) => {
                (RoleStatus::Resolved, Some("its last report no longer counts".into()))
            }
            _ => (RoleStatus::Resolved, None),
        };
        let identity =
            latest.filter(|_| !matches!(status, RoleStatus::Resolved)).and_then(|turn| turn.identity.as_ref());
        let known = |attested: Option<&Option<Name>>, resolved: Option<&Option<Name>>| {
            or_unknown(attested.or(resolved).and_then(Option::as_ref))
        };
        RoleSummary {
            role,
            status,
            host_id: known(
                identity.map(|it| &it.host_id),
                seat.map(|it| &it.host_id).or(latest.map(|turn| &turn.intent.host_id)),
            ),
            model_id: known(
                identity.map(|it| &it.model_id),
                seat.map(|it| &it.model_id).or(latest.map(|turn| &turn.intent.model_id)),
            ),
            session_id: or_unknown(identity.map(|it| &it.session_id)),
            role_instance_id: seat.map_or(delegation.id.instance(role), |it| it.role_instance_id.clone()).to_string(),
            identity_provenance: "host-attested",
            cost: COST,
            attempts: latest.map_or(0, |turn| turn.attempt),
            tier: latest.and_then(|turn| turn.intent.tier),
            running_seconds: latest.filter(|turn| turn.is_open()).map(|turn| now.since(turn.opened_at).as_secs()),
            ticket: latest.filter(|turn| turn.is_open()).map(|turn| delegation.ticket(turn.id)),
            late: delegation.current_report(role).is_some_and(|publication| publication.late),
            reason,
        }
    };
    let mut roles: Vec<Role> = delegation
        .resolved_roles
        .iter()
        .map(|seat| seat.role)
        .chain(delegation.skipped.iter().map(|(role, _)| *role))
        .collect();
    roles.extend(delegation.turns.iter().map(|turn| turn.id.role).filter(|role| *role != Role::Member));
    roles.sort();
    roles.dedup();
    roles.into_iter().map(summarize).collect()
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
            predecessor: team
                .and_then(|team| Some(team.predecessor.as_ref()?.delegation_id.clone()))
                .or_else(|| delegation.plan()?.predecessor.clone()),
            position: delegation.position(),
            progress: delegation.plan().map(Progress::of),
            roles: roles(delegation, now),
            members: delegation
                .crew()
                .map(|crew| crew.members.iter().map(|member| MemberRow::of(delegation, member, false, now)).collect()),
            reviewed: branch.map(Assessment::is_reviewed),
            checks_passed: branch.map(|branch| branch.checks_passed),
            caveats: evaluation
                .recommendation
                .zip(branch)
                .map(|(verdict, branch)| caveats(verdict, branch))
                .unwrap_or_default(),
            evaluation,
            checks: delegation.policy.checks.iter().map(check).collect(),
            violations: violations.collect(),
            total_cost: COST,
            block_reason: delegation.block().map(|block| block.cause.reason),
            block_detail: delegation.block().map(|block| block.cause.detail.clone()),
            terminal_binding: disposition.map(|_| TERMINAL_BINDING),
            delivery_disposition: disposition,
        }
    }

    pub fn headline(&self) -> String {
        let why = self.delivery_disposition.filter(|_| self.status == Status::Blocked).map(|it| it.to_string());
        let why = why
            .or(self.block_reason.map(|reason| reason.to_string()))
            .map(|why| format!(" ({why})"))
            .unwrap_or_default();
        format!("{}  {}{why}", self.story_id, self.status)
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.headline())?;
        let width = if self.position.is_some() { 17 } else { 11 };
        let mut row = |name: &dyn Display, words: String| writeln!(f, "  {:<width$} {words}", name.to_string());
        let profile = self.shape.map(|shape| format!(", {}", shape.quality_profile)).unwrap_or_default();
        row(&"delegation", format!("{} ({}{profile}), revision {}", self.delegation_id, self.kind, self.revision))?;
        self.predecessor.iter().try_for_each(|id| row(&"continues", id.to_string()))?;
        self.worktree.iter().try_for_each(|path| row(&"worktree", path.clone()))?;
        row(
            &"branch",
            format!(
                "{} at {}; base {}, merge base {}",
                self.branch,
                self.head.short(),
                self.base,
                self.merge_base.short()
            ),
        )?;
        self.position.iter().try_for_each(|position| row(&"phase", position.to_string()))?;
        for role in self.roles.iter().filter(|role| self.position.is_none() || role.ticket.is_some()) {
            let remarks = [
                role.late.then(|| "late".into()),
                role.reason.as_ref().map(|reason| text::one_line(reason, 200)),
                (role.attempts > 1 && self.position.is_none()).then(|| format!("attempt {}", role.attempts)),
                role.running_seconds.map(|seconds| format!("for {}", text::age(Duration::from_secs(seconds)))),
                role.tier.map(|tier| format!("tier {tier}")),
                role.ticket.as_ref().map(|ticket| format!("ticket {ticket}")),
                Some(match role.session_id.as_str() {
                    "?" => format!("model {}", role.model_id),
                    session => format!("host-attested model {}, session {session}", role.model_id),
                }),
            ];
            row(
                &role.role,
                format!(
                    "{:<19} {}",
                    role.status.to_string(),
                    remarks.into_iter().flatten().collect::<Vec<_>>().join("; ")
                ),
            )?;
        }
        self.members.iter().flatten().try_for_each(|member| row(&"member", member.to_string()))?;
        for Check { command, status, receipt } in &self.checks {
            row(
                &"check",
                format!("{:<19} {command}", format!("{status}{}", if *receipt { " by receipt" } else { "" })),
            )?;
        }
        for ViolationSummary { violation_id, role, status, inferred } in &self.violations {
            row(
                &"violation",
                format!(
                    "{:<19} {violation_id}, by the {role}{}",
                    status.to_string(),
                    if *inferred { " (inferred)" } else { "" }
                ),
            )?;
        }
        row(&"evaluation", self.evaluation.to_string())?;
        for caveat in &self.caveats {
            row(&"", caveat.clone())?;
        }
        row(&"cost", self.total_cost.into())?;
        self.progress.iter().try_for_each(|progress| write!(f, "\n{progress}"))?;
        self.block_detail.iter().try_for_each(|detail| writeln!(f, "\n{detail}"))
    }
}
