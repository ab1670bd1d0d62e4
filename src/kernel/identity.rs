//! Who a child is said to be. Tokens are checked for presence, uniqueness and agreement, never proved.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

use super::{Delegation, Turn};
use crate::base::{Error, Name, Result, Role, Tier, Token, text::or_unknown};

/// Who is meant to play a role.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResolvedRole {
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
#[serde(from = "StoredIdentity", into = "StoredIdentity")]
pub struct Identity {
    pub session_id: Name,
    pub role_instance_id: String,
    pub host_id: Option<Name>,
    pub model_id: Option<Name>,
    /// False where the model is only the one that was asked for. None with no model, and in events that do not say.
    pub model_attested: Option<bool>,
    pub tier: Option<Tier>,
}

/// A model that was only asked for is stored apart. Earlier releases call any `modelId` attested, and must write the same notes.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredIdentity {
    session_id: Name,
    role_instance_id: String,
    host_id: Option<Name>,
    model_id: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    requested_model_id: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    model_attested: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tier: Option<Tier>,
}

impl From<Identity> for StoredIdentity {
    fn from(identity: Identity) -> Self {
        let model_id = identity.reported_model().cloned();
        let requested_model_id = identity.model_id.filter(|_| model_id.is_none());
        let Identity { session_id, role_instance_id, host_id, model_attested, tier, .. } = identity;
        Self { session_id, role_instance_id, host_id, model_id, requested_model_id, model_attested, tier }
    }
}

impl From<StoredIdentity> for Identity {
    fn from(stored: StoredIdentity) -> Self {
        let model_id = stored.model_id.or(stored.requested_model_id);
        let StoredIdentity { session_id, role_instance_id, host_id, model_attested, tier, .. } = stored;
        Self { session_id, role_instance_id, host_id, model_id, model_attested, tier }
    }
}

/// A child's model as every view shows it: with whether a host has named it.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Model {
    #[serde(rename = "modelId")]
    pub id: Option<Name>,
    /// False where it was only asked for. None with no model, and where the record cannot tell.
    #[serde(rename = "modelAttested", skip_serializing_if = "Option::is_none")]
    pub attested: Option<bool>,
}

impl Model {
    pub fn requested(id: Option<Name>) -> Self {
        Self { attested: id.as_ref().map(|_| false), id }
    }

    /// Whether it may stand under the words "host-attested". A `?` claims nothing, so it may.
    pub fn may_be_called_attested(&self) -> bool {
        self.id.is_none() || self.attested == Some(true)
    }

    /// What follows its name.
    pub fn remark(&self) -> &'static str {
        if self.attested == Some(false) { " (requested)" } else { "" }
    }

    /// `host-attested session s-1, model big`, or `session s-1, model big (requested)`
    pub fn with_session(&self, session: Option<&Name>) -> String {
        let label = if self.may_be_called_attested() { "host-attested " } else { "" };
        format!("{label}session {}, model {self}", or_unknown(session))
    }
}

impl Display for Model {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", or_unknown(self.id.as_ref()), self.remark())
    }
}

impl Identity {
    /// Its model, unless that is known to be only the one that was asked for.
    pub fn reported_model(&self) -> Option<&Name> {
        self.model_id.as_ref().filter(|_| self.model_attested != Some(false))
    }

    /// Its model. Where the event does not say who named that, `turn` may tell: only a host names one that nobody asked for.
    pub fn model(&self, turn: Option<&Turn>) -> Model {
        let Some(id) = &self.model_id else { return Model::default() };
        let was_not_asked_for = |turn: &Turn| turn.brief.is_some() && turn.intent.model_id.as_ref() != Some(id);
        let attested = self.model_attested.or(turn.is_some_and(was_not_asked_for).then_some(true));
        Model { id: Some(id.clone()), attested }
    }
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
        let on_record = self.claims_on_record(turn, claims);
        let all: Vec<&Claim> = on_record.iter().chain(claims).collect();
        // The host's full id is worth more than the name that asked for it.
        let model = |claim: &Claim| match (&claim.model, reported_model(turn)) {
            (Some(stated), Some(attested)) if stated.is_met_by(attested) => Some(attested.clone()),
            (stated, _) => stated.clone(),
        };
        let mut faults = Vec::new();
        let session = agreed("session", &all, |claim| claim.session.clone(), &mut faults);
        let host_id = agreed("host", &all, |claim| claim.host.clone(), &mut faults);
        let model_id = agreed("model", &all, model, &mut faults);
        let tier = agreed("tier", &all, |claim| claim.tier, &mut faults);
        let role_instance_id = self.role_instance(turn, claims, &mut faults)?;

