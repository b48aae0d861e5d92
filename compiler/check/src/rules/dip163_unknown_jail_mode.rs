use dip_ir::JailMode;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP163",
    name: "unknown-jail-mode",
    severity: Severity::Error,
    stage: Stage::Notice,
    unit: Unit::Node,
    summary: "`writable_paths_mode` is neither `require` nor `prefer`",
    explanation: "The word must be exact. A run reads any other as `require`, the strict one.",
    remedy: "Use one of the two.",
    bad: "
agent Write
  writable_paths: docs/**
  writable_paths_mode: Require
  prompt: Write the manual.",
    good: "
agent Write
  writable_paths: docs/**
  writable_paths_mode: require
  prompt: Write the manual.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    findings.unknown_words(
        document,
        Key::WritablePathsMode,
        JailMode::WORDS,
        "A run reads any other as `require`.",
    );
}
