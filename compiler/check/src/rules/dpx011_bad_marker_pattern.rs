use regex_syntax::Error;

use super::prelude::*;
use crate::Passage;

pub static RULE: Rule = Rule {
    code: "DPX011",
    name: "bad-marker-pattern",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "`marker_grep` is not a regular expression",
    explanation: "The command runs, and then the node fails whatever it printed. Patterns have \
        no look-around and no back-references.",
    remedy: "Correct the pattern.",
    bad: r#"
tool Test
  marker_grep: "^(green|red$"
  command: echo green"#,
    good: r#"
tool Test
  marker_grep: "^(green|red)$"
  command: echo green"#,
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for pattern in document.nodes().filter_map(|node| document.own(node, &[Key::MarkerGrep])) {
        check_pattern(&pattern, findings);
    }
}

pub fn check_pattern(pattern: &Passage, findings: &mut Findings) {
    let (span, cause) = match regex_syntax::parse(pattern.text) {
        Err(Error::Parse(error)) => (*error.span(), error.kind().to_string()),
        Err(Error::Translate(error)) => (*error.span(), error.kind().to_string()),
        _ => return,
    };
    findings.within(
        pattern,
        span.start.offset..span.end.offset,
        format!("this is not a regular expression: {cause}"),
    );
}
