use dip_ir::keys::{OUTCOME};
use rustc_hash::FxHashSet;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP122",
    name: "undeclared-output",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A guard tests for a value that is not in the tool's `outputs`",
    explanation: "The tool says what it prints, and the guard compares with something else. This \
        is reported whatever the key is, `ctx.outcome` included.",
    remedy: "Correct the value, or add it to `outputs`.",
    bad: "
tool Test
  outputs: green, red
  command: echo green

edges
  Test -> Done  when ctx.tool_stdout = gren",
    good: "
tool Test
  outputs: green, red
  command: echo green

edges
  Test -> Done  when ctx.tool_stdout = green",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for tool in document.nodes().filter(|node| node.fields.is_set(Key::Outputs)) {
        let outputs = || tool.node.fields.list(Key::Outputs).iter().map(String::as_str);
        let known: FxHashSet<_> = outputs().collect();
        for test in document.edges_from(tool).flat_map(|edge| edge.tests()) {
            let value = test.comparison.value.text();
            if !known.contains(value) {
                findings
                    .at(
                        test.value,
                        format!(
                            "{} is not in the `outputs` of {}",
                            quoted(value),
                            quoted(&tool.id)
                        ),
                    )
                    .nearest(value, outputs().filter(|_| test.comparison.key() != OUTCOME))
                    .related(tool.spans.body.value(Key::Outputs), "what it prints");
            }
        }
    }
}
