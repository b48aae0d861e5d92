use super::dip001_missing_start::check_end;
use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP002",
    name: "missing-exit",
    severity: Severity::Error,
    stage: Stage::Structure,
    unit: Unit::Graph,
    summary: "The workflow has no exit node",
    explanation: "`exit:` is missing or names no node, so no run could succeed. The exit may be \
        of any kind, and may also be the start.",
    remedy: "Set `exit:` to the id of a declared node.",
    bad: "
workflow Greet
  start: Hello
  exit: Goodbye

  agent Hello
    prompt: Say hello.",
    good: "
workflow Greet
  start: Hello
  exit: Hello

  agent Hello
    prompt: Say hello.",
    check: |document, findings| check_end(document, findings, Key::Exit, "exit", "end"),
};
