use dip_syntax::condition::Extension;
use dip_syntax::IssueKind;
use dip_syntax::value::quote;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX001",
    name: "go-tools-differ",
    severity: Severity::Warning,
    stage: Stage::Notice,
    unit: Unit::Graph,
    summary: "The Go tools read this differently",
    explanation: "`dip` reads this as it is written, where `dippin` and `tracker` refuse it or \
        silently read something else: they drop characters from unquoted words such as `-1` and \
        `.rs`, and have no parentheses, unquoted lists or empty values in conditions.",
    remedy: "Take the fix if there is one. If only `dip` runs the workflow, allow the rule in `dip.toml`.",
    bad: "
edges
  Build -> Done  when ctx.last_response endswith .rs",
    good: "
edges
  Build -> Done  when ctx.last_response endswith \".rs\"",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for issue in document.issues.iter().filter(|issue| issue.kind == IssueKind::Divergent) {
        findings.issue(issue, true);
    }
    for edge in document.edges() {
        let Some(Ok(parsed)) = edge.parsed else { continue };
        for (offsets, extension) in &parsed.extensions {
            let range = edge.in_guard(offsets.clone());
            let what = match extension {
                Extension::Parentheses => "parentheses",
                Extension::UnquotedList => "a list without quotes",
                Extension::EmptyValue => "an empty value",
            };
            let written = &document.source.text[range];
            let is_bare = *extension == Extension::UnquotedList && !written.contains(['"', '\'']);
            let edit = is_bare.then(|| Edit::replace(range, quote(written)));
            findings.at(range, format!("the Go tools reject {what} in a condition")).fix(
                true,
                "Quote the list",
                edit,
            );
        }
    }
}
