use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP132",
    name: "schema-not-json",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "`response_schema` is not JSON",
    explanation: "No provider can be sent the schema, so the agent fails.",
    remedy: "Correct the JSON. It has no comments, single quotes or trailing commas.",
    bad: r#"
agent Rate
  response_format: json_schema
  response_schema: {"type": "object",}
  prompt: Rate it."#,
    good: r#"
agent Rate
  response_format: json_schema
  response_schema: {"type": "object"}
  prompt: Rate it."#,
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let schemas = document.nodes().filter_map(|node| document.own(node, &[Key::ResponseSchema]));
    for schema in schemas.filter(|schema| !schema.text.trim().is_empty()) {
        let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(schema.text) else {
            continue;
        };
        let lines = schema.text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
        let start = schema.text.floor_char_boundary(offset);
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        findings.within(
            &schema,
            start..schema.text.ceil_char_boundary(start + 1),
            format!("the schema is not JSON: {cause}"),
        );
    }
}
