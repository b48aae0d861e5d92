use rustc_hash::FxHashSet;

use super::prelude::*;
use super::support::texts::Use;

pub static RULE: Rule = Rule {
    code: "DIP156",
    name: "undeclared-input",
    severity: Severity::Error,
    stage: Stage::Notice,
    unit: Unit::File,
    summary: "A prompt or a guard uses an input that is not declared",
    explanation: "Only declared inputs can be given to a run, so this one is always empty.",
    remedy: "Declare it under `inputs`, or correct the name.",
    bad: "
agent Write
  prompt: Write about ${inputs.topic}",
    good: "
inputs
  topic: text

agent Write
  prompt: Write about ${inputs.topic}",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    in_texts(document, findings, document.in_prompts());
    let declared: FxHashSet<_> = names(document).collect();
    for test in document.edges().flat_map(|edge| edge.tests()) {
        if let Some(name) = undeclared(&declared, &test.comparison.variable) {
            findings
                .at(test.variable, format!("no input is named {}", quoted(name)))
                .nearest(name, names(document));
        }
    }
}

pub fn in_texts<'db>(
    document: &Document<'db>,
    findings: &mut Findings,
    uses: impl Iterator<Item = Use<'db>>,
) {
    let declared: FxHashSet<_> = names(document).collect();
    for used in uses {
        if let Some(name) = undeclared(&declared, used.name) {
            let found = document.locate(used);
            findings
                .in_name(&found, "inputs.".len(), format!("no input is named {}", quoted(name)))
                .nearest(name, names(document));
        }
    }
}

fn undeclared<'a>(declared: &FxHashSet<&str>, variable: &'a str) -> Option<&'a str> {
    variable.strip_prefix("inputs.").filter(|name| !name.is_empty() && !declared.contains(name))
}

fn names<'db>(document: &Document<'db>) -> impl Iterator<Item = &'db str> + use<'db> {
    document.summary.inputs.iter().map(|input| input.name.as_str())
}
