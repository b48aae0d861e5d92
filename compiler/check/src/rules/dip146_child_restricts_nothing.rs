use super::dip143_restriction_may_not_hold::report;
use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP146",
    name: "child-restricts-nothing",
    severity: Severity::Hint,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A child workflow restricts no tools, though its caller does",
    explanation: "A caller takes tools away from some agent, and every agent of the child has \
        all of them. A restriction is never inherited.",
    remedy: "Set `tool_access` on the child's agents that see the same untrusted text.",
    bad: "
agent Read
  tool_access: none
  prompt: Summarise the report.

subgraph Act
  ref: act.dip

# file: act.dip
agent Reply
  prompt: Draft a reply.",
    good: "
agent Read
  tool_access: none
  prompt: Summarise the report.

subgraph Act
  ref: act.dip

# file: act.dip
agent Reply
  tool_access: none
  prompt: Draft a reply.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    report(document, findings, true, "every agent of this child has all its tools");
}
