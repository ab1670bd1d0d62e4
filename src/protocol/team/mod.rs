//! Designer → Builder → Evaluator: one story, handed on as named files.

mod remainder;
mod report;
pub mod resolution;
pub mod resolve;
mod shape;

use serde::{Deserialize, Serialize};

use crate::{
    base::{
        Action, Artifact, Decision, DelegationId, Digest, Error, FindingId, Next, Result, Role, Token, Verdict, text,
    },
    kernel::{
        Assignment, Conventions, Delegation, Disposition, Effects, Fact, HandedIn, Input, Intent, ManifestLabels,
        ParsedReport, Permission, Protocol, Rejection, ReviewOf, RulingRequest, RulingResult, Slot, Turn, TurnRef,
    },
};
pub use remainder::Remainder;
#[cfg(test)]
pub use report::read as read_report;
pub use report::{evidence_and_limitations, rationale, read_turn};
pub use shape::{Profile, Shape, Topology, Trigger};

/// A team delivery: what it was given, and which roles must pass.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Team {
    #[serde(flatten)]
    pub shape: Shape,
    /// The roles that must pass, in order.
    pub stages: Vec<Role>,
    pub spec: Option<Artifact>,
    pub references: Vec<Reference>,
    pub resolution: Artifact,
    pub predecessor: Option<Predecessor>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remainder: Option<Remainder>,
}

/// A file or folder that roles are pointed to. It may be code, so the ledger never holds it.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Reference {
    /// Relative to the worktree where it lies inside it.
    pub path: String,
    pub sha256: Option<Digest>,
}

/// What a delivery takes over from the one that it continues.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Predecessor {
    pub delegation_id: DelegationId,
    pub contract: Option<Artifact>,
    pub evaluation: Option<Artifact>,
    pub has_commits: bool,
}

const ROLES: [Role; 4] = [Role::Designer, Role::Builder, Role::Peer, Role::Evaluator];

fn report_path(role: Role, seat: u8) -> String {
    let name = match role {
        Role::Designer => "design-contract.md",
        Role::Builder => "execute-evidence.md",
        Role::Peer => "peer-report.md",
        _ => "eval-report.md",
    };
    match seat {
        0 => format!("role-artifacts/{role}/{name}"),
        _ => format!("role-artifacts/{role}-{}/{name}", u32::from(seat) + 1),
    }
}

/// What a repair must mend, and what the evaluator after it must judge.
fn findings_for(delegation: &Delegation, role: Role) -> Vec<FindingId> {
    if !matches!(role, Role::Builder | Role::Evaluator) {
        return Vec::new();
    }
    let earlier =
        delegation.open_findings().filter(|finding| !finding.turn.is_some_and(|turn| delegation.is_sitting(turn)));
    earlier.map(|finding| finding.id).collect()
}

/// The reports of the evaluators who last judged the work at once, rejections first.
fn last_evaluations(delegation: &Delegation) -> Vec<&Artifact> {
    let last = delegation.turns.iter().rfind(|turn| turn.id.role == Role::Evaluator && turn.publication().is_some());
    let mut reports =
        Vec::from_iter(last.iter().flat_map(|last| delegation.panel_of(last)).filter_map(Turn::publication));
    reports.sort_by_key(|report| report.verdict.is_some_and(Verdict::approves));
    reports.into_iter().map(|publication| &publication.report).collect()
}

fn skip_peer(reason: &str) -> Fact {
    Fact::RoleSkipped { role: Role::Peer, reason: reason.into() }
}

impl Team {
    /// The stages, and the builder that a repair adds to a review.
    pub fn roles(&self, delegation: &Delegation) -> Vec<Role> {
        let has_builder = delegation.resolved_role(Role::Builder).is_some();
        ROLES.into_iter().filter(|role| self.stages.contains(role) || *role == Role::Builder && has_builder).collect()
    }

    pub fn contract<'a>(&'a self, delegation: &'a Delegation) -> Option<&'a Artifact> {
        let own = delegation.current_report(Role::Designer).map(|design| &design.report);
        own.or_else(|| self.predecessor.as_ref()?.contract.as_ref())
    }

    /// The latest evaluation, whether or not it still counts. Of several at once, one that rejects.
    pub fn last_evaluation<'a>(&'a self, delegation: &'a Delegation) -> Option<&'a Artifact> {
        last_evaluations(delegation).first().copied().or_else(|| self.predecessor.as_ref()?.evaluation.as_ref())
    }

    fn due_role(&self, delegation: &Delegation) -> Option<Role> {
        let is_done = |role: Role| delegation.current_report(role).is_some() || delegation.why_skipped(role).is_some();
        self.roles(delegation).into_iter().find(|role| !is_done(*role))
    }

