use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP111",
    name: "no-timeout",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A tool has no `timeout`",
    explanation: "Its command is killed after 30 seconds, which is too soon for many builds and \
        test suites.",
    remedy: "Say how long the command may take.",
    bad: "
tool Test
  command: echo ok",
    good: "
tool Test
  timeout: 30s
  command: echo ok",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for tool in document.nodes_of(NodeKind::Tool).filter(|tool| !tool.fields.is_set(Key::Timeout)) {
        let edit = match tool.spans.body.field(Key::Timeout) {
            Some(zero) => Some(Edit::replace(zero.value, "30s")),
            None => document.add_field(tool, "timeout: 30s"),
        };
        findings
            .at(tool.name(), format!("{} has no timeout", quoted(&tool.id)))
            .help("Its command is killed after 30 seconds.")
            .offer("Add `timeout: 30s`", edit);
    }
}
