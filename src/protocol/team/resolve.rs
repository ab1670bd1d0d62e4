//! Choosing a model for each role. The result does not depend on the inventory's order.

use std::cmp::Reverse;

use crate::{
    base::{Error, Name, Result, Role, Token, text},
    parse::models::{Constraints, Cost, Diversity, Model, Preference, Preset},
};

/// Why a role got its model.
#[derive(Clone, Copy, PartialEq, Debug, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Source {
    UserPin,
    PresetPreference,
    AvailabilityFallback,
}

/// The model for one role, and the reasons.
#[derive(PartialEq, Debug)]
pub struct Choice {
    pub role: Role,
    pub model: Name,
    pub source: Source,
    pub reasons: Vec<String>,
}

/// A model for each role that can have one.
#[derive(PartialEq, Debug)]
pub struct Choices {
    pub choices: Vec<Choice>,
    /// Why an unpinned peer got no model.
    pub peer_skipped: Option<String>,
}

/// What one role asks of its model.
struct Request<'a> {
    role: Role,
    preference: Preference,
    pin: Option<&'a Name>,
    cap: Option<Cost>,
    diversity: Diversity,
    constraints: &'a Constraints,
    inventory: &'a [Model],
}

/// A role, and the model that it has been given.
type Taken<'a> = (&'a Request<'a>, &'a Model);

pub fn assign(roles: &[Role], preset: &Preset, inventory: &[Model], constraints: &Constraints) -> Result<Choices> {
    let request = |&role: &Role| {
        let (cap, diversity) = constraints.limits(role, preset);
        let preference = preset.preference(role).cloned().unwrap_or_default();
        Request { role, preference, pin: constraints.pins.get(&role), cap, diversity, constraints, inventory }
    };
    let mut requests: Vec<_> = roles.iter().map(request).collect();
    requests.sort_by_key(|request| (request.role == Role::Peer, request.role));
    let optional = requests.pop_if(|request| request.role == Role::Peer && request.pin.is_none());

    let unavailable = |detail: String| {
        Error::new(Token::ModelUnavailable, detail)
            .hint("Loosen the pin, exclusion, cap, tag or diversity that is named, or make another model available.")
    };
    if let Some(request) = requests.iter().find(|request| request.ranked(&[]).is_empty()) {
        return Err(unavailable(request.why_none()).with("role", request.role));
    }
    let mut taken = Vec::new();
    if !search(&requests, &mut taken) {
        let strict = text::list(requests.iter().filter(|it| it.diversity == Diversity::Require).map(|it| it.role));
        let models = |it: &Request<'_>| text::list(it.ranked(&[]).iter().map(|model| &model.id));
        let eligible = Vec::from_iter(requests.iter().map(|it| format!("{}: {}", it.role, models(it)))).join("; ");
        let detail =
            format!("diversity `require` ({strict}) needs more distinct models than are eligible ({eligible})");
        return Err(unavailable(detail));
    }
    let peer_skipped = match &optional {
        Some(peer) if !search(std::slice::from_ref(peer), &mut taken) => Some(peer.why_none()),
        _ => None,
    };
    Ok(Choices { choices: (0..taken.len()).map(|at| explain(&taken, at)).collect(), peer_skipped })
}

/// Extends `taken` with the first assignment, in role order and rank order, that satisfies `require`.
fn search<'a>(requests: &'a [Request<'a>], taken: &mut Vec<Taken<'a>>) -> bool {
    let Some((request, later)) = requests.split_first() else { return true };
    let free: Vec<_> =
        request.ranked(taken).into_iter().filter(|model| request.clash(model, taken).is_none()).collect();
    // Each other role can spoil one candidate, so if none of these leads anywhere, no further one does.
    for model in free.into_iter().take(requests.len() + taken.len()) {
        taken.push((request, model));
        if search(later, taken) {
            return true;
        }
        taken.pop();
    }
    false
}

impl<'a> Request<'a> {
    fn objection(&self, model: &Model) -> Option<String> {
        let cost = model.cost_class.unwrap_or_default();
        if !model.available {
            Some("is unavailable".into())
        } else if self.constraints.exclusions.get(&self.role).is_some_and(|excluded| excluded.contains(&model.id)) {
            Some("is excluded".into())
        } else if let Some(tag) = self.preference.required_tags.iter().find(|tag| !model.capability_tags.contains(tag))
        {
            Some(format!("lacks the required tag {tag}"))
        } else {
            self.cap
                .filter(|cap| cost > *cap || cost == Cost::Unknown)
                .map(|cap| format!("has the cost class {cost}, above the cap {cap}"))
        }
    }

