use rustc_hash::FxHashMap;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP009",
    name: "duplicate-edge",
    severity: Severity::Error,
    stage: Stage::Structure,
    unit: Unit::Graph,
    summary: "An edge is written twice",
    explanation: "Two edges have the same source, target and guard. A different label, choice or \
        weight does not set them apart.",
    remedy: "Delete one, or give them different guards.",
    bad: "
edges
  Build -> Done
  Build -> Done",
    good: "
edges
  Build -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let mut seen = FxHashMap::default();
    for edge in document.edges() {
        let key = (&edge.edge.from, &edge.edge.to, edge.edge.guard.as_deref().unwrap_or(""));
        let first = *seen.entry(key).or_insert(edge);
        if first.index != edge.index {
            let removal = (first.edge == edge.edge).then(|| document.delete(edge.spans.body.whole));
            findings
                .at(edge.ends(), "this edge has the same ends and guard as an earlier one")
                .related(first.ends(), "first written here")
                .fix(true, "Delete the edge", removal.flatten());
        }
    }
}
