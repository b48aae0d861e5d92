use rustc_hash::FxHashSet;

use super::prelude::*;
use crate::NodeView;

pub static RULE: Rule = Rule {
    code: "DIP007",
    name: "unpaired-fork",
    severity: Severity::Error,
    stage: Stage::Structure,
    unit: Unit::Graph,
    summary: "A `parallel` and its `fan_in` list different nodes",
    explanation: "Each `parallel` needs a `fan_in` over exactly the same nodes, in any order, and \
        each `fan_in` needs such a `parallel`. That is how a run knows where the branches meet.",
    remedy: "Make the two lists the same.",
    bad: "
parallel Split -> Lint, Test
fan_in Join <- Lint

edges
  Plan -> Split
  Join -> Done",
    good: "
parallel Split -> Lint, Test
fan_in Join <- Lint, Test

edges
  Plan -> Split
  Join -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let pairs = [(NodeKind::Parallel, NodeKind::FanIn), (NodeKind::FanIn, NodeKind::Parallel)];
    for (kind, partner) in pairs {
        let lists: FxHashSet<_> = document.nodes_of(partner).map(members).collect();
        for node in document.nodes_of(kind).filter(|&node| !lists.contains(&members(node))) {
            findings
                .at(
                    node.name(),
                    format!("no `{partner}` lists the same nodes as {}", quoted(&node.id)),
                )
                .help("A `parallel` and its `fan_in` both list the first node of every branch.");
        }
    }
}

fn members(node: NodeView<'_>) -> Vec<&String> {
    let mut members: Vec<_> = node.node.members.iter().collect();
    members.sort_unstable();
    members
}
