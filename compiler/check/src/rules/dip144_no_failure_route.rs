use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP144",
    name: "no-failure-route",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "An agent has no route for a failure",
    explanation: "The agent has no edge `on fail`, no fallback and no `retry_target` with \
        `max_retries`, and the workflow has no `on_failure`. `else` does not catch failures. \
        This is reported for a start with no prompt too, which cannot fail.",
    remedy: "Add one of those. `on_failure` in `defaults` covers every node at once.",
    bad: "
edges
  Build -> Done",
    good: "
defaults
  on_failure: Report

edges
  Build -> Done
  Report -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    if document.shape.on_failure.is_some() {
        return;
    }
    for agent in document.nodes_of(NodeKind::Agent) {
        if !document.is_exit(agent)
            && document.has_links(agent)
            && !document.has_own_failure_route(agent)
        {
            findings
                .at(agent.name(), format!("{} has no route for a failure", quoted(&agent.id)))
                .help("Add an edge `on fail` or a fallback, or `on_failure` in `defaults`.");
        }
    }
}
