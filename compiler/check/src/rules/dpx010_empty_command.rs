use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX010",
    name: "empty-command",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A tool has no command",
    explanation: "A run that reaches it ends at once, even if it is the start or the exit.",
    remedy: "Give it a `command`, or make it a `conditional` if it only routes.",
    bad: "
tool Test
  timeout: 30s",
    good: "
tool Test
  timeout: 30s
  command: echo ok",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for tool in document.nodes_of(NodeKind::Tool) {
        if document.command(tool).is_none_or(|command| command.text.trim().is_empty()) {
            findings
                .at(tool.name(), format!("{} has no command", quoted(&tool.id)))
                .help("A run that reaches it fails.");
        }
    }
}
