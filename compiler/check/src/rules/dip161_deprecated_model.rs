use dip_models::Lookup;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP161",
    name: "deprecated-model",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A model is deprecated",
    explanation: "Its provider has retired it or has said that it will, after which every call \
        fails.",
    remedy: "Name a newer model, or a family such as `sonnet@latest`.",
    bad: "
agent Build
  provider: anthropic
  model: claude-sonnet-4-0
  prompt: Build it.",
    good: "
agent Build
  provider: anthropic
  model: sonnet@latest
  prompt: Build it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for choice in
        document.choices().filter(|it| matches!(it.found, Lookup::Known(model) if model.deprecated))
    {
        let (model, range) = choice.model;
        findings
            .at(
                range,
                format!("{} uses {}, which is deprecated", quoted(&choice.agent.id), quoted(model)),
            )
            .inherited_by(choice.agent);
    }
}
