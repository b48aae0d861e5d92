use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX029",
    name: "half-steering",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A `manager_loop` has only one of `steer_condition` and `steer_context`",
    explanation: "One says when to steer and the other what to send, so a run that reaches the \
        node ends.",
    remedy: "Set both, or neither.",
    bad: "
manager_loop Watch
  subgraph_ref: work.dip
  steer_condition: stack.child.cycles = 3",
    good: "
manager_loop Watch
  subgraph_ref: work.dip
  steer_condition: stack.child.cycles = 3
  steer_context: hint=wrap up",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for node in document.nodes_of(NodeKind::ManagerLoop) {
        for (key, partner, name) in [
            (Key::SteerCondition, Key::SteerContext, "steer_context"),
            (Key::SteerContext, Key::SteerCondition, "steer_condition"),
        ] {
            if node.fields.is_set(key) && !node.fields.is_set(partner) {
                findings
                    .at(node.spans.body.key(key), format!("this needs a `{name}` beside it"))
                    .help("A run that reaches the node ends.");
            }
        }
    }
}
