//! Chooses a model for each role, from a machine-local preset and the host's inventory.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use clap::ValueEnum;
use serde::Serialize;

use crate::{
    base::{DelegationId, Digest, Error, Name, Result, Role, StoryId, Timestamp, Token, random, text},
    input::{invalid, read_data},
    kernel::ResolvedRole,
    parse::{
        data,
        models::{Constraints, Cost, Diversity, Inventory},
    },
    protocol::team::{
        Profile,
        resolution::{Resolution, Schema},
        resolve,
    },
    setup::presets::LocalPreset,
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// The preset to resolve from
    #[arg(long, value_name = "ID")]
    preset: Name,
    /// The models that the host offers now, as JSON
    #[arg(long, value_name = "FILE")]
    inventory: PathBuf,
    /// Bind the resolution to this story
    #[arg(long)]
    story: Option<StoryId>,
    /// Resolve only this profile's roles [default: all that the preset has]
    #[arg(long)]
    profile: Option<Profile>,
    #[command(flatten)]
    model_options: ModelOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Model resolution")]
pub struct ModelOptions {
    /// Pins, exclusions, tags, caps and diversity, as JSON; the flags below outrank it
    #[arg(long, value_name = "FILE", requires = "inventory")]
    constraints: Option<PathBuf>,
    /// Use this model or fail
    #[arg(long, value_name = "ROLE=MODEL", requires = "inventory")]
    pin: Vec<ForRole<Name>>,
    /// Never use this model for this role
    #[arg(long, value_name = "ROLE=MODEL", requires = "inventory")]
    exclude: Vec<ForRole<Name>>,
    /// Cap the cost class at low, medium or high
    #[arg(long, value_name = "[ROLE=]CLASS", requires = "inventory")]
    max_cost: Vec<ForRole<Cost>>,
    /// Whether roles may share a model: allow, prefer or require
    #[arg(long, value_name = "[ROLE=]LEVEL", requires = "inventory")]
    diversity: Vec<ForRole<Diversity>>,
    /// Refuse an inventory older than this
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = crate::base::parse_duration)]
    max_age: Duration,
}

/// `[ROLE=]VALUE`
#[derive(Clone)]
struct ForRole<T>(Option<Role>, T);

impl<T: FromStr> FromStr for ForRole<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (role, value) = match text.split_once('=') {
            None => (None, text),
            Some((name, value)) => match Role::from_str(name, true) {
                Ok(role) if role <= Role::Evaluator => (Some(role), value),
                _ => return Err(format!("`{name}` is not a team's role")),
            },
        };
        Ok(Self(role, value.parse().map_err(|_| format!("`{value}` is not a value that this flag takes"))?))
    }
}

/// A resolution, for `prepare --resolution`.
#[derive(Serialize)]
pub struct Resolved {
    pub resolution: Resolution,
}

pub fn run(request: &Request) -> Result<Reply<Resolved>> {
    let preset = LocalPreset::load(&request.preset)?;
    let mut roles = request.profile.unwrap_or(Profile::Designed).stages(true);
    roles.retain(|role| preset.preset.preference(*role).is_some() || request.profile.is_some() && *role != Role::Peer);
    let placeholder = DelegationId::from_random(random()?);
    let mut resolution = preset.resolve(&placeholder, roles, &request.inventory, &request.model_options)?;
    (resolution.story_id, resolution.quality_profile) = (request.story.clone(), request.profile);
    let warnings = fallbacks(&resolution);
    Ok(Reply { warnings, ..Reply::plain(Resolved { resolution }) })
}

/// No fallback is silent.
pub(super) fn fallbacks(resolution: &Resolution) -> Vec<String> {
    let mut warnings = Vec::new();
    for ResolvedRole { role, source, reasons, .. } in &resolution.roles {
        if source.as_ref().is_some_and(|it| it.as_ref() == resolve::Source::AvailabilityFallback.to_string()) {
            warnings.push(format!("The {role} is a fallback: {}.", reasons.join("; ")));
        }
    }
    if let Some(why) = &resolution.peer_skipped {
        warnings.push(format!("The peer is skipped: {why}."));
    }
    warnings
}

