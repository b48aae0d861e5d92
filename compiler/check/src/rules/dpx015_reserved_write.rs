use dip_ir::keys::RESERVED;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX015",
    name: "reserved-write",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "`writes` lists a key that the run keeps for itself",
    explanation: "The node does its work, and then fails. The keys are `outcome`, \
        `preferred_label`, `human_response`, `interview_answers`, `writes_error`, \
        `writes_warning`, `tool_marker`, `tool_marker_error`, `tool_route` and `inputs.*`. An \
        interview may list its own `answers_key`.",
    remedy: "Use another name.",
    bad: "
agent Review
  writes: outcome
  prompt: Give a verdict.",
    good: "
agent Review
  writes: verdict
  prompt: Give a verdict.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for node in document.nodes().filter(|node| node.writes_count()) {
        let answers = node.answers_key();
        for (key, range) in node.keys(Key::Writes).filter(|&(key, _)| Some(key) != answers) {
            if RESERVED.contains(&key) || key.starts_with("inputs.") {
                findings
                    .at(range, format!("a node may not declare that it writes {}", quoted(key)))
                    .help(format!("{} would do its work, and then fail.", quoted(&node.id)));
            }
        }
    }
}