    /// What the earlier roles have handed on to `role`.
    fn inputs(&self, delegation: &Delegation, role: Role) -> Vec<Input> {
        let report = |label: &str, of: Role| {
            let artifact = delegation.current_report(of).filter(|_| of < role)?.report.clone();
            Some(Input { label: label.into(), artifact, frame_path: report_path(of, 0) })
        };
        let inherited_contract = self.predecessor.as_ref().and_then(|from| from.contract.as_ref());
        let evaluation = match role {
            Role::Builder => self.last_evaluation(delegation),
            _ => self.remainder.as_ref().and(self.predecessor.as_ref()).and_then(|from| from.evaluation.as_ref()),
        };
        let inputs = [
            self.spec.as_ref().map(|spec| Input::stored("spec", spec)),
            report("design contract", Role::Designer)
                .or(inherited_contract.map(|it| Input::stored("design contract", it))),
            report("builder's evidence", Role::Builder),
            report("peer's report", Role::Peer),
            evaluation.map(|report| Input::stored("evaluator's report on the earlier work", report)),
        ];
        let others = last_evaluations(delegation).into_iter().skip(1).filter(|_| role == Role::Builder);
        let others = others.map(|report| Input::stored("other evaluator's report on that work", report));
        inputs.into_iter().flatten().chain(others).collect()
    }

    /// The builder and all after it go again.
    fn repair(&self, delegation: &Delegation) -> RulingResult {
        let redone =
            delegation.turns.iter().filter(|turn| turn.id.role >= Role::Builder && turn.current_report().is_some());
        let effects = Effects { closes: redone.map(|turn| turn.id.number).collect(), ..Effects::default() };
        let mut facts = Vec::new();
        if delegation.resolved_role(Role::Builder).is_none() {
            facts.push(Fact::RoleResolved(resolution::unclaimed_role(&delegation.id, Role::Builder)));
        }
        if self.stages.contains(&Role::Peer) {
            facts.push(skip_peer("a repair has no peer"));
        }
        RulingResult { effects, facts }
    }
}

#[typetag::serde(name = "team")]
impl Protocol for Team {
    fn describe(&self, branch: &str) -> String {
        format!("prepared on {branch} for {}", text::list(&self.stages))
    }

    fn conventions(&self) -> Conventions {
        let manifest = ManifestLabels {
            trigger: Some(self.shape.trigger.to_string()),
            topology: Some(self.shape.topology.to_string()),
            quality_profile: Some(self.shape.quality_profile.to_string()),
        };
        Conventions { continued_by: Some("prepare"), manifest, ..Conventions::default() }
    }

    fn due(&self, delegation: &Delegation) -> Vec<Slot> {
        Vec::from_iter(self.due_role(delegation).map(Slot::from))
    }

    fn admit_undispatched(&self, delegation: &Delegation, role: Role) -> Result<Vec<Fact>> {
        let refuse = |detail: String| Err(Error::new(Token::StageOutOfOrder, detail).with("role", role));
        let due = self.due_role(delegation);
        let peer = delegation.latest_turn(Role::Peer).filter(|turn| turn.publication().is_none());
        let peer_block = peer.and_then(|turn| delegation.block_on(turn));
        match (role, due) {
            _ if due == Some(role) => Ok(Vec::new()),
            _ if !self.roles(delegation).contains(&role) => refuse(format!("this delegation has no {role}")),
            _ if delegation.current_report(role).is_some() => refuse(format!("the {role} has already passed")),
            (Role::Evaluator, Some(Role::Peer)) => match peer_block {
                Some(block) => Ok(vec![skip_peer(&format!("passed over while blocked ({})", block.cause.reason))]),
                None if peer.is_some_and(|turn| turn.is_open() && turn.identity.is_some()) => {
                    refuse("the peer is still at work; validate it first, or `rule skip-peer`".into())
                }
                None => Ok(vec![skip_peer("it had not started when the evaluator was validated")]),
            },
            (Role::Peer, None) => Ok(Vec::new()),
            (_, Some(due)) => refuse(format!("the {due} is due, not the {role}")),
            (_, None) => refuse("every stage has passed".into()),
        }
    }

