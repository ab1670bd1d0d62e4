//! Designer → Builder → Evaluator: one story, handed on as named files.

mod report;
pub mod resolution;
pub mod resolve;

pub use report::read as read_report;
use serde::{Deserialize, Serialize};

use super::{
    Access, Artifact, Assignment, Decision, Delegation, DelegationId, Effects, Fact, Input, Intent, Petition, Protocol,
    Reading, Reviewing, Role, TurnRef, Verdict,
};
use crate::{
    base::{Action, Digest, Error, Next, Result, Token},
    formats::Fault,
};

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
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Shape {
    pub trigger: Trigger,
    pub topology: Topology,
    pub quality_profile: Profile,
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Trigger {
    HostGuided,
    LoopAutonomous,
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Topology {
    Solo,
    DeltaTeam,
    FullDeltaTeam,
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Profile {
    /// The builder alone; ends labelled as not evaluated
    Standard,
    /// Builder, then evaluator
    Verified,
    /// Designer, builder, then evaluator
    Designed,
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[clap(rename_all = "snake_case")]
#[expect(clippy::enum_variant_names, reason = "these are the tokens that users type")]
pub enum Disposition {
    /// Hand the change off to the owner
    OwnerContinue,
    /// Stop here, and keep the work
    OwnerHold,
    /// Stop here, so that another delegation can take over
    OwnerRedelegate,
}

/// A file or folder that roles are pointed to. It may be code, so the ledger never holds it.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Reference {
    /// Relative to the worktree where it lies inside it.
    pub path: String,
    pub sha256: Option<Digest>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Predecessor {
    pub delegation_id: DelegationId,
    pub contract: Option<Artifact>,
    pub evaluation: Option<Artifact>,
    pub has_commits: bool,
}

impl Shape {
    pub fn check(self) -> Result<Self> {
        let unsupported =
            |detail: &str| Error::new(Token::UnsupportedTopology, detail).hint("Use --topology delta-team.");
        match self {
            Self { trigger: Trigger::LoopAutonomous, .. } => Err(Error::new(
                Token::HostSupervisorRequired,
                "a loop with no supervisor has nobody to start the roles or to attest them",
            )
            .hint("Use --trigger host-guided, from an agent host.")),
            Self { topology: Topology::FullDeltaTeam, .. } => Err(unsupported(
                "full-delta-team has the tool launch agents, and this tool never starts an agent: the host does",
            )),
            Self { topology: Topology::Solo, quality_profile, .. } if quality_profile != Profile::Standard => {
                Err(unsupported("--topology solo is one agent, so it goes with --profile standard only"))
            }
            _ => Ok(self),
        }
    }
}

impl Profile {
    pub fn stages(self, peer: bool) -> Vec<Role> {
        let takes_part = |role: &Role| match role {
            Role::Designer => self == Self::Designed,
            Role::Builder => true,
            Role::Peer => peer && self != Self::Standard,
            _ => self != Self::Standard,
        };
        ROLES.into_iter().filter(takes_part).collect()
    }
}

const ROLES: [Role; 4] = [Role::Designer, Role::Builder, Role::Peer, Role::Evaluator];

fn report_path(role: Role) -> String {
    let name = match role {
        Role::Designer => "design-contract.md",
        Role::Builder => "execute-evidence.md",
        Role::Peer => "peer-report.md",
        _ => "eval-report.md",
    };
    format!("role-artifacts/{role}/{name}")
}

impl Team {
    /// The stages, and the builder that a repair adds to a review.
    pub fn roles(&self, delegation: &Delegation) -> Vec<Role> {
        ROLES
            .into_iter()
            .filter(|role| self.stages.contains(role) || delegation.seat(*role).is_some() && *role == Role::Builder)
            .collect()
    }

    pub fn verdict(&self, delegation: &Delegation) -> Option<Verdict> {
        delegation.standing(Role::Evaluator)?.verdict
    }

    /// Whether the reports allow a hand-off.
    pub fn may_hand_off(&self, delegation: &Delegation) -> Result<()> {
        if let Some(role) = self.due(delegation) {
            return Err(Error::new(Token::StageOutOfOrder, format!("the {role} has not passed yet")).with("role", role));
        }
        match self.verdict(delegation) {
            None | Some(Verdict::Merge) => Ok(()),
            Some(verdict) => Err(Error::new(
                Token::EvaluationRepairRequired,
                format!("the evaluator recommends {verdict}, not merge"),
            )
            .with("role", Role::Evaluator)),
        }
    }

    pub fn contract<'a>(&'a self, delegation: &'a Delegation) -> Option<&'a Artifact> {
        let own = delegation.standing(Role::Designer).map(|design| &design.report);
        own.or_else(|| self.predecessor.as_ref()?.contract.as_ref())
    }

    /// The latest evaluation, whether or not it still counts.
    pub fn last_evaluation<'a>(&'a self, delegation: &'a Delegation) -> Option<&'a Artifact> {
        let evaluations = delegation.turns.iter().filter(|turn| turn.id.role == Role::Evaluator);
        let own = evaluations.filter_map(|turn| turn.publication()).next_back().map(|publication| &publication.report);
        own.or_else(|| self.predecessor.as_ref()?.evaluation.as_ref())
    }

    fn skip_peer(&self, reason: &str) -> Fact {
        Fact::RoleSkipped { role: Role::Peer, reason: reason.into() }
    }
}

impl Protocol for Team {
    fn due(&self, delegation: &Delegation) -> Option<Role> {
        self.roles(delegation)
            .into_iter()
            .find(|role| delegation.standing(*role).is_none() && delegation.why_skipped(*role).is_none())
    }

    fn admit(&self, delegation: &Delegation, role: Role) -> Result<Vec<Fact>> {
        let refuse = |detail: String| Err(Error::new(Token::StageOutOfOrder, detail).with("role", role));
        let due = self.due(delegation);
        let peer = delegation.latest_turn(Role::Peer).filter(|turn| turn.publication().is_none());
        let peer_block =
            peer.and_then(|turn| delegation.blocks.iter().find(|block| block.cause.concerns(turn.id.number)));
        match (role, due) {
            _ if due == Some(role) => Ok(Vec::new()),
            _ if !self.roles(delegation).contains(&role) => refuse(format!("this delegation has no {role}")),
            _ if delegation.standing(role).is_some() => refuse(format!("the {role} has already passed")),
            (Role::Evaluator, Some(Role::Peer)) => match peer_block {
                Some(block) => Ok(vec![self.skip_peer(&format!("passed over while blocked ({})", block.cause.reason))]),
                None if peer.is_some_and(|turn| turn.is_open() && turn.identity.is_some()) => {
                    refuse("the peer is still at work; validate it first, or `rule skip-peer`".into())
                }
                None => Ok(vec![self.skip_peer("it had not started when the evaluator was validated")]),
            },
            (Role::Peer, None) => Ok(Vec::new()),
            (_, Some(due)) => refuse(format!("the {due} is due, not the {role}")),
            (_, None) => refuse("every stage has passed".into()),
        }
    }

    fn assignment(&self, delegation: &Delegation, role: Role) -> Assignment {
        let stored = Input::stored;
        let report = |label: &str, of: Role| {
            let artifact = delegation.standing(of).filter(|_| of < role)?.report.clone();
            Some(Input { label: label.into(), artifact, frame_path: report_path(of) })
        };
        let inherited = self.predecessor.as_ref();
        let inputs = [
            self.spec.as_ref().map(|spec| stored("spec", spec)),
            report("design contract", Role::Designer)
                .or(inherited.and_then(|from| Some(stored("design contract", from.contract.as_ref()?)))),
            report("builder's evidence", Role::Builder),
            report("peer's report", Role::Peer),
            self.last_evaluation(delegation)
                .filter(|_| role == Role::Builder)
                .map(|report| stored("evaluator's report on the earlier work", report)),
        ];
        let inherits_commits = inherited.is_some_and(|from| from.has_commits);
        let (host_id, model_id) =
            delegation.seat(role).map(|seat| (seat.host_id.clone(), seat.model_id.clone())).unwrap_or_default();
        Assignment {
            access: if role == Role::Builder { Access::Write } else { Access::ReadOnly },
            reviews: (role > Role::Builder).then_some(Reviewing { shown: None, is_whole: true }),
            late: role == Role::Peer && delegation.standing(Role::Evaluator).is_some(),
            needs_commit: !inherits_commits,
            inherits_commits,
            needs_context: false,
            inputs: inputs.into_iter().flatten().collect(),
            intent: Intent { host_id, model_id, ..Intent::default() },
        }
    }

    fn report_path(&self, turn: TurnRef) -> String {
        report_path(turn.role)
    }

    fn given(&self) -> Vec<&Artifact> {
        let inherited = self.predecessor.iter().flat_map(|from| from.contract.iter().chain(&from.evaluation));
        self.spec.iter().chain([&self.resolution]).chain(inherited).collect()
    }

    fn read_report(&self, role: Role, text: &str) -> Result<Reading, Vec<Fault>> {
        read_report(role, text)
    }

    fn rule(
        &self,
        delegation: &Delegation,
        Petition { decision, reason, .. }: &Petition,
    ) -> Result<(Effects, Vec<Fact>)> {
        let refuse = |detail: &str| Err(Error::new(Token::NothingToRule, detail));
        match decision {
            Decision::Repair if self.verdict(delegation).is_none() => {
                refuse("no evaluator's report stands, so there is nothing to repair from")
            }
            Decision::Repair => {
                let redone =
                    delegation.turns.iter().filter(|turn| turn.id.role >= Role::Builder && turn.standing().is_some());
                let effects = Effects { closes: redone.map(|turn| turn.id.number).collect(), ..Effects::default() };
                let builder = delegation
                    .seat(Role::Builder)
                    .is_none()
                    .then(|| Fact::RoleResolved(resolution::open_seat(&delegation.id, Role::Builder)));
                let peer = self.stages.contains(&Role::Peer).then(|| self.skip_peer("a repair has no peer"));
                Ok((effects, builder.into_iter().chain(peer).collect()))
            }
            Decision::SkipPeer
                if self.stages.contains(&Role::Peer)
                    && delegation.standing(Role::Peer).is_none()
                    && delegation.why_skipped(Role::Peer).is_none() =>
            {
                Ok((Effects::default(), vec![self.skip_peer(reason)]))
            }
            Decision::SkipPeer => refuse("no peer is still to come"),
            _ => refuse("a team delivery has no such ruling"),
        }
    }

    fn finish(&self, delegation: &Delegation) -> Next {
        let conclude =
            |disposition: Disposition| delegation.command(Action::Conclude).flag("--delivery-disposition", disposition);
        match self.verdict(delegation) {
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
