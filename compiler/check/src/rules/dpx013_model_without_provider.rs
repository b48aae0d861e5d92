use std::cell::LazyCell;

use dip_models::DEFAULT_PROVIDER;
use dip_syntax::summary::Fields;

use super::prelude::*;
use crate::lower;

pub static RULE: Rule = Rule {
    code: "DPX013",
    name: "model-without-provider",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A model has no provider, and is not one of Anthropic's",
    explanation: "With no `provider` on the node or in `defaults`, the name is sent to \
        `anthropic`, whose part of the catalog lacks it. DIP108 checks only agents that have \
        both.",
    remedy: "Set `provider`.",
    bad: "
agent Build
  model: gpt-5.2
  prompt: Build it.",
    good: "
agent Build
  provider: openai
  model: gpt-5.2
  prompt: Build it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    if document.summary.defaults.is_set(Key::Provider) {
        return;
    }
    let has_model = |fields: &Fields| fields.is_set(Key::Model);
    let agents = document.nodes_of(NodeKind::Agent).filter(|it| !it.fields.is_set(Key::Provider));
    let catalog = document.catalog();
    let providers = LazyCell::new(|| catalog.providers());
    for node in agents.filter(|it| has_model(&it.fields) || has_model(&document.summary.defaults)) {
        let lowered = lower::node(document, node);
        let Some(agent) = lowered.prompted_agent() else { continue };
        // Other backends have model names of their own.
        let is_native = agent.backend.is_none_or(|backend| backend == dip_ir::Backend::Native);
        let model = agent.model.as_ref().filter(|model| is_native && model.references().is_empty());
        let Some(model) =
            model.map(|it| it.text()).filter(|it| catalog.find(DEFAULT_PROVIDER, it).is_none())
        else {
            continue;
        };
        let owner = providers.iter().copied().find(|provider| catalog.find(provider, model).is_some());
        let edit = owner.and_then(|owner| document.add_field(node, &format!("provider: {owner}")));
        findings
            .at(
                node.spans.body.value(Key::Model),
                format!(
                    "{} has no `provider`, so {} is sent to `{DEFAULT_PROVIDER}`",
                    quoted(&node.id),
                    quoted(model)
                ),
            )
            .offer(format!("Add `provider: {}`", owner.unwrap_or_default()), edit);
    }
}
