use super::dip156_undeclared_input::in_texts;
use super::prelude::*;
use super::support::keys::scoped;

pub static RULE: Rule = Rule {
    code: "DPX020",
    name: "placeholder-not-filled",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::File,
    summary: "A `${...}` that DIP106 and DIP156 pass is never filled",
    explanation: "`${node.<id>.<key>}` needs `ctx.` before it. `graph.` has only `goal`, \
        `workflow_dir` and `params.*`. An undeclared input in a human node or in a child's \
        params is empty.",
    remedy: "Correct the name.",
    bad: "
agent Plan
  prompt: Write a plan.

agent Build
  prompt: Carry out ${node.Plan.last_response}",
    good: "
agent Plan
  prompt: Write a plan.

agent Build
  prompt: Carry out ${ctx.node.Plan.last_response}",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for used in document.uses() {
        if scoped(used.name).is_some_and(|(id, _)| document.find(id).is_some()) {
            let found = document.locate(used);
            let edit = Edit::insert(found.passage.span(found.name_range(0)).range.start(), "ctx.");
            findings
                .placeholder(&found, "is not replaced without `ctx.`")
                .offer("Add `ctx.`", (used.node.kind != NodeKind::Tool).then_some(edit));
        } else if let Some(key) = used.name.strip_prefix("graph.")
            && !GRAPH.contains(&key)
            && !key.starts_with("params.")
        {
            let found = document.locate(used);
            let message = format!("{} is always empty", quoted(found.written()));
            findings
                .in_name(&found, "graph.".len(), message)
                .nearest(key, GRAPH)
                .help("`graph.` has `goal` and `workflow_dir`. A var is `${params.<name>}`.");
        }
    }
    // DIP156 reports those of agents.
    let others = document.outside_commands().filter(|used| used.node.kind != NodeKind::Agent);
    in_texts(document, findings, others);
}

const GRAPH: [&str; 2] = ["goal", "workflow_dir"];
