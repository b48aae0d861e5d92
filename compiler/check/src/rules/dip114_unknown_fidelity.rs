use dip_ir::Fidelity;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP114",
    name: "unknown-fidelity",
    severity: Severity::Warning,
    stage: Stage::Notice,
    unit: Unit::Node,
    summary: "`fidelity` is not a known level",
    explanation: "The levels are `full`, `summary:high`, `summary:medium`, `summary:low`, \
        `compact` and `truncate`. A run ignores any other.",
    remedy: "Use one of the six.",
    bad: "
agent Build
  fidelity: summary:hihg
  prompt: Build it.",
    good: "
agent Build
  fidelity: summary:high
  prompt: Build it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    findings.unknown_words(document, Key::Fidelity, Fidelity::WORDS, "A run ignores any other.");
}
