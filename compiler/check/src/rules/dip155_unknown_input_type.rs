use dip_ir::InputType;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP155",
    name: "unknown-input-type",
    severity: Severity::Error,
    stage: Stage::Notice,
    unit: Unit::Graph,
    summary: "An input's type is not a known one",
    explanation: "The types are `text`, `number`, `bool`, `enum`, `file` and `secret`. A run \
        refuses a value for an input of any other.",
    remedy: "Use one of the six.",
    bad: "
inputs
  count: numbr",
    good: "
inputs
  count: number",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let types = || InputType::WORDS.iter().copied();
    for (input, spans) in
        document.inputs().filter(|(input, _)| InputType::from_word(&input.ty).is_none())
    {
        let range = if input.ty.is_empty() { spans.name } else { spans.kind };
        findings
            .at(range, format!("an input's type cannot be {}", quoted(&input.ty)))
            .nearest(&input.ty, types())
            .help(format!("It is {}.", dip_syntax::one_of(types())));
    }
}
