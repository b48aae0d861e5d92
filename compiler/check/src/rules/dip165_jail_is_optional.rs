use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP165",
    name: "jail-is-optional",
    severity: Severity::Hint,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "`writable_paths` may go unenforced",
    explanation: "With `writable_paths_mode: prefer`, the agent still runs on a machine that \
        cannot confine its commands, and they can then write anywhere.",
    remedy: "Use `require`, the default, if the limit matters.",
    bad: "
agent Write
  writable_paths: docs/**
  writable_paths_mode: prefer
  prompt: Write the manual.",
    good: "
agent Write
  writable_paths: docs/**
  prompt: Write the manual.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for (_, spans) in
        document.bodies().filter(|(fields, _)| fields.text(Key::WritablePathsMode) == "prefer")
    {
        findings.at(
            spans.value(Key::WritablePathsMode),
            "with `prefer`, some machines run this agent's commands unconfined",
        );
    }
}
