use dip_ir::Effort;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP119",
    name: "unknown-effort",
    severity: Severity::Warning,
    stage: Stage::Notice,
    unit: Unit::Node,
    summary: "`reasoning_effort` is not a known level",
    explanation: "The levels are `none`, `minimal`, `low`, `medium`, `high`, `xhigh` and `max`. \
        A run ignores any other.",
    remedy: "Use one of the seven.",
    bad: "
agent Build
  reasoning_effort: hihg
  prompt: Build it.",
    good: "
agent Build
  reasoning_effort: high
  prompt: Build it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    findings.unknown_words(
        document,
        Key::ReasoningEffort,
        Effort::WORDS,
        "A run ignores any other.",
    );
}
