use std::path::Path;

use rustc_hash::FxHashSet;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP160",
    name: "unbound-child-input",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A `subgraph` gives its child no value for a required input",
    explanation: "The call fails when it is reached. A default does not satisfy `required`.",
    remedy: "Pass the value under `params`, or `inputs` in `dip 2`.",
    bad: "
subgraph Draft
  ref: write.dip

# file: write.dip
inputs
  topic: text
    required: true",
    good: "
subgraph Draft
  ref: write.dip
  params:
    topic: otters

# file: write.dip
inputs
  topic: text
    required: true",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for node in document.nodes_of(NodeKind::Subgraph) {
        let Some((_, child)) =
            node.reference().and_then(|it| document.confined_child(Path::new(it)))
        else {
            continue;
        };
        let bound: FxHashSet<_> =
            node.fields.map(Key::Params).iter().map(|param| &param.key).collect();
        for input in child.required_inputs.iter().filter(|input| !bound.contains(input)) {
            findings
                .at(
                    node.reference_range(),
                    format!(
                        "this child requires the input {}, which {} does not pass",
                        quoted(input),
                        quoted(&node.id)
                    ),
                )
                .help("The call fails when it is reached.");
        }
    }
}
