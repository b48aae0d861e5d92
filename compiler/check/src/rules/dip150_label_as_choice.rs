use dip_syntax::value::word;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP150",
    name: "label-as-choice",
    severity: Severity::Hint,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A human node routes by an edge's `label`",
    explanation: "With no `choice`, the label is both what is shown and the key that picks the \
        edge, so rewording it breaks defaults, scenarios and scripted answers.",
    remedy: "Add a `choice`, after which the label is free to change.",
    bad: "
human Approve
  mode: choice

edges
  Approve -> Done  label: ship",
    good: r#"
human Approve
  mode: choice

edges
  Approve -> Done  label: "Ship it"  choice: ship"#,
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for human in document
        .nodes_of(NodeKind::Human)
        .filter(|it| !matches!(it.fields.text(Key::Mode), "freeform" | "interview"))
    {
        for edge in document
            .edges_from(human)
            .filter(|edge| !edge.label.is_empty() && edge.choice.is_empty())
        {
            let label = edge.spans.body.whole_field(Key::Label);
            let edit = match edge.spans.body.field(Key::Choice) {
                Some(empty) => Edit::replace(empty.value, word(&edge.label)),
                None => Edit::insert(label.end(), format!("  choice: {}", word(&edge.label))),
            };
            findings.at(label, "this label is also the key that picks the edge").fix(
                true,
                "Add a `choice`",
                [edit],
            );
        }
    }
}
