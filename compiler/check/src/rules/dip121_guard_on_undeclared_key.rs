use rustc_hash::FxHashSet;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP121",
    name: "guard-on-undeclared-key",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A guard reads a key that its source does not write",
    explanation: "The edge's source has `writes`, and the key is not among them. The guard then \
        sees an earlier node's value, or nothing.",
    remedy: "Correct the key, or add it to the source's `writes`.",
    bad: "
agent Review
  writes: verdict
  prompt: Give a verdict.

edges
  Review -> Done  when ctx.verdcit = ship",
    good: "
agent Review
  writes: verdict
  prompt: Give a verdict.

edges
  Review -> Done  when ctx.verdict = ship",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for source in document.nodes().filter(|node| node.fields.is_set(Key::Writes)) {
        let keys = || source.keys(Key::Writes).map(|(key, _)| key);
        let written: FxHashSet<_> = keys().collect();
        for test in document.edges_from(source).flat_map(|edge| edge.tests()) {
            let variable = test.comparison.variable.as_str();
            let key = variable.split_once('.').map_or(variable, |(_, key)| key);
            if !written.contains(key)
                && !ALWAYS_THERE.iter().any(|prefix| variable.starts_with(prefix))
            {
                findings
                    .at(
                        test.variable,
                        format!("{} is not in the `writes` of {}", quoted(key), quoted(&source.id)),
                    )
                    .nearest(key, keys())
                    .related(source.spans.body.value(Key::Writes), "what it writes");
            }
        }
    }
}

const ALWAYS_THERE: [&str; 9] = [
    "ctx.outcome",
    "ctx.status",
    "ctx.tool_stdout",
    "ctx.tool_stderr",
    "ctx.tool_marker",
    "ctx.tool_route",
    "ctx.internal.",
    "graph.",
    "params.",
];