    fn assignment(&self, delegation: &Delegation, slot: &Slot) -> Assignment {
        let role = slot.role;
        let permission = match role {
            Role::Designer => Permission::Read,
            Role::Builder => Permission::Write(delegation.policy.scope.clone()),
            _ => Permission::Review(ReviewOf::Branch { shown: None }),
        };
        let inherits_commits = self.predecessor.as_ref().is_some_and(|from| from.has_commits);
        let host_id = delegation.resolved_role(role).and_then(|resolved| resolved.host_id.clone());
        let model_id = delegation.resolved_role(role).and_then(|resolved| resolved.model_id.clone());
        let assignment = Assignment {
            inputs: self.inputs(delegation, role),
            intent: Intent { host_id, model_id, findings: findings_for(delegation, role), ..Intent::default() },
            only_advises: role == Role::Peer,
            must_commit: !inherits_commits,
            inherits_commits,
            late: role == Role::Peer && delegation.current_report(Role::Evaluator).is_some(),
            ..Assignment::new(slot.clone(), permission)
        };
        match &self.remainder {
            Some(remainder) => remainder.narrow(delegation, assignment),
            None => assignment,
        }
    }

    fn follow_up(&self, delegation: &Delegation, fact: &Fact) -> Option<Fact> {
        self.remainder.as_ref().and_then(|_| Remainder::ending(delegation, fact))
    }

    fn when_ended(&self, delegation: &Delegation) -> Option<Next> {
        self.remainder.as_ref().and_then(|_| Remainder::after_a_rejection(delegation))
    }

    fn version(&self) -> u32 {
        if self.remainder.is_some() { 2 } else { 1 }
    }

    fn report_path(&self, turn: TurnRef) -> String {
        report_path(turn.role, turn.seat)
    }

    fn stored_files(&self) -> Vec<&Artifact> {
        let inherited = self.predecessor.iter().flat_map(|from| from.contract.iter().chain(&from.evaluation));
        let earlier = self.remainder.iter().flat_map(|it| &it.builds_on).map(|(_, change)| &change.fingerprint);
        self.spec.iter().chain([&self.resolution]).chain(inherited).chain(earlier).collect()
    }

    fn frame_files(&self) -> Vec<&Artifact> {
        self.stored_files()
    }

    fn read_report(
        &self,
        delegation: &Delegation,
        turn: &Turn,
        handed_in: &HandedIn<'_>,
    ) -> Result<ParsedReport, Rejection> {
        Ok(read_turn(delegation, turn, turn.id.role, handed_in)?)
    }

    fn rule(&self, delegation: &Delegation, request: &RulingRequest) -> Result<RulingResult> {
        let refuse = |detail: &str| Err(Error::new(Token::NothingToRule, detail));
        let awaits_peer = self.stages.contains(&Role::Peer)
            && delegation.current_report(Role::Peer).is_none()
            && delegation.why_skipped(Role::Peer).is_none();
        match request.decision {
            Decision::Repair if delegation.final_verdict().is_some() => Ok(self.repair(delegation)),
            Decision::Repair => refuse("no evaluator's report stands, so there is nothing to repair from"),
            Decision::SkipPeer if awaits_peer => Ok(skip_peer(&request.reason).into()),
            Decision::SkipPeer => refuse("no peer is still to come"),
            _ => refuse("a team delivery has no such ruling"),
        }
    }

    fn may_hand_off(&self, delegation: &Delegation) -> Result<()> {
        if let Some(role) = self.due_role(delegation) {
            return Err(Error::new(Token::StageOutOfOrder, format!("the {role} has not passed yet")).with("role", role));
        }
        match delegation.final_verdict() {
            None | Some(Verdict::Merge) => Ok(()),
            Some(verdict) => {
                let detail = format!("the evaluator recommends {verdict}, not merge");
                Err(Error::new(Token::EvaluationRepairRequired, detail).with("role", Role::Evaluator))
            }
        }
    }

    fn when_idle(&self, delegation: &Delegation) -> Next {
        let conclude =
            |disposition: Disposition| delegation.command(Action::Conclude).flag("--delivery-disposition", disposition);
        match delegation.final_verdict() {
            None => conclude(Disposition::OwnerContinue)
                .if_owner_agrees("The builder has passed, and nobody has evaluated its work. Hand it off as it is?"),
            Some(Verdict::Merge) => conclude(Disposition::OwnerContinue)
                .if_owner_agrees("The evaluator recommends merge. Hand the change off?"),
            Some(Verdict::Repair) => delegation.ruling(
                Decision::Repair,
                "the evaluator recommends repair",
                "The evaluator recommends repair (`show evaluator` prints why). Give its report to a fresh builder? \
                 If not, conclude with owner_hold or owner_redelegate."
                    .into(),
            ),
            Some(verdict) => conclude(Disposition::OwnerHold).if_owner_agrees(format!(
                "The evaluator recommends {verdict} (`show evaluator` prints why). Stop here? If not, `rule repair` \
                 gives its report to a fresh builder."
            )),
        }
    }
}