        let session = session.filter(|session| session.as_ref() != Claim::PLACEHOLDER);
        if session.is_none() {
            faults.push("no session was given: pass the host's id for the child as --session".into());
        }
        let Some(session_id) = session.filter(|_| faults.is_empty()) else {
            let detail = format!("the {role}'s attestation is invalid: {}", faults.join("; "));
            return Err(Error::new(Token::HostAttestationInvalid, detail));
        };
        if let Some(holder) = self.other_holder(&session_id, turn) {
            let detail = format!("session {session_id} is {holder}; the {role} needs a child of its own");
            return Err(Error::new(Token::IdentityCollision, detail));
        }
        let model_attested = match &turn.identity {
            _ if claims.iter().any(|claim| claim.model.is_some()) => Some(true),
            Some(earlier) => earlier.model_attested,
            None => model_id.as_ref().map(|_| false),
        };
        Ok(Identity { session_id, role_instance_id, host_id, model_id, model_attested, tier })
    }

    /// What the host was asked for, and what it has attested so far.
    fn claims_on_record(&self, turn: &Turn, new: &[Claim]) -> Vec<Claim> {
        let asked = if turn.brief.is_some() { (*turn.intent).clone() } else { self.assignment(turn).intent };
        let reported = reported_model(turn).or(new.iter().find_map(|claim| claim.model.as_ref()));
        let is_answered = |asked: &Name| reported.map_or(asked.is_inherit(), |reported| asked.is_met_by(reported));
        let model = asked.model_id.filter(|asked| !is_answered(asked));
        let mut claims =
            vec![Claim { source: "the resolution", host: asked.host_id, model, tier: asked.tier, ..Claim::default() }];
        if let Some(Identity { session_id, host_id: host, tier, .. }) = turn.identity.clone() {
            claims.push(Claim {
                source: "the earlier attestation",
                session: Some(session_id),
                instance: None,
                host,
                model: reported_model(turn).cloned(),
                tier,
            });
        }
        claims
    }

    /// `<instance>#<attempt>`, which each claim that names an instance must agree with.
    fn role_instance(&self, turn: &Turn, claims: &[Claim], faults: &mut Vec<String>) -> Result<String> {
        let resolved = self.resolved_role(turn.id.role);
        let instance = resolved.map_or_else(|| self.id.instance(turn.id.role), |it| it.role_instance_id.clone());
        let attempt = instance.attempt(turn.attempt);
        for Claim { source, instance: claimed, .. } in claims {
            let Some(claimed) = claimed.as_ref().filter(|it| **it != instance && it.as_ref() != attempt) else {
                continue;
            };
            if let Some(other) = self.resolved_roles.iter().find(|other| other.role_instance_id == *claimed) {
                let detail = format!("the role instance {claimed} is the {}'s", other.role);
                return Err(Error::new(Token::IdentityCollision, detail));
            }
            faults.push(format!("{source} gives the role instance {claimed}, but this turn is {attempt}"));
        }
        Ok(attempt)
    }

    /// The session of the child that plays `turn`. A member's may be known only from another of its turns.
    pub fn session_of<'a>(&'a self, turn: &'a Turn) -> Option<&'a Name> {
        let same_child = self.turns.iter().rev().filter(|other| other.is_same_member(turn));
        turn.session().or_else(|| same_child.filter_map(Turn::session).next())
    }

    /// Who else has `session` on record.
    pub(super) fn other_holder(&self, session: &Name, turn: &Turn) -> Option<String> {
        if self.policy.supervisor.as_ref() == Some(session) {
            return Some("the supervisor's".into());
        }
        if self.policy.spent_sessions.contains(session) {
            return Some("an earlier child's".into());
        }
        let is_own = |number| number == turn.id.number || self.turn(number).is_some_and(|it| it.is_same_member(turn));
        let (number, other) =
            self.all_turns().find(|(number, other)| other.session.as_ref() == Some(session) && !is_own(*number))?;
        Some(format!("the {}'s (turn {number})", other.role))
    }
}

fn reported_model(turn: &Turn) -> Option<&Name> {
    turn.identity.as_ref()?.reported_model()
}

/// The first value that is stated. Each other one is a fault.
fn agreed<T: PartialEq + Display>(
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
