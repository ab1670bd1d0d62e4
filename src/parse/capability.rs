//! A host's own report of whether it can start a child at a given tier.

use serde_json::Value;

use crate::base::text;

/// Each reason why it cannot. Whether it can deduplicate spawns does not matter.
pub fn faults(report: &Value) -> Vec<String> {
    let at = |key: &str| key.split('.').fold(report, |value, part| &value[part]);
    let is_set = |key: &str| !matches!(at(key), Value::Null | Value::Bool(false)) && at(key) != "";
    let mode = at("policy.mode");
    let rules = [
        ("contractVersion", at("contractVersion") == 1, "1"),
        ("policy.mode", mode == "tiered" || mode == "exact", "tiered or exact"),
        ("policy.currentTier", mode != "exact" || at("policy.currentTier").is_null(), "null in exact mode"),
        ("policy.currentRuntime", is_set("policy.currentRuntime"), "set"),
        ("policy.nextRequestResolved", is_set("policy.nextRequestResolved"), "set"),
        ("policy.blockedReason", !is_set("policy.blockedReason"), "absent"),
        ("ladder.valid", at("ladder.valid") == true, "true"),
        ("trackedDispatch.tierField", at("trackedDispatch.tierField") == true, "true"),
    ];
    let mut faults = Vec::new();
    for (key, holds, wanted) in rules {
        if !holds {
            faults.push(format!("`{key}` is {}, and must be {wanted}", text::one_line(&at(key).to_string(), 200)));
        }
    }
    faults
}
