use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP003",
    name: "unknown-node",
    severity: Severity::Error,
    stage: Stage::Structure,
    unit: Unit::Graph,
    summary: "An edge names a node that is not declared",
    explanation: "One end of an edge, the target of `else` or `on_failure` is not the id of any \
        node. Ids are case-sensitive.",
    remedy: "Correct the name, or declare the node.",
    bad: "
workflow Ship
  start: Build
  exit: Review

  agent Build
    prompt: Build it.

  agent Review
    prompt: Review it.

  edges
    Build -> Reveiw",
    good: "
edges
  Build -> Review
  Review -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let is_unknown = |name: &&str| document.find(name).is_none();
    for edge in document.edges() {
        if is_unknown(&edge.from.as_str()) {
            findings
                .no_such_node(document, edge.spans.from, &edge.from)
                .help("No run can take this edge.");
        }
        if is_unknown(&edge.to.as_str()) {
            findings.no_such_node(document, edge.spans.to, &edge.to).help(format!(
                "A run that finishes {} would have nowhere to go.",
                quoted(&edge.from)
            ));
        }
    }
    let otherwise = document.summary.otherwise.as_deref().filter(is_unknown);
    if let Some((name, spans)) = otherwise.zip(document.spans.otherwise) {
        findings.no_such_node(document, spans.value, name);
    }
    if let Some(name) = document.summary.defaults.some(Key::OnFailure).filter(is_unknown) {
        findings.no_such_node(document, document.spans.defaults.value(Key::OnFailure), name);
    }
}
