use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP151",
    name: "edge-weight",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "An edge has a `weight`",
    explanation: "Weights are deprecated. They matter only among a node's unguarded edges, where \
        the heaviest is always taken and the others never.",
    remedy: "Delete the weight, and route with guards.",
    bad: "
edges
  Build -> Done  weight: 2",
    good: "
edges
  Build -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let mut unguarded = vec![0; document.shape.size];
    document
        .shape
        .links
        .iter()
        .filter(|link| !link.is_guarded)
        .for_each(|link| unguarded[link.from] += 1);
    for edge in document.edges().filter(|edge| edge.weight != 0) {
        let is_idle =
            edge.condition().is_some() || unguarded[document.shape.links[edge.index].from] == 1;
        let range = edge.spans.body.whole_field(Key::Weight);
        findings.at(range, "`weight` is deprecated").fix(
            is_idle,
            "Delete the weight",
            document.delete(range),
        );
    }
}