    fn objection_to(&self, id: &Name) -> Option<String> {
        match self.inventory.iter().find(|model| model.id == *id) {
            Some(model) => self.objection(model),
            None => Some("is not in the inventory".into()),
        }
    }

    /// The role that has `model`, where one of the two may not share it.
    fn clash(&self, model: &Model, taken: &[Taken<'_>]) -> Option<Role> {
        let clashes = |(other, theirs): &&Taken<'_>| {
            other.role != self.role
                && theirs.id == model.id
                && [self.diversity, other.diversity].contains(&Diversity::Require)
        };
        taken.iter().find(clashes).map(|(other, _)| other.role)
    }

    fn listed_at(&self, model: &Model) -> Option<usize> {
        self.preference.preferred_model_ids.iter().position(|id| *id == model.id)
    }

    fn preferred_tags(&self, model: &'a Model) -> impl Iterator<Item = &'a Name> {
        let tags = self.constraints.preferred_tags.get(&self.role).into_iter().flatten();
        tags.filter(|tag| model.capability_tags.contains(tag))
    }

    fn ranked(&self, earlier: &[Taken<'_>]) -> Vec<&'a Model> {
        let eligible = |model: &&Model| self.pin.is_none_or(|pin| *pin == model.id) && self.objection(model).is_none();
        let mut models: Vec<&'a Model> = self.inventory.iter().filter(eligible).collect();
        models.sort_by_cached_key(|&model| {
            let is_reused =
                self.diversity != Diversity::Allow && earlier.iter().any(|(_, theirs)| theirs.id == model.id);
            let is_other_cost = self.preference.preferred_cost_class.is_some_and(|cost| Some(cost) != model.cost_class);
            let (place, tags) = (self.listed_at(model).unwrap_or(usize::MAX), self.preferred_tags(model).count());
            (place, Reverse(tags), is_reused, is_other_cost, &model.id)
        });
        models
    }

    fn why_none(&self) -> String {
        let role = self.role;
        if let Some(pin) = self.pin {
            let objection = self.objection_to(pin).unwrap_or_default();
            return format!("the {role} is pinned to {pin}, which {objection}; a pin has no fallback");
        }
        let objection = |model: &Model| self.objection(model).unwrap_or("is taken under diversity `require`".into());
        let mut objections: Vec<_> =
            self.inventory.iter().map(|model| format!("{} {}", model.id, objection(model))).collect();
        objections.sort();
        let why = if objections.is_empty() { "the inventory is empty".into() } else { text::list(objections) };
        format!("no model fits the {role}: {why}")
    }
}

fn explain(taken: &[Taken<'_>], at: usize) -> Choice {
    let (request, model) = taken[at];
    let choice = |source, reasons| Choice { role: request.role, model: model.id.clone(), source, reasons };
    if request.pin.is_some() {
        return choice(Source::UserPin, vec![format!("{} is pinned", model.id)]);
    }
    let listed = &request.preference.preferred_model_ids;
    let place = request.listed_at(model);
    let passed_over = listed[..place.unwrap_or(listed.len())].iter().map(|id| {
        let holder =
            request.inventory.iter().find(|other| other.id == *id).and_then(|other| request.clash(other, taken));
        let why = request
            .objection_to(id)
            .or(holder.map(|role| format!("goes to the {role}, and diversity `require` forbids sharing it")));
        format!("{id} {}", why.unwrap_or("would leave a later role with no model under diversity `require`".into()))
    });
    let mut reasons: Vec<_> = passed_over.collect();
    reasons.push(match place {
        Some(place) => format!("{} is choice {} of the preset", model.id, place + 1),
        None => format!("{} is not in the preset, and ranks first among the other models that fit", model.id),
    });
    reasons.extend(request.preferred_tags(model).map(|tag| format!("it has the preferred tag {tag}")));
    let mut source = if place == Some(0) { Source::PresetPreference } else { Source::AvailabilityFallback };
    if request.diversity == Diversity::Prefer
        && let Some((other, _)) = taken[..at].iter().find(|(_, theirs)| theirs.id == model.id)
    {
        reasons.push(format!("the {} has the same model, although diversity is preferred", other.role));
        source = Source::AvailabilityFallback;
    }
    choice(source, reasons)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use serde_json::{Value, from_value, json};

    use super::*;

    const ROLES: [Role; 4] = [Role::Designer, Role::Builder, Role::Evaluator, Role::Peer];

    fn case(random: &mut Rng) -> (Preset, Vec<Model>, Constraints) {
        let id = |random: &mut Rng| format!("m{}", random.u8(..6));
        let pick = |random: &mut Rng, from: &[&str]| json!(from[random.usize(..from.len())]);
        let (mut roles, mut constraints) = (json!({}), json!({"pins": {}, "exclusions": {}}));
        for role in ROLES.map(|role| role.to_string()) {
            let tags = if random.u8(..4) == 0 { json!(["t"]) } else { json!([]) };
            roles[&role] = json!({"preferredModelIds": [id(random), id(random)], "requiredTags": tags, "diversity": pick(random, &["allow", "prefer", "require"])});
            match random.u8(..8) {
                0 => constraints["pins"][&role] = json!(id(random)),
                1 => constraints["exclusions"][&role] = json!([id(random)]),
                2 => constraints[format!("{role}MaxCost")] = pick(random, &["low", "medium", "high"]),
                _ => {}
            }
        }
        let model = |n| {
            let tags = if random.bool() { json!(["t"]) } else { json!([]) };
            json!({"id": format!("m{n}"), "available": random.u8(..6) > 0, "capabilityTags": tags, "costClass": pick(random, &["low", "medium", "high", "unknown"])})
        };
        let models: Value = (0..5).map(model).collect();
        let preset = json!({"id": "p", "hostId": "h", "roles": roles});
        (
            from_value(preset).expect("a preset"),
            from_value(models).expect("models"),
            from_value(constraints).expect("constraints"),
        )
    }

    /// The hard rules, stated apart from the resolver.
    fn is_legal(picks: &[(Role, &Model)], preset: &Preset, constraints: &Constraints) -> bool {
        picks.iter().all(|(role, model)| {
            let (cap, diversity) = constraints.limits(*role, preset);
            model.available
                && constraints.pins.get(role).is_none_or(|pin| *pin == model.id)
                && constraints.exclusions.get(role).is_none_or(|ids| !ids.contains(&model.id))
                && preset.roles[role].required_tags.iter().all(|tag| model.capability_tags.contains(tag))
                && cap.is_none_or(|cap| model.cost_class.is_some_and(|cost| cost <= cap))
                && (diversity != Diversity::Require
                    || picks.iter().filter(|(_, other)| other.id == model.id).count() == 1)
        })
    }

    #[test]
    fn it_ignores_order_keeps_every_hard_rule_and_succeeds_whenever_brute_force_does() {
        let mut random = Rng::with_seed(2026);
        let mut solved = 0;
        for round in 0..1_500 {
            let (preset, mut models, constraints) = case(&mut random);
            let result = assign(&ROLES, &preset, &models, &constraints).ok();
            random.shuffle(&mut models);
            assert_eq!(result, assign(&ROLES, &preset, &models, &constraints).ok(), "round {round}");

            let needed = &ROLES[..if constraints.pins.contains_key(&Role::Peer) { 4 } else { 3 }];
            let picks = |n: usize| -> Vec<_> {
                needed.iter().zip(0..).map(|(role, at)| (*role, &models[n / 5_usize.pow(at) % 5])).collect()
            };
            let is_possible = (0..5_usize.pow(needed.len() as u32)).any(|n| is_legal(&picks(n), &preset, &constraints));
            assert_eq!(result.is_some(), is_possible, "round {round}");

            if let Some(Choices { choices, peer_skipped }) = result {
                let model = |choice: &Choice| {
                    models.iter().find(|model| model.id == choice.model).expect("it is from the inventory")
                };
                let picks: Vec<_> = choices.iter().map(|choice| (choice.role, model(choice))).collect();
                assert!(is_legal(&picks, &preset, &constraints), "round {round}");
                assert_eq!(choices.len() + usize::from(peer_skipped.is_some()), 4, "round {round}");
                solved += 1;
            }
        }
        assert!((300..1_400).contains(&solved), "{solved} cases were solvable, so one outcome is hardly tested");
    }
}
