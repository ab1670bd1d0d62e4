//! Who a child is said to be. Tokens are checked for presence, uniqueness and agreement, never proved.

use serde::{Deserialize, Serialize};

use super::{Delegation, Name, Role, Tier, Turn};
use crate::base::{Error, Result, Token};

/// Who is meant to play a role.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Seat {
    pub role: Role,
    pub role_instance_id: Name,
    pub host_id: Option<Name>,
    pub model_id: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
}

/// Who the host says played it.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    pub session_id: Name,
    pub role_instance_id: String,
    pub host_id: Option<Name>,
    pub model_id: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
}

/// What one source, such as the flags or a manifest, states about a child.
#[derive(Default, Clone)]
pub struct Claim {
    pub source: &'static str,
    pub session: Option<Name>,
    pub instance: Option<Name>,
    pub host: Option<Name>,
    pub model: Option<Name>,
    pub tier: Option<Tier>,
}

impl Claim {
    /// What `next` prints where the supervisor must fill in the child's id.
    pub const PLACEHOLDER: &str = "SESSION_ID";
}

impl Delegation {
    /// The one identity that the resolution, the earlier attestation and `claims` all agree on.
    pub fn identify(&self, turn: &Turn, claims: &[Claim]) -> Result<Identity> {
        let role = turn.id.role;
        let seat = self.seat(role);
        let intent = match turn.brief {
            Some(_) => (*turn.intent).clone(),
            None => self.protocol().assignment(self, role).intent,
        };
        // The host's full id is worth more than the name that asked for it.
        let earlier = turn.identity.as_ref().and_then(|identity| identity.model_id.as_ref());
        let reported = earlier.or(claims.iter().find_map(|claim| claim.model.as_ref()));
        let is_superseded = |asked: &Name| reported.map_or(asked.is_inherit(), |reported| asked.is_met_by(reported));
        let resolved = Claim {
            source: "the resolution",
            host: intent.host_id,
            model: intent.model_id.filter(|asked| !is_superseded(asked)),
            tier: intent.tier,
            ..Claim::default()
        };
        let attested = turn.identity.clone().map(|Identity { session_id, host_id, model_id, tier, .. }| Claim {
            source: "the earlier attestation",
            session: Some(session_id),
            instance: None,
            host: host_id,
            model: model_id,
            tier,
        });
        let all: Vec<&Claim> = [&resolved].into_iter().chain(&attested).chain(claims).collect();

        let model = |claim: &Claim| match (&claim.model, earlier) {
            (Some(stated), Some(earlier)) if stated.is_met_by(earlier) => Some(earlier.clone()),
            (stated, _) => stated.clone(),
        };
        let mut faults = Vec::new();
        let session = agreed("session", &all, |claim| claim.session.clone(), &mut faults);
        let host_id = agreed("host", &all, |claim| claim.host.clone(), &mut faults);
        let model_id = agreed("model", &all, model, &mut faults);
        let tier = agreed("tier", &all, |claim| claim.tier, &mut faults);
        let instance = seat.map_or_else(|| self.id.instance(role), |seat| seat.role_instance_id.clone());
        let role_instance_id = instance.attempt(turn.attempt);
        let claimed = all.iter().filter_map(|claim| Some((claim.source, claim.instance.as_ref()?)));
        for (source, claimed) in
            claimed.filter(|(_, claimed)| **claimed != instance && claimed.as_ref() != role_instance_id)
        {
            if let Some(other) = self.seats.iter().find(|other| other.role_instance_id == *claimed) {
                return Err(Error::new(
                    Token::IdentityCollision,
                    format!("the role instance {claimed} is the {}'s", other.role),
                ));
            }
            faults.push(format!("{source} gives the role instance {claimed}, but this turn is {role_instance_id}"));
        }

        let session = session.filter(|session| session.as_ref() != Claim::PLACEHOLDER);
        faults.extend(
            session.is_none().then(|| "no session was given: pass the host's id for the child as --session".into()),
        );
        let Some(session_id) = session.filter(|_| faults.is_empty()) else {
            return Err(Error::new(
                Token::HostAttestationInvalid,
                format!("the {role}'s attestation is invalid: {}", faults.join("; ")),
            ));
        };
        if let Some(holder) = self.other_holder(&session_id, turn) {
            let detail = format!("session {session_id} is {holder}; the {role} needs a child of its own");
            return Err(Error::new(Token::IdentityCollision, detail));
        }
        Ok(Identity { session_id, role_instance_id, host_id, model_id, tier })
    }

    pub(super) fn other_holder(&self, session: &Name, turn: &Turn) -> Option<String> {
        if self.policy.supervisor.as_ref() == Some(session) {
            Some("the supervisor's".into())
        } else if self.policy.spent_sessions.contains(session) {
            Some("an earlier child's".into())
        } else {
            // Only a crew's member keeps its session from one turn to the next.
            let is_own = |number| {
                turn.intent.member.is_some()
                    && self.turn(number).is_some_and(|other| other.intent.member == turn.intent.member)
            };
            let mut others = self.all_turns().filter(|(number, _)| *number != turn.id.number && !is_own(*number));
            others
                .find(|(_, other)| other.1.as_ref() == Some(session))
                .map(|(number, other)| format!("the {}'s (turn {number})", other.0))
        }
    }
}

fn agreed<T: PartialEq + std::fmt::Display>(
    what: &str,
    claims: &[&Claim],
    value: impl Fn(&Claim) -> Option<T>,
    faults: &mut Vec<String>,
) -> Option<T> {
    let mut stated = claims.iter().filter_map(|claim| Some((claim.source, value(claim)?)));
    let (first_source, first) = stated.next()?;
    for (source, other) in stated.filter(|(_, other)| *other != first) {
        faults.push(format!("{source} gives the {what} {other}, but {first_source} gives {first}"));
    }
    Some(first)
}
