use dip_syntax::IssueKind;

use super::dpx030_misspelt_param::unknown_params;
use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX002",
    name: "no-effect",
    severity: Severity::Warning,
    stage: Stage::Notice,
    unit: Unit::Graph,
    summary: "A line does not do what it seems to",
    explanation: "The file is accepted, but a part of it is ignored or taken for something else: \
        a field that is set twice, a map's line with no colon, a comment that becomes part of a \
        value, a `---` between sections, a param that no run reads.",
    remedy: "Delete the line, or rewrite it as the message says.",
    bad: "
agent Build
  max_turns: 10
  max_turns: 40
  prompt: Build it.",
    good: "
agent Build
  max_turns: 40
  prompt: Build it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for issue in document.issues.iter().filter(|issue| issue.kind == IssueKind::Ineffective) {
        findings.issue(issue, false);
    }
    for unknown in unknown_params(document).into_iter().filter(|it| it.meant.is_none()) {
        findings
            .at(unknown.range, format!("{} sets nothing here, and is ignored", quoted(unknown.name)))
            .help("`dip spec` lists the params of each kind of node.");
    }
}
