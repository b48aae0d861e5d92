use dip_policy::backend::removes_tools;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP140",
    name: "tool-param-without-tools",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A param configures tools that the agent does not have",
    explanation: "The agent sets `tool_access`, which no param overrules, and also \
        `allowed_tools`, `disallowed_tools`, `tool_choice` or `permission_mode`.",
    remedy: "Delete the param, or `tool_access`.",
    bad: "
agent Review
  tool_access: none
  params:
    allowed_tools: Read
  prompt: Review it.",
    good: "
agent Review
  tool_access: none
  prompt: Review it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for agent in document.nodes().filter(|node| removes_tools(node.fields.text(Key::ToolAccess))) {
        for (index, param) in agent.fields.map(Key::Params).iter().enumerate() {
            if matches!(
                &*param.key,
                "allowed_tools" | "disallowed_tools" | "tool_choice" | "permission_mode"
            ) {
                findings
                    .at(
                        agent.spans.body.item(Key::Params, index).key,
                        format!("`{}` gives no tools back to {}", param.key, quoted(&agent.id)),
                    )
                    .related(
                        agent.spans.body.whole_field(Key::ToolAccess),
                        "this takes them all away",
                    )
                    .fix(true, "Delete the param", document.delete_param(agent, index));
            }
        }
    }
}
