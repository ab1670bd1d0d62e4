//! A resolution, in Roll's format, and what one that is handed in must agree with.

use serde::{Deserialize, Serialize};

use super::{Profile, Shape, Topology, Trigger};
use crate::{
    base::{DelegationId, Digest, Name, Role, StoryId},
    kernel::ResolvedRole,
    parse::models::{Constraints, Diversity, Preset},
};

/// A story or shape that is `null` fits any delegation. It may not be left out.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resolution {
    pub schema: Schema,
    #[serde(default)]
    pub delegation_id: Option<String>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub story_id: Option<StoryId>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub trigger: Option<Trigger>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub topology: Option<Topology>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub quality_profile: Option<Profile>,
    pub preset_id: Name,
    pub preset_sha256: String,
    pub inventory_observed_at: serde_json::Value,
    pub inventory_sha256: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub constraints: Option<Constraints>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instruction_sha256: Option<String>,
    pub roles: Vec<ResolvedRole>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer_skipped: Option<String>,
}

/// The one format of a resolution that is known.
#[derive(Serialize, Deserialize)]
pub enum Schema {
    #[serde(rename = "roll-delta-resolution/v1")]
    V1,
}

/// A role for which no host or model is claimed.
pub fn unclaimed_role(id: &DelegationId, role: Role) -> ResolvedRole {
    let role_instance_id = id.instance(role);
    ResolvedRole { role, role_instance_id, host_id: None, model_id: None, source: None, reasons: Vec::new() }
}

impl Resolution {
    pub fn role(&self, role: Role) -> Option<&ResolvedRole> {
        self.roles.iter().find(|entry| entry.role == role)
    }

    /// Everything that does not fit, each with its key.
    pub fn faults(
        &self,
        story: &StoryId,
        shape: Shape,
        stages: &[Role],
        preset: &Preset,
        preset_digest: Digest,
    ) -> Vec<String> {
        let mut faults = Vec::new();
        let mut expect = |key: &str, found: Option<String>, wanted: String| {
            if let Some(found) = found
                && found != wanted
            {
                faults.push(format!("`{key}` is {found}, and should be {wanted}"));
            }
        };
        let other_story = self.story_id.as_ref().filter(|named| named.key() != story.key());
        expect("storyId", other_story.map(ToString::to_string), story.to_string());
        expect("trigger", self.trigger.map(|found| found.to_string()), shape.trigger.to_string());
        expect("topology", self.topology.map(|found| found.to_string()), shape.topology.to_string());
        expect("qualityProfile", self.quality_profile.map(|it| it.to_string()), shape.quality_profile.to_string());
        expect("presetId", Some(self.preset_id.to_string()), preset.id.to_string());
        expect("presetSha256", Some(self.preset_sha256.to_lowercase()), preset_digest.to_string());
        for (index, entry) in self.roles.iter().enumerate() {
            let host = entry.host_id.as_ref().map_or("missing".into(), Name::to_string);
            expect(&format!("roles[{index}].hostId"), Some(host), preset.host_id.to_string());
        }

        let constraints = self.constraints.clone().unwrap_or_default();
        let is_strict = |entry: &ResolvedRole| constraints.limits(entry.role, preset).1 == Diversity::Require;
        for (index, entry) in self.roles.iter().enumerate() {
            if entry.model_id.is_none() {
                faults.push(format!("`roles[{index}].modelId` is missing"));
            }
            for earlier in &self.roles[..index.min(8)] {
                let both_take_part = stages.contains(&entry.role) && stages.contains(&earlier.role);
                let fault = if earlier.role == entry.role {
                    format!("is a second {}", entry.role)
                } else if earlier.role_instance_id == entry.role_instance_id {
                    format!("has the same roleInstanceId as the {}", earlier.role)
                } else if both_take_part
                    && earlier.model_id == entry.model_id
                    && (is_strict(entry) || is_strict(earlier))
                {
                    format!("has the same model as the {}, against diversity `require`", earlier.role)
                } else {
                    continue;
                };
                faults.push(format!("`roles[{index}]` {fault}"));
            }
        }
        let is_excused = |role: Role| role == Role::Peer && self.peer_skipped.is_some();
        let missing = stages.iter().filter(|role| self.role(**role).is_none() && !is_excused(**role));
        faults.extend(missing.map(|role| format!("`roles` has no {role}")));
        faults
    }
}
