use dip_syntax::summary::Selector;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP118",
    name: "unknown-style-node",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A stylesheet rule selects a node that is not declared",
    explanation: "The rule applies to nothing.",
    remedy: "Correct the id.",
    bad: "
agent Build
  prompt: Build it.

stylesheet:
  #Biuld
    reasoning_effort: high",
    good: "
agent Build
  prompt: Build it.

stylesheet:
  #Build
    reasoning_effort: high",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for (rule, spans) in document.summary.stylesheet.iter().zip(&document.spans.stylesheet) {
        if let Selector::Id(id) = &rule.selector
            && document.find(id).is_none()
        {
            findings.no_such_node(document, spans.selector, id);
        }
    }
}
