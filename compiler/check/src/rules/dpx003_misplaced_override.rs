use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX003",
    name: "misplaced-override",
    severity: Severity::Warning,
    stage: Stage::Load,
    unit: Unit::Graph,
    summary: "`override` is on an edge that no person chooses",
    explanation: "`override: true` records that a person overruled a failed check, so only an \
        edge from a `human` node may have it.",
    remedy: "Delete `override`, or put a `human` node before the edge.",
    bad: "
edges
  Review -> Done  override: true",
    good: "
human Review
  mode: choice

edges
  Review -> Done  choice: accept  override: true",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for edge in document.edges().filter(|edge| edge.is_override) {
        if document.find(&edge.from).is_some_and(|source| source.kind != NodeKind::Human) {
            let range = edge.spans.body.whole_field(Key::Override);
            findings
                .at(
                    range,
                    format!("{} is not a human node, so it cannot override", quoted(&edge.from)),
                )
                .offer("Delete `override`", document.delete(range));
        }
    }
}
