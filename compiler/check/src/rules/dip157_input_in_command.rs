use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP157",
    name: "input-in-command",
    severity: Severity::Error,
    stage: Stage::Notice,
    unit: Unit::Node,
    summary: "A command has an `${inputs...}` in it",
    explanation: "`dip` hands an input to the shell as data, and runs the workflow. Tracker fails \
        the node, even if the input is named only in a shell comment.",
    remedy: "If only `dip` runs this workflow, allow this rule. Otherwise declare the input as a \
        `file`, and read `.tracker/inputs/<name>`.",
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
    for used in document.in_commands().filter(|used| used.name.starts_with("inputs.")) {
        findings
            .placeholder(&document.locate(used), "cannot be used in a command under Tracker")
            .help(RULE.remedy);
    }
}
