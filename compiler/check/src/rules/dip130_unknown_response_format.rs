use dip_ir::ResponseFormat;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP130",
    name: "unknown-response-format",
    severity: Severity::Warning,
    stage: Stage::Notice,
    unit: Unit::Node,
    summary: "`response_format` is not a known format",
    explanation: "The formats are `json_object` and `json_schema`. With any other, the model is \
        asked for plain text.",
    remedy: "Use one of the two.",
    bad: "
agent Rate
  response_format: json
  prompt: Rate it.",
    good: "
agent Rate
  response_format: json_object
  prompt: Rate it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    findings.unknown_words(
        document,
        Key::ResponseFormat,
        ResponseFormat::WORDS,
        "A run ignores any other.",
    );
}
