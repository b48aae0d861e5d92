use rustc_hash::FxHashMap;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP109",
    name: "repeated-child",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "Two `subgraph` nodes call the same workflow",
    explanation: "Both children write the same keys into the caller's context, so the later one \
        overwrites the earlier.",
    remedy: "Read each call's results as `ctx.node.<id>.<key>`, and allow the rule if that is \
        intended.",
    bad: "
subgraph Front
  ref: build.dip

subgraph Back
  ref: build.dip",
    good: "
subgraph Front
  ref: front.dip

subgraph Back
  ref: back.dip",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let mut seen = FxHashMap::default();
    for node in document.nodes_of(NodeKind::Subgraph) {
        let first = *seen.entry(node.reference()).or_insert(node);
        if first.index != node.index {
            findings
                .at(
                    node.reference_range(),
                    format!(
                        "{} calls the same workflow as {}",
                        quoted(&node.id),
                        quoted(&first.id)
                    ),
                )
                .related(first.reference_range(), "first called here")
                .help("The keys that the later call writes replace those of the earlier.");
        }
    }
}
