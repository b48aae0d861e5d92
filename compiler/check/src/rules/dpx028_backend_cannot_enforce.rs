use dip_policy::backend::{Backend, Restriction};

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX028",
    name: "backend-cannot-enforce",
    severity: Severity::Warning,
    stage: Stage::Lint,
    summary: "An agent's backend cannot enforce its restriction",
    explanation: "Only `native` enforces `writable_paths`, and `acp` cannot enforce \
        `tool_access` either. The agent fails before any model call, so as not to run \
        unrestricted. Other limits, such as `max_turns` under `acp` or `allowed_tools` under \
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
    for agent in document.nodes_of(NodeKind::Agent) {
        let Ok(backend) = agent.fields.text(Key::Backend).parse::<Backend>() else { continue };
        for (key, restriction) in [
            (Key::ToolAccess, Restriction::ToolAccess),
            (Key::WritablePaths, Restriction::WritablePaths),
        ] {
            if agent.fields.is_set(key) && !backend.enforces(restriction) {
                findings
                    .at(
                        agent.spans.body.whole_field(key),
                        format!("the `{backend}` backend cannot enforce `{}`", restriction.field()),
                    )
                    .related(agent.spans.body.value(Key::Backend), "chosen here")
                    .help("The agent refuses to start.");
            }
        }
        let body = &agent.spans.body;
        let turns = agent.fields.is_set(Key::MaxTurns).then(|| ("max_turns", body.key(Key::MaxTurns)));
        let params = agent.fields.map(Key::Params).iter().enumerate();
        let params = params.map(|(index, it)| (&*it.key, body.item(Key::Params, index).key));
        for (name, span) in params.chain(turns).filter(|(name, _)| backend.ignores(name)) {
            findings
                .at(span, format!("the `{backend}` backend ignores `{name}`"))
                .related(body.value(Key::Backend), "chosen here")
                .help("The agent runs without it.");
        }
    }
}
