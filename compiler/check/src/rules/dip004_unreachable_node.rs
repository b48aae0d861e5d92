use std::cell::LazyCell;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP004",
    name: "unreachable-node",
    severity: Severity::Error,
    stage: Stage::Structure,
    unit: Unit::Graph,
    summary: "No path leads from the start to a node",
    explanation: "No chain of edges reaches the node from the start, from `else` or from \
        `on_failure`, so it can never run. If a fallback, a `retry_target` or `restart_target` \
        leads to it, `dip` runs it and this is only a warning, because the Go tools reject the file.",
    remedy: "Add an edge to the node, or delete it.",
    bad: "
edges
  Build -> Done
  Review -> Done",
    good: "
edges
  Build -> Review
  Review -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    if document.shape.start.is_none() {
        return;
    }
    let on_a_path = &document.topology.on_a_path;
    let reachable = LazyCell::new(|| document.reachable((0..on_a_path.len()).filter(|&it| on_a_path[it])));
    for node in document.nodes().filter(|node| !on_a_path[node.index]) {
        let id = quoted(&node.id);
        if document.shape.find(&node.id) != Some(node.index) {
            continue;
        }
        if reachable[node.index] {
            findings
                .at(node.name(), format!("only a fallback, a retry or a restart leads to {id}"))
                .severity(Severity::Warning)
                .help("`dip` runs it, but the Go tools reject a node that no edge reaches.");
        } else {
            findings
                .at(node.name(), format!("no path leads from the start to {id}"))
                .help(RULE.remedy);
        }
    }
}
