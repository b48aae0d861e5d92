use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP101",
    name: "only-guarded-entry",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "Only guarded edges lead to a node",
    explanation: "Every edge into the node has a guard, and one of their sources has no way on \
        when its guards all miss. A source is trusted if it has an unguarded edge, routes on \
        both outcomes or on several values of one key, has a `marker_grep`, or the workflow has \
        an `else`.",
    remedy: "Give the source an edge for the other cases.",
    bad: "
edges
  Build -> Review  on success
  Review -> Done",
    good: "
edges
  Build -> Review  on success
  Build -> Done  on fail
  Review -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let mut has_unguarded_entry = vec![false; document.shape.size];
    let mut doubtful_entries = vec![None; document.shape.size];
    for link in document.shape.links.iter().filter(|link| link.implied_by.is_none()) {
        has_unguarded_entry[link.to] |= !link.is_guarded;
    }
    for source in document.nodes() {
        let edges = || document.edges_from(source);
        if document.has_links(source)
            && edges().all(|edge| edge.guard.is_some())
            && !document.is_safe_router(source)
        {
            for edge in edges() {
                doubtful_entries[document.shape.links[edge.index].to].get_or_insert(edge);
            }
        }
    }
    for node in document
        .nodes()
        .filter(|&node| !document.is_start(node) && !has_unguarded_entry[node.index])
    {
        if let Some(edge) = doubtful_entries[node.index] {
            findings
                .at(node.name(), format!("{} runs only if a guard holds", quoted(&node.id)))
                .related(
                    edge.ends(),
                    format!("{} has no edge for when it does not", quoted(&edge.from)),
                );
        }
    }
}
