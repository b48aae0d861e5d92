use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP102",
    name: "no-default-edge",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A node's edges all have guards",
    explanation: "If none of the guards holds, the run halts there. A node is trusted if it \
        routes on both outcomes or on several values of one key, has a `marker_grep`, or the \
        workflow has an `else`; DPX012 looks closer at those.",
    remedy: "Add an unguarded edge, the missing guard, or an `else`.",
    bad: "
edges
  Build -> Done  on success",
    good: "
edges
  Build -> Done  on success
  Build -> Report
  Report -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for node in document.nodes() {
        if document.has_links(node)
            && !document.has_unguarded_link(node)
            && !document.is_safe_router(node)
        {
            findings
                .at(node.name(), format!("every edge from {} has a guard", quoted(&node.id)))
                .help("If none holds, the run halts. Add an unguarded edge or an `else`.");
        }
    }
}
