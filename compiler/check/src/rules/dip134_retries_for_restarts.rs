use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP134",
    name: "retries-for-restarts",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "`max_retries` is set where `max_restarts` may be meant",
    explanation: "The workflow has a loop, and `defaults` sets `max_retries` but not \
        `max_restarts`. Retries repeat one node after a passing error; laps of a loop are \
        limited by `max_restarts`, which is 5 if unset.",
    remedy: "Set `max_restarts` too.",
    bad: "
defaults
  max_retries: 10

edges
  Build -> Done  on success
  Build -> Build  on fail  loop",
    good: "
defaults
  max_restarts: 10

edges
  Build -> Done  on success
  Build -> Build  on fail  loop",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let defaults = &document.summary.defaults;
    if defaults.is_set(Key::MaxRetries)
        && !defaults.is_set(Key::MaxRestarts)
        && document.edges().any(|edge| edge.is_loop)
    {
        findings
            .at(
                document.spans.defaults.whole_field(Key::MaxRetries),
                "`max_retries` does not limit the workflow's loops",
            )
            .help(format!(
                "`max_restarts` does, and is {} if unset.",
                dip_ir::Workflow::DEFAULT_MAX_RESTARTS
            ));
    }
}
