use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP148",
    name: "negative-truncation",
    severity: Severity::Warning,
    stage: Stage::Notice,
    unit: Unit::Node,
    summary: "`last_response_truncate` is negative",
    explanation: "A run ignores it, and does not shorten the previous reply.",
    remedy: "Give a number of characters.",
    bad: "
agent Review
  last_response_truncate: -1
  prompt: Review it.",
    good: "
agent Review
  last_response_truncate: 2000
  prompt: Review it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    findings.negatives(document, &[Key::LastResponseTruncate], "A run ignores it.");
}
