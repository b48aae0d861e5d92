use dip_ir::params;
use dip_policy::backend::Restriction;

use super::prelude::*;
use crate::NodeView;

pub static RULE: Rule = Rule {
    code: "DPX028",
    name: "backend-cannot-enforce",
    severity: Severity::Warning,
    stage: Stage::Lint,
    summary: "An agent's backend cannot enforce its restriction",
    explanation: "Only `native` enforces `writable_paths`, and `acp` cannot enforce \
        `tool_access` either. The agent fails before any model call, so as not to run \
        unrestricted. Other settings, such as `max_turns` under `acp` or `allowed_tools` under \
        `native`, are ignored, and the agent runs without them.",
    remedy: "Use a backend that has it, or delete the restriction.",
    bad: "
agent Write
  backend: claude-code
  writable_paths: docs/**
  prompt: Write the manual.",
    good: "
agent Write
  writable_paths: docs/**
  prompt: Write the manual.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let has_settings = |node: &NodeView| node.fields.is_set(Key::Backend) || node.fields.is_set(Key::Params);
    for node in document.nodes_of(NodeKind::Agent).filter(has_settings) {
        let Some(agent) = document.workflow().and_then(|it| it[node.ir_id()].prompted_agent()) else {
            continue;
        };
        let (backend, body) = (agent.backend.unwrap_or_default(), &node.spans.body);
        let chosen = match agent.backend {
            Some(_) => "chosen here",
            // DPX006 reports a backend that does not exist.
            None if node.fields.is_set(Key::Backend) => continue,
            None => "this agent names no `backend`",
        };
        for (key, restriction) in [
            (Key::ToolAccess, Restriction::ToolAccess),
            (Key::WritablePaths, Restriction::WritablePaths),
        ] {
            if node.fields.is_set(key) && !restriction.is_enforced_by(backend) {
                findings
                    .at(
                        body.whole_field(key),
                        format!("the `{backend}` backend cannot enforce `{}`", restriction.field()),
                    )
                    .related(body.value(Key::Backend), chosen)
                    .help("The agent refuses to start.");
            }
        }
        for name in agent.ignored_by(backend) {
            let is_it = |key| params::find(params::of(node.kind), key).is_some_and(|it| it.name == name);
            let span = match node.fields.map(Key::Params).iter().position(|it| is_it(&it.key)) {
                Some(index) => body.item(Key::Params, index).key,
                None => body.key(Key::MaxTurns),
            };
            findings
                .at(span, format!("the `{backend}` backend ignores `{name}`"))
                .related(body.value(Key::Backend), chosen)
                .help("The agent runs without it.");
        }
    }
}
