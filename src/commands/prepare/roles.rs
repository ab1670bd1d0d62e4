//! The model for each role: from a resolution, an inventory, a predecessor, or left open.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Request;
use crate::{
    base::{DelegationId, Error, Name, Result, Role, StoryId, Token},
    commands::resolve::fallbacks,
    input::{self, invalid, read_data},
    kernel::{Delegation, ResolvedRole},
    parse::{self, data},
    protocol::team::{
        Shape,
        resolution::{Resolution, Schema, unclaimed_role},
    },
    setup::presets::LocalPreset,
};

/// The roles of a new delivery, and the model for each.
pub struct ChosenRoles {
    pub stages: Vec<Role>,
    pub resolved: Vec<ResolvedRole>,
    pub peer_skipped: Option<String>,
    /// The resolution to store.
    pub document: Vec<u8>,
    pub warnings: Vec<String>,
}

pub fn choose(
    request: &Request,
    id: &DelegationId,
    story: &StoryId,
    shape: Shape,
    mut stages: Vec<Role>,
    predecessor: Option<&Delegation>,
) -> Result<ChosenRoles> {
    let (resolution, mut document) = match (&request.resolution, &request.inventory, &request.preset) {
        (Some(file), _, preset) => {
            let (resolution, document) = read_resolution(file, preset.as_ref(), story, shape, &mut stages)?;
            (Some(resolution), document)
        }
        (None, Some(inventory), Some(preset)) => {
            let preset = LocalPreset::load(preset)?;
            add_peer(&mut stages, preset.preset.preference(Role::Peer).is_some());
            let resolution = preset.resolve(id, stages.clone(), inventory, &request.model_options)?;
            add_peer(&mut stages, resolution.role(Role::Peer).is_some());
            let document = json!(resolution);
            (Some(resolution), document)
        }
        (None, _, Some(_)) => {
            return Err(Error::usage("--preset needs to know which models the host offers")
                .hint("Add --inventory FILE, or --resolution FILE."));
        }
        (None, _, None) => (None, json!({"schema": Schema::V1, "presetId": null})),
    };

    let resolve = |role: &Role| match (&resolution, predecessor.and_then(|earlier| earlier.resolved_role(*role))) {
        (Some(resolution), _) => resolution.role(*role).cloned(),
        (None, Some(inherited)) => Some(ResolvedRole { role_instance_id: id.instance(*role), ..inherited.clone() }),
        (None, None) => Some(unclaimed_role(id, *role)),
    };
    let resolved: Vec<_> = stages.iter().filter_map(resolve).collect();
    document["delegationId"] = json!(id);
    document["storyId"] = json!(story);
    document["trigger"] = json!(shape.trigger);
    document["topology"] = json!(shape.topology);
    document["qualityProfile"] = json!(shape.quality_profile);
    if resolution.is_none() {
        document["roles"] = json!(resolved);
    }
    let document = data::pretty(&document);
    input::screen("the resolution", &parse::decode(&document))?;
    let warnings = resolution.iter().flat_map(fallbacks).collect();
    let peer_skipped =
        resolution.and_then(|resolution| resolution.peer_skipped).filter(|_| stages.contains(&Role::Peer));
    Ok(ChosenRoles { stages, resolved, peer_skipped, document, warnings })
}

/// A peer comes just before the evaluator, where there is one.
fn add_peer(stages: &mut Vec<Role>, is_named: bool) {
    if is_named && stages.last() == Some(&Role::Evaluator) && !stages.contains(&Role::Peer) {
        stages.insert(stages.len() - 1, Role::Peer);
    }
}

/// The resolution, and its JSON with any keys that we do not know.
fn read_resolution(
    file: &Path,
    preset: Option<&Name>,
    story: &StoryId,
    shape: Shape,
    stages: &mut Vec<Role>,
) -> Result<(Resolution, Value)> {
    /// What `resolve --json` prints.
    #[derive(Deserialize)]
    struct Printed {
        resolution: Resolution,
    }
    let (mut document, bytes) = read_data::<Value>(file, Token::InvalidResolution)?;
    let resolution = match document.get_mut("resolution").map(Value::take) {
        Some(inner) => {
            document = inner;
            data::parse::<Printed>(&bytes).map(|printed| printed.resolution)
        }
        None => data::parse::<Resolution>(&bytes),
    };
    let resolution = resolution.map_err(|fault| invalid(Token::InvalidResolution, fault.in_file(file.display())))?;
    let preset = LocalPreset::load(preset.unwrap_or(&resolution.preset_id))?;
    add_peer(stages, resolution.role(Role::Peer).is_some() || resolution.peer_skipped.is_some());
    let mut faults = resolution.faults(story, shape, stages, &preset.preset, preset.digest);
    if !document.is_object() {
        faults.push("expected a JSON object".into());
    }
    if !faults.is_empty() {
        let detail = parse::fault_list(faults.iter().map(|fault| format!("{}: {fault}", file.display())));
        return Err(invalid(Token::InvalidResolution, detail));
    }
    Ok((resolution, document))
}
