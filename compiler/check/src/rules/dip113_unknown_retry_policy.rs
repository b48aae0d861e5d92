use dip_ir::RetryPolicy;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP113",
    name: "unknown-retry-policy",
    severity: Severity::Warning,
    stage: Stage::Notice,
    unit: Unit::Node,
    summary: "`retry_policy` is not a known policy",
    explanation: "The policies are `standard`, `aggressive`, `patient`, `linear` and `none`. A \
        run ignores any other, and uses the default one.",
    remedy: "Use one of the five.",
    bad: "
agent Build
  retry_policy: agressive
  prompt: Build it.",
    good: "
agent Build
  retry_policy: aggressive
  prompt: Build it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    findings.unknown_words(
        document,
        Key::RetryPolicy,
        RetryPolicy::WORDS,
        "A run ignores any other.",
    );
}
