use std::collections::BTreeSet;

use dip_syntax::summary::Selector;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP117",
    name: "unused-style-class",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A stylesheet rule selects a class that no node has",
    explanation: "The rule applies to nothing.",
    remedy: "Correct the class, or add it to a node's `class`.",
    bad: "
agent Build
  class: deep
  prompt: Build it.

stylesheet:
  .depe
    reasoning_effort: high",
    good: "
agent Build
  class: deep
  prompt: Build it.

stylesheet:
  .deep
    reasoning_effort: high",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let classes = document.summary.nodes.iter().flat_map(|node| node.fields.list(Key::Class));
    let classes: BTreeSet<_> = classes.map(String::as_str).collect();
    for (rule, spans) in document.summary.stylesheet.iter().zip(&document.spans.stylesheet) {
        if let Selector::Class(class) = &rule.selector
            && !classes.contains(class.as_str())
        {
            findings
                .at(spans.selector, format!("no node has the class {}", quoted(class)))
                .nearest(class, classes.iter().copied());
        }
    }
}
