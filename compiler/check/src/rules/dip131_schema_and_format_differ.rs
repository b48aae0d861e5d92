use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP131",
    name: "schema-and-format-differ",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "`response_schema` and `response_format` do not go together",
    explanation: "A schema is used only with `response_format: json_schema`. That format with no \
        schema is a hint.",
    remedy: "Set both, or neither.",
    bad: r#"
agent Rate
  response_schema: {"type": "object"}
  prompt: Rate it."#,
    good: r#"
agent Rate
  response_format: json_schema
  response_schema: {"type": "object"}
  prompt: Rate it."#,
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for agent in document.nodes_of(NodeKind::Agent) {
        let spans = &agent.spans.body;
        let wants_schema = agent.fields.text(Key::ResponseFormat) == "json_schema";
        if agent.fields.is_set(Key::ResponseSchema) && !wants_schema {
            let edit = match spans.field(Key::ResponseFormat) {
                Some(format) => Some(Edit::replace(format.whole(), FORMAT)),
                None => document.add_field(agent, FORMAT),
            };
            findings
                .at(
                    spans.key(Key::ResponseSchema),
                    format!("a schema is used only with `{FORMAT}`"),
                )
                .offer(format!("Set `{FORMAT}`"), edit);
        } else if wants_schema && !agent.fields.is_set(Key::ResponseSchema) {
            findings
                .at(spans.value(Key::ResponseFormat), "`json_schema` needs a `response_schema`")
                .severity(Severity::Hint);
        }
    }
}

const FORMAT: &str = "response_format: json_schema";
