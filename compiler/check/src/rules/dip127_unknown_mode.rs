use dip_ir::HumanMode;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP127",
    name: "unknown-mode",
    severity: Severity::Warning,
    stage: Stage::Notice,
    unit: Unit::Node,
    summary: "A human node's `mode` is not a known one",
    explanation: "The modes are `choice`, `freeform`, `interview` and `yes_no`. A run reads any \
        other as `choice`.",
    remedy: "Use one of the four.",
    bad: "
human Approve
  mode: yesno",
    good: "
human Approve
  mode: yes_no",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    findings.unknown_words(
        document,
        Key::Mode,
        HumanMode::WORDS,
        "A run reads any other as `choice`.",
    );
}
