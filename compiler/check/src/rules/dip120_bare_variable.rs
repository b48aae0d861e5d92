use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP120",
    name: "bare-variable",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A guard's key has no namespace",
    explanation: "A key starts with `ctx.`, `graph.`, `params.`, `inputs.` or `stack.`. A run \
        reads any other as a key of the context.",
    remedy: "Write `ctx.` before it.",
    bad: "
edges
  Build -> Done  when outcome = success",
    good: "
edges
  Build -> Done  when ctx.outcome = success",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for test in document.edges().flat_map(|edge| edge.tests()) {
        let variable = &test.comparison.variable;
        if !has_namespace(variable) {
            let is_context = !variable.contains('.')
                || variable.starts_with("context.")
                || variable.starts_with("node.");
            let is_bare = document.source.text[test.variable] == *variable;
            let named = format!("ctx.{}", test.comparison.key());
            findings.at(test.variable, format!("{} has no known namespace", quoted(variable))).fix(
                true,
                format!("Write {}", quoted(&named)),
                (is_context && is_bare).then(|| Edit::replace(test.variable, named.clone())),
            );
        }
    }
}

pub fn has_namespace(name: &str) -> bool {
    matches!(name.split_once('.'), Some(("ctx" | "graph" | "params" | "stack" | "inputs", _)))
}
