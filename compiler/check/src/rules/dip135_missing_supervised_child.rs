use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP135",
    name: "missing-supervised-child",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A `manager_loop` has no child to supervise",
    explanation: "`subgraph_ref` is missing, or nothing is at its path, taken from this file's \
        directory. A run that finds no child refuses to start.",
    remedy: "Set `subgraph_ref` to the child's path, relative to this file.",
    bad: "
manager_loop Watch
  max_cycles: 10",
    good: "
manager_loop Watch
  subgraph_ref: work.dip
  max_cycles: 10

# file: work.dip
agent Work
  prompt: Do the work.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for node in document.nodes_of(NodeKind::ManagerLoop) {
        let message = match node.reference() {
            Some(reference) if document.has_path(reference) => continue,
            Some(reference) => format!("there is no {} beside this file", quoted(reference)),
            None => format!("{} has no `subgraph_ref`", quoted(&node.id)),
        };
        findings.at(node.reference_range(), message);
    }
}
