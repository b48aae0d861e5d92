//! The schemas of tools' arguments, and what models send instead.

use dip_llm::ToolDefinition;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

pub fn definition<T: JsonSchema>(name: &str) -> ToolDefinition {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let generator = settings.with_transform(RecursiveTransform(simplify)).into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    schema.remove("$schema");
    let description = schema.remove("description").unwrap_or_default();
    let description = description.as_str().unwrap_or_default().into();
    ToolDefinition { name: name.into(), description, parameters: schema.to_value() }
}

/// Leaves the little of JSON Schema that every provider takes.
fn simplify(schema: &mut Schema) {
    for keyword in ["title", "format", "minimum", "default"] {
        schema.remove(keyword);
    }
    if let Some(kind) = schema.get("type").and_then(|kinds| kinds.get(0)).cloned() {
        schema.insert("type".into(), kind);
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

/// Reads `"2"` and `2.0` as 2, `"true"` as true, and `null` as left out, where the schema wants that.
pub fn coerce(input: &mut Value, schema: &Value) {
    let Value::Object(fields) = input else { return };
    fields.retain(|name, value| {
        let Some(kind) = schema["properties"][name]["type"].as_str() else { return true };
        if kind != "string"
            && let Some(Ok(parsed)) = value.as_str().map(serde_json::from_str)
        {
            *value = parsed;
        }
        if kind == "integer"
            && value.is_f64()
            && let Some(number) = value.as_f64().filter(|number| number.fract() == 0.0)
        {
            *value = (number as i64).into();
        }
        !value.is_null() || kind == "null"
    });
}
