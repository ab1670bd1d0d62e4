//! Presets, inventories and constraints: what model resolution reads.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::{Name, Role, Tier};

/// A presets file.
#[derive(Deserialize)]
pub struct Presets {
    #[serde(rename = "schema")]
    _schema: PresetSchema,
    pub presets: Vec<Preset>,
}

/// The one value that its `schema` may have.
#[derive(Deserialize)]
enum PresetSchema {
    #[serde(rename = "roll-delta-preset/v1")]
    V1,
}

/// Which models to prefer on one host.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Preset {
    pub id: Name,
    pub host_id: Name,
    #[serde(default)]
    pub roles: BTreeMap<Role, Preference>,
    /// Roll's files have the peer here as often as under `roles`.
    pub peer: Option<Preference>,
    #[serde(default)]
    pub tiers: BTreeMap<Tier, Name>,
}

impl Preset {
    pub fn preference(&self, role: Role) -> Option<&Preference> {
        let fallback = if role == Role::Peer { self.peer.as_ref() } else { None };
        self.roles.get(&role).or(fallback)
    }
}

/// What a preset wants for one role. A misspelled key would silently drop a requirement, so none is ignored.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Preference {
    pub preferred_model_ids: Vec<Name>,
    pub required_tags: Vec<Name>,
    pub preferred_cost_class: Option<Cost>,
    pub diversity: Diversity,
}

/// A class of cost, in ascending order. An unknown cost is above any cap.
#[derive(
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Debug,
    Default,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cost {
    Low,
    Medium,
    High,
    #[default]
    Unknown,
}

/// Whether a role's model should differ from other roles'.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Diversity {
    #[default]
    Allow,
    Prefer,
    Require,
}

/// The models that a host offered at some moment.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Inventory {
    pub host_id: Name,
    #[serde(default)]
    pub observed_at: serde_json::Value,
    pub models: Vec<Model>,
}

/// One model in an inventory.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    pub id: Name,
    pub available: bool,
    #[serde(default)]
    pub capability_tags: Vec<Name>,
    pub cost_class: Option<Cost>,
}

/// The owner's wishes for one resolution. Sorted and without empty keys, this is their normal form.
#[derive(Clone, Default, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Constraints {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pins: BTreeMap<Role, Name>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub exclusions: BTreeMap<Role, BTreeSet<Name>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub preferred_tags: BTreeMap<Role, BTreeSet<Name>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_cost_class: Option<Cost>,
    #[serde(skip_serializing_if = "Option::is_none")]
    designer_max_cost: Option<Cost>,
    #[serde(skip_serializing_if = "Option::is_none")]
    builder_max_cost: Option<Cost>,
    #[serde(skip_serializing_if = "Option::is_none")]
    peer_max_cost: Option<Cost>,
    #[serde(skip_serializing_if = "Option::is_none")]
    evaluator_max_cost: Option<Cost>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diversity: Option<Diversity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    designer_diversity: Option<Diversity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    builder_diversity: Option<Diversity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    peer_diversity: Option<Diversity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    evaluator_diversity: Option<Diversity>,
}

impl Constraints {
    /// The cap and the diversity that are set for one role, or for all.
    pub fn limits_mut(&mut self, role: Option<Role>) -> (&mut Option<Cost>, &mut Option<Diversity>) {
        match role {
            Some(Role::Designer) => (&mut self.designer_max_cost, &mut self.designer_diversity),
            Some(Role::Builder) => (&mut self.builder_max_cost, &mut self.builder_diversity),
            Some(Role::Peer) => (&mut self.peer_max_cost, &mut self.peer_diversity),
            Some(Role::Evaluator) => (&mut self.evaluator_max_cost, &mut self.evaluator_diversity),
            _ => (&mut self.max_cost_class, &mut self.diversity),
        }
    }

    /// The cap and the diversity that hold for `role`: its own, else the general ones, else the preset's.
    pub fn limits(&self, role: Role, preset: &Preset) -> (Option<Cost>, Diversity) {
        let (cap, diversity) = match role {
            Role::Designer => (self.designer_max_cost, self.designer_diversity),
            Role::Builder => (self.builder_max_cost, self.builder_diversity),
            Role::Peer => (self.peer_max_cost, self.peer_diversity),
            Role::Evaluator => (self.evaluator_max_cost, self.evaluator_diversity),
            _ => (None, None),
        };
        let preferred = preset.preference(role).map(|preference| preference.diversity);
        (cap.or(self.max_cost_class), diversity.or(self.diversity).or(preferred).unwrap_or_default())
    }
}
