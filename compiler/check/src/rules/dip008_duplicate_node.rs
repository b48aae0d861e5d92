use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP008",
    name: "duplicate-node",
    severity: Severity::Error,
    stage: Stage::Structure,
    unit: Unit::Graph,
    summary: "Two nodes have the same id",
    explanation: "Edges name nodes by id, so they cannot tell the two apart.",
    remedy: "Rename one of them.",
    bad: "
agent Review
  prompt: Review the code.

human Review
  mode: yes_no",
    good: "
agent Review
  prompt: Review the code.

human Approve
  mode: yes_no",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for node in document.nodes() {
        if let Some(first) = document.find(&node.id).filter(|first| first.index != node.index) {
            findings
                .at(node.name(), format!("there is already a node named {}", quoted(&node.id)))
                .related(first.name(), "first declared here");
        }
    }
}
