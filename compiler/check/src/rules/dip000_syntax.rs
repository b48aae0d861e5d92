use super::prelude::*;
use crate::includes::DIRECTIVES;

pub static RULE: Rule = Rule {
    code: "DIP000",
    name: "syntax",
    severity: Severity::Error,
    stage: Stage::Structure,
    unit: Unit::Graph,
    summary: "The file cannot be read as Dippin",
    explanation: "A line is malformed, a field is unknown or has a value of the wrong type, or an \
        included file or `dip.toml` cannot be read. Each mistake is reported once, and the other \
        rules wait until none is left.",
    remedy: "Correct the place that the message points at.",
    bad: "
tool Test
  timeout: 30
  command: echo ok",
    good: "
tool Test
  timeout: 30s
  command: echo ok",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for issue in document.issues.iter().filter(|issue| issue.is_error()) {
        findings.issue(issue, false);
    }
    for (fields, spans) in document.bodies() {
        for (key, path) in DIRECTIVES.iter().filter_map(|&key| Some((key, fields.some(key)?))) {
            if let Some(Err(reason)) = document.includes.get(path) {
                findings.at(spans.value(key), format!("{} {reason}", quoted(path)));
            }
        }
    }
}
