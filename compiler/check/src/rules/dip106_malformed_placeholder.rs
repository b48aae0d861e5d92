use super::dip120_bare_variable::has_namespace;
use super::prelude::*;
use super::support::keys::scoped;

pub static RULE: Rule = Rule {
    code: "DIP106",
    name: "malformed-placeholder",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::File,
    summary: "A `${...}` in a prompt names nothing that a run has",
    explanation: "A name starts with `ctx.`, `graph.`, `params.`, `inputs.` or `stack.`, and \
        `ctx.node.<id>.<key>` needs a declared node. A name with no namespace reaches the model \
        as it is written; one with an unknown node becomes empty.",
    remedy: "Add the namespace, or correct the id.",
    bad: "
agent Review
  prompt: Review ${last_response}",
    good: "
agent Review
  prompt: Review ${ctx.last_response}",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for used in document.in_prompts() {
        let key = used.name.strip_prefix("ctx.").unwrap_or(used.name);
        if let Some((id, _)) = scoped(key) {
            if document.find(id).is_none() {
                let found = document.locate(used);
                let start = found.name_range(used.name.len() - key.len() + "node.".len()).start;
                findings
                    .within(
                        &found.passage,
                        start..start + id.len(),
                        format!("no node is named {}", quoted(id)),
                    )
                    .nearest(id, document.ids());
            }
        } else if key.starts_with("node.") {
            findings
                .placeholder(&document.locate(used), "names no key")
                .help("Write `${ctx.node.<id>.<key>}`.");
        } else if !has_namespace(used.name) {
            // A name in capitals is more likely a shell variable in an example.
            let is_key = key.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
            let found = document.locate(used);
            let edit = Edit::insert(found.passage.span(found.name_range(0)).range.start(), "ctx.");
            findings
                .placeholder(&found, "has no known namespace, so it is not replaced")
                .help("A name starts with `ctx.`, `graph.`, `params.` or `inputs.`.")
                .offer("Add `ctx.`", is_key.then_some(edit));
        }
    }
}
