use dip_ir::OnResume;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP116",
    name: "bad-compaction-or-resume",
    severity: Severity::Warning,
    stage: Stage::Notice,
    unit: Unit::Node,
    summary: "`compaction_threshold` or `on_resume` cannot work",
    explanation: "The threshold is a share of the context window, from 0 to 1. `on_resume` is \
        `preserve` or `degrade`, and goes with a default `fidelity`.",
    remedy: "Correct the value, or set `fidelity` in `defaults`.",
    bad: "
agent Build
  compaction_threshold: 80
  prompt: Build it.",
    good: "
agent Build
  compaction_threshold: 0.8
  prompt: Build it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    findings.unknown_words(
        document,
        Key::OnResume,
        OnResume::WORDS,
        "A run reads any other as `degrade`.",
    );
    let defaults = &document.summary.defaults;
    if defaults.is_set(Key::OnResume) && !defaults.is_set(Key::Fidelity) {
        findings
            .at(
                document.spans.defaults.whole_field(Key::OnResume),
                "`on_resume` is set and `fidelity` is not",
            )
            .help("Say in `defaults` which fidelity a resumed run should keep or lower.");
    }
    for node in document.nodes() {
        if node
            .fields
            .float(Key::CompactionThreshold)
            .is_some_and(|share| !(0.0..=1.0).contains(&share))
        {
            findings
                .at(
                    node.spans.body.value(Key::CompactionThreshold),
                    "`compaction_threshold` must be from 0 to 1",
                )
                .help("It is a share of the context window. A run ignores any other number.");
        }
    }
}
