use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP104",
    name: "retry-without-limit",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A node retries with no limit or fallback of its own",
    explanation: "The node sets `retry_policy` or `retry_target`, but neither `max_retries` nor \
        a route for failure. The policy's own limit applies, and after it the run takes \
        `on_failure` or halts.",
    remedy: "Set `max_retries`, or add a fallback or an edge `on fail`.",
    bad: "
agent Build
  retry_policy: aggressive
  prompt: Build it.",
    good: "
agent Build
  retry_policy: aggressive
  max_retries: 3
  prompt: Build it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for node in document.nodes().filter(|node| !node.fields.is_set(Key::MaxRetries)) {
        let key =
            [Key::RetryPolicy, Key::RetryTarget].into_iter().find(|&key| node.fields.is_set(key));
        if let Some(key) = key.filter(|_| !document.has_own_failure_route(node)) {
            let message =
                format!("{} does not say how often to retry, or what follows", quoted(&node.id));
            findings.at(node.spans.body.whole_field(key), message).help(RULE.remedy);
        }
    }
}
