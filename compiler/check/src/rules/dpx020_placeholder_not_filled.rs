use super::dip156_undeclared_input::in_texts;
use super::prelude::*;
use super::support::keys::scoped;

pub static RULE: Rule = Rule {
    code: "DPX020",
    name: "placeholder-not-filled",
    severity: Severity::Warning,
    stage: Stage::Lint,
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
    for found in
        document.in_prompts().chain(document.in_other_texts()).chain(document.in_commands())
    {
        if scoped(found.name).is_some_and(|(id, _)| document.find(id).is_some()) {
            let edit = Edit::insert(found.passage.span(found.name_range(0)).range.start(), "ctx.");
            findings
                .placeholder(&found, "is not replaced without `ctx.`")
                .offer("Add `ctx.`", (found.node.kind != NodeKind::Tool).then_some(edit));
        } else if let Some(key) = found
            .name
            .strip_prefix("graph.")
            .filter(|key| !GRAPH.contains(key) && !key.starts_with("params."))
        {
            findings
                .in_name(
                    &found,
                    "graph.".len(),
                    format!("{} is always empty", quoted(found.written())),
                )
                .nearest(key, GRAPH)
                .help("`graph.` has `goal` and `workflow_dir`. A var is `${params.<name>}`.");
        }
    }
    in_texts(document, findings, document.in_other_texts());
}

const GRAPH: [&str; 2] = ["goal", "workflow_dir"];
