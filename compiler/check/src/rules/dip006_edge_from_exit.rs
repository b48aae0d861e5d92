use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP006",
    name: "edge-from-exit",
    severity: Severity::Error,
    stage: Stage::Structure,
    unit: Unit::Graph,
    summary: "An edge leaves the exit node",
    explanation: "A run ends at the exit, so it never takes an edge from there. The edges that \
        `parallel` and `fan_in` imply count too.",
    remedy: "Delete the edge, or make a later node the exit.",
    bad: "
edges
  Build -> Done
  Done -> Build  loop",
    good: "
edges
  Build -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let Some(exit) = document.shape.exit else { return };
    for &link in &document.topology.out[exit] {
        let message =
            format!("this edge leaves the exit, {}", quoted(&document.summary.nodes[exit].id));
        findings
            .at(document.link_range(link), message)
            .help("A run ends there, and would never take it.");
    }
}
