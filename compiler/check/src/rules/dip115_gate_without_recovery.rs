use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP115",
    name: "gate-without-recovery",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A goal gate has no way to recover",
    explanation: "The agent is a `goal_gate`, and has no fallback, no edge `on fail`, and no \
        `retry_target` with `max_retries`. Unless `on_failure` catches it, one failure fails the \
        run.",
    remedy: "Say where the run goes to put things right.",
    bad: "
agent Verify
  goal_gate: true
  prompt: Check the work.",
    good: "
agent Build
  prompt: Build it.

agent Verify
  goal_gate: true
  max_retries: 2
  retry_target: Build
  prompt: Check the work.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for gate in document.nodes().filter(|node| node.fields.is_set(Key::GoalGate)) {
        if !document.has_own_failure_route(gate) {
            findings
                .at(
                    gate.spans.body.whole_field(Key::GoalGate),
                    format!("{} has no route of its own for a failure", quoted(&gate.id)),
                )
                .help("Add `retry_target` with `max_retries`, a fallback, or an edge `on fail`.");
        }
    }
}
