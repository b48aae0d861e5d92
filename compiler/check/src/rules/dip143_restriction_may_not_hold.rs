use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP143",
    name: "restriction-may-not-hold",
    severity: Severity::Hint,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "`tool_access` may not hold in a child workflow",
    explanation: "A caller takes tools away from some agent, and a child either restricts only \
        some of its own agents or cannot be read from inside this file's directory. A \
        restriction is never inherited.",
    remedy: "Check the child, and set `tool_access` on each of its agents that needs it.",
    bad: "
agent Read
  tool_access: none
  prompt: Summarise the report.

subgraph Act
  ref: ../shared/act.dip",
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
    report(document, findings, false, "this child may have agents with all their tools");
}

pub fn report(
    document: &Document,
    findings: &mut Findings,
    restricts_nothing: bool,
    message: &str,
) {
    for call in document
        .unrestricted_calls()
        .into_iter()
        .filter(|call| call.child_restricts_nothing == restricts_nothing)
    {
        let finding =
            findings.at_span(call.span, message).help("A caller's `tool_access` is not inherited.");
        if let Some(call) = call.through.and_then(|node| document.node(node)) {
            finding.related(call.reference_range(), "reached through this call");
        }
    }
}
