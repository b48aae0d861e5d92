use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP129",
    name: "interview-labels",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "An interview has several labelled edges",
    explanation: "An interview collects answers and picks no edge, so the labels offer a choice \
        that nobody is asked to make.",
    remedy: "Use `mode: choice`, or put a `choice` node after the interview.",
    bad: "
human Ask
  mode: interview

edges
  Ask -> Build  label: build
  Ask -> Done  label: stop
  Build -> Done",
    good: "
human Ask
  mode: interview

edges
  Ask -> Build
  Build -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for node in
        document.nodes_of(NodeKind::Human).filter(|node| node.fields.text(Key::Mode) == "interview")
    {
        if let Some(second) = document.edges_from(node).filter(|edge| !edge.label.is_empty()).nth(1)
        {
            findings
                .at(
                    node.name(),
                    format!("{} is an interview, and does not route by label", quoted(&node.id)),
                )
                .related(second.spans.body.whole_field(Key::Label), "nobody is offered this")
                .help(RULE.remedy);
        }
    }
}
