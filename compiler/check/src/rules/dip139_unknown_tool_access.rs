use dip_policy::backend::removes_tools;
use dip_syntax::summary::Fields;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP139",
    name: "unknown-tool-access",
    severity: Severity::Warning,
    stage: Stage::Notice,
    summary: "`tool_access` is not `none`",
    explanation: "`none` is the only value. Any other takes all tools away too, so that a typo \
        cannot leave them on.",
    remedy: "Write `none`, or delete the field to give the agent its tools.",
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
        if removes_tools(word) && !says_none(fields) {
            findings
                .at(spans.value(Key::ToolAccess), format!("`tool_access` cannot be {}", quoted(word)))
                .nearest(word, ["none"])
                .help("Any value takes all tools away, as `none` does. Leave the field out to keep them.");
        }
    }
}

pub fn says_none(fields: &Fields) -> bool {
    fields.text(Key::ToolAccess).trim().eq_ignore_ascii_case("none")
}
