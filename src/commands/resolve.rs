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
    wishes: Wishes,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Model resolution")]
pub struct Wishes {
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
        let (role, value) = text.split_once('=').map_or((None, text), |(role, value)| (Some(role), value));
        let role = role
            .map(|role| {
                Role::from_str(role, true)
                    .ok()
                    .filter(|role| *role <= Role::Evaluator)
                    .ok_or(format!("`{role}` is not a team's role"))
            })
            .transpose()?;
        Ok(Self(role, value.parse().map_err(|_| format!("`{value}` is not a value that this flag takes"))?))
    }
}

#[derive(Serialize)]
pub struct Resolved {
    pub resolution: Resolution,
}

pub fn run(request: &Request) -> Result<Reply<Resolved>> {
    let preset = LocalPreset::load(&request.preset)?;
    let mut roles = request.profile.unwrap_or(Profile::Designed).stages(true);
    roles.retain(|role| preset.preset.preference(*role).is_some() || request.profile.is_some() && *role != Role::Peer);
    let placeholder = DelegationId::from_random(random()?);
    let mut resolution = preset.resolve(&placeholder, roles, &request.inventory, &request.wishes)?;
    (resolution.story_id, resolution.quality_profile) = (request.story.clone(), request.profile);
    let warnings = fallbacks(&resolution);
    Ok(Reply { warnings, ..Reply::plain(Resolved { resolution }) })
}

/// No fallback is silent.
pub(super) fn fallbacks(resolution: &Resolution) -> Vec<String> {
    let fell_back = |seat: &&ResolvedRole| {
        seat.source.as_ref().is_some_and(|source| source.as_ref() == resolve::Source::AvailabilityFallback.to_string())
    };
    let seats = resolution
        .roles
        .iter()
        .filter(fell_back)
        .map(|seat| format!("The {} is a fallback: {}.", seat.role, seat.reasons.join("; ")));
    seats.chain(resolution.peer_skipped.iter().map(|why| format!("The peer is skipped: {why}."))).collect()
}

impl LocalPreset {
    /// The story and the shape are left open.
    pub fn resolve(
        &self,
        id: &DelegationId,
        mut roles: Vec<Role>,
        inventory: &Path,
        wishes: &Wishes,
    ) -> Result<Resolution> {
        let preset = &self.preset;
        let missing = roles.iter().find(|role| preset.preference(**role).is_none() && **role != Role::Peer);
        if let Some(what) =
            missing.map(|role| format!("has no {role}")).or(preset.roles.is_empty().then(|| "has no `roles`".into()))
        {
            return Err(self.fault(what));
        }
        let (found, bytes) = read_data::<Inventory>(inventory, Token::InvalidResolution)?;
        if found.host_id != preset.host_id {
            return Err(self.fault(format!(
                "is for the host {}, and {} is from {}",
                preset.host_id,
                inventory.display(),
                found.host_id
            )));
        }
        let observed = check_inventory(&found, wishes.max_age)
            .map_err(|why| invalid(Token::InvalidResolution, format!("{}: {why}", inventory.display())))?;
        let constraints = wishes.constraints()?;
        if constraints.pins.contains_key(&Role::Peer)
            && roles.contains(&Role::Evaluator)
            && !roles.contains(&Role::Peer)
        {
            roles.push(Role::Peer);
        }

        let assignment = resolve::assign(&roles, preset, &found.models, &constraints)?;
        let seat = |choice: resolve::Choice| ResolvedRole {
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
            roles: assignment.choices.into_iter().map(seat).collect(),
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
    match (Timestamp::now().since(observed), observed.since(Timestamp::now())) {
        (age, _) if age > max_age => Err(format!(
            "`observedAt` is {} ago, and the limit is {}; list the host's models again",
            text::age(age),
            text::age(max_age)
        )),
        (_, ahead) if ahead > CLOCK_SKEW => {
            Err(format!("`observedAt` is {} in the future; check its time zone and the clock", text::age(ahead)))
        }
        _ => Ok(observed.to_string()),
    }
}

impl Wishes {
    fn constraints(&self) -> Result<Constraints> {
        let file = self
            .constraints
            .as_deref()
            .map(|file| read_data::<Constraints>(file, Token::InvalidResolution))
            .transpose()?;
        let mut constraints = file.map(|(constraints, _)| constraints).unwrap_or_default();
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
        self.max_cost.iter().for_each(|ForRole(role, cap)| *constraints.limits_mut(*role).0 = Some(*cap));
        self.diversity.iter().for_each(|ForRole(role, level)| *constraints.limits_mut(*role).1 = Some(*level));
        constraints.exclusions.retain(|_, models| !models.is_empty());
        constraints.preferred_tags.retain(|_, tags| !tags.is_empty());
        Ok(constraints)
    }
}
