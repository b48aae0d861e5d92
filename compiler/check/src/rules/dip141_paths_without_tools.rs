use super::dip139_unknown_tool_access::says_none;
use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP141",
    name: "paths-without-tools",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "An agent with no tools has `writable_paths`",
    explanation: "With `tool_access: none` it cannot write anywhere, so the paths grant \
        nothing.",
    remedy: "Keep the one that you mean.",
    bad: "
agent Review
  tool_access: none
  writable_paths: notes/**
  prompt: Review it.",
    good: "
agent Review
  writable_paths: notes/**
  prompt: Review it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for (_, spans) in document
        .bodies()
        .filter(|(fields, _)| fields.is_set(Key::WritablePaths) && says_none(fields))
    {
        findings
            .at(
                spans.whole_field(Key::WritablePaths),
                "an agent with no tools cannot write to these paths",
            )
            .related(spans.whole_field(Key::ToolAccess), "this takes them all away");
    }
}
