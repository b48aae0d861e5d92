use super::prelude::*;
use crate::resolve::field_named;

pub static RULE: Rule = Rule {
    code: "DIP133",
    name: "field-in-params",
    severity: Severity::Hint,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A param has the name of a field",
    explanation: "The agent has a field for this setting. The field wins if both are there, and \
        only the field is checked by the other `DIP` rules.",
    remedy: "Move the line out of `params`.",
    bad: "
agent Build
  params:
    max_turns: 40
  prompt: Build it.",
    good: "
agent Build
  max_turns: 40
  prompt: Build it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for agent in document.nodes_of(NodeKind::Agent) {
        for (index, param) in agent.fields.map(Key::Params).iter().enumerate() {
            if !FIELDS.split_whitespace().any(|field| field == param.key) {
                continue;
            }
            let spans = agent.spans.body.item(Key::Params, index);
            let is_free = field_named(NodeKind::Agent, &param.key)
                .is_some_and(|it| agent.fields.get(it.key).is_none());
            let added =
                document.add_field(agent, &document.source.text[spans.whole()]).filter(|_| is_free);
            let edits = added.zip(document.delete_param(agent, index)).map(|(added, deleted)| {
                // The new line goes in before the old, or in place of a `params` that it empties.
                match added.range.start() < deleted.range.start()
                    || added.range.start() >= deleted.range.end()
                {
                    true => vec![added, deleted],
                    false => vec![Edit::replace(
                        agent.spans.body.whole_field(Key::Params),
                        &document.source.text[spans.whole()],
                    )],
                }
            });
            findings
                .at(spans.key, format!("{} is a field of an agent", quoted(&param.key)))
                .offer("Move it out of `params`", edits.unwrap_or_default());
        }
    }
}

const FIELDS: &str = "model provider prompt system_prompt max_turns response_format response_schema \
    reasoning_effort fidelity auto_status goal_gate cache_tools compaction compaction_threshold \
    tool_access";
