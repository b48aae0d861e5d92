use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP005",
    name: "unmarked-cycle",
    severity: Severity::Error,
    stage: Stage::Structure,
    unit: Unit::Graph,
    summary: "A cycle has no `loop` edge",
    explanation: "The edges form a cycle and none of them is marked `loop`. A guard is not \
        enough: the mark says that going round again is intended.",
    remedy: "Add `loop` to the edge that goes back.",
    bad: "
edges
  Build -> Test
  Test -> Done  on success
  Test -> Build  on fail",
    good: "
edges
  Build -> Test
  Test -> Done  on success
  Test -> Build  on fail  loop",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for edge in document.topology.back_edges.iter().filter_map(|&index| document.edge(index)) {
        let edit = document.set_flag(edge, Key::Restart, "loop");
        findings
            .at(edge.ends(), format!("this edge goes back to {} and is not marked `loop`", quoted(&edge.to)))
            .help("Every cycle needs one `loop` edge. `max_restarts` limits how often a run goes round.")
            .offer("Add `loop`", [edit]);
    }
}
