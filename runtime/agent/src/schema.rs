//! Checks a response against its JSON Schema, whatever the provider promised.

use dip_llm::ResponseFormat;
use serde_json::Value;

pub struct Schema(jsonschema::Validator);

#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    #[error("the response schema is not valid: {0}")]
    Invalid(String),
    #[error("the response is not JSON: {0}")]
    NotJson(serde_json::Error),
    #[error("the response does not fit its schema: {}", .0.join("; "))]
    Misfit(Vec<String>),
}

impl Schema {
    pub fn new(schema: &Value) -> Result<Self, SchemaError> {
        let validator = jsonschema::validator_for(schema);
        validator.map(Self).map_err(|error| SchemaError::Invalid(error.to_string()))
    }

    /// What is wrong with a response, if its format has a schema.
    pub(crate) fn complaint(format: &ResponseFormat, response: &str) -> Option<String> {
        let ResponseFormat::JsonSchema(schema) = format else { return None };
        Self::new(schema).and_then(|schema| schema.check(response)).err().map(|it| it.to_string())
    }

    fn check(&self, response: &str) -> Result<(), SchemaError> {
        let value: Value =
            serde_json::from_str(unfenced(response)).map_err(SchemaError::NotJson)?;
        let describe = |error: jsonschema::ValidationError| {
            let place = error.instance_path().to_string();
            let place = if place.is_empty() { "the top" } else { &place };
            format!("at {place}, {}", crate::text::brief(&error.to_string(), 300))
        };
        let faults: Vec<String> = self.0.iter_errors(&value).take(10).map(describe).collect();
        if faults.is_empty() {
            return Ok(());
        }
        Err(SchemaError::Misfit(faults))
    }
}

/// A model that is only told about the schema tends to put its answer in a code fence.
fn unfenced(response: &str) -> &str {
    let inside = response.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inside.and_then(|inside| inside.split_once('\n')).map_or(response, |(_, body)| body)
}
