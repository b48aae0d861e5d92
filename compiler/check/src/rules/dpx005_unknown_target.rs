use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX005",
    name: "unknown-target",
    severity: Severity::Warning,
    stage: Stage::Notice,
    unit: Unit::Graph,
    summary: "A retry, fallback or restart target is not declared",
    explanation: "`retry_target`, a fallback or `restart_target` names no node. A run goes on as \
        if the field were not there, so the recovery that it promises never happens.",
    remedy: "Correct the name, or declare the node.",
    bad: "
agent Build
  fallback_target: Doen
  prompt: Build it.",
    good: "
agent Build
  fallback_target: Done
  prompt: Build it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for (fields, spans) in document.bodies() {
        for key in [Key::RetryTarget, Key::Fallback, Key::RestartTarget] {
            if let Some(name) = fields.some(key).filter(|name| document.find(name).is_none()) {
                findings
                    .no_such_node(document, spans.value(key), name)
                    .help("A run ignores this field.");
            }
        }
    }
}
