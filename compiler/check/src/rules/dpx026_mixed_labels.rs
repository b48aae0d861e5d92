use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX026",
    name: "mixed-labels",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "Some of a `conditional`'s guarded edges have labels, and some do not",
    explanation: "Pictures and reports of the workflow then name some of its decisions and not \
        the others.",
    remedy: "Label them all, or none.",
    bad: "
conditional Route
  label: Route

edges
  Route -> Fix  when ctx.last_response contains bug  label: buggy
  Route -> Done  when ctx.last_response contains clean
  Fix -> Done",
    good: "
conditional Route
  label: Route

edges
  Route -> Fix  when ctx.last_response contains bug  label: buggy
  Route -> Done  when ctx.last_response contains clean  label: clean
  Fix -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for node in document.nodes_of(NodeKind::Conditional) {
        let find = |has_label: bool| {
            document
                .edges_from(node)
                .find(|it| it.guard.is_some() && it.label.is_empty() != has_label)
        };
        if let Some((labelled, bare)) = find(true).zip(find(false)) {
            findings
                .at(
                    bare.ends(),
                    format!("this edge has no label, unlike another from {}", quoted(&node.id)),
                )
                .related(labelled.spans.body.whole_field(Key::Label), "this one has");
        }
    }
}
