//! Where each role of a team or a plan run stands.

use std::{collections::BTreeSet, time::Duration};

use serde::Serialize;

use super::COST;
use crate::{
    base::{
        Role, Ticket, Tier, Timestamp,
        text::{self, or_unknown},
    },
    kernel::{Delegation, Model, Phase, Turn},
};

/// A role, and its latest turn or one of those that are open.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RoleSummary {
    pub role: Role,
    pub status: RoleStatus,
    host_id: String,
    model_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_attested: Option<bool>,
    #[serde(skip)]
    model: Model,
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

/// How far a role's latest turn has come.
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

impl RoleStatus {
    /// With the reason, where there is one.
    fn of(delegation: &Delegation, role: Role, latest: Option<&Turn>) -> (Self, Option<String>) {
        if let Some(block) = latest.and_then(|turn| delegation.block_on(turn)) {
            return (Self::Blocked, Some(block.cause.reason.to_string()));
        }
        match (latest, delegation.why_skipped(role)) {
            (Some(turn), _) if turn.current_report().is_some() => (Self::ArtifactPublished, None),
            (_, Some(why)) => (Self::Skipped, Some(why.into())),
            (Some(turn), _) if turn.is_open() && turn.identity.is_some() => (Self::Started, None),
            (Some(turn), _) if turn.is_open() => (Self::Dispatched, None),
            (Some(turn), _) if matches!(turn.phase, Phase::Published { .. }) => {
                (Self::Resolved, Some("its last report no longer counts".into()))
            }
            _ => (Self::Resolved, None),
        }
    }
}

impl RoleSummary {
    pub fn all(delegation: &Delegation, now: Timestamp) -> Vec<Self> {
        let mut roles: BTreeSet<_> = delegation.resolved_roles.iter().map(|resolved| resolved.role).collect();
        roles.extend(delegation.skipped.iter().map(|(role, _)| *role));
        roles.extend(delegation.turns.iter().map(|turn| turn.id.role).filter(|role| *role != Role::Member));
        let mut all = Vec::new();
        for role in roles {
            // Lanes, and several reviewers of one change, keep more than one turn of a role open.
            let mut turns = Vec::from_iter(delegation.open_turns().filter(|turn| turn.id.role == role).map(Some));
            if turns.is_empty() {
                turns.push(delegation.latest_turn(role));
            }
            all.extend(turns.into_iter().map(|turn| Self::of(delegation, role, turn, now)));
        }
        all
    }

    fn of(delegation: &Delegation, role: Role, latest: Option<&Turn>, now: Timestamp) -> Self {
        let resolved = delegation.resolved_role(role);
        let (status, reason) = RoleStatus::of(delegation, role, latest);
        let identity =
            latest.filter(|_| !matches!(status, RoleStatus::Resolved)).and_then(|turn| turn.identity.as_ref());
        let (host, model) = match (identity, resolved, latest) {
            (Some(identity), ..) => (&identity.host_id, identity.model(latest)),
            (_, Some(resolved), _) => (&resolved.host_id, Model::requested(resolved.model_id.clone())),
            (_, _, Some(turn)) => (&turn.intent.host_id, Model::requested(turn.intent.model_id.clone())),
            _ => (&None, Model::default()),
        };
        let instance = resolved.map_or(delegation.id.instance(role), |it| it.role_instance_id.clone());
        let open = latest.filter(|turn| turn.is_open());
        Self {
            role,
            status,
            host_id: or_unknown(host.as_ref()),
            model_id: or_unknown(model.id.as_ref()),
            model_attested: model.attested,
            model,
            session_id: or_unknown(identity.map(|it| &it.session_id)),
            role_instance_id: instance.to_string(),
            identity_provenance: "host-attested",
            cost: COST,
            attempts: latest.map_or(0, |turn| turn.attempt),
            tier: latest.and_then(|turn| turn.intent.tier),
            running_seconds: open.map(|turn| now.since(turn.opened_at).as_secs()),
            ticket: open.map(|turn| delegation.ticket(turn.id)),
            late: delegation.current_report(role).is_some_and(|publication| publication.late),
            reason,
        }
    }

    pub(super) fn remarks(&self, is_plan: bool) -> String {
        let remarks = [
            self.late.then(|| "late".into()),
            self.reason.as_ref().map(|reason| text::one_line(reason, 200)),
            (self.attempts > 1 && !is_plan).then(|| format!("attempt {}", self.attempts)),
            self.running_seconds.map(|seconds| format!("for {}", text::age(Duration::from_secs(seconds)))),
            self.tier.map(|tier| format!("tier {tier}")),
            self.ticket.as_ref().map(|ticket| format!("ticket {ticket}")),
            Some(match self.session_id.as_str() {
                "?" => format!("model {}", self.model),
                session if self.model.may_be_called_attested() => {
                    format!("host-attested model {}, session {session}", self.model)
                }
                session => format!("model {}, session {session}", self.model),
            }),
        ];
        remarks.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }
}
