use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP124",
    name: "context-in-command",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A command has a `${ctx...}` in it",
    explanation: "`dip` hands any context value to the shell as data. Tracker pastes \
        `human_response` and `interview_answers` in as code, and fails the node on most other keys.",
    remedy: "If only `dip` runs this workflow, allow this rule. Otherwise have the node that knows \
        the value write it to a file, and read that.",
    bad: r#"
tool Save
  command: echo "${ctx.human_response}" > answer.txt"#,
    good: "
tool Save
  command: cat answer.txt",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let is_context = |name: &str| name.strip_prefix("ctx.").is_some_and(|key| !key.is_empty());
    for used in document.in_commands().filter(|used| is_context(used.name)) {
        findings
            .placeholder(&document.locate(used), "puts the run's context into a command")
            .help(RULE.remedy);
    }
}
