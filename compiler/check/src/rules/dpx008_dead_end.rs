use std::cell::LazyCell;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX008",
    name: "dead-end",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A node that is not the exit has no way on",
    explanation: "A run that gets there halts as a failure, even if the node succeeds.",
    remedy: "Add an edge onward. For a node that is meant to end the run in failure, allow the \
        rule.",
    bad: "
edges
  Build -> Done  on success
  Build -> Report  on fail",
    good: "
edges
  Build -> Done  on success
  Build -> Report  on fail
  Report -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let reachable = LazyCell::new(|| document.reachable(document.shape.start));
    for node in
        document.nodes().filter(|&node| !document.has_links(node) && !document.is_exit(node))
    {
        // The `fan_in` of a fork inside a branch leads on to the outer one.
        let is_on_branch = || {
            node.kind == NodeKind::FanIn
                && !document.routes().graph.branches_through(node.ir_id()).is_empty()
        };
        if reachable[node.index]
            && document.shape.exit.is_some()
            && !is_on_branch()
        {
            findings
                .at(
                    node.name(),
                    format!("no edge leaves {}, and it is not the exit", quoted(&node.id)),
                )
                .help("A run that gets here halts as a failure.");
        }
    }
}
