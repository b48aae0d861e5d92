//! Checks a response against its JSON Schema, whatever the provider promised.

use dip_llm::ResponseFormat;
use serde_json::Value;

pub struct Schema(jsonschema::Validator);

impl Schema {
    pub fn new(schema: &Value) -> Result<Self, String> {
        let validator = jsonschema::validator_for(schema);
        validator.map(Self).map_err(|error| format!("the response schema is not valid: {error}"))
    }

    /// What is wrong with a response, if its format has a schema.
    pub(crate) fn complaint(format: &ResponseFormat, response: &str) -> Option<String> {
        let ResponseFormat::JsonSchema(schema) = format else { return None };
        Self::new(schema).and_then(|schema| schema.check(response)).err()
    }

    fn check(&self, response: &str) -> Result<(), String> {
        let value: Value = serde_json::from_str(unfenced(response))
            .map_err(|error| format!("the response is not JSON: {error}"))?;
        let describe = |error: jsonschema::ValidationError| {
            let place = error.instance_path().to_string();
            let place = if place.is_empty() { "the top" } else { &place };
            format!("at {place}, {}", crate::text::brief(&error.to_string(), 300))
        };
        let faults: Vec<String> = self.0.iter_errors(&value).take(10).map(describe).collect();
        if faults.is_empty() {
            return Ok(());
        }
        Err(format!("the response does not fit its schema: {}", faults.join("; ")))
    }
}

/// A model that is only told about the schema tends to put its answer in a code fence.
fn unfenced(response: &str) -> &str {
    let inside = response.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inside.and_then(|inside| inside.split_once('\n')).map_or(response, |(_, body)| body)
}
