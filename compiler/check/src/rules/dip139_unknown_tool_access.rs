use dip_policy::backend::ToolAccess;
use dip_syntax::summary::Fields;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP139",
    name: "unknown-tool-access",
    severity: Severity::Warning,
    stage: Stage::Notice,
    unit: Unit::Node,
    summary: "`tool_access` is not `none` or `read-only`",
    explanation: "`none` and `read-only` are the only values. Any other takes all tools away, so \
        that a typo cannot leave them on.",
    remedy: "Write one of the two, or delete the field to give the agent its tools.",
    bad: "
agent Review
  tool_access: nnoe
  prompt: Review it.",
    good: "
agent Review
  tool_access: none
  prompt: Review it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for (fields, spans) in document.bodies() {
        let word = fields.text(Key::ToolAccess);
        if ToolAccess::of(word) == ToolAccess::None && !says_none(fields) {
            findings
                .at(spans.value(Key::ToolAccess), format!("`tool_access` cannot be {}", quoted(word)))
                .nearest(word, ["none", "read-only"])
                .help("An unknown value takes all tools away, as `none` does. Leave the field out to keep them.");
        }
    }
}

pub fn says_none(fields: &Fields) -> bool {
    fields.text(Key::ToolAccess).trim().eq_ignore_ascii_case("none")
}
