use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP136",
    name: "negative-manager-limit",
    severity: Severity::Warning,
    stage: Stage::Notice,
    unit: Unit::Node,
    summary: "`poll_interval` or `max_cycles` is negative",
    explanation: "A run ignores the value, and looks at the child every 45 seconds, 1,000 times \
        at most.",
    remedy: "Use a positive value, or delete the field.",
    bad: "
manager_loop Watch
  subgraph_ref: work.dip
  max_cycles: -1",
    good: "
manager_loop Watch
  subgraph_ref: work.dip
  max_cycles: 100",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    findings.negatives(
        document,
        &[Key::PollInterval, Key::MaxCycles],
        "A run uses the default instead.",
    );
}
