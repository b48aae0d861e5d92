use rustc_hash::FxHashSet;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP159",
    name: "unused-input",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::File,
    summary: "An input is never used",
    explanation: "No agent's prompt, command or guard names the input. A use in a human node or \
        a child's params does not count for this rule. `file` and `secret` inputs are exempt, \
        since commands read them by path.",
    remedy: "Use it or delete it.",
    bad: "
inputs
  topic: text",
    good: "
inputs
  topic: text

agent Write
  prompt: Write about ${inputs.topic}",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    if document.summary.inputs.is_empty() {
        return;
    }
    let in_texts = document.in_prompts().chain(document.in_commands()).map(|used| used.name);
    let in_guards = document
        .edges()
        .flat_map(|edge| edge.tests())
        .map(|test| test.comparison.variable.as_str());
    let used: FxHashSet<_> =
        in_texts.chain(in_guards).filter_map(|name| name.strip_prefix("inputs.")).collect();
    for (input, spans) in document.inputs() {
        if !matches!(&*input.ty, "file" | "secret") && !used.contains(&*input.name) {
            findings.at(
                spans.name,
                format!("no agent's prompt and no guard uses the input {}", quoted(&input.name)),
            );
        }
    }
}
