use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX004",
    name: "unknown-branch",
    severity: Severity::Warning,
    stage: Stage::Load,
    unit: Unit::Graph,
    summary: "A `parallel` lists a node that is not declared",
    explanation: "The branch has no first node to run.",
    remedy: "Correct the name in the `parallel` and its `fan_in`, or declare the node.",
    bad: "
workflow Check
  start: Split
  exit: Join

  parallel Split -> Lint, Test
  fan_in Join <- Lint, Test

  agent Lint
    prompt: Lint it.",
    good: "
parallel Split -> Lint, Test
fan_in Join <- Lint, Test

edges
  Plan -> Split
  Join -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for node in document.nodes() {
        for (name, &range) in node.members.iter().zip(&node.spans.members) {
            if document.find(name).is_none() {
                findings.no_such_node(document, range, name);
            }
        }
    }
}