impl LocalPreset {
    /// The story and the shape are left open.
    pub fn resolve(
        &self,
        id: &DelegationId,
        mut roles: Vec<Role>,
        inventory: &Path,
        model_options: &ModelOptions,
    ) -> Result<Resolution> {
        let preset = &self.preset;
        if let Some(role) = roles.iter().find(|role| preset.preference(**role).is_none() && **role != Role::Peer) {
            return Err(self.fault(format!("has no {role}")));
        }
        if preset.roles.is_empty() {
            return Err(self.fault("has no `roles`".to_owned()));
        }
        let (found, bytes) = read_data::<Inventory>(inventory, Token::InvalidResolution)?;
        if found.host_id != preset.host_id {
            let (wanted, file) = (&preset.host_id, inventory.display());
            return Err(self.fault(format!("is for the host {wanted}, and {file} is from {}", found.host_id)));
        }
        let observed = check_inventory(&found, model_options.max_age)
            .map_err(|why| invalid(Token::InvalidResolution, format!("{}: {why}", inventory.display())))?;
        let constraints = model_options.constraints()?;
        if constraints.pins.contains_key(&Role::Peer)
            && roles.contains(&Role::Evaluator)
            && !roles.contains(&Role::Peer)
        {
            roles.push(Role::Peer);
        }

        let assignment = resolve::assign(&roles, preset, &found.models, &constraints)?;
        let resolved = |choice: resolve::Choice| ResolvedRole {
            role: choice.role,
            role_instance_id: id.instance(choice.role),
            host_id: Some(preset.host_id.clone()),
            model_id: Some(choice.model),
            source: choice.source.to_string().parse().ok(),
            reasons: choice.reasons,
        };
        Ok(Resolution {
            schema: Schema::V1,
            delegation_id: Some("pending".into()),
            story_id: None,
            trigger: None,
            topology: None,
            quality_profile: None,
            preset_id: preset.id.clone(),
            preset_sha256: self.digest.to_string(),
            inventory_observed_at: observed.into(),
            inventory_sha256: Digest::of(bytes).to_string(),
            instruction_sha256: Some(Digest::of(data::pretty(&constraints)).to_string()),
            constraints: Some(constraints),
            roles: assignment.choices.into_iter().map(resolved).collect(),
            peer_skipped: assignment.peer_skipped,
        })
    }
}

/// Returns when it was observed.
fn check_inventory(inventory: &Inventory, max_age: Duration) -> Result<String, String> {
    const CLOCK_SKEW: Duration = Duration::from_secs(60);
    let mut ids = BTreeSet::new();
    if let Some(twice) = inventory.models.iter().position(|model| !ids.insert(&model.id)) {
        return Err(format!("`models[{twice}]` repeats the id {}", inventory.models[twice].id));
    }
    let observed = data::timestamp(&inventory.observed_at)
        .ok_or("`observedAt` is missing, or is not a time such as 2026-07-22T10:00:00Z")?;
    let (age, ahead) = (Timestamp::now().since(observed), observed.since(Timestamp::now()));
    if age > max_age {
        let (age, limit) = (text::age(age), text::age(max_age));
        return Err(format!("`observedAt` is {age} ago, and the limit is {limit}; list the host's models again"));
    }
    if ahead > CLOCK_SKEW {
        return Err(format!("`observedAt` is {} in the future; check its time zone and the clock", text::age(ahead)));
    }
    Ok(observed.to_string())
}

impl ModelOptions {
    fn constraints(&self) -> Result<Constraints> {
        let mut constraints = match &self.constraints {
            Some(file) => read_data(file, Token::InvalidResolution)?.0,
            None => Constraints::default(),
        };
        let role = |flag: &str, role: &Option<Role>| {
            role.ok_or_else(|| {
                Error::usage(format!("{flag} takes ROLE=MODEL")).hint("Name the role, as in builder=my-model.")
            })
        };
        for ForRole(named, model) in &self.pin {
            constraints.pins.insert(role("--pin", named)?, model.clone());
        }
        for ForRole(named, model) in &self.exclude {
            constraints.exclusions.entry(role("--exclude", named)?).or_default().insert(model.clone());
        }
        for ForRole(role, cap) in &self.max_cost {
            *constraints.limits_mut(*role).0 = Some(*cap);
        }
        for ForRole(role, level) in &self.diversity {
            *constraints.limits_mut(*role).1 = Some(*level);
        }
        constraints.exclusions.retain(|_, models| !models.is_empty());
        constraints.preferred_tags.retain(|_, tags| !tags.is_empty());
        Ok(constraints)
    }
}
