use dip_models::Lookup;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP162",
    name: "empty-family",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A model family has no member to use",
    explanation: "`family@latest` stands for a priced model of that provider and family that is \
        neither deprecated nor a preview, and the catalog has none.",
    remedy: "Correct the family or the provider, or name a model.",
    bad: "
agent Build
  provider: openai
  model: sonnet@latest
  prompt: Build it.",
    good: "
agent Build
  provider: anthropic
  model: sonnet@latest
  prompt: Build it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for choice in document.choices().filter(|choice| matches!(choice.found, Lookup::EmptyFamily)) {
        let (model, range) = choice.model;
        findings
            .at(
                range,
                format!(
                    "{} uses {}, which stands for no model",
                    quoted(&choice.agent.id),
                    quoted(model)
                ),
            )
            .inherited_by(choice.agent)
            .help(RULE.remedy);
    }
}
