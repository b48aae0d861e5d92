use dip_ir::{Backend, params};

use super::prelude::*;
use crate::{NodeView, lower};

pub static RULE: Rule = Rule {
    code: "DPX028",
    name: "backend-cannot-enforce",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "An agent's backend ignores one of its settings",
    explanation: "Some params belong to one backend, such as `verify_command` to `native` and \
        `allowed_tools` to `claude-code`. On another, the agent runs without them.",
    remedy: "Use a backend that has it, or delete the setting.",
    bad: "
agent Write
  params:
    allowed_tools: Read,Edit
  prompt: Write the manual.",
    good: "
agent Write
  backend: claude-code
  params:
    allowed_tools: Read,Edit
  prompt: Write the manual.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let has_settings = |node: &NodeView| node.fields.is_set(Key::Backend) || node.fields.is_set(Key::Params);
    for node in document.nodes_of(NodeKind::Agent).filter(has_settings) {
        let lowered = lower::node(document, node);
        let Some(agent) = lowered.prompted_agent() else { continue };
        let (backend, body) = (agent.backend.unwrap_or_default(), &node.spans.body);
        let chosen = match agent.backend {
            // The run warns, once it has chosen.
            Some(Backend::Auto) => continue,
            Some(_) => "chosen here",
            // DPX006 reports a backend that does not exist.
            None if node.fields.is_set(Key::Backend) => continue,
            None => "this agent names no `backend`",
        };
        for name in agent.ignored_by(backend) {
            let is_it = |key| params::find(params::of(node.kind), key).is_some_and(|it| it.name == name);
            let span = match node.fields.map(Key::Params).iter().position(|it| is_it(&it.key)) {
                Some(index) => body.item(Key::Params, index).key,
                None => body.key(Key::Params),
            };
            findings
                .at(span, format!("the `{backend}` backend ignores `{name}`"))
                .related(body.value(Key::Backend), chosen)
                .help("The agent runs without it.");
        }
    }
}
