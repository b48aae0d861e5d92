use rustc_hash::FxHashMap;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP103",
    name: "repeated-comparison",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "One node's guards make the same comparison twice",
    explanation: "A run takes the first edge whose guard holds, so a later edge that asks the \
        same may never be taken. Guards that share one comparison and differ in another are \
        reported too; DPX017 finds the edges that really are dead.",
    remedy: "Check that the edges exclude each other.",
    bad: "
edges
  Build -> Review  on success
  Build -> Done  on success
  Review -> Done",
    good: "
edges
  Build -> Review  on success
  Build -> Done  on fail
  Review -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for node in document.nodes() {
        let mut seen = FxHashMap::default();
        for test in document.edges_from(node).flat_map(|edge| edge.tests()) {
            let first = *seen.entry((test.comparison, test.is_negated)).or_insert(test.whole());
            if first != test.whole() {
                findings
                    .at(test.whole(), format!("{} already makes this comparison", quoted(&node.id)))
                    .related(first, "first made here")
                    .help("The first edge whose guard holds is taken.");
            }
        }
    }
}
