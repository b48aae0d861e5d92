use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP157",
    name: "input-in-command",
    severity: Severity::Error,
    stage: Stage::Notice,
    summary: "A command has an `${inputs...}` in it",
    explanation: "Whoever starts a run chooses its inputs, so they never become part of a \
        command: a run that reaches this one with the input set fails. Shell comments count \
        too.",
    remedy: "Declare the input as a `file`, and read `.tracker/inputs/<name>`.",
    bad: r#"
inputs
  report: text

tool Count
  command: echo "${inputs.report}" | wc -w"#,
    good: "
inputs
  report: file

tool Count
  command: wc -w < .tracker/inputs/report",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for found in document.in_commands().filter(|found| found.name.starts_with("inputs.")) {
        findings.placeholder(&found, "cannot be used in a command").help(RULE.remedy);
    }
}
