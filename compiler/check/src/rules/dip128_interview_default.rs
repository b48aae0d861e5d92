use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP128",
    name: "interview-default",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "An interview has a `default`",
    explanation: "An interview asks several questions, and one default does not answer them.",
    remedy: "Delete the default.",
    bad: "
human Ask
  mode: interview
  default: yes",
    good: "
human Ask
  mode: interview",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for node in document.nodes_of(NodeKind::Human) {
        if node.fields.text(Key::Mode) == "interview" && node.fields.is_set(Key::Default) {
            let range = node.spans.body.whole_field(Key::Default);
            findings
                .at(range, "one default cannot answer an interview")
                .offer("Delete the default", document.delete(range));
        }
    }
}
