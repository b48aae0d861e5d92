use rustc_hash::FxHashSet;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP107",
    name: "unread-key",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A key is in `writes` and in no `reads`",
    explanation: "No node declares that it reads the key. A use in a prompt or a guard does not \
        count for this rule.",
    remedy: "List the key in the `reads` of the node that uses it, or stop writing it.",
    bad: "
agent Plan
  writes: plan
  prompt: Write a plan.",
    good: "
agent Plan
  writes: plan
  prompt: Write a plan.

agent Build
  reads: plan
  prompt: Carry out ${ctx.plan}",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let read: FxHashSet<_> =
        document.nodes().flat_map(|node| node.keys(Key::Reads)).map(|(key, _)| key).collect();
    for (key, range) in document.nodes().flat_map(|node| node.keys(Key::Writes)) {
        if !read.contains(key) {
            findings.at(range, format!("no node lists {} in `reads`", quoted(key)));
        }
    }
}
