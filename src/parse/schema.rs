//! Results that must satisfy a JSON Schema. No reference outside the schema is ever followed.

use serde_json::Value;

use super::{Fault, data};
use crate::base::text;

/// A JSON Schema, ready to check results.
pub struct Schema(jsonschema::Validator);

impl Schema {
    pub fn parse(bytes: &[u8]) -> Result<Self, Fault> {
        let schema: Value = data::parse(bytes)?;
        if let Some(target) = outside_reference(&schema) {
            let target = text::one_line(target, 200);
            return Err(Fault::new(format!(
                "it refers to {target}, and nothing outside the schema is fetched; put that under `$defs`"
            )));
        }
        let invalid =
            |cause| Fault::new(format!("it is not a valid JSON Schema: {}", text::one_line(&format!("{cause}"), 300)));
        jsonschema::validator_for(&schema).map(Self).map_err(invalid)
    }

    pub fn check(&self, report: &[u8]) -> Result<Value, Vec<Fault>> {
        let result: Value = data::parse(report).map_err(|fault| vec![fault])?;
        let fault = |error: jsonschema::ValidationError<'_>| {
            Fault::new(text::one_line(&format!("at `{}`: {error}", error.instance_path()), 300))
        };
        let faults: Vec<_> = self.0.iter_errors(&result).take(100).map(fault).collect();
        if faults.is_empty() { Ok(result) } else { Err(faults) }
    }
}

fn outside_reference(schema: &Value) -> Option<&str> {
    match schema {
        Value::Array(items) => items.iter().find_map(outside_reference),
        Value::Object(keys) => keys.iter().find_map(|(key, value)| match (key.as_str(), value.as_str()) {
            ("$ref" | "$dynamicRef", Some(target)) if !target.starts_with('#') => Some(target),
            _ => outside_reference(value),
        }),
        _ => None,
    }
}
