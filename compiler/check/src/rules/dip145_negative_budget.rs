use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP145",
    name: "negative-budget",
    severity: Severity::Warning,
    stage: Stage::Notice,
    unit: Unit::Node,
    summary: "A budget is negative",
    explanation: "A run reads a negative `max_total_tokens`, `max_cost_cents`, `max_wall_time` \
        or `stall_timeout` as no limit at all.",
    remedy: "Use a positive value, or delete the field.",
    bad: "
defaults
  max_cost_cents: -500",
    good: "
defaults
  max_cost_cents: 500",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let keys = [Key::MaxTotalTokens, Key::MaxCostCents, Key::MaxWallTime, Key::StallTimeout];
    findings.negatives(document, &keys, "A run reads this as no limit.");
}
