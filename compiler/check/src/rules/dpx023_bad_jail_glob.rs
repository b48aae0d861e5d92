use dip_policy::jail::JailGlob;

use super::dip142_path_escapes::fault;
use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX023",
    name: "bad-jail-glob",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "The write jail refuses an entry of `writable_paths`",
    explanation: "A glob may have no `..` and no braces, and at most one `**`, which is a whole \
        segment with no wildcard before it. The agent refuses to start otherwise.",
    remedy: "List simpler globs.",
    bad: "
agent Write
  writable_paths: crates/*/docs/**
  prompt: Write the manual.",
    good: "
agent Write
  writable_paths: crates/core/docs/**, crates/cli/docs/**
  prompt: Write the manual.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for (fields, spans) in document.bodies() {
        for (index, entry) in fields
            .list(Key::WritablePaths)
            .iter()
            .enumerate()
            .filter(|(_, entry)| fault(entry).is_none())
        {
            if let Err(error) = JailGlob::new(entry) {
                findings
                    .at(spans.item(Key::WritablePaths, index).key, error.to_string())
                    .help("The agent refuses to start.");
            }
        }
    }
}
