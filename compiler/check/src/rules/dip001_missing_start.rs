use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP001",
    name: "missing-start",
    severity: Severity::Error,
    stage: Stage::Structure,
    unit: Unit::Graph,
    summary: "The workflow has no start node",
    explanation: "`start:` is missing or names no node, so a run has nowhere to begin.",
    remedy: "Set `start:` to the id of a declared node.",
    bad: "
workflow Greet
  exit: Hello

  agent Hello
    prompt: Say hello.",
    good: "
workflow Greet
  start: Hello
  exit: Hello

  agent Hello
    prompt: Say hello.",
    check: |document, findings| check_end(document, findings, Key::Start, "start", "begin"),
};

pub fn check_end(document: &Document, findings: &mut Findings, key: Key, field: &str, verb: &str) {
    let help = format!("`{field}:` names the node where a run will {verb}.");
    match document.summary.header.some(key) {
        Some(name) if document.find(name).is_some() => {}
        Some(name) => {
            _ = findings.no_such_node(document, document.spans.workflow.value(key), name).help(help)
        }
        None => {
            _ = findings
                .at(document.spans.workflow.name, format!("the workflow has no `{field}`"))
                .help(help)
        }
    }
}
